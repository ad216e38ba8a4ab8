//! Checks that the records answer alike before, during and after the move.

use std::time::Duration;

use gradefleet_engine::results::{Outcome, Status};
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::regrade::Attempts;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{
    Acceptance, CallOutcome, NewRegrade, NewRun, Page, Run, RunContent, Store, SubmissionFilter,
};
use gradefleet_fleet::trail::EntryId;
use serde_json::{Value, json};

use super::Place;
use crate::records::fixtures::{
    Request, UNTIDY_JSON, current_run, finish, info, raw, read_run, record_external, scored,
    submit, submit_and_grade,
};
use crate::released::snapshot;
use crate::support::fleet::Fleet;

const SUBMISSIONS: u64 = 11;
const QUESTIONS: usize = 12;

/// Leaves a record of every kind, and a run in every state. Returns a request that was graded.
async fn run_a_course(place: &Place, store: &Store) -> Request {
    let records = &store.records;
    records.save_template("own", Some(&raw(UNTIDY_JSON))).await.unwrap();
    let first = Request::new(store, "task", "A").await;
    first.accept(store).await;
    finish(store, &first.id, scored(10.0), None).await;
    for (user, score) in [("B", 20.0), ("A", 30.0), ("C\0", 40.0)] {
        submit_and_grade(store, "task", user, score).await;
    }
    record_external(store, "task", 50.0).await;
    for is_resent in [false, true, false] {
        let request = Request::new(store, "other", "B").await;
        request.accept(store).await;
        finish(store, &request.id, Outcome::empty(Status::Failed), Some("no sandbox")).await;
        if is_resent {
            let replaces = Some(request.id.clone());
            Request { id: RequestId::random(), replaces, ..request }.accept(store).await;
        }
    }
    let refused = NewRun {
        request_id: &RequestId::random(),
        digest: "refused",
        route: &Default::default(),
        info: info("unknown", "D"),
        content: RunContent::Refused { reason: "no such assignment".into(), metadata: None },
        replaces: None,
    };
    records.accept(refused).await.unwrap();
    let inline = Request { inline: Some(raw("[1]")), ..Request::new(store, "other", "A").await };
    inline.accept(store).await;
    let claimed = submit(store, "other", "C").await;
    store.coordinator.claim(&claimed.submission.request_id, &claimed.digest, true).await.unwrap();

    assert!(records.update_config(&first.config, &raw("{}"), true).await.unwrap());
    for is_applied in [true, false] {
        // The order is neither that of the ids nor its reverse.
        let mut submissions = records.all_submissions("task").await.unwrap();
        submissions.swap(1, 3);
        let new = NewRegrade {
            external_assignment_id: "task",
            config: &records.config(1).await.unwrap().unwrap(),
            webhooks: vec!["lms".into()],
            attempts: Attempts::All,
            submissions,
            skipped: Vec::new(),
        };
        let id = records.start_regrade(new).await.unwrap();
        let runs = records.regrade_runs(id, Page::ALL).await.unwrap();
        for request_id in &runs[..if is_applied { 4 } else { 2 }] {
            let run = finish(store, request_id, scored(90.0), None).await;
            if is_applied {
                let current = current_run(store, run.submission.id).await;
                assert!(records.apply_run(&run, &current).await.unwrap());
            }
        }
        if is_applied {
            records.mark_applied(id).await.unwrap();
        }
    }
    let other = records.active_config("other").await.unwrap().unwrap();
    assert!(records.update_config(&other, &raw("[]"), false).await.unwrap());

    let lms = &place.settings(&[]).webhooks["lms"];
    let calls = records.take_webhook_calls("lms", lms, 3, Duration::ZERO).await.unwrap();
    let failed = |failures, delay| CallOutcome::Failed { failures, delay };
    let outcomes = [CallOutcome::Done, failed(5, None), failed(1, Some(Duration::from_secs(3600)))];
    for (call, outcome) in calls.iter().zip(outcomes.iter()) {
        records.settle_webhook_call("lms", lms, &call.request_id, outcome).await.unwrap();
    }
    records.settle_webhook_call("lms", lms, &first.id, &CallOutcome::Gone).await.unwrap();
    first
}

async fn describe(store: &Store, runs: impl IntoIterator<Item = Run>) -> Value {
    let mut described = Vec::new();
    for run in runs {
        let trail = store.records.trail(&run, None).await.unwrap().unwrap();
        let trail = Vec::from_iter(trail.iter().map(|it| (it.id, serde_json::to_string(it).ok())));
        let message = String::from_utf8(store.records.rebuild_message(&run).await.unwrap());
        let run = format!("{:?}", Run { record_id: None, ..run });
        described.push(json!([run, trail, message.unwrap()]));
    }
    described.into()
}

