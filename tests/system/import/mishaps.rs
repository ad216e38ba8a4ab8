//! Checks what the move does when a worker, a server or an operator gets in its way.

use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::store::{Claim, Lease, Run, Store, StoreError};
use gradefleet_fleet::trail::EntryId;

use super::{Place, until_import_waits_for};
use crate::records::fixtures::{
    FILES, current_run, finish, raw, record_external, save_config, scored, submit, submit_and_grade,
};
use crate::released::snapshot;
use crate::support::fleet::Fleet;

/// Claims a run as a worker does, which goes on while the records move.
async fn claim(place: &Place, run: &Run) -> Lease {
    let coordinator = Store::in_redis(&place.settings(&[])).unwrap().coordinator;
    let claim = coordinator.claim(&run.submission.request_id, &run.digest, true).await.unwrap();
    let Claim::Claimed(lease) = claim else { panic!("the run cannot be claimed") };
    lease
}

async fn commit(lease: &Lease, score: f64) -> bool {
    lease.commit(&lease.finished(scored(score), None)).await.unwrap()
}

async fn grade_of(store: &Store, id: u64) -> (String, Option<f64>) {
    let submission = current_run(store, id).await.submission;
    (submission.info.external_user_id, submission.outcome.final_score)
}

#[tokio::test]
async fn a_worker_may_commit_during_the_copy_or_after_it() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let mut leases = Vec::new();
    for user in ["during", "after", "released"] {
        leases.push(claim(&place, &submit(&place.without_database(), "task", user).await).await);
    }
    let mut holder = place.hold_up(1, &leases[0].run.submission.info.submitted_at).await;
    let (store, database) = place.as_dispatcher();

    let commit_meanwhile = async {
        until_import_waits_for(&mut holder).await;
        assert!(commit(&leases[0], 10.0).await);
        drop(holder);
    };
    tokio::join!(database.import(), commit_meanwhile).0.unwrap();
    assert!(commit(&leases[1], 20.0).await && commit(&leases[2], 30.0).await);
    // A worker of format 1 leaves out these two writes.
    let released = leases[2].run.submission.request_id.as_str();
    place.redis("HDEL", &format!("run:{released}"), &["result_id"]).await;
    place.redis("ZREM", "unrecorded", &[released]).await;
    database.reconcile().await.unwrap();

    let results = database.results_after(EntryId::default(), 10, &Courses::All).await.unwrap().0;
    assert_eq!(Vec::from_iter(results.iter().map(|it| it.submission_id)), [1, 2, 3]);
    for (id, score) in [(1, 10.0), (2, 20.0), (3, 30.0)] {
        let run = current_run(&store, id).await;
        assert_eq!((run.submission.outcome.final_score, run.attempt), (Some(score), 1));
    }
    let lms = &place.settings(&[]).webhooks["lms"];
    assert_eq!(store.records.webhook_status("lms", lms).await.unwrap().waiting, 3);
    assert_eq!(place.old_keys().await, [""; 0]);
}

#[tokio::test]
async fn a_redis_that_goes_back_to_before_the_move_changes_nothing() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let old = place.without_database();
    old.records.save_template("own", Some(&raw("{}"))).await.unwrap();
    submit_and_grade(&old, "task", "A", 10.0).await;
    submit_and_grade(&old, "task", "removed", 20.0).await;
    let pending = submit(&old, "task", "B").await;
    let before = snapshot::take(&place.namespace).await;
    let (store, database) = place.as_dispatcher();
    database.import().await.unwrap();
    finish(&store, &pending.submission.request_id, scored(30.0), None).await;
    submit_and_grade(&store, "task", "C", 40.0).await;
    store.records.save_template("own", None).await.unwrap();
    let config = store.records.config(1).await.unwrap().unwrap();
    store.records.update_config(&config, &raw("{}"), true).await.unwrap();
    assert_eq!(database.erase_user("removed", Courses::All).await.unwrap().submissions, 1);

    snapshot::restore(&place.namespace, &before).await;
    assert!(commit(&claim(&place, &pending).await, 99.0).await);
    // For a moment, this Redis gives out ids again.
    submit_and_grade(&old, "task", "late", 50.0).await;
    database.reconcile().await.unwrap();
    assert!(matches!(database.erase_user("late", Courses::All).await, Err(StoreError::Importing)));
    database.import().await.unwrap();

    for (id, user, score) in [(1, "A", 10.0), (3, "B", 30.0), (4, "C", 40.0), (5, "late", 50.0)] {
        assert_eq!(grade_of(&store, id).await, (user.into(), Some(score)));
    }
    let late = current_run(&store, 5).await;
    assert_eq!(store.records.files(&late).await.unwrap(), FILES);
    let trail = store.records.trail(&late, None).await.unwrap().unwrap();
    assert_eq!(Vec::from_iter(trail.iter().map(|entry| entry.submission_id)), [5, 5]);
    assert!(store.records.current_run(2).await.unwrap().is_none());
    assert_eq!(store.records.template_names().await.unwrap(), [""; 0]);
    assert_eq!(store.records.config(1).await.unwrap().unwrap().version, 2);
    assert_eq!(place.old_keys().await, [""; 0]);
}

