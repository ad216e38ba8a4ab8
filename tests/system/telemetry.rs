//! Tests traces, logs and metrics, as a collector, a log store and Prometheus get them.

use std::collections::{BTreeSet, HashMap};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::containers::{Containers, HOLD};
use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::probes::retrying;
use crate::support::fleet::{Fleet, answer};
use crate::support::service::{Service, gradefleet};
use crate::support::{assignment, prints, submission};

const TRACE: u128 = 0x4bf9_2f35_77b3_4da6_a3ce_929d_0e0e_4736;
const CALLER: u64 = 0x00f0_67aa_0ba9_02b7;

fn text(attributes: &[KeyValue], key: &str) -> Option<String> {
    match attributes.iter().find(|it| it.key == key)?.value.clone()?.value? {
        any_value::Value::StringValue(text) => Some(text),
        _ => None,
    }
}

/// Collects each span with its service's name, until `roots` spans of requests and jobs have come.
async fn collect(collector: &mut MockServer, roots: usize) -> Vec<(String, Span)> {
    let mut spans: Vec<(String, Span)> = Vec::new();
    while spans.iter().filter(|(_, span)| span.kind() != SpanKind::Internal).count() < roots {
        let call = collector.next().await;
        assert_eq!(call.uri.path(), "/v1/v1/traces");
        for part in ExportTraceServiceRequest::decode(call.body.clone()).unwrap().resource_spans {
            let service = text(&part.resource.unwrap().attributes, "service.name").unwrap();
            let exported = part.scope_spans.into_iter().flat_map(|scope| scope.spans);
            spans.extend(exported.map(|span| (service.clone(), span)));
        }
        call.answer(());
    }
    spans
}

#[tokio::test]
async fn one_trace_runs_from_the_caller_through_the_queue_to_each_step_and_test() {
    let mut collector = MockServer::start().await;
    let mut fleet = Fleet::start(&[("TELEMETRY__OTLP_ENDPOINT", &collector.url)]).await;
    let mut worker = fleet.worker(&[]).await;
    fleet
        .post("/configs", &assignment(json!([prints("CMD", ""), prints("CMD", "1")]), Value::Null))
        .await;
    let post = fleet.request(Method::POST, "/submissions").json(&submission(""));
    let post = post.header("traceparent", format!("00-{TRACE:032x}-{CALLER:016x}-01"));
    answer(post.header("Idempotency-Key", "traced").header("X-Request-ID", "from-the-lms")).await;
    fleet.stream("trail:traced").await.until("finished").await;
    let steps = fleet.get("/submissions/1").await["pipeline_execution"]["steps"].clone();
    let (accepted, graded) = (fleet.dispatcher.logs("accepted").await, worker.logs("graded").await);
    // A service that stops must first send the spans that it still holds.
    fleet.dispatcher.signal("TERM");
    worker.signal("TERM");

    let (mut spans, others): (Vec<_>, Vec<_>) = (collect(&mut collector, 3).await.into_iter())
        .partition(|(_, span)| span.trace_id == TRACE.to_be_bytes());

    spans.sort_by_key(|(_, span)| span.start_time_unix_nano);
    let mut names = HashMap::from([(CALLER.to_be_bytes().to_vec(), "caller")]);
    names.extend(spans.iter().map(|(_, span)| (span.span_id.clone(), &*span.name)));
    let link = |(service, span): &(String, Span)| {
        format!("{service}: {} > {}", names[&span.parent_span_id], span.name)
    };
    let mut expected = vec![
        "gradefleet-dispatcher: caller > POST /api/v1/submissions".to_owned(),
        "gradefleet-worker: POST /api/v1/submissions > job".to_owned(),
    ];
    for step in steps.as_array().unwrap().iter().map(|step| step["name"].as_str().unwrap()) {
        expected.push(format!("gradefleet-worker: job > {step}"));
        let tests = if step == "GradeStep" { 2 } else { 0 };
        expected.extend(vec!["gradefleet-worker: GradeStep > test".to_owned(); tests]);
    }
    assert_eq!(Vec::from_iter(spans.iter().map(link)), expected);
    let verdicts = spans.iter().filter_map(|(_, span)| text(&span.attributes, "verdict"));
    assert_eq!(Vec::from_iter(verdicts), ["accepted", "wrong_answer"]);
    // Reading makes no trace of its own.
    assert_eq!(Vec::from_iter(others.iter().map(|(_, span)| &span.name)), ["POST /api/v1/configs"]);

    assert_eq!(accepted["http_request_id"], "from-the-lms");
    for line in [accepted, graded] {
        assert_eq!([&line["request_id"], &line["trace_id"]], ["traced", &format!("{TRACE:032x}")]);
    }
}