/// Asks one of the questions that the routes ask.
async fn ask(place: &Place, store: &Store, first: &Request, question: usize) -> Value {
    let (records, mut answers) = (&store.records, Vec::new());
    match question {
        0 => {
            for id in 1..=SUBMISSIONS + 1 {
                answers.push(describe(store, records.current_run(id).await.unwrap()).await);
            }
        }
        1 => {
            for id in 1..=SUBMISSIONS {
                answers.push(describe(store, records.runs(id).await.unwrap()).await);
            }
        }
        2 => {
            let Acceptance::Repeated(run) = first.send(store).await else { panic!("it is new") };
            return describe(store, [run]).await;
        }
        3 => {
            let page = Page { offset: 1, limit: 2 };
            return describe(store, records.runs_of_user("A", page).await.unwrap()).await;
        }
        4 | 5 => {
            let status = (question == 5).then_some(Status::Failed);
            let mut filter = SubmissionFilter { status, limit: 1, ..Default::default() };
            while answers.is_empty() || filter.before.is_some() {
                let page = records.list_submissions(&filter).await.unwrap();
                answers.extend(page.submissions.iter().map(|row| json!(row)));
                filter.before = page.next_before;
            }
        }
        6 => {
            let mut visit = |it: gradefleet_fleet::store::UserScore| {
                answers.push(json!([it.user, it.score, it.missed]));
            };
            records.each_score("task", &mut visit).await.unwrap();
        }
        7 => return json!(records.regrades("task", Page::ALL).await.unwrap()),
        8 => return json!(records.regrade_runs(2, Page::ALL).await.unwrap()),
        9 => return json!(records.given_up().await.unwrap()),
        10 => {
            let lms = &place.settings(&[]).webhooks["lms"];
            return json!(records.webhook_status("lms", lms).await.unwrap());
        }
        _ => {
            for id in 1..=2 {
                let config = records.config(id).await.unwrap().unwrap();
                let text = records.assignment(&config.assignment_hash).await.unwrap();
                answers.push(json!([format!("{config:?}"), text.get()]));
            }
            answers.push(json!(records.template("own").await.unwrap().unwrap().get()));
        }
    }
    answers.into()
}

#[tokio::test]
async fn each_question_has_its_old_answer_as_the_first_one_and_after_the_move() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let old = place.without_database();
    let first = run_a_course(&place, &old).await;
    let stored = snapshot::take(&place.namespace).await;

    let mut answers = Vec::new();
    for question in 0..QUESTIONS {
        answers.push(ask(&place, &old, &first, question).await);
        let copy = Place::new();
        snapshot::restore(&copy.namespace, &stored).await;
        let answer = ask(&copy, &copy.as_dispatcher().0, &first, question).await;
        assert_eq!(answer, answers[question], "question {question}");
    }
    let (store, database) = place.as_dispatcher();
    assert_eq!(database.left_to_import().await.unwrap(), Some(SUBMISSIONS));
    database.import().await.unwrap();
    assert_eq!(database.left_to_import().await.unwrap(), None);
    for (question, answer) in answers.iter().enumerate() {
        assert_eq!(&ask(&place, &store, &first, question).await, answer, "question {question}");
    }
    assert_eq!(submit(&store, "task", "E").await.submission.id, SUBMISSIONS + 1);
    assert_eq!(store.records.create_config("new", &raw("{}")).await.unwrap(), Some(3));
    assert_eq!(read_run(&store, &first.id).await.config_version, Some(1));
}

#[tokio::test]
async fn results_keep_their_ids_and_calls_their_failures() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    run_a_course(&place, &place.without_database()).await;
    let stored = snapshot::take(&place.namespace).await;
    let value_of = |key| stored.iter().find(|it| it["key"] == key).unwrap()["value"].as_array();
    let (store, database) = place.as_dispatcher();

    let mut after = EntryId::default();
    for entry in value_of("results").unwrap() {
        let result = database.results_after(after, 1, &Courses::All).await.unwrap().0.remove(0);
        after = result.id.unwrap();
        assert_eq!(
            json!([after.to_string(), result.request_id]),
            json!([entry[0], entry[1]["request_id"]])
        );
    }

    let (records, owed) = (&store.records, value_of("webhook-calls:lms").unwrap().len());
    let take = async |url| {
        let lms = &place.settings(&[("WEBHOOKS__LMS__URL", url)]).webhooks["lms"];
        records.take_webhook_calls("lms", lms, 100, Duration::from_secs(60)).await.unwrap()
    };
    assert_eq!(take("http://127.0.0.1/never-called").await.len(), 0, "it is disabled");
    assert_eq!(take("http://127.0.0.1/new").await.len(), owed - 2, "two calls are not due");
    assert_eq!(records.retry_webhook("lms").await.unwrap(), owed as u64);
    let failures = take("http://127.0.0.1/new").await.into_iter().map(|call| call.failures);
    assert_eq!(failures.sum::<usize>(), 5 + 1);
}

#[tokio::test]
async fn trails_that_were_packed_move_too() {
    let _turn = Fleet::share_servers().await;
    let place = Place::new();
    let old = Store::new(&place.settings(&[("RETENTION__HISTORY_MB", "0")])).unwrap();
    let first = run_a_course(&place, &old).await;
    while old.coordinator.pack_next_trail().await.unwrap() {}
    assert!(!place.keys().await.contains(&format!("trail:{}", first.id)));
    let before = ask(&place, &old, &first, 1).await;

    let (store, database) = place.as_dispatcher();
    database.import().await.unwrap();

    assert_eq!(ask(&place, &store, &first, 1).await, before);
    assert!(!place.keys().await.iter().any(|key| key.contains("packed")));
}
