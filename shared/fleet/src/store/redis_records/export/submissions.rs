//! Reads a submission with all that belongs to it, and removes it once the database has it.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::clock;
use crate::store::StoreError;
use crate::store::records::{MetadataOnly, Run, TrailRecords};
use crate::store::redis_client::hash::{RawHash, decode, json};
use crate::store::redis_client::{RunReply, script, to_json};
use crate::store::redis_records::RedisRecords;
use crate::trail::{Entry, EntryId, Event};

/// A call that is owed: the webhook's name, the number of failures, and the time in milliseconds at
/// which it is due, unless it has been given up.
type OwedCall = (String, i32, Option<i64>);
type OldRunReply = (RunReply, RawHash, Vec<OwedCall>);

pub struct OldSubmission {
    pub id: u64,
    /// The oldest comes first.
    pub runs: Vec<OldRun>,
    /// This is `None` if the files have expired, or have moved with another submission.
    pub files: Option<String>,
    current_run: String,
    /// Redis compares this with its present state before it lets the submission go.
    state: String,
}

pub struct OldRun {
    pub run: Run,
    pub accepted_at: DateTime<Utc>,
    pub resent_as: Option<String>,
    /// The id of the run's entry in the results stream.
    pub result_id: Option<EntryId>,
    pub regrade_position: Option<i64>,
    pub calls: Vec<OwedCall>,
    /// This is `None` if the trail has expired, or the run is unfinished.
    pub trail: Option<Vec<Entry>>,
}

/// What a [`Run`] does not say.
#[derive(Deserialize)]
struct FurtherFields {
    #[serde(default, deserialize_with = "json")]
    accepted_ms: Option<i64>,
    resent_as: Option<String>,
    result_id: Option<String>,
    #[serde(default, deserialize_with = "json")]
    position: Option<i64>,
}

/// What becomes of a run in Redis once the database has it.
#[derive(Clone, Copy)]
pub enum Fate {
    /// The run stays, as the staged copy of the run with this key.
    Stage(u64),
    /// The run goes, and its streams stay within the window.
    KeepStreams,
    /// The streams go too, because they differ from what the database has.
    Remove,
}

impl OldSubmission {
    /// Returns `None` if the current run has expired. No route shows such a submission.
    pub fn current(&self) -> Option<&Run> {
        let mut runs = self.runs.iter().map(|old| &old.run);
        runs.find(|run| run.submission.request_id.as_str() == self.current_run)
    }
}

impl RedisRecords {
    /// Returns `None` if the submission has moved or expired.
    pub async fn old_submission(&self, id: u64) -> Result<Option<OldSubmission>, StoreError> {
        let (state, current_run, replies) = loop {
            let call = self.redis.call(script!("import/read_submission", "allow-oom"));
            let (verdict, state, current_run, replies): (String, _, _, Vec<OldRunReply>) =
                call.with("id", id).run().await?;
            match verdict.as_str() {
                "found" => break (state, current_run, replies),
                "gone" => return Ok(None),
                "again" => {}
                _ => return Err(StoreError::Damaged("submission")),
            }
        };
        let mut old = OldSubmission { id, runs: Vec::new(), files: None, current_run, state };
        for reply in replies {
            old.runs.push(self.old_run(reply).await?);
        }
        if let Some(hash) = old.current().and_then(|run| run.files_hash.as_ref()) {
            old.files = self.text("files", hash).await?;
        }
        Ok(Some(old))
    }

    /// Lets a submission go. `fates` has an item for each of its runs, and `has_files` says whether
    /// the database has its files. Returns false if the submission has changed since it was read.
    pub async fn release(
        &self,
        old: &OldSubmission,
        fates: &[Fate],
        has_files: bool,
    ) -> Result<bool, StoreError> {
        let runs = old.runs.iter().zip(fates).map(|(OldRun { run, .. }, fate)| {
            let (fate, record_id) = match *fate {
                Fate::Stage(record_id) => ("stage", record_id),
                Fate::KeepStreams => ("keep_streams", 0),
                Fate::Remove => ("remove", 0),
            };
            (&run.submission.request_id, fate, record_id.to_string())
        });
        let metadata = old.current().and_then(|run| run.submission.metadata.clone());
        self.coordinator
            .call_with_window(script!("import/release_submission", "allow-oom"))
            .with("id", old.id)
            .with("state", &old.state)
            .with("runs", to_json(&Vec::from_iter(runs)))
            .with("body", to_json(&MetadataOnly { metadata }))
            .with_optional("has_files", has_files.then_some(1))
            .run()
            .await
    }

    /// Leaves a damaged submission in Redis for good.
    pub async fn set_aside(&self, id: u64) -> Result<(), StoreError> {
        self.redis.call(script!("import/set_aside", "allow-oom")).with("id", id).run().await
    }

    pub async fn assignment_text(&self, hash: &str) -> Result<Option<String>, StoreError> {
        self.text("assignment", hash).await
    }

    async fn old_run(&self, (reply, further, calls): OldRunReply) -> Result<OldRun, StoreError> {
        let run = reply.into_run()?;
        let FurtherFields { accepted_ms, resent_as, result_id, position } = decode("run", further)?;
        // A result that no worker graded has no time of acceptance.
        let accepted_at = accepted_ms.and_then(DateTime::from_timestamp_millis);
        let accepted_at =
            accepted_at.or_else(|| clock::parse_time(&run.submission.info.submitted_at));
        let trail = match self.whole_trail(&run).await {
            // A grade must not be left behind for the sake of its trail.
            Err(error @ StoreError::Damaged(_)) => {
                let request_id = run.submission.request_id.as_str();
                tracing::error!(request_id, "a run moves without its trail: {error}");
                None
            }
            trail => trail?,
        };
        Ok(OldRun {
            accepted_at: accepted_at.ok_or(StoreError::Damaged("time"))?,
            result_id: result_id.as_deref().and_then(EntryId::parse),
            regrade_position: position,
            run,
            resent_as,
            calls,
            trail,
        })
    }

    async fn whole_trail(&self, run: &Run) -> Result<Option<Vec<Entry>>, StoreError> {
        let mut trail: Vec<Entry> = Vec::new();
        while run.is_finished() && trail.last().is_none_or(|last| last.event != Event::Finished) {
            let page = self.trail(run, trail.last().and_then(|last| last.id)).await?;
            let Some(page) = page.filter(|page| !page.is_empty()) else { break };
            trail.extend(page);
        }
        Ok((!trail.is_empty()).then_some(trail))
    }
}
