//! Accepting a submission with its first run, and reading both back.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::results::{Outcome, Status};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Call, Fields, Page, READ_AHEAD, Store, StoreError, script, to_json};
use crate::broker::Route;
use crate::digest;
use crate::reply::{SubmissionInfo, SubmissionState};
use crate::request::{GradingRequest, Lane, RequestId};

pub struct NewRun<'a> {
    pub request_id: &'a RequestId,
    pub digest: &'a str,
    pub route: &'a Route,
    pub info: SubmissionInfo,
    pub content: RunContent<'a>,
    /// A run that was given up, whose submission this one takes over.
    pub replaces: Option<&'a RequestId>,
}

pub enum RunContent<'a> {
    Admitted {
        submission: &'a RawValue,
        assignment: PinnedAssignment<'a>,
        webhooks: Vec<String>,
    },
    /// Stored only to be given a failed result. The dead-letter queue keeps the message.
    Refused {
        reason: String,
        metadata: Option<Box<RawValue>>,
    },
}

pub enum PinnedAssignment<'a> {
    Stored { hash: String, version: u64 },
    Inline { hash: String, text: &'a RawValue },
}

pub enum Acceptance {
    New(Run),
    /// The id was known, with the same content.
    Repeated(Run),
    Conflict,
}

#[derive(Debug, Clone)]
pub struct Run {
    pub submission: SubmissionState,
    pub route: Route,
    pub digest: String,
    /// `None` for a refused request.
    pub assignment_hash: Option<String>,
    /// `None` also for an inline assignment.
    pub config_version: Option<u64>,
    /// Those that get its result.
    pub webhooks: Vec<String>,
    pub attempt: u32,
    /// The attempts that count towards giving up.
    pub failures: u32,
    /// Why the run was given up.
    pub given_up: Option<String>,
    /// The same, until its dead letter is safe with the broker.
    pub dead_letter_due: Option<String>,
    /// The run that was current until this one, a regrade's, was applied.
    pub applied_over: Option<RequestId>,
    files_hash: Option<String>,
    /// The submission as it was sent, less its files.
    body: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct OnlyMetadata {
    pub metadata: Option<Box<RawValue>>,
}

/// The data of a trail's first entry.
#[derive(Serialize)]
pub(super) struct Queued<'a> {
    pub lane: Lane,
    #[serde(flatten)]
    pub info: &'a SubmissionInfo,
}

/// A script's verdict, the run, its submission and a wait in milliseconds.
pub(super) type Described = (String, HashMap<String, String>, HashMap<String, String>, u64);

impl Store {
    pub async fn accept(&self, new: NewRun<'_>) -> Result<Acceptance, StoreError> {
        let call = self
            .call(script!("accept"))
            .with("request_id", new.request_id.as_str())
            .with("digest", new.digest)
            .with_any("replaces", new.replaces.map(RequestId::as_str))
            .about(&new.info)
            .with("queued", to_json(&Queued { lane: new.route.lane, info: &new.info }))
            .with("lane", new.route.lane.name())
            .with_any("reply_to", new.route.reply_to.as_ref())
            .with_any("correlation_id", new.route.correlation_id.as_ref())
            .with_any("traceparent", new.route.traceparent.as_ref());
        let described: Described = with_content(call, new.content)?.run().await?;
        Ok(match described.0.as_str() {
            "accepted" => Acceptance::New(Run::read(described)?),
            "repeated" => Acceptance::Repeated(Run::read(described)?),
            _ => Acceptance::Conflict,
        })
    }

    pub async fn run(&self, request_id: &RequestId) -> Result<Option<Run>, StoreError> {
        self.read_run("request_id", request_id.as_str()).await
    }

    pub async fn current_run(&self, submission_id: u64) -> Result<Option<Run>, StoreError> {
        self.read_run("submission", &submission_id.to_string()).await
    }

    /// All runs of a submission that have not expired, oldest first.
    pub async fn runs(&self, submission_id: u64) -> Result<Vec<Run>, StoreError> {
        let mut read = redis::cmd("HMGET");
        read.arg(self.key(&["submission", &submission_id.to_string()])).arg(&["runs", "run"]);
        let (all, only): (Option<String>, _) =
            read.query_async(&mut self.connection().await?).await?;
        let mut runs = Vec::new();
        for request_id in all.or(only).unwrap_or_default().lines() {
            let run = self.read_run("request_id", request_id).await?;
            // An expired run's id may have been used again.
            runs.extend(run.filter(|run| run.submission.id == submission_id));
        }
        Ok(runs)
    }

    /// The current runs of a user's submissions, newest first.
    pub async fn runs_of_user(&self, user: &str, page: Page) -> Result<Vec<Run>, StoreError> {
        let ids = self.ids(&["user-submissions", user], page, true).await?;
        let runs = stream::iter(ids).map(|id| self.current_run(id)).buffered(READ_AHEAD);
        // The index keeps an expired submission for a while.
        runs.try_filter_map(async |run| Ok(run)).try_collect().await
    }

