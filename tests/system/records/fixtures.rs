//! Puts assignments, submissions and results into a store, as dispatchers and workers would.

use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{Outcome, Status};
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::clock;
use gradefleet_fleet::reply::{SubmissionInfo, SubmissionState};
use gradefleet_fleet::request::{GradingRequest, RequestId};
use gradefleet_fleet::store::{
    Acceptance, Claim, Config, NewRun, PinnedAssignment, Run, RunContent, Store,
};
use serde_json::value::RawValue;

/// Parsing and printing would change this JSON's key order, spacing, escapes and numbers.
pub const UNTIDY_JSON: &str = r#"{"z": 1.10,  "a": ["\u00e9\u0000", 1e999], "ação": {}}"#;
pub const FILES: &str = r#"[ {"filename": "main.py", "content": "print('\u00e9')"} ]"#;

pub fn raw(json: &str) -> Box<RawValue> {
    RawValue::from_string(json.into()).unwrap()
}

pub async fn save_config(store: &Store, external_id: &str) -> Config {
    let id = store.records.create_config(external_id, &raw(UNTIDY_JSON)).await.unwrap().unwrap();
    store.records.config(id).await.unwrap().unwrap()
}

pub fn info(assignment: &str, user: &str) -> SubmissionInfo {
    SubmissionInfo {
        grading_config_id: None,
        external_assignment_id: assignment.into(),
        external_user_id: user.into(),
        username: format!("Student {user}"),
        language: Some(Language::Python),
        locale: Locale::default(),
        submitted_at: clock::now(),
    }
}

/// A valid request for a saved assignment. A test changes the fields that it is about.
#[derive(Clone)]
pub struct Request {
    pub id: RequestId,
    pub body: Box<RawValue>,
    pub info: SubmissionInfo,
    pub route: Route,
    pub config: Config,
    /// An assignment that is sent with the request, in place of the saved one.
    pub inline: Option<Box<RawValue>>,
    pub replaces: Option<RequestId>,
}

impl Request {
    pub async fn new(store: &Store, assignment: &str, user: &str) -> Self {
        let config = match store.records.active_config(assignment).await.unwrap() {
            Some(config) => config,
            None => save_config(store, assignment).await,
        };
        Self {
            id: RequestId::random(),
            body: raw(&format!(r#"{{"files": {FILES}, "metadata": {UNTIDY_JSON}}}"#)),
            info: SubmissionInfo { grading_config_id: Some(config.id), ..info(assignment, user) },
            route: Route::default(),
            config,
            inline: None,
            replaces: None,
        }
    }

    pub fn digest(&self) -> String {
        GradingRequest::new(&self.id, &self.body, self.inline.as_deref()).digest()
    }

    pub async fn send(&self, store: &Store) -> Acceptance {
        let assignment = match &self.inline {
            Some(text) => {
                let hash = gradefleet_fleet::digest::of_text(text.get());
                PinnedAssignment::Inline { hash, text }
            }
            None => PinnedAssignment::Stored {
                hash: self.config.assignment_hash.clone(),
                version: self.config.version,
            },
        };
        let webhooks = vec!["lms".into()];
        let new = NewRun {
            request_id: &self.id,
            digest: &self.digest(),
            route: &self.route,
            info: self.info.clone(),
            content: RunContent::Admitted { submission: &self.body, assignment, webhooks },
            replaces: self.replaces.as_ref(),
        };
        store.records.accept(new).await.unwrap()
    }

    pub async fn accept(&self, store: &Store) -> Run {
        let Acceptance::New(run) = self.send(store).await else { panic!("the run is not new") };
        run
    }
}

pub async fn submit(store: &Store, assignment: &str, user: &str) -> Run {
    Request::new(store, assignment, user).await.accept(store).await
}

/// An outcome whose one test, `base/sum`, has this score.
pub fn scored(score: f64) -> Outcome {
    Outcome {
        final_score: Some(score),
        score_vector: Some([("base/sum".to_owned(), score)].into()),
        ..Outcome::empty(Status::Completed)
    }
}

/// Claims a run and commits its outcome, and returns the run as the records then show it.
pub async fn finish(
    store: &Store,
    request_id: &RequestId,
    outcome: Outcome,
    given_up: Option<&str>,
) -> Run {
    let digest = read_run(store, request_id).await.digest;
    let claim = store.coordinator.claim(request_id, &digest, true).await.unwrap();
    let Claim::Claimed(lease) = claim else { panic!("{request_id} cannot be claimed") };
    assert!(lease.commit(&lease.finished(outcome, given_up.map(Into::into))).await.unwrap());
    read_run(store, request_id).await
}

pub async fn submit_and_grade(store: &Store, assignment: &str, user: &str, score: f64) -> Run {
    let run = submit(store, assignment, user).await;
    finish(store, &run.submission.request_id, scored(score), None).await
}

/// Stores a result that was graded elsewhere.
pub async fn record_external(store: &Store, assignment: &str, score: f64) -> SubmissionState {
    let result = SubmissionState::finished_now(0, info(assignment, "elsewhere"), scored(score));
    store.records.record_external(result).await.unwrap()
}

pub async fn read_run(store: &Store, request_id: &RequestId) -> Run {
    store.records.run(request_id).await.unwrap().unwrap()
}

pub async fn current_run(store: &Store, submission_id: u64) -> Run {
    store.records.current_run(submission_id).await.unwrap().unwrap()
}

pub fn request_ids<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<RequestId> {
    runs.into_iter().map(|run| run.submission.request_id.clone()).collect()
}
