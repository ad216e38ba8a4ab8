//! Tests what the `retention` settings remove from a database, and when.

use gradefleet_fleet::regrade::Attempts;
use gradefleet_fleet::store::{NewRegrade, Page, Run, Store};
use reqwest::Method;
use serde_json::Value;

use super::traces::{MARKER, assert_traces_in, in_redis, traces};
use super::{marked, open, start, submit_with_key};
use crate::probes::ageing::pass_days;
use crate::probes::broker::{Upstream, request};
use crate::probes::retrying;
use crate::records::fixtures::{
    FILES, Request, current_run, finish, raw, read_run, request_ids, scored, submit,
    submit_and_grade,
};
use crate::support::fleet::{Fleet, answer, redis};

struct Record {
    namespace: String,
    store: Store,
    _turn: Box<dyn Send + Sync>,
}

impl Record {
    async fn new() -> Self {
        let (turn, namespace) = (Fleet::share_servers().await, Fleet::new_namespace());
        Self { store: open(&namespace, &[]).0, namespace, _turn: Box::new(turn) }
    }

    /// Lets days pass, and then runs a pass in which one setting has this value.
    async fn after(&self, days: i32, setting: &str, value: &str) {
        pass_days(&self.namespace, days).await;
        let (store, settings) = open(&self.namespace, &[(&format!("RETENTION__{setting}"), value)]);
        store.records.apply_retention(&settings.retention).await.unwrap();
    }

    /// Starts a regrade of the one submission to `task`, and returns its run.
    async fn regrade(&self) -> Run {
        let records = &self.store.records;
        let new = NewRegrade {
            external_assignment_id: "task",
            config: &records.active_config("task").await.unwrap().unwrap(),
            webhooks: Vec::new(),
            attempts: Attempts::All,
            submissions: records.all_submissions("task").await.unwrap(),
            skipped: Vec::new(),
        };
        let id = records.start_regrade(new).await.unwrap();
        read_run(&self.store, &records.regrade_runs(id, Page::ALL).await.unwrap()[0]).await
    }

    async fn grade(&self, run: &Run) -> Run {
        finish(&self.store, &run.submission.request_id, scored(50.0), None).await
    }

    async fn files_of(&self, id: u64) -> String {
        self.store.records.files(&current_run(&self.store, id).await).await.unwrap()
    }
}

