//! Runs the steps of `action.yml` as GitHub's runner would.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::archive;
use crate::probes::deploy::in_checkout;
use crate::probes::local::{CommandOutput, TestDir};
use crate::probes::manual::example;
use crate::probes::mock_server::MockServer;
use crate::support::fleet::Fleet;
use crate::support::service::isolated;
use crate::support::{assignment, prints};

/// Runs one step in the folder `workspace`. `context` has the values that its expressions name.
async fn run_step(
    dir: &TestDir,
    step: usize,
    context: Value,
    variables: &[(&str, &str)],
) -> CommandOutput {
    let action: Value = serde_saphyr::from_str(include_str!("../../action.yml")).unwrap();
    let value_of = |name: &str| {
        let input = name.strip_prefix("inputs.").map(|it| action["inputs"].get(it).expect(it));
        context[name].as_str().or_else(|| input?["default"].as_str())
    };
    let step = &action["runs"]["steps"][step];
    let mut shell = isolated("bash");
    for (name, expression) in step["env"].as_object().unwrap() {
        let mut choices =
            expression.as_str().unwrap().trim_matches(['$', '{', '}', ' ']).split(" || ");
        shell.env(name, choices.find_map(value_of).unwrap_or_default());
    }
    for name in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
        dir.write(name, "");
        shell.env(name, dir.0.path().join(name));
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_gradefleet")).parent().unwrap();
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    shell.env("GITHUB_ACTION_PATH", in_checkout("")).env("RUNNER_TEMP", dir.0.path());
    shell.env("GITHUB_ACTOR", "student").env("GITHUB_BASE_REF", "").envs(variables.iter().copied());
    shell.current_dir(dir.0.path().join("workspace")).args(["-ec", step["run"].as_str().unwrap()]);
    shell.output().await.unwrap().into()
}

fn output(dir: &TestDir, name: &str) -> String {
    let lines = dir.read("GITHUB_OUTPUT");
    lines.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap().into()
}

#[tokio::test]
async fn a_pull_requests_change_is_graded_from_a_shallow_checkout() {
    let dir = TestDir::empty();
    dir.shell(
        "git init -qb main origin; cd origin; echo 'eval(\"1\")' > shop.py; git add .; git commit -qm old
        git switch -qc change; echo 'eval(\"2\")' >> shop.py; git commit -qam new
        git clone -q --depth 1 file://$PWD ../workspace",
    );
    let rubric = example("change/assignment.yaml");
    let inputs = json!({"inputs.assignment": rubric, "inputs.fail-under": "80"});
    let ran = run_step(&dir, 1, inputs, &[("GITHUB_BASE_REF", "main")]).await;

    ran.assert(1, &["::error file=shop.py,line=2,title=No new eval::"]);
    assert!(!ran.stdout.contains("line=1"), "{}", ran.stdout);
    assert_eq!(output(&dir, "score"), "75.00");
    let result = BASE64_STANDARD.decode(output(&dir, "result")).unwrap();
    let result: Value = serde_json::from_slice(&result).unwrap();
    let summary = dir.read("GITHUB_STEP_SUMMARY");
    assert!(
        summary.contains("75.00 is below 80")
            && summary.contains(result["feedback"].as_str().unwrap())
    );
}

#[tokio::test]
async fn the_python_systems_inputs_and_files_grade_as_they_did() {
    let dir = TestDir::empty();
    let test = |name, file: &str, tag| json!({"name": name, "file": format!("submission/{file}"), "parameters": [{"name": "tag", "value": tag}, {"name": "required_count", "value": 1}]});
    let tests = [test("has_tag", "index.html", "h1"), test("has_tag", "index.html", "nav")];
    let criteria = format!("\u{feff}{:#}", json!({"base": {"weight": 100, "tests": tests}}));
    dir.write_all(
        "workspace/submission",
        &[
            ("index.html", "<h1>Shop</h1>"),
            (".github/autograder/criteria.json", &criteria.replace('\n', "\r\n")),
            (".github/autograder/feedback.json", "{}"),
        ],
    );
    dir.shell("git init -q workspace/submission");
    let inputs = json!({"inputs.template-preset": "webdev", "inputs.locale": "pt-BR"});
    run_step(&dir, 1, inputs, &[("GITHUB_BASE_REF", "main")]).await.assert(0, &["50.00"]);
    assert_eq!(output(&dir, "score"), "50.00");

    run_step(&dir, 1, json!({}), &[]).await.assert(2, &["::error", "Set the input assignment"]);
    let elsewhere = json!({"inputs.template-preset": "webdev", "inputs.path": "."});
    run_step(&dir, 1, elsewhere, &[]).await.assert(2, &["::error", "criteria.json"]);
}

#[tokio::test]
async fn work_goes_to_a_fleet_under_the_actors_name() {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &assignment(json!([prints("python main.py", "42")]), Value::Null)).await;
    let _worker = fleet.worker(&[]).await;
    let dir = TestDir::empty();
    dir.write("workspace/main.py", "print(42)");
    let inputs = json!({"inputs.assignment": "task", "inputs.autograder-cloud-url": fleet.api});
    run_step(&dir, 1, inputs, &[]).await.assert(0, &[]);
    assert_eq!(output(&dir, "score"), "100.00");
    assert_eq!(fleet.get("/submissions/user/student").await[0]["final_score"], 100.0);
}

#[tokio::test]
async fn a_releases_archive_is_installed_only_if_its_checksum_fits() {
    let (dir, mut github) = (TestDir::empty(), MockServer::start().await);
    dir.write("workspace/main.py", "");
    let name = format!("{}-{}-linux", archive::NAME, std::env::consts::ARCH);
    dir.write(&format!("{name}/gradefleet"), "the binary");
    dir.shell(&format!(
        "tar -czf {name}.tar.gz {name}; sha256sum {name}.tar.gz > {name}.tar.gz.sha256"
    ));
    let tag = concat!("v", env!("CARGO_PKG_VERSION"));
    let context = json!({"github.action_repository": "course/grader", "github.action_ref": tag});
    let url = github.url.clone();
    let variables = [("GITHUB_SERVER_URL", &*url), ("PATH", "/usr/bin:/bin"), ("no_proxy", "*")];

    for is_cut_short in [false, true] {
        let serve = async {
            for ending in ["tar.gz", "tar.gz.sha256"] {
                let (call, file) = (github.next().await, format!("{name}.{ending}"));
                assert_eq!(
                    call.uri.path(),
                    format!("/v1/course/grader/releases/download/{tag}/{file}")
                );
                let mut content = std::fs::read(dir.0.path().join(file)).unwrap();
                content.truncate(content.len() - usize::from(is_cut_short));
                call.answer(content);
            }
        };
        let (ran, ()) = tokio::join!(run_step(&dir, 0, context.clone(), &variables), serve);
        ran.assert(is_cut_short.into(), &[]);
        let binary = Path::new(dir.read("GITHUB_PATH").trim()).join("gradefleet");
        assert_eq!(binary.is_absolute() && binary.exists(), !is_cut_short);
    }
}
