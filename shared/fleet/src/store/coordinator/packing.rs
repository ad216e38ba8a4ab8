//! Packs the trails of finished runs in a fleet without a database, so that their streams can be
//! held to `retention.history_mb`.
//!
//! The key `packed-to` says how far along the results stream this has come, so results from before
//! the setting are packed too. A regrade's runs are not in that stream until it is applied, and
//! wait in the set `unpacked-regrade-runs`.

use super::Coordinator;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::compression::{compress, decompress};
use crate::store::records::StoredTrail;
use crate::store::redis_client::{FORMAT, script, to_json};
use crate::trail::{Entry, Event};

impl Coordinator {
    /// Packs one trail, and fits the window to its size. Returns false if none was left to pack.
    pub async fn pack_next_trail(&self) -> Result<bool, StoreError> {
        let next: Option<(String, Option<String>, String)> =
            self.redis.call(script!("next_unpacked", "allow-oom")).run().await?;
        let Some((request_id, result_id, packed_to)) = next else { return Ok(false) };
        let trail = match self.whole_trail(&request_id).await {
            // A trail that cannot be read keeps its stream, and must not hold up the others.
            Err(StoreError::Damaged(_)) => Vec::new(),
            trail => trail?,
        };
        let finished_id =
            trail.last().filter(|it| it.event == Event::Finished).and_then(|it| it.id);
        (self.redis.call(script!("pack_trail", "allow-oom")))
            .with("request_id", request_id)
            .with_optional("result_id", result_id)
            .with("packed_to", packed_to)
            .with_optional("finished_id", finished_id.map(|id| id.to_string()))
            .with("entries", compress(to_json(&StoredTrail::new(trail)).as_bytes()))
            .run()
            .await
            .map(|()| true)
    }

    pub(in crate::store) async fn packed_trail(
        &self,
        request_id: &RequestId,
    ) -> Result<Option<StoredTrail>, StoreError> {
        let mut read = redis::cmd("HMGET");
        read.arg(self.redis.key(&["packed-trail", request_id.as_str()]));
        let fields: (Option<String>, Option<Vec<u8>>) =
            self.redis.query(read.arg(&["format", "entries"])).await?;
        let (Some(format), Some(packed)) = fields else { return Ok(None) };
        let trail = serde_json::from_slice(&decompress(&packed)?).ok();
        trail.filter(|_| format == FORMAT).map(Some).ok_or(StoreError::Damaged("trail"))
    }

    async fn whole_trail(&self, request_id: &str) -> Result<Vec<Entry>, StoreError> {
        let request_id = RequestId::new(request_id).ok_or(StoreError::Damaged("result"))?;
        let mut trail = Vec::<Entry>::new();
        while let Some(page) = self.trail(&request_id, trail.last().and_then(|it| it.id)).await?
            && !page.is_empty()
        {
            trail.extend(page);
        }
        Ok(trail)
    }
}