#[tokio::test]
async fn the_database_of_another_fleet_is_refused_before_redis_is_changed() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    submit_and_grade(&place.as_dispatcher().0, "theirs", "A", 10.0).await;
    snapshot::restore(&place.namespace, &[]).await;
    let old = place.without_database();
    submit_and_grade(&old, "task", "B", 20.0).await;

    let (store, _) = place.as_dispatcher();
    let error = store.records.current_run(1).await.unwrap_err().to_string();

    assert!(error.contains("assignment 1") && error.contains("database.url"), "{error}");
    assert_eq!(submit(&old, "task", "C").await.submission.id, 2);
}

#[tokio::test]
async fn damaged_records_stay_in_redis_and_the_rest_moves() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let old = place.without_database();
    let mut runs = Vec::new();
    for user in ["garbled", "newer", "expired", "without a trail", "sound"] {
        runs.push(submit_and_grade(&old, "task", user, 10.0).await.submission.request_id);
    }
    save_config(&old, "garbled").await;
    place.redis("HSET", &format!("run:{}", runs[0]), &["outcome", "{"]).await;
    place.redis("HSET", "submission:2", &["format", "99"]).await;
    place.redis("DEL", "submission:3", &[]).await;
    place.redis("HSET", "config:2", &["version", "one"]).await;
    place.redis("DEL", &format!("trail:{}", runs[3]), &[]).await;
    place.redis("XADD", &format!("trail:{}", runs[3]), &["*", "event", "queued"]).await;

    let (store, database) = place.as_dispatcher();
    database.import().await.unwrap();

    assert!(!database.is_importing().await.unwrap());
    let moved = store.records.all_submissions("task").await.unwrap();
    assert_eq!(Vec::from_iter(moved.iter().map(|row| row.id)), [5, 4]);
    let mut left = ["config:2", "submission:1", "submission:2"].map(String::from).to_vec();
    left.extend(runs[..2].iter().map(|id| format!("run:{id}")));
    left.sort();
    let mut found = place.old_keys().await;
    found.retain(|key| !key.starts_with("files:"));
    assert_eq!(found, left);
}

#[tokio::test]
async fn only_the_first_start_needs_redis() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    // This test's own socket is bound, but takes no connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("redis://{}", socket.local_addr().unwrap());
    let without_redis = || place.as_command(&[("REDIS__URL", &url)]);

    let refused = without_redis().records.create_config("task", &raw("{}")).await;
    assert!(matches!(refused, Err(StoreError::Unreachable { server: "Redis", .. })), "{refused:?}");
    place.as_dispatcher().0.records.check().await.unwrap();
    assert_eq!(submit(&without_redis(), "task", "A").await.submission.id, 1);
}

#[tokio::test]
async fn a_database_that_goes_back_in_time_repeats_no_submissions_id() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let (store, database) = place.as_dispatcher();
    submit(&store, "task", "A").await;
    record_external(&store, "task", 10.0).await;

    place.sql("DELETE FROM submissions; SELECT setval('submissions_id_seq', 1, false)").await;
    database.reconcile().await.unwrap();

    assert_eq!(submit(&store, "task", "B").await.submission.id, 3);
}

#[tokio::test]
async fn the_result_of_a_run_that_has_not_moved_is_a_link_in_the_results_stream() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let unmoved = claim(&place, &submit(&place.without_database(), "task", "A").await).await;
    let (store, _) = place.as_dispatcher();
    submit_and_grade(&store, "task", "B", 10.0).await;

    assert!(commit(&unmoved, 20.0).await);
    submit_and_grade(&store, "task", "C", 30.0).await;

    let keys = snapshot::take(&place.namespace).await;
    let entries = &keys.iter().find(|it| it["key"] == "results").unwrap()["value"];
    for index in [1, 2] {
        assert_eq!(entries[index][1]["previous"], entries[index - 1][0], "{entries}");
    }
}

#[tokio::test]
async fn the_skips_of_expired_submissions_go_even_if_the_importer_dies_at_the_end() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    place.as_dispatcher().0.records.check().await.unwrap();
    let as_left = "UPDATE import_state SET is_importing = true;
        INSERT INTO regrades VALUES (1, 'task', 1, 'all', true, now());
        INSERT INTO unimported_skips VALUES (1, 0, 1, '{}')";
    let mut tables = place.sql(as_left).await;

    place.as_dispatcher().1.reconcile().await.unwrap();

    let skips = sqlx::query("SELECT FROM unimported_skips").fetch_all(&mut tables).await;
    assert!(skips.unwrap().is_empty());
}