    async fn read_run(&self, by: &str, value: &str) -> Result<Option<Run>, StoreError> {
        let call = self.call(script!("read_run", "no-writes")).with(by, value);
        call.run::<Option<Described>>().await?.map(Run::read).transpose()
    }

    /// The `files` list as it was sent; empty once it has expired.
    pub async fn files(&self, run: &Run) -> Result<String, StoreError> {
        let files = match &run.files_hash {
            Some(hash) => self.text("files", hash).await?,
            None => None,
        };
        Ok(files.unwrap_or_else(|| "[]".into()))
    }

    /// A message with the same digest as the one that the run was accepted from, until its files
    /// expire.
    pub async fn rebuild_message(&self, run: &Run) -> Result<Vec<u8>, StoreError> {
        let files = self.files(run).await?;
        let inline = match (&run.assignment_hash, run.submission.info.grading_config_id) {
            (Some(hash), None) => Some(self.assignment(hash).await?),
            _ => None,
        };
        let rebuild = || {
            let mut members: IndexMap<String, &RawValue> = serde_json::from_str(&run.body)?;
            members.insert("files".into(), serde_json::from_str(&files)?);
            serde_json::value::to_raw_value(&members)
        };
        let submission = rebuild().map_err(|_| StoreError::Damaged("submission"))?;
        Ok(GradingRequest::new(&run.submission.request_id, &submission, inline.as_deref())
            .to_bytes())
    }
}

fn with_content<'a>(call: Call<'a>, content: RunContent) -> Result<Call<'a>, StoreError> {
    let (submission, assignment, webhooks) = match content {
        RunContent::Admitted { submission, assignment, webhooks } => {
            (submission, assignment, webhooks)
        }
        RunContent::Refused { reason, metadata } => {
            return Ok(call
                .with("refusal", reason)
                .with("body", to_json(&OnlyMetadata { metadata })));
        }
    };
    let mut members: IndexMap<String, &RawValue> =
        serde_json::from_str(submission.get()).map_err(|_| StoreError::Damaged("submission"))?;
    let files = members.shift_remove("files").ok_or(StoreError::Damaged("files"))?.get();
    let call = call
        .with("body", to_json(&members))
        .with("files", digest::of_text(files))
        .with("files_text", files)
        .with_any("webhooks", (!webhooks.is_empty()).then(|| to_json(&webhooks)));
    Ok(match assignment {
        PinnedAssignment::Stored { hash, version } => {
            call.with("assignment", hash).with("config_version", version)
        }
        PinnedAssignment::Inline { hash, text } => {
            call.with("assignment", hash).with("assignment_text", text.get())
        }
    })
}

impl Run {
    pub(super) fn read((_, run, submission, _): Described) -> Result<Self, StoreError> {
        let (mut run, mut submission) = (Fields(run), Fields(submission));
        let body: String = submission.required("body")?;
        let OnlyMetadata { metadata } =
            serde_json::from_str(&body).map_err(|_| StoreError::Damaged("body"))?;
        let unfinished = match run.optional("state").as_deref() {
            Some("processing") => Status::Processing,
            _ => Status::Pending,
        };
        let request_id = RequestId::new(&run.required::<String>("request_id")?);
        let lane = Lane::named(&run.required::<String>("lane")?);
        Ok(Self {
            submission: SubmissionState {
                id: run.required("submission")?,
                request_id: request_id.ok_or(StoreError::Damaged("request_id"))?,
                info: submission.json("facts")?.ok_or(StoreError::Damaged("facts"))?,
                metadata,
                refusal: run.optional("refusal"),
                resent_from: run.optional("resent_from"),
                regrade: run.json("regrade")?,
                queue_position: run.json("queue_position")?,
                graded_at: run.optional("graded_at"),
                outcome: run.json("outcome")?.unwrap_or(Outcome::empty(unfinished)),
                external: run.json("external")?,
            },
            route: Route {
                lane: lane.ok_or(StoreError::Damaged("lane"))?,
                reply_to: run.optional("reply_to"),
                correlation_id: run.optional("correlation_id"),
                traceparent: run.optional("traceparent"),
            },
            digest: run.required("digest")?,
            assignment_hash: run.optional("assignment"),
            config_version: run.json("config_version")?,
            webhooks: run.json("webhooks")?.unwrap_or_default(),
            attempt: run.required("attempt")?,
            failures: run.required("failures")?,
            given_up: run.optional("given_up"),
            dead_letter_due: run.optional("dead_letter_due"),
            applied_over: run.optional("applied_over").and_then(|id| RequestId::new(&id)),
            files_hash: submission.optional("files"),
            body,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.submission.graded_at.is_some()
    }
}