#[tokio::test]
async fn a_fault_of_ours_marks_its_span_and_a_quiet_log_still_has_the_ids() {
    let mut collector = MockServer::start().await;
    let fleet = Fleet::start(&[]).await;
    let exporting = [("TELEMETRY__OTLP_ENDPOINT", &*collector.url), ("LOG__FILTER", "warn")];
    let mut worker = fleet.launch("worker", &exporting);
    let setup = json!({"assets": [{"source": "absent.txt", "target": "/tmp/absent.txt"}]});
    fleet.post("/configs", &assignment(json!([prints("CMD", "")]), setup)).await;
    let result = fleet.submit(&submission("")).await.result().await;
    let warning = worker.logs("absent.txt").await;
    worker.signal("TERM");

    let spans = collect(&mut collector, 1).await;

    let has_failed =
        |span: &&Span| span.status.as_ref().is_some_and(|it| it.code() == StatusCode::Error);
    let failed = Vec::from_iter(spans.iter().map(|(_, span)| span).filter(has_failed));
    assert_eq!(failed[0].name, "AssetInjectionStep");
    let trace = u128::from_be_bytes(failed[0].trace_id.clone().try_into().unwrap());
    assert_eq!(warning["trace_id"], format!("{trace:032x}"));
    assert_eq!(warning["request_id"], result["request_id"]);
}

/// The address at which a service serves its metrics and health, from `telemetry.listen`.
pub struct Monitor(pub String);

impl Monitor {
    pub const ANYWHERE: (&str, &str) = ("TELEMETRY__LISTEN", "127.0.0.1:0");

    pub async fn of(service: &mut Service) -> Self {
        Self(service.logs("serving metrics").await["address"].as_str().unwrap().into())
    }

