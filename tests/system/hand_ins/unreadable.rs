//! Tests that a hand-in that cannot be read still has its row in the gradebook.

use reqwest::Method;
use serde_json::json;

use super::{CODE, requiring};
use crate::probes::ONE_AT_A_TIME;
use crate::support::fleet::{Fleet, answer};

#[tokio::test]
async fn a_fleet_keeps_the_reason_until_a_readable_hand_in_replaces_it() {
    let fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "staff"), ("AUTH__SUBMIT_TOKENS", "ci")]).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let dir = requiring(&["main.py"]);
    dir.zip("class.zip", &[("one_1_10_main.py", CODE), ("two_LATE_2_11_lab.rar", b"Rar!")]);
    let run_as = async |token, arguments: &[&str]| {
        dir.run(arguments, &[("GRADEFLEET_URL", &fleet.api), ("GRADEFLEET_TOKEN", token)]).await
    };
    let run = async |arguments: &[&str]| run_as("staff", arguments).await;
    let get =
        async |path: &str| answer(fleet.request(Method::GET, path).bearer_auth("staff")).await.1;
    run(&["push", "."]).await.assert(0, &[]);

    let cause = "lab.rar is not a zip or a tar archive";
    for _ in 0..2 {
        run(&["submit", "task", "--class", "class.zip"]).await.assert(2, &[cause]);
    }
    assert_eq!(get("/submissions/user/2").await.as_array().unwrap().len(), 1);
    let stored = get("/submissions/2").await;
    assert_eq!(
        json!([stored["status"], stored["final_score"], stored["fault"]]),
        json!(["failed", null, null])
    );
    assert_eq!(stored["submission_metadata"]["late"], true);
    run(&["regrade", "task"]).await.assert(2, &["its hand-in could not be read"]);
    run(&["regrade", "task", "--apply", "1"]).await;
    run(&["export", "task"]).await.assert(2, &["2,two,,", &format!("two has no score: {cause}")]);

    // A submit token cannot read the assignment, but it learns which files are required.
    dir.write_all("mended", &[("lab/src/main.py", "print(1)"), ("report.pdf", "")]);
    run_as("ci", &["submit", "task", "mended", "--user", "2"]).await.assert(0, &["100.00"]);
    run(&["submit", "task", "--class", "class.zip"]).await.assert(2, &[cause]);
    for attempt in ["latest", "best"] {
        run(&["export", "task", "--attempt", attempt]).await.assert(0, &["2,2,100"]);
    }
    run(&["regrade", "task"]).await.assert(0, &[]);

    let key = stored["request_id"].as_str().unwrap();
    for (assignment, status) in [("task", 409), ("absent", 404)] {
        let body = json!({"external_assignment_id": assignment, "external_user_id": "3", "username": "three", "refusal": "empty"});
        let request = fleet.request(Method::POST, "/submissions/unreadable").bearer_auth("staff");
        assert_eq!(answer(request.header("Idempotency-Key", key).json(&body)).await.0, status);
    }
}

#[tokio::test]
async fn saved_results_have_the_row_even_if_no_hand_in_could_be_read() {
    let dir = requiring(&["main.py"]);
    dir.zip("class.zip", &[("one_LATE_1_link.html", b"")]);
    let printed = dir.grade(&[".", "--json", "--class", "class.zip"], &[]).await;
    assert_eq!(printed.results()[0]["submission_metadata"]["lms"], "canvas");
    dir.write("results.json", &printed.stdout);
    let exported = dir.run(&["export", "--results", "results.json"], &[]).await;
    exported.assert(2, &["1,one,,", "one has no score: it is only text or a link"]);
}
