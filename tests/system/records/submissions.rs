//! Cases for accepting submissions and reading their runs back.

use futures::future::join_all;
use gradefleet_engine::results::{Fault, Outcome, Status};
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::reply::SubmissionState;
use gradefleet_fleet::request::{Envelope, Lane, RequestId};
use gradefleet_fleet::store::{Acceptance, NewRun, Page, RunContent, Store};

use super::fixtures::{
    FILES, Request, UNTIDY_JSON, current_run, finish, info, raw, read_run, record_external,
    request_ids, scored, submit,
};

pub async fn an_accepted_run_reads_back_and_rebuilds_its_message(store: &Store) {
    let mut saved = Request::new(store, "task", "A").await;
    // These ids look like JSON, and must stay text.
    saved.id = RequestId::new("007").unwrap();
    saved.route = Route {
        lane: Lane::Bulk,
        reply_to: Some("replies".into()),
        correlation_id: Some("null".into()),
        traceparent: Some("trace".into()),
        ..Route::default()
    };
    let mut inline = Request::new(store, "task", "A").await;
    (inline.inline, inline.info.grading_config_id) = (Some(raw(r#"{"own": 1.0}"#)), None);

    for (request, config_version) in [(&saved, Some(1)), (&inline, None)] {
        let run = current_run(store, request.accept(store).await.submission.id).await;

        assert_eq!(run.submission.request_id, request.id);
        assert_eq!((run.submission.outcome.status, run.is_finished()), (Status::Pending, false));
        assert_eq!((run.attempt, run.failures, run.config_version), (0, 0, config_version));
        assert_eq!(run.webhooks, ["lms"]);
        assert_eq!(format!("{:?}", run.route), format!("{:?}", request.route));
        assert_eq!(format!("{:?}", run.submission.info), format!("{:?}", request.info));
        assert_eq!(run.submission.metadata.as_ref().unwrap().get(), UNTIDY_JSON);
        assert_eq!(store.records.files(&run).await.unwrap(), FILES);
        let message = store.records.rebuild_message(&run).await.unwrap();
        assert_eq!(Envelope::open(&message).unwrap().digest(), request.digest());
    }

    submit(store, "task", "B").await;
    let of_user = store.records.runs_of_user("A", Page::ALL).await.unwrap();
    assert_eq!(request_ids(&of_user), [inline.id, saved.id]);
    assert!(store.records.run(&RequestId::random()).await.unwrap().is_none());
    assert!(store.records.current_run(u64::MAX).await.unwrap().is_none());
    assert!(store.records.runs(u64::MAX).await.unwrap().is_empty());
}

pub async fn a_request_id_is_accepted_once_however_many_send_it(store: &Store) {
    let request = Request::new(store, "task", "A").await;

    let answers = join_all((0..8).map(|_| request.send(store))).await;

    let new = answers.iter().filter(|answer| matches!(answer, Acceptance::New(_)));
    let repeated = answers.iter().filter(|answer| matches!(answer, Acceptance::Repeated(_)));
    assert_eq!((new.count(), repeated.count()), (1, 7));
    let other_content = Request { body: raw(r#"{"files": []}"#), ..request.clone() };
    assert!(matches!(other_content.send(store).await, Acceptance::Conflict));

    finish(store, &request.id, scored(80.0), None).await;
    let Acceptance::Repeated(run) = request.send(store).await else { panic!("it is no repeat") };
    assert_eq!((run.submission.outcome.final_score, run.attempt), (Some(80.0), 1));
    assert_eq!(store.records.all_submissions("task").await.unwrap().len(), 1);
}

pub async fn a_run_keeps_the_version_that_it_was_accepted_for(store: &Store) {
    let request = Request::new(store, "task", "A").await;
    request.accept(store).await;

    assert!(store.records.update_config(&request.config, &raw("{}"), true).await.unwrap());

    let run = read_run(store, &request.id).await;
    assert_eq!(run.config_version, Some(1));
    let assignment = store.records.assignment(&run.assignment_hash.unwrap()).await.unwrap();
    assert_eq!(assignment.get(), UNTIDY_JSON);
}

pub async fn a_given_up_run_is_replaced_only_once(store: &Store) {
    let (records, first) = (&store.records, Request::new(store, "task", "A").await);
    let id = first.accept(store).await.submission.id;
    let failure = Outcome { fault: Some(Fault::Platform), ..Outcome::empty(Status::Failed) };
    let failed = finish(store, &first.id, failure, Some("Docker is down")).await;
    assert_eq!(failed.given_up.as_deref(), Some("Docker is down"));
    assert_eq!(failed.submission.outcome.final_score, None);
    assert_eq!(records.given_up().await.unwrap(), request_ids([&failed]));

    let resend =
        || Request { id: RequestId::random(), replaces: Some(first.id.clone()), ..first.clone() };
    let second = resend().accept(store).await;
    let Acceptance::Repeated(again) = resend().send(store).await else { panic!("resent twice") };

    assert_eq!(again.submission.request_id, second.submission.request_id);
    assert_eq!(second.submission.resent_from, Some(first.id.to_string()));
    assert_eq!(current_run(store, id).await.submission.request_id, second.submission.request_id);
    assert_eq!(request_ids(&records.runs(id).await.unwrap()), request_ids([&failed, &second]));
    assert!(records.given_up().await.unwrap().is_empty());
}

pub async fn a_refused_request_keeps_its_reason_and_metadata(store: &Store) {
    let request_id = &RequestId::random();
    let content = RunContent::Refused {
        reason: "files is required".into(),
        metadata: Some(raw(UNTIDY_JSON)),
    };
    let (route, info) = (&Route::default(), info("", ""));
    let new = NewRun { request_id, digest: "digest", route, info, content, replaces: None };
    assert!(matches!(store.records.accept(new).await.unwrap(), Acceptance::New(_)));

    let run = finish(store, request_id, Outcome::empty(Status::Failed), Some("refused")).await;

    assert_eq!(run.submission.refusal.as_deref(), Some("files is required"));
    assert_eq!(run.submission.metadata.as_ref().unwrap().get(), UNTIDY_JSON);
    assert_eq!((&run.assignment_hash, run.attempt), (&None, 0));
    assert_eq!(store.records.files(&run).await.unwrap(), "[]");
    // The records cannot rebuild its message, so they do not offer it for resending.
    assert!(store.records.given_up().await.unwrap().is_empty());
}

pub async fn results_that_no_worker_grades_are_stored_as_finished(store: &Store) {
    let pending = submit(store, "task", "A").await;
    let external = record_external(store, "task", 72.5).await;
    let hand_in = SubmissionState {
        refusal: Some("the zip is damaged".into()),
        ..SubmissionState::finished_now(0, info("task", "B"), Outcome::empty(Status::Failed))
    };
    let unreadable = store.records.record_unreadable(hand_in.clone(), "first").await.unwrap();
    let repeated = store.records.record_unreadable(hand_in, "second").await.unwrap();

    assert!(pending.submission.id < external.id && external.id < unreadable.submission.id);
    let stored = current_run(store, external.id).await;
    assert_eq!((stored.is_finished(), stored.submission.outcome.final_score), (true, Some(72.5)));
    assert_eq!((repeated.submission.id, &*repeated.digest), (unreadable.submission.id, "first"));
    assert!(repeated.is_finished());
    assert_eq!(repeated.submission.refusal.as_deref(), Some("the zip is damaged"));
}