    async fn get(&self, path: &str) -> (u16, String) {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = http.get(format!("http://{}{path}", self.0)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// Waits until `/metrics` has all these lines, each after `gradefleet_`, and returns its text.
    async fn shows(&self, samples: &[&str]) -> String {
        retrying(&samples.join(", "), async || {
            let (_, text) = self.get("/metrics").await;
            let is_there = |sample| text.contains(&format!("\ngradefleet_{sample}\n"));
            samples.iter().all(is_there).then_some(text.clone())
        })
        .await
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

/// Each metric that a query names must have a series, with the labels and values that it uses.
fn hold_against(query: &str, scrapes: &str) {
    let metrics = BTreeSet::from_iter(words(query).filter(|word| word.starts_with("gradefleet_")));
    let is_named = |line: &&str| words(line).next().is_some_and(|name| metrics.contains(name));
    let known = BTreeSet::from_iter(scrapes.lines().filter(is_named).flat_map(words));
    let enclosed = |open, close| {
        query.split(open).skip(1).filter_map(move |it: &str| Some(it.split_once(close)?.0))
    };
    let used = enclosed("{", '}').chain(enclosed("by (", ')')).flat_map(words);
    // Prometheus adds the label `job` itself.
    for word in metrics.iter().copied().chain(used).filter(|&word| word != "job") {
        assert!(known.contains(word), "no series has {word}, as in {query}");
    }
    assert!(!metrics.is_empty(), "{query}");
}

#[tokio::test]
async fn metrics_count_what_happened_and_the_grafana_dashboard_asks_only_for_them() {
    let mut model = MockServer::start().await;
    let receiver = MockServer::start().await;
    let fleet = Fleet::start(&[
        ("WEBHOOKS__LMS__URL", &receiver.url),
        ("WEBHOOKS__LMS__SECRETS", WEBHOOK_SECRET),
        ("AI__BASE_URL", &model.url),
        ("AI__API_KEY", "for-tests"),
        ("DELIVERY__RETRY_DELAYS_S", "0"),
        ("WORKER__SLOTS", "1"),
        // Only fresh containers are started in advance, so that one is in use and one is warm.
        ("SANDBOX__ISOLATION", "fresh"),
    ])
    .await;
    let mut services =
        ["dispatcher", "worker"].map(|name| fleet.launch(name, &[Monitor::ANYWHERE]));
    let (dispatcher, worker) =
        (Monitor::of(&mut services[0]).await, Monitor::of(&mut services[1]).await);
    let asks =
        json!({"name": "sorts", "type": "ai_sorting_algorithm", "algorithm_name": "quicksort"});
    let mut rubric = assignment(json!([prints("CMD", ""), prints("CMD", "1"), asks]), Value::Null);
    rubric["template_name"] = "input_output,static_analysis".into();
    rubric["webhooks"] = json!(["lms"]);
    fleet.post("/configs", &rubric).await;
    let mut job = fleet.submit(&submission("")).await;
    let held = model.next().await;
    let mut bulk = submission("");
    bulk["lane"] = "bulk".into();
    fleet.post("/submissions", &bulk).await;

    let waiting =
        [r#"queue_depth{lane="bulk"} 1.0"#, "jobs_running 1.0", r#"workers{state="working"} 1.0"#];
    dispatcher.shows(&waiting).await;
    let pool = [
        r#"sandboxes{state="in_use"} 1.0"#,
        r#"sandboxes{state="warm"} 1.0"#,
        r#"slots{state="free"} 0.0"#,
    ];
    worker.shows(&pool).await;

    // One attempt asks the model three times.
    let busy = || (axum::http::StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "0")]);
    held.answer(busy());
    for _ in 0..2 {
        model.next().await.answer(busy());
    }
    for _ in 0..2 {
        model.next().await.award(&[100]);
    }
    job.result().await;
    let api = services[0].api().await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client.get(format!("{api}/submissions/9")).send().await.unwrap();
    client.delete(format!("{api}/templates/absent")).send().await.unwrap();

    let of_worker = worker
        .shows(&[
            r#"results_total{fault="none"} 2"#,
            r#"results_total{fault="platform"} 0"#,
            r#"verdicts_total{verdict="accepted"} 2"#,
            r#"verdicts_total{verdict="wrong_answer"} 2"#,
            "retries_total 1",
            r#"step_duration_seconds_count{step="AiBatchStep"} 3"#,
            r#"wait_seconds_count{lane="bulk"} 1"#,
        ])
        .await;
    let of_dispatcher = dispatcher
        .shows(&[
            r#"webhook_backlog{webhook="lms",state="waiting"} 2.0"#,
            r#"server_up{server="rabbitmq"} 1.0"#,
            r#"http_requests_total{method="GET",route="/api/v1/submissions/{id}",status="404"} 1"#,
            r#"http_requests_total{method="DELETE",route="/api/v1/templates/{id}",status="404"} 1"#,
        ])
        .await;

    let (scrapes, dashboard) =
        (of_worker + &of_dispatcher, include_str!("../../deploy/grafana/dashboard.json"));
    let grafana: Value = serde_json::from_str(dashboard).unwrap();
    let panels =
        grafana["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row");
    for target in panels.flat_map(|panel| panel["targets"].as_array().unwrap()) {
        hold_against(target["expr"].as_str().unwrap(), &scrapes);
    }
    for name in scrapes.lines().filter_map(|line| words(line.strip_prefix("# TYPE ")?).next()) {
        assert!(dashboard.contains(name), "the dashboard lacks {name}");
        assert!(
            include_str!("../../docs/operator/telemetry.md").contains(&name["gradefleet_".len()..]),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_worker_is_healthy_throughout_and_ready_only_while_it_takes_work() {
    let docker = Gate::before_docker();
    docker.set(GateState::Closed);
    let fleet = Fleet::start(&[("SANDBOX__WARM", "0")]).await;
    let mut worker = fleet.launch("worker", &[Monitor::ANYWHERE, ("DOCKER_HOST", &docker.url)]);
    let monitor = Monitor::of(&mut worker).await;
    let probes = async || {
        let listen = [("TELEMETRY__LISTEN", &*monitor.0)];
        let health = fleet.command_with(&["probe", "health"], &listen).await;
        let ready = fleet.command_with(&["probe"], &listen).await;
        (health.status, ready.status, ready.stderr)
    };

    worker.logs("Docker does not answer").await;
    let (health, ready, reason) = probes().await;
    assert_eq!(
        (health, ready, reason.contains("Docker does not answer")),
        (0, 1, true),
        "{reason}"
    );

    docker.set(GateState::Open);
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    fleet.submit(&submission("")).await.trail.until("GradeStep running").await;
    assert_eq!(probes().await, (0, 0, String::new()));

    worker.signal("TERM");
    worker.logs("stopping").await;
    assert_eq!(
        (monitor.get("/health").await.0, monitor.get("/ready").await),
        (200, (503, "draining\n".into()))
    );
    Containers::of(&fleet).await.release().await;
    assert!(worker.process.wait().await.unwrap().success());
    assert_eq!(probes().await.0, 1);
}

/// Runs a dispatcher for one traced request, and returns its warnings and where it sent spans.
async fn exports_with(
    fleet: &Fleet,
    collector: &mut MockServer,
    variables: &[(&str, &str)],
) -> (String, Vec<String>) {
    let mut command = gradefleet();
    command.arg("dispatcher").envs(fleet.environment(&[])).envs(variables.iter().copied());
    let (mut dispatcher, mut warnings) = (Service::start(&mut command), String::new());
    let address = loop {
        let entry = dispatcher.logs("").await;
        match entry["address"].as_str() {
            Some(address) => break address.to_owned(),
            None => warnings.push_str(entry["message"].as_str().unwrap()),
        }
    };
    reqwest::Client::new().post(format!("http://{address}/api/v1/configs")).send().await.unwrap();
    dispatcher.signal("TERM");
    let mut paths = Vec::new();
    loop {
        tokio::select! {
            ended = dispatcher.process.wait() => {
                assert!(ended.unwrap().success());
                return (warnings, paths);
            }
            call = collector.next() => {
                paths.push(call.uri.path().to_owned());
                call.answer(());
            }
        }
    }
}

#[tokio::test]
async fn the_standard_variables_are_honoured_and_a_bad_one_only_warns() {
    let (fleet, mut collector) = (Fleet::start(&[]).await, MockServer::start().await);
    let url = collector.url.clone();
    let (base, traces) = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
    let (ours, bad) = ("GRADEFLEET_TELEMETRY__OTLP_ENDPOINT", "collector:4317");
    let queue = "OTEL_BSP_MAX_QUEUE_SIZE";
    for (variables, warned_of, path) in [
        ([(base, &*url), (traces, &*url)], None, Some("/v1")),
        ([(ours, &url), (traces, &url)], None, Some("/v1/v1/traces")),
        ([(ours, &url), ("OTEL_SDK_DISABLED", "True")], None, None),
        ([(base, &url), (traces, bad)], Some(traces), Some("/v1/v1/traces")),
        ([(traces, &url), (queue, "99999999999999")], Some(queue), Some("/v1")),
    ] {
        let (warnings, mut paths) = exports_with(&fleet, &mut collector, &variables).await;
        paths.dedup();
        assert_eq!(paths, Vec::from_iter(path), "{variables:?}");
        assert_eq!(warnings.split_whitespace().next(), warned_of);
    }
    let printed = TestDir::empty().run(&["init", "lab"], &[(base, bad)]).await;
    printed.assert(0, &["OTEL_EXPORTER_OTLP_ENDPOINT is ignored"]);
}
