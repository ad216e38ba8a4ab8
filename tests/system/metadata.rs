//! Scope, changed lines and metadata on their way to a test, through the real broker and Redis.
//! The services run in this process, so that they can be given a template that tells what it got.

use async_trait::async_trait;
use gradefleet_engine::assignment::Rules;
use gradefleet_engine::pipeline::Failure;
use gradefleet_engine::template::{Check, Context, Mark, Template, TestType};
use gradefleet_fleet::settings::Settings;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::probes::broker::Upstream;
use crate::probes::gate::{Gate, GateState};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE};
use crate::support::{assignment, server_variable};

static WITNESS: Template = Template {
    name: "witness",
    aliases: &[],
    title: "",
    about: "",
    needs_sandbox: false,
    tests: &[TestType {
        name: "tell",
        about: "",
        parameters: &[],
        read: |_, _| Ok(Box::new(Tell)),
    }],
};

#[derive(Debug)]
struct Tell;

#[async_trait]
impl Check for Tell {
    fn reads_syntax(&self) -> bool {
        true
    }

    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        // Metadata goes back as text, so that nothing on the way can tidy it.
        let files = context.files.iter().map(|file| {
            json!([file.name, file.changed_lines, file.metadata.as_deref().map(RawValue::get)])
        });
        let parsed =
            context.analysis.sources.iter().map(|(name, it)| json!([name, it.changed_lines]));
        let metadata = Map::from_iter([
            ("files".into(), files.collect()),
            ("parsed".into(), parsed.collect()),
            ("scope".into(), json!(context.scope)),
        ]);
        Ok(Mark { score: 100.0, metadata, ..Mark::default() })
    }
}

fn nested_metadata() -> String {
    let core =
        r#"{"z": null, "a": [1.10, 1E400, -0, 123456789012345678901234567890], "\u00e9": {}}"#;
    format!("{}{core}{}", r#"{"deeper": ["#.repeat(1000), "]}".repeat(1000))
}

fn submission(scope: &str) -> String {
    format!(
        r#"{{"external_assignment_id": "task", "external_user_id": "1", "username": "student",
            "metadata": {{"for": "the caller"}}, "evaluation_scope": {scope}, "files": [
            {{"filename": "a.py", "content": "", "changed_lines": [3, 1, 3], "file_metadata": {}}},
            {{"filename": "b.py", "content": "", "changed_lines": [], "file_metadata": {{}}}},
            {{"filename": "c.py", "content": ""}}]}}"#,
        nested_metadata()
    )
}

fn assert_received(result: &Value, scope: Value, parsed: Value) {
    let files = [
        json!(["a.py", [1, 3], nested_metadata()]),
        json!(["b.py", [], "{}"]),
        json!(["c.py", null, null]),
    ];
    let tests = result["result_tree"]["children"]["base"]["tests"].as_array().unwrap();
    let targeted = [&files[..1], &files[1..2], &files[..]];
    assert_eq!(tests.len(), targeted.len());
    for (test, files) in tests.iter().zip(targeted) {
        assert_eq!(test["metadata"], json!({"files": files, "parsed": parsed, "scope": scope}));
    }
    assert_eq!(result["submission_metadata"], json!({"for": "the caller"}));
}

#[tokio::test]
async fn a_test_gets_its_own_files_metadata_unchanged_however_the_request_travels() {
    // This dispatcher only lends its namespace: it cannot reach the broker, and is sent nothing.
    let broker = server_variable("GRADEFLEET_AMQP__URL");
    let never = Gate::before(&broker, GateState::Closed).await;
    let mut fleet = Fleet::start(&[("AMQP__URL", &never.url), WITHOUT_DATABASE]).await;
    let settings = |broker: &str| {
        let variables = [
            ("NAMESPACE", fleet.namespace.as_str()),
            ("AMQP__URL", broker),
            ("REDIS__URL", &server_variable("GRADEFLEET_REDIS__URL")),
            ("HTTP__LISTEN", "127.0.0.1:0"),
            ("DELIVERY__RESCUE_AFTER_S", "1"),
        ];
        let variables = variables.map(|(name, value)| (format!("GRADEFLEET_{name}"), value.into()));
        Settings::from_sources(None, variables).unwrap()
    };
    let gate = Gate::before(&broker, GateState::Closed).await;
    let (for_dispatcher, for_worker) = (settings(&gate.url), settings(&broker));
    let rules = Rules { templates: vec![&WITNESS], ceilings: Default::default() };
    let listener = gradefleet_dispatcher::listen(&for_dispatcher).await.unwrap();
    fleet.api = format!("http://{}/api/v1", listener.local_addr().unwrap());
    let stop = CancellationToken::new();

    let clients = async {
        let tests = json!([
            {"name": "tell", "file": "a.py", "file_metadata": "a parameter"},
            {"name": "tell", "file": "b.py", "evaluation_scope": "a parameter"},
            {"name": "tell"},
        ]);
        let mut config = assignment(tests, Value::Null);
        config["template_name"] = WITNESS.name.into();
        fleet.post("/configs", &config).await;
        let mut results = fleet.stream("results").await;
        let post = async |scope| {
            let request =
                fleet.request(reqwest::Method::POST, "/submissions").body(submission(scope));
            request.send().await.unwrap().error_for_status().unwrap();
        };

        // With the broker away, the message has to be rebuilt from what Redis holds.
        post(r#"{"scoped_files": []}"#).await;
        gate.await_connections(3).await;
        gate.set(GateState::Open);
        assert_received(&results.next().await["data"], json!([]), json!([]));

        post("null").await;
        let all = json!([["a.py", [1, 3]], ["b.py", []], ["c.py", null]]);
        assert_received(&results.next().await["data"], Value::Null, all);

        let mut upstream = Upstream::of(&fleet).await;
        let direct = submission(r#"{"scoped_files": ["b.py", "absent.py"]}"#);
        let message =
            format!(r#"{{"schema_version": 1, "request_id": "direct", "submission": {direct}}}"#);
        upstream.publish("interactive", message).await;
        assert_received(
            &upstream.reply().await,
            json!(["absent.py", "b.py"]),
            json!([["b.py", []]]),
        );
        stop.cancel();
        Ok(())
    };
    tokio::try_join!(
        gradefleet_dispatcher::serve(listener, for_dispatcher, rules.clone(), stop.clone()),
        gradefleet_worker::serve(for_worker, rules.clone(), stop.clone()),
        clients,
    )
    .unwrap();
}
