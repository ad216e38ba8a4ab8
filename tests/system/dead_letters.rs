//! Tests `gradefleet dead-letters`, as an operator uses it after putting something right.

use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::gate::{Gate, GateState};
use crate::probes::{Job, ONE_AT_A_TIME, retrying};
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, submission};

/// RabbitMQ takes a moment to put back what the last command looked at.
async fn letters(fleet: &Fleet, count: usize) -> Vec<Value> {
    retrying("the dead letters", async || {
        let letters = fleet.command(&["dead-letters", "list", "--json"]).await.results();
        (letters.len() == count).then_some(letters)
    })
    .await
}

#[tokio::test]
async fn a_submission_that_was_given_up_is_graded_in_a_new_run_once() {
    given_up_and_resent(2).await;
}

#[tokio::test]
async fn a_submission_that_was_given_up_can_be_resent_after_the_broker_has_lost_its_letter() {
    given_up_and_resent(0).await;
}

#[tokio::test]
async fn a_lost_letter_whose_files_have_expired_is_kept_and_says_so() {
    let fleet = with_one_attempt().await;
    let (_, given_up) = give_up_on(&fleet).await;
    let mut upstream = Upstream::of(&fleet).await;
    upstream.dead_letter().await;
    fleet.expire_files_and_trails().await;

    let id = given_up["request_id"].as_str().unwrap();
    let kept = fleet.command(&["dead-letters", "retry", id]).await;
    assert!(kept.status == 2 && kept.stdout.contains("its files have expired"), "{}", kept.stdout);
}

async fn with_one_attempt() -> Fleet {
    Fleet::start(&[ONE_AT_A_TIME, &[("DELIVERY__MAX_ATTEMPTS", "1")]].concat()).await
}

/// Sends a submission whose asset cannot be fetched, so that the fleet gives it up. The fleet has
/// no worker afterwards.
async fn give_up_on(fleet: &Fleet) -> (Job<'_>, Value) {
    let no_store = Gate::before("http://unused", GateState::Closed).await;
    let s3 = [
        ("ENDPOINT", no_store.url.as_str()),
        ("BUCKET", "b"),
        ("ACCESS_KEY_ID", "x"),
        ("SECRET_ACCESS_KEY", "x"),
    ];
    let s3 = s3.map(|(name, value)| (format!("ASSETS__S3__{name}"), value));
    let mut failing =
        fleet.worker(&s3.each_ref().map(|(name, value)| (name.as_str(), *value))).await;
    let setup = json!({"assets": [{"source": "a", "target": "/a"}]});
    fleet.post("/configs", &assignment(json!([prints("cat /tmp/a", "42")]), setup)).await;
    let mut job = fleet.submit(&submission("")).await;
    let given_up = job.result().await;
    failing.signal("TERM");
    failing.process.wait().await.unwrap();
    (job, given_up)
}

async fn given_up_and_resent(copies: usize) {
    let fleet = with_one_attempt().await;
    let (job, given_up) = give_up_on(&fleet).await;
    let old_id = given_up["request_id"].as_str().unwrap();
    let mut upstream = Upstream::of(&fleet).await;
    let (_, message) = upstream.dead_letter().await;
    let upstream = upstream.without_consumers(&fleet).await;
    for _ in 0..copies {
        upstream.publish_to_dead_letters(&message).await;
    }
    let letter = letters(&fleet, copies.max(1)).await.remove(0);
    assert_eq!([&letter["request_id"], &letter["submission_id"]], [&json!(old_id), &json!(1)]);
    assert!(copies > 0 || letter["reason"].as_str().unwrap().contains("the asset store failed"));

    retrying("the letters' return", async || {
        (upstream.depth("dead").await as usize == copies).then_some(())
    })
    .await;
    let resent = fleet.command(&["dead-letters", "retry", old_id, "--json"]).await.results();
    assert_eq!(resent[0]["resent_as"], resent[resent.len() - 1]["resent_as"]);
    assert_eq!(job.detail().await["status"], "pending");

    let assets = tempfile::tempdir().unwrap();
    std::fs::write(assets.path().join("a"), "42").unwrap();
    let _mended = fleet.worker(&[("ASSETS__DIR", assets.path().to_str().unwrap())]).await;
    fleet
        .stream(&format!("trail:{}", resent[0]["resent_as"].as_str().unwrap()))
        .await
        .until("finished")
        .await;
    let result = job.detail().await;
    assert_eq!([&result["final_score"], &result["resent_from"]], [&json!(100.0), &json!(old_id)]);
    for kept in ["id", "submitted_at", "grading_config_id", "submission_files"] {
        assert_eq!(result[kept], given_up[kept]);
    }
    assert_eq!(
        fleet.command(&["dead-letters", "list"]).await.stdout,
        "There are no dead letters.\n"
    );
}

#[tokio::test]
async fn a_refused_request_is_resent_once_it_can_be_graded_and_kept_until_then() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    upstream.publish("bulk", request("early", submission(""), Value::Null)).await;
    upstream.publish("bulk", "junk").await;
    let refused = upstream.reply().await;
    letters(&fleet, 2).await;

    let too_soon = fleet.command(&["dead-letters", "retry", "early"]).await;
    assert_eq!(
        (too_soon.status, too_soon.rows()),
        (2, vec!["early 1 student bulk Kept: there is no active assignment 'task'".into()])
    );
    let unknown = fleet.command(&["dead-letters", "retry", "other"]).await;
    assert!(
        unknown.status == 2 && unknown.stderr.contains("no dead letter has the request_id 'other'")
    );

    fleet.post("/configs", &assignment(json!([prints("CMD", "")]), Value::Null)).await;
    letters(&fleet, 2).await;
    fleet.command(&["dead-letters", "retry", "--all"]).await;
    let graded = upstream.reply().await;
    assert_eq!([&graded["id"], &graded["final_score"]], [&refused["id"], &json!(100.0)]);
    assert_eq!([&graded["resent_from"], &graded["refusal"]], [&json!("early"), &Value::Null]);
    assert_eq!(letters(&fleet, 1).await[0]["request_id"], Value::Null);
}
