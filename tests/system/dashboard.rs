//! Tests the dashboard in a real browser.

use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::probes::broker::{Upstream, request};
use crate::probes::browser::{Browser, ENTER};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::gate::GateState;
use crate::probes::mock_server::MockServer;
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b>";
const NONE: [Value; 0] = [];

fn named(name: &str, mut test: Value) -> Value {
    test["name"] = name.into();
    test
}

/// Returns an external result for the first assignment, with the fields of `more` added.
fn external(more: Value) -> Value {
    let mut result = json!({
        "grading_config_id": 1, "external_user_id": "2", "username": "student-2",
        "language": "python", "status": "completed", "final_score": 70, "execution_time_ms": 1,
    });
    result.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    result
}

#[tokio::test]
async fn every_file_is_served_without_a_token_under_a_strict_policy_and_checked_at_each_use() {
    let fleet = Fleet::start(&[("AUTH__STAFF_TOKENS", "staff")]).await;
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let get = |path: &str| http.get(fleet.api.replace("/api/v1", path));

    let start = get("/").send().await.unwrap();
    assert_eq!(start.url().path(), "/dashboard");
    let header = |name| start.headers()[name].to_str().unwrap();
    let policy = header("content-security-policy");
    for rule in ["default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for"] {
        assert!(policy.contains(rule) && !policy.contains("unsafe"), "{policy}");
    }
    assert_eq!(["x-content-type-options", "cache-control"].map(header), ["nosniff", "no-cache"]);
    for (kept, status) in [(header("etag"), 304), ("\"older\"", 200)] {
        let again = get("/dashboard/").header("if-none-match", kept).send().await.unwrap();
        assert_eq!(again.status(), status);
    }

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../dispatcher/dashboard");
    for path in walkdir::WalkDir::new(&folder).into_iter().map(|it| it.unwrap().into_path()) {
        let name = path.strip_prefix(&folder).unwrap().to_str().unwrap();
        if [".html", ".css", ".js", ".svg"].iter().any(|kind| name.ends_with(kind)) {
            let served = get(&format!("/dashboard/{name}")).send().await.unwrap().text().await;
            assert!(served.unwrap() == std::fs::read_to_string(&path).unwrap(), "{name} differs");
        }
    }
    for (name, media_type) in [
        ("index.html", "text/html; charset=utf-8"),
        ("main.js", "text/javascript; charset=utf-8"),
        ("styles/theme.css", "text/css; charset=utf-8"),
        ("icon.svg", "image/svg+xml"),
    ] {
        let served = get(&format!("/dashboard/{name}")).send().await.unwrap();
        assert_eq!(served.headers()["content-type"], media_type);
    }
    for name in ["missing.js", "tsconfig.json", "biome.json", "api/replies.d.ts"] {
        assert_eq!(answer(get(&format!("/dashboard/{name}"))).await.0, 404, "{name}");
    }
}

#[tokio::test]
async fn the_list_and_the_timeline_fill_in_live_and_miss_nothing_while_cut_off() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let tests = json!([named("Quick", prints("echo a", "a")), named("Slow", prints(HOLD, "b"))]);
    fleet.post("/configs", &assignment(tests, Value::Null)).await;
    let browser = Browser::before(&fleet).await;

    browser.open("submissions").await;
    browser.sees(".listing", "as they arrive").await;
    let mut job = fleet.submit(&submission("")).await;
    browser.sees("tr[data-key='1']", "Pending").await;
    browser.link.set(GateState::Closed);
    browser.sees("#connection", "Reconnecting").await;
    fleet.post("/submissions/external-results", &external(json!({}))).await;
    browser.link.set(GateState::Open);
    browser.sees("tr[data-key='2']", "Completed").await;
    assert_eq!(browser.texts("#connection").await, ["Live"]);
    let loads =
        "performance.getEntriesByType('resource').filter((it) => it.name.includes('limit='))";
    assert_eq!(browser.evaluate(&format!("{loads}.length")).await, 1, "it resumed the stream");

    browser.open("submissions/1").await;
    browser.sees(".notice", "number 1 in the queue").await;
    let _worker = fleet.worker(&[]).await;
    browser.sees(".progress", "base/Quick").await;
    assert_eq!(browser.texts("[data-status=running] .name").await, ["Grade"]);
    assert_eq!(browser.texts("[data-status=planned] .name").await, ["Focus", "Feedback"]);
    assert_eq!(browser.texts(".timeline h3").await, ["Setup", "Grading", "Reporting"]);

    browser.link.set(GateState::Closed);
    browser.sees("#connection", "Reconnecting").await;
    Containers::of(&fleet).await.release().await;
    job.result().await;
    browser.link.set(GateState::Open);
    browser.sees(".final", "50 / 100").await;
    assert_eq!(browser.texts(".step:not([data-status=success]), .progress").await, [""; 0]);
    assert_eq!(browser.texts(".test > summary .name").await, ["Quick", "Slow"]);
    assert_eq!(browser.complaints().await, NONE);
}

