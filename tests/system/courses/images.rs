//! Tests assignments that name or describe their own image.

use reqwest::Method;
use serde_json::{Value, json};

use super::{PULLING, assert_graded, assignment_in, grade_each};
use crate::probes::containers::Containers;
use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::probes::registry::Registry;
use crate::probes::retrying;
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

/// Returns an assignment that passes only in the image that the registry made for `name`.
fn config(name: &str, image: &str) -> Value {
    let mut config =
        assignment(json!([prints("cat /name", name)]), json!({"python": {"image": image}}));
    config["external_assignment_id"] = name.into();
    config
}

fn submission_to(name: &str) -> Value {
    let mut submission = submission("");
    submission["external_assignment_id"] = name.into();
    submission
}

#[tokio::test]
async fn only_allowed_images_are_stored_and_one_that_cannot_be_had_gives_no_score() {
    let registry = Registry::start().await;
    let image = registry.add("lab").await;
    let refusal = async |fleet: &Fleet, image: &str| {
        let (status, reply) =
            answer(fleet.request(Method::POST, "/configs").json(&config("lab", image))).await;
        assert!(status == 422 && reply.to_string().contains("sandbox.allowed_images"), "{reply}");
    };
    refusal(&Fleet::start(&[]).await, &image).await;

    let allowed = format!("{}/lab*", registry.address);
    let fleet =
        Fleet::start(&[("SANDBOX__ALLOWED_IMAGES", &allowed), ("DELIVERY__MAX_ATTEMPTS", "1")])
            .await;
    refusal(&fleet, &format!("{}/other:1", registry.address)).await;
    fleet.post("/configs", &config("lab", &image)).await;
    fleet.post("/configs", &config("mistyped", &image.replace("lab:1", "lab:2"))).await;
    for (name, login, fault) in [
        ("lab", "/nowhere", "platform"),
        ("mistyped", &registry.login_among_others(), "assignment"),
    ] {
        let mut worker = fleet.worker(&[("DOCKER_CONFIG", login)]).await;
        let result = fleet.submit(&submission_to(name)).await.result().await;
        assert_eq!(
            json!([result["fault"], result["final_score"]]),
            json!([fault, null]),
            "{result}"
        );
        worker.signal("TERM");
        worker.process.wait().await.unwrap();
    }
}

#[tokio::test]
async fn a_slow_pull_holds_up_no_other_work_and_costs_its_job_nothing() {
    let registry = Registry::start().await;
    let gate = Gate::before(&format!("http://{}", registry.address), GateState::Holding).await;
    let slow = gate.url.trim_start_matches("http://");
    registry.log_in_at(slow);
    let image = registry.add("slow").await.replace(&registry.address, slow);
    let _turn = PULLING.lock().await;
    let fleet =
        Fleet::start(&[("SANDBOX__ALLOWED_IMAGES", &image), ("DOCKER_CONFIG", &registry.login)])
            .await;
    let _worker = fleet.worker(&[("WORKER__SLOTS", "1")]).await;
    fleet.post("/configs", &config("slow", &image)).await;
    fleet.post("/configs", &assignment(json!([prints("echo 1", "1")]), Value::Null)).await;

    let mut waiting = fleet.submit(&submission_to("slow")).await;
    gate.await_connections(usize::from(gate.connections() == 0)).await;
    assert_graded(&fleet.submit(&submission("")).await.result().await, 100.0, &[]);
    gate.set(GateState::Open);
    assert_graded(&waiting.result().await, 100.0, &[]);
}

#[tokio::test]
async fn pulled_images_and_warm_containers_stay_within_their_limits() {
    let registry = Registry::start().await;
    let _turn = PULLING.lock().await;
    let fleet = Fleet::start(&[
        ("SANDBOX__ALLOWED_IMAGES", &format!("{}/*", registry.address)),
        ("DOCKER_CONFIG", &registry.login),
        ("SANDBOX__WARM", "1"),
        ("SANDBOX__MAX_WARM", "2"),
        // Two copies of the Python image fit, and three do not.
        ("SANDBOX__IMAGE_CACHE_MB", "420"),
    ])
    .await;
    let _worker = fleet.worker(&[]).await;
    for name in ["a", "b", "c"] {
        fleet.post("/configs", &config(name, &registry.add(name).await)).await;
    }
    let containers = Containers::of(&fleet).await;
    for (names, kept) in [(["a", "b", "a", "c"], ["a", "c"]), (["c", "a", "a", "b"], ["a", "b"])] {
        for name in names {
            assert_graded(&fleet.submit(&submission_to(name)).await.result().await, 100.0, &[]);
        }
        let kept = kept.map(|name| format!("{}/{name}:1", registry.address));
        let is_settled =
            async || registry.local_images().await == kept && containers.all().await.len() <= 2;
        retrying("an eviction", async || is_settled().await.then_some(())).await;
    }
}