#[tokio::test]
async fn files_are_kept_for_their_days_after_the_last_result_that_needed_them() {
    let record = Record::new().await;
    let mut request = Request::new(&record.store, "task", "a").await;
    request.body = raw(&format!(r#"{{"files": ["{MARKER}"]}}"#));
    record.grade(&request.accept(&record.store).await).await;
    submit_and_grade(&record.store, "other", "b", 100.0).await;
    submit(&record.store, "other", "with the same files, and unfinished").await;
    let regraded = record.regrade().await;

    record.after(9, "FILES_DAYS", "10").await;
    assert_eq!(record.files_of(2).await, FILES);
    record.after(2, "FILES_DAYS", "10").await;
    assert_eq!([record.files_of(2).await, record.files_of(3).await], ["[]", FILES]);
    record.grade(&regraded).await;
    record.after(9, "FILES_DAYS", "10").await;
    assert_traces_in(&record.namespace, &["blobs.content"]).await;
    record.after(0, "FILES_DAYS", "8").await;

    assert!(!traces(&record.namespace).await.contains("blobs.content"));
    assert_eq!(current_run(&record.store, 1).await.submission.outcome.final_score, Some(50.0));
}

#[tokio::test]
async fn a_trail_is_kept_for_its_days_and_zero_means_for_ever() {
    let record = Record::new().await;
    let run = submit_and_grade(&record.store, "task", "a", 100.0).await;
    let has_trail = async || record.store.records.trail(&run, None).await.unwrap().is_some();

    for days in ["0", "41", &u32::MAX.to_string()] {
        record.after(if days == "0" { 40 } else { 0 }, "TRAILS_DAYS", days).await;
        assert!(has_trail().await, "{days}");
    }
    record.after(0, "TRAILS_DAYS", "39").await;

    assert!(!has_trail().await);
    assert_eq!(record.files_of(1).await, FILES);
}

#[tokio::test]
async fn a_submission_expires_with_its_current_run_which_holds_the_run_that_it_replaced() {
    let record = Record::new().await;
    let records = &record.store.records;
    let runs = async || request_ids(&records.runs(1).await.unwrap());
    let first = submit_and_grade(&record.store, "task", "a", 100.0).await;
    record.grade(&record.regrade().await).await;
    let applied = record.regrade().await;

    record.after(11, "RESULTS_DAYS", "10").await;
    assert_eq!(runs().await, request_ids([&first, &applied]));
    assert!(records.regrade(1).await.unwrap().is_none());

    assert!(records.apply_run(&record.grade(&applied).await, &first).await.unwrap());
    record.after(9, "RESULTS_DAYS", "10").await;
    assert_eq!(runs().await, request_ids([&first, &applied]));
    assert_eq!(records.regrade(2).await.unwrap().unwrap().total, 1);

    record.after(2, "RESULTS_DAYS", "10").await;
    assert!(runs().await.is_empty() && records.regrade(2).await.unwrap().is_none());
    assert_eq!(submit(&record.store, "task", "a").await.submission.id, 2);
}

#[tokio::test]
async fn a_pass_goes_through_many_batches_and_leaves_unfinished_work() {
    let record = Record::new().await;
    let records = &record.store.records;
    let waiting = submit(&record.store, "task", "waits").await;
    for _ in 0..105 {
        submit_and_grade(&record.store, "task", "a", 100.0).await;
    }
    let last = current_run(&record.store, 106).await;

    record.after(31, "FILES_DAYS", "30").await;
    assert_eq!(record.files_of(106).await, "[]");
    assert!(records.trail(&last, None).await.unwrap().is_none());
    record.after(0, "RESULTS_DAYS", "30").await;

    assert_eq!(records.all_submissions("task").await.unwrap().len(), 1);
    assert_eq!(records.files(&waiting).await.unwrap(), FILES);
}

#[tokio::test]
async fn old_results_and_trails_leave_the_window_in_redis_too() {
    let record = Record::new().await;
    let kept = submit_and_grade(&record.store, "task", "a", 100.0).await.submission.request_id;
    let key = |name: &str| format!("{}:{name}", record.namespace);
    let mut old = redis::pipe();
    old.del(key("results"))
        .del(key("events"))
        .lpush(key("window"), r#"{"request_id": "old", "bytes": 0}"#);
    for stream in ["results", "events", "trail:old"] {
        old.xadd(key(stream), "1000-0", &[("data", MARKER)]);
    }
    let redis = &mut redis().await.unwrap();
    old.exec_async(redis).await.unwrap();

    record.after(0, "TRAILS_DAYS", "1").await;
    assert_eq!(
        Vec::from_iter(in_redis(&record.namespace).await),
        ["redis events", "redis results"]
    );
    record.after(0, "RESULTS_DAYS", "1").await;

    assert!(in_redis(&record.namespace).await.is_empty());
    let exists = redis::Cmd::exists(key(&format!("trail:{kept}")));
    assert!(exists.query_async::<bool>(redis).await.unwrap());
}

#[tokio::test]
async fn a_dispatcher_applies_a_new_setting_as_it_starts_which_frees_the_request_id() {
    let fleet = start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    submit_with_key(&fleet, "key", &marked("")).await;
    fleet.stream("trail:key").await.until("finished").await;
    fleet.get("/submissions/1").await;
    pass_days(&fleet.namespace, 2).await;

    let _stricter = fleet.launch("dispatcher", &[("RETENTION__RESULTS_DAYS", "1")]);

    let is_gone = async || answer(fleet.request(Method::GET, "/submissions/1")).await.0 == 404;
    retrying("the expiry", async || is_gone().await.then_some(())).await;
    assert!(traces(&fleet.namespace).await.iter().all(|place| place.starts_with("redis")));
    let again = request("key", marked(""), Value::Null);
    upstream.publish("interactive", again).await;
    assert_eq!(upstream.reply().await["id"], 2);
}