#[tokio::test]
async fn a_result_shows_its_diff_and_findings_as_text_on_a_phone_and_in_the_dark() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let hostile = format!("{MARKUP}{}", "w".repeat(150));
    let tests = json!([
        named(&hostile, prints("CMD", "same\n1 2\nend")),
        {"name": "No os", "type": "forbidden_import", "forbidden_imports": ["os"], "file": "main.py"},
    ]);
    let mut config = assignment(tests, Value::Null);
    config["template_name"] = "input_output, static_analysis".into();
    config["external_assignment_id"] = hostile.clone().into();
    fleet.post("/configs", &config).await;
    let program = format!("print('same\\n1 \\t\\u200b2\\nend\\n{hostile}')\nimport os\n");
    let mut sent = submission(&program);
    (sent["username"], sent["external_assignment_id"]) = (json!(hostile), json!(hostile));
    let picture = json!({"filename": "<b>.png", "content": "AAEC", "encoding": "base64"});
    sent["files"].as_array_mut().unwrap().push(picture);
    fleet.submit(&sent).await.result().await;

    let browser = Browser::before(&fleet).await;
    browser.become_a_phone().await;
    browser.open("submissions/1").await;
    browser.sees(".tree", &hostile).await;
    assert_eq!(browser.texts(".differs .expected code").await, ["1 2"]);
    assert_eq!(browser.texts(".differs ins").await, ["→U+200B", &hostile.replace(' ', "·")]);
    assert_eq!(browser.texts(".pair:not(.differs) .actual code").await, ["same", "end"]);
    assert_eq!(browser.texts(".line.marked > code").await, ["import os"]);
    browser.sees("[data-line='2'] .finding", "Using 'os' is not allowed").await;
    browser.evaluate("document.querySelectorAll('details').forEach((it) => it.open = true)").await;
    browser.sees(".files", "A binary file of 3 bytes").await;
    browser.sees("[aria-label=Feedback] h5", &hostile).await;

    let statistics = format!("assignments/{}", hostile.replace('/', "%2F"));
    for (route, selector, words) in [
        ("submissions/1", ".source", &*hostile),
        ("submissions", "td.user", &hostile),
        ("assignments", "td", &hostile),
        (&statistics, "[aria-label='Most failed tests'] td", &hostile),
        ("fleet", "[aria-label=Workers] td", "Isolation is fresh, because sandbox.warm is 0"),
        ("fleet", "[aria-label=Workers] td", "0 of 1 busy"),
    ] {
        browser.open(route).await;
        browser.sees(selector, words).await;
        assert_eq!(browser.texts("main img, main b").await, [""; 0], "{route}");
        // A card clips what it holds, so the page's own width would not show all overflow.
        let too_wide = "[document.documentElement, ...document.querySelectorAll('.card')]
            .filter((it) => it.scrollWidth > 360 || it.scrollWidth > it.clientWidth)
            .map((it) => it.innerText)";
        assert_eq!(browser.evaluate(too_wide).await, json!([]), "{route}");
    }
    browser.sees("[aria-label=Throughput] details", "the most results in 15 s was 1").await;

    let brightness = "[getComputedStyle(document.documentElement).backgroundColor,
        getComputedStyle(document.body).color].map((it) => parseInt(it.slice(4)) > 127)";
    for (scheme, page_and_text_are_bright) in [("light", [true, false]), ("dark", [false, true])] {
        browser.prefer(scheme).await;
        assert_eq!(browser.evaluate(brightness).await, json!(page_and_text_are_bright));
    }
    assert_eq!(browser.complaints().await, NONE);
    let parsing =
        "(() => { try { document.body.innerHTML = '<b>' } catch (it) { return it.name } })()";
    assert_eq!(browser.evaluate(parsing).await, "TypeError");
    assert_ne!(browser.complaints().await, NONE, "a violation would have been noticed");
}