#[tokio::test]
async fn a_dockerfile_beside_the_assignment_is_built_again_only_when_it_has_changed() {
    let dir = TestDir::with(&assignment(json!([prints("cat /name", "first")]), Value::Null));
    dir.write("Dockerfile", "\u{feff}FROM gradefleet/sandbox-python\r\nCOPY name /name\r\n");
    let grade = async |name: &str| {
        dir.write("name", name);
        let [result] = grade_each(&dir, "main.py", [""]).await;
        (result["final_score"].clone(), result["environment"]["digest"].clone())
    };
    let (first, again, changed) =
        (grade("first").await, grade("first").await, grade("second").await);
    assert_eq!((&first, &first.0, &changed.0), (&again, &json!(100.0), &json!(0.0)));
    assert_ne!(first.1, changed.1);

    let fleet = Fleet::start(&[]).await;
    let folder = dir.0.path().to_str().unwrap();
    fleet.command(&["push", folder]).await.assert(2, &["name a registry with --registry"]);
    dir.write("Dockerfile", "FROM gradefleet/sandbox-python\nRUN echo no such tool; false");
    dir.run(&["check"], &[]).await.assert(2, &["did not build", "no such tool"]);
}

#[tokio::test]
async fn debians_packages_are_installed_and_a_name_is_never_read_as_shell() {
    let with = |name: &str| {
        let setup = json!({"shell": {"packages": {"apt": [name]}}});
        TestDir::with(&assignment_in("shell", "IO", json!([prints("CMD", "tree")]), setup))
    };
    let [result] = grade_each(&with("tree"), "main.sh", ["tree --version | cut -c-4"]).await;
    assert_graded(&result, 100.0, &[]);
    with("tree; true").run(&["check"], &[]).await.assert(2, &["Unable to locate package"]);
}

#[tokio::test]
#[ignore = "slow: `make test-slow` runs it"]
async fn a_package_from_npm_is_found_by_require_and_by_import() {
    let files = TestDir::empty();
    files.write_all(
        "package",
        &[
            ("package.json", r#"{"name": "twice", "version": "1.0.0"}"#),
            ("index.js", "module.exports = n => 2 * n"),
        ],
    );
    files.shell("tar -czf twice.tgz package");
    let tarball = std::fs::read(files.0.path().join("twice.tgz")).unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/twice.tgz", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(async || tarball)).into_future(),
    );

    let tests =
        json!([prints("node -p 'require(`twice`)(2)'", "4"), prints("node index.mjs", "6")]);
    let dir =
        TestDir::with(&assignment_in("node", "IO", tests, json!({"packages": {"npm": [url]}})));
    let [result] =
        grade_each(&dir, "index.mjs", ["import twice from 'twice'; console.log(twice(3))"]).await;
    assert_graded(&result, 100.0, &[]);
}

#[tokio::test]
#[ignore = "slow: `make test-slow` runs it"]
async fn packages_are_added_to_jests_image_when_parameters_are_a_list() {
    let test = "test('six', () => expect(require('./six')).toBe(6))";
    let tests = json!([{"name": "unit_tests", "parameters": [
        {"name": "framework", "value": "jest"},
        {"name": "test_files", "value": {"six.test.js": test}},
        {"name": "cases", "value": ["six"]},
    ]}]);
    let packages = json!({"packages": {"apt": ["tree"]}});
    let dir = TestDir::with(&assignment_in("node", "unit_testing", tests, packages));
    let [result] = grade_each(&dir, "six.js", ["module.exports = 6"]).await;
    assert_graded(&result, 100.0, &[]);
}
