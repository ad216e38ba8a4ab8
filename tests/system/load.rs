//! Tests that a busy machine gives the verdicts of an idle one, or no verdict at all.

use std::time::Duration;

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::sandbox::with;
use crate::support::service::gradefleet;
use crate::support::{assignment, prints};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/gcd");
/// The tests themselves keep every core busy, so they need longer than others.
const PATIENCE: Duration = Duration::from_secs(900);

fn crowd() -> usize {
    8 * std::thread::available_parallelism().unwrap().get()
}

/// Returns each submission's score and fault, and the verdict of each of its tests.
async fn verdicts(dir: &TestDir, paths: &[String], variables: &[(&str, &str)]) -> Vec<Value> {
    let mut command = gradefleet();
    command.current_dir(&dir.0).args(["grade", "--json"]).args(paths).envs(variables.to_vec());
    let output = tokio::time::timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    let summary = |line: &str| {
        let result: Value = serde_json::from_str(line).unwrap();
        let tests = result["focus"]["base"].as_array().into_iter().flatten();
        let tests = Value::from_iter(tests.map(|it| &it["test_result"]).map(|test| {
            let verdict = &test["metadata"]["verdict"];
            let outcome = if verdict.is_null() { &test["score"] } else { verdict };
            (test["name"].as_str().unwrap(), outcome.clone())
        }));
        json!({"score": result["final_score"], "fault": result["fault"], "tests": tests})
    };
    String::from_utf8(output.stdout).unwrap().lines().map(summary).collect()
}

fn named(name: &str, test: Value, limits: Value) -> Value {
    with(with(test, "name", json!(name)), "limits", limits)
}

#[tokio::test]
async fn the_example_class_gets_the_same_verdicts_on_eight_slots_for_each_core() {
    let dir = TestDir::empty();
    let folders = std::fs::read_dir(format!("{EXAMPLE}/submissions")).unwrap();
    let class = Vec::from_iter(folders.map(|it| it.unwrap().path().display().to_string()));
    let grade = async |copies: usize, slots: usize| {
        let submissions = class.iter().cycle().take(copies * class.len()).cloned();
        let paths = Vec::from_iter([EXAMPLE.to_owned()].into_iter().chain(submissions));
        verdicts(&dir, &paths, &[("GRADEFLEET_WORKER__SLOTS", &slots.to_string())]).await
    };

    let alone = grade(1, 1).await;
    let mut scores = Vec::from_iter(alone.iter().map(|it| it["score"].as_f64().unwrap() as u32));
    scores.sort_unstable();
    assert_eq!(scores, [0, 0, 80, 80, 80, 100, 100]);
    let copies = crowd().div_ceil(class.len());
    assert_eq!(grade(copies, crowd()).await, vec![alone; copies].concat());
}

/// Each limit is three times the work, and eight programs share each core.
#[tokio::test]
async fn waiting_for_a_core_counts_against_no_limit_and_sleeping_does() {
    let work =
        "import time\nend = time.process_time() + 0.4\nwhile time.process_time() < end: pass\n";
    let server = "import http.server as h, runpy\nimport work\n\
        class Handler(h.BaseHTTPRequestHandler):\n def do_GET(self):\n  \
        runpy.run_path('work.py'); self.send_response(200); self.end_headers()\n\
        h.HTTPServer(('127.0.0.1', 8000), Handler).serve_forever()\n";
    let tight = || json!({"wall_s": 1.5});
    let short_processes = "for i in $(seq 40); do echo $i | cat; done | tail -n 1";
    let tests = json!([
        named("computes", prints("python3 work.py", ""), tight()),
        named("forks", prints(short_processes, "40"), tight()),
        named("checked", with(prints("true", ""), "checker", json!("slow")), tight()),
        named("sleeps", prints("sleep 3", ""), json!({"wall_s": 0.5})),
        named("spins", prints("while :; do :; done", ""), json!({"wall_s": 0.2})),
        {"name": "serves", "type": "health_check", "endpoint": "/", "timeout_s": 1.5},
    ]);
    let setup = json!({
        "python": {
            "files": {"work.py": work, "server.py": server},
            "setup_commands": [{"command": "python3 work.py", "limits": tight()}],
            "service": {"command": "python3 server.py", "port": 8000, "ready_timeout_s": 2},
        },
        "checkers": {"slow": {
            "language": "python", "files": {"check.py": format!("{work}exit(42)\n")},
            "command": "python3 check.py", "limits": tight(),
        }},
    });
    let dir = TestDir::with(&with(assignment(tests, setup), "template_name", json!("IO,api")));
    dir.write("main.py", "");

    let paths = [vec![".".to_owned()], vec!["main.py".to_owned(); crowd()]].concat();
    let slots = crowd().to_string();
    let variables = [
        ("GRADEFLEET_WORKER__SLOTS", &*slots),
        ("GRADEFLEET_LIMITS__SUBMISSION_S", "9"),
        ("GRADEFLEET_LIMITS__JOB_S", "800"),
    ];
    let tests = Vec::from_iter(
        verdicts(&dir, &paths, &variables).await.iter().map(|it| it["tests"].clone()),
    );
    let expected = json!({
        "computes": "accepted", "forks": "accepted", "checked": "accepted", "serves": 100.0,
        "sleeps": "time_limit", "spins": "time_limit",
    });
    assert_eq!(tests, vec![expected; crowd()]);
}

#[tokio::test]
async fn a_job_that_the_machine_starves_is_the_platforms_fault() {
    let dir = TestDir::with(&assignment(json!([prints("python3 main.py", "")]), Value::Null));
    dir.write("main.py", "while True: pass");
    let starved = [
        ("GRADEFLEET_SANDBOX__CPUS", "0.1"),
        ("GRADEFLEET_LIMITS__SUBMISSION_S", "4"),
        ("GRADEFLEET_LIMITS__JOB_S", "5"),
    ];

    let [result] = &dir.grade(&["--json", ".", "main.py"], &starved).await.results()[..] else {
        panic!("there is one submission")
    };
    assert_eq!((&result["final_score"], &result["fault"]), (&Value::Null, &json!("platform")));
    assert!(result["feedback"].as_str().unwrap().contains("limits.job_s, 5 s"), "{result}");
}