#[tokio::test]
async fn failures_say_whose_fault_they_are_and_no_result_is_too_odd_or_too_large() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let retries = [("DELIVERY__MAX_ATTEMPTS", "2"), ("DELIVERY__RETRY_DELAYS_S", "1")];
    let mut model = MockServer::start().await;
    model.calls.close();
    let failing_model = [("AI__BASE_URL", &*model.url), ("AI__API_KEY", "key")];
    let _worker = fleet.worker(&[retries, failing_model].concat()).await;
    let setup = json!({"python": {"setup_commands": ["echo no such header >&2; exit 3"]}});
    let failing = assignment(json!([prints("CMD", "")]), setup);
    fleet.post("/configs", &failing).await;
    fleet.submit(&submission("")).await.result().await;
    fleet.expire_files_and_trails().await;

    let mut upstream = Upstream::of(&fleet).await;
    upstream.publish("interactive", request("refused", json!({}), failing)).await;
    upstream.reply().await;
    let odd = json!({
        "result_tree": {"children": {"base": {"name": "base", "tests": [null, 7]}}, "by": "hand"},
        "pipeline_execution": {"steps": [null, {"name": "Lint", "status": "constructor"}]},
    });
    fleet.post("/submissions/external-results", &external(odd)).await;
    let mut tests =
        Vec::from_iter((0..5000).map(|at| json!({"name": format!("case {at}"), "score": 100})));
    tests[4999]["score"] = 0.into();
    tests[4999]["metadata"] = json!({"mismatch": {"expected": "a\n", "actual": "a\r"}});
    let base = json!({"name": "base", "tests": tests});
    let large = json!({"result_tree": {"children": {"base": base}}});
    fleet.post("/submissions/external-results", &external(large)).await;
    let question =
        json!({"name": "Sorts", "type": "ai_sorting_algorithm", "algorithm_name": "Any"});
    let mut asking = assignment(json!([question]), Value::Null);
    asking["template_name"] = "static_analysis".into();
    upstream.publish("interactive", request("given-up", submission("pass"), asking)).await;

    let browser = Browser::before(&fleet).await;
    browser.open("submissions/1").await;
    browser.sees(".notice", "the student's, so the score is 0").await;
    assert_eq!(browser.texts(".output pre").await[1], "no such header\n");
    browser.sees("[aria-label=Timeline]", "The trail has expired").await;
    assert_eq!(browser.texts("[data-status=fail] .name").await, ["Setup commands"]);
    browser.sees("[aria-label=Files]", "no longer kept").await;
    browser.open("submissions/2").await;
    browser.sees(".notice", "refused, so there is no score").await;
    browser.open("submissions/3").await;
    browser.sees("[aria-label=Results] pre", r#""by": "hand""#).await;
    browser.sees(".step", "Lint").await;
    browser.open("submissions/4").await;
    browser.sees("[aria-label=Results]", "4,999 of 5,000 tests passed").await;
    assert_eq!(browser.texts(".test").await.len(), 30);
    browser.tab_to("Only failed").await;
    browser.press(" ").await;
    assert_eq!(browser.texts(".test .name").await, ["case 4999"]);
    assert_eq!(browser.texts(".differs :is(del, ins)").await, ["↵", "CR"]);
    browser.open("submissions/6").await;
    browser.sees("main", "There is no such submission").await;

    upstream.reply().await;
    browser.open("submissions/5").await;
    browser.sees(".attempts summary", "Attempt 1 was retried").await;
    browser.sees(".attempts summary small", "model").await;
    browser.sees(".notice", "the platform's, so there is no score").await;
    assert_eq!(browser.texts(".final .figure").await, ["No score"]);
    browser.open("submissions?status=failed").await;
    browser.sees(".listing", "Platform fault").await;
    assert_eq!(browser.texts("td.score").await, ["No score", "No score", "0"]);
    browser.open("fleet").await;
    browser.sees("[aria-label='Dead letters'] a", "#5").await;
    assert_eq!(browser.complaints().await, NONE);
}

#[tokio::test]
async fn a_keyboard_signs_in_filters_and_keeps_its_place_while_submissions_arrive() {
    let fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "staff, staff-é"), ("AUTH__SUBMIT_TOKENS", "lms")])
            .await;
    let post = async |path, body: Value| {
        let request = fleet.request(Method::POST, path).bearer_auth("staff").json(&body);
        assert_eq!(answer(request).await.0, 200);
    };
    post("/configs", assignment(json!([prints("CMD", "")]), Value::Null)).await;
    post("/submissions", submission("")).await;
    post("/submissions/external-results", external(json!({}))).await;
    let browser = Browser::before(&fleet).await;

    browser.open("submissions").await;
    browser.sees("h1", "Sign in").await;
    for (token, selector, words) in [
        ("wrong", "[role=alert]", "does not know that token"),
        ("lms", "[role=alert]", "That is a submit token"),
        ("staff-é", "td.user", "student-2"),
    ] {
        browser.press(&format!("{token}{ENTER}")).await;
        browser.sees(selector, words).await;
    }

    browser.tab_to("User id").await;
    browser.press(&format!("1{ENTER}")).await;
    browser.sees("tbody tr:only-child", "#1").await;
    assert_eq!(browser.evaluate("location.hash").await, "#/submissions?user=1");
    assert_eq!(browser.focused().await, "User id");

    browser.tab_to("#1").await;
    post("/submissions/external-results", external(json!({}))).await;
    post("/submissions", submission("")).await;
    browser.sees(".held", "1 new").await;
    assert_eq!(browser.texts("td.id").await, ["#1"]);
    browser.press(ENTER).await;
    browser.sees(".notice", "Waiting for a worker").await;
    assert_eq!(browser.focused().await, "Submission #1");

    let addresses = browser.evaluate("performance.getEntries().map((it) => it.name)").await;
    assert!(!addresses.to_string().contains("staff"), "{addresses}");
    browser.reload().await;
    browser.sees(".notice", "Waiting for a worker").await;
    browser.tab_to("Forget token").await;
    browser.press(ENTER).await;
    browser.sees("h1", "Sign in").await;
    assert_eq!(browser.complaints().await, NONE);
}
