//! Storing a result that was graded elsewhere.

use super::runs::OnlyMetadata;
use super::{Store, StoreError, script, to_json};
use crate::reply::Graded;

impl Store {
    /// Gives it back with its id.
    pub async fn record_external(&self, mut graded: Graded) -> Result<Graded, StoreError> {
        // The result's own text holds the id, so the id comes first.
        let mut next_id = redis::cmd("INCR");
        next_id.arg(self.key(&["last-id", "submission"]));
        graded.id = next_id.query_async(&mut self.connection().await?).await?;
        self.call(script!("record_external"))
            .concluding(&graded)
            .with("id", graded.id)
            .with("request_id", graded.request_id.as_str())
            .about(&graded.facts)
            .with("body", to_json(&OnlyMetadata { metadata: graded.metadata.clone() }))
            .with("external", to_json(&graded.external))
            .run::<()>()
            .await?;
        Ok(graded)
    }
}
