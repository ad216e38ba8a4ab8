//! Tests what courses bring of their own: languages, images, data, notebooks, dialogues and graders.

mod dialogues;
mod graders;
mod images;
mod languages;
mod large_data;
mod notebooks;
mod queries;

use serde_json::{Value, json};

use crate::probes::docker;
use crate::probes::local::TestDir;
use crate::probes::manual::example;
use crate::probes::registry::Registry;
use crate::support::assignment;
use crate::support::fleet::Fleet;

/// A worker may remove the images that any worker has pulled, so the tests that pull take turns.
static PULLING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

fn assignment_in(language: &str, template: &str, tests: Value, setup: Value) -> Value {
    let mut config = assignment(tests, setup);
    (config["template_name"], config["languages"]) = (template.into(), json!([language]));
    config
}

/// Grades one submission for each content, as a file with this name.
async fn grade_each<const N: usize>(dir: &TestDir, file: &str, contents: [&str; N]) -> [Value; N] {
    let folders = Vec::from_iter((0..N).map(|index| format!("handed-in-{index:02}")));
    for (folder, content) in folders.iter().zip(contents) {
        dir.write(&format!("{folder}/{file}"), content);
    }
    let arguments = ["--json", "."].into_iter().chain(folders.iter().map(String::as_str));
    let printed = dir.grade(&Vec::from_iter(arguments), &[]).await;
    printed.results().try_into().unwrap_or_else(|_| panic!("{}", printed.stderr))
}

#[track_caller]
fn assert_graded(result: &Value, score: f64, parts: &[&str]) {
    let feedback = result["feedback"].as_str().unwrap();
    assert!(
        result["final_score"].as_f64().is_some_and(|it| (it - score).abs() < 1e-9),
        "not {score}:\n{feedback}"
    );
    parts.iter().for_each(|part| assert!(feedback.contains(part), "no {part:?} in:\n{feedback}"));
}

#[tokio::test]
#[ignore = "slow: `make test-slow` runs it"]
async fn one_fleet_grades_the_manuals_five_kinds_of_course_side_by_side() {
    let (registry, dir) = (Registry::start().await, TestDir::empty());
    let import = ["import", &example("gradescope/autograder"), "leap"];
    dir.run(&import, &[]).await.assert(0, &[]);
    let leap = dir.0.path().join("leap").display().to_string();
    // The images are built before the fleet starts, so that other tests need not wait for that.
    let notebook = example("notebook");
    dir.run(&["check", &notebook], &[]).await.assert(0, &["✓ solutions/failing-cell 50.00"]);
    dir.run(&["check", &leap], &[]).await.assert(0, &[]);

    let _turn = PULLING.lock().await;
    let allowed = format!("{}/course/*", registry.address);
    let fleet = Fleet::start(&[
        ("SANDBOX__ALLOWED_IMAGES", &allowed),
        ("DOCKER_CONFIG", &registry.login),
        ("REGISTRY", allowed.trim_end_matches("/*")),
    ])
    .await;
    for folder in [notebook, example("go"), example("sql"), leap, example("interactive")] {
        fleet.command(&["push", &folder]).await.assert(0, &["as version 1"]);
    }
    // The worker must get the images from the registry.
    for image in registry.local_images().await {
        docker(&["rmi", &image]).await;
    }
    let _worker = fleet.worker(&[]).await;

    let courses = [
        ("weather", "notebook/solutions", ["right", "failing-cell"]),
        ("words", "go/solutions", ["right", "keeps-case"]),
        ("shelves", "sql/solutions", ["right", "inner-join"]),
        ("leap", "gradescope/submissions", ["right", "every-fourth"]),
        ("guess", "interactive/solutions", ["halving", "counting"]),
    ];
    let mut jobs = Vec::new();
    for (id, folder, names) in courses {
        for (name, score) in names.into_iter().zip([100.0, 50.0]) {
            let file = std::fs::read_dir(example(&format!("{folder}/{name}"))).unwrap().next();
            let file = file.unwrap().unwrap();
            let content = std::fs::read_to_string(file.path()).unwrap();
            let submission = json!({
                "external_assignment_id": id, "external_user_id": name, "username": name,
                "files": [{"filename": file.file_name().to_str(), "content": content}],
            });
            jobs.push((id, score, fleet.submit(&submission).await));
        }
    }
    for (id, score, mut job) in jobs {
        let result = job.result().await;
        assert_graded(&result, score, &[]);
        let digest = result["environment"]["digest"].as_str().unwrap();
        assert!(digest.starts_with("sha256:") && digest.len() == 71, "{digest}");
        let stored = fleet.get(&format!("/configs/{id}")).await;
        if let Some(image) = stored["setup_config"]["python"]["image"].as_str() {
            assert_eq!(image, format!("{}/course/{id}@{digest}", registry.address));
        }
    }
    assert_eq!(registry.local_images().await.len(), 2);
}
