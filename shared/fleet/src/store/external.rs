//! Storing a submission that no worker grades: it was graded elsewhere, or could not be read.

use super::runs::{Described, OnlyMetadata};
use super::{Run, Store, StoreError, script, to_json};
use crate::reply::SubmissionState;

impl Store {
    /// Gives it back with its id.
    pub async fn record_external(
        &self,
        graded: SubmissionState,
    ) -> Result<SubmissionState, StoreError> {
        Ok(self.record_finished(graded, "").await?.submission)
    }

    /// If its request id is known, nothing is stored, and the run that has that id is returned.
    pub async fn record_unreadable(
        &self,
        graded: SubmissionState,
        digest: &str,
    ) -> Result<Run, StoreError> {
        match self.run(&graded.request_id).await? {
            Some(earlier) => Ok(earlier),
            None => self.record_finished(graded, digest).await,
        }
    }

    async fn record_finished(
        &self,
        mut graded: SubmissionState,
        digest: &str,
    ) -> Result<Run, StoreError> {
        // The result's own text holds the id, so the id comes first.
        let mut next_id = redis::cmd("INCR");
        next_id.arg(self.key(&["last-id", "submission"]));
        graded.id = next_id.query_async(&mut self.connection().await?).await?;
        let call = self
            .call(script!("record_external"))
            .concluding(&graded)
            .with("id", graded.id)
            .with("request_id", graded.request_id.as_str())
            .with("digest", digest)
            .about(&graded.info)
            .with("body", to_json(&OnlyMetadata { metadata: graded.metadata.clone() }))
            .with_any("external", graded.external.as_ref().map(to_json))
            .with_any("refusal", graded.refusal.as_ref());
        Run::read(call.run::<Described>().await?)
    }
}
