//! Finds work that may have no message in the broker.

use super::{Store, StoreError, script};
use crate::request::{Lane, RequestId};

const BATCH: usize = 200;

impl Store {
    /// Records that the broker has confirmed a message for this run.
    pub async fn published(&self, request_id: &RequestId) -> Result<(), StoreError> {
        self.call(script!("published", "allow-oom"))
            .with("request_id", request_id.as_str())
            .run()
            .await
    }

    /// A batch of runs that were never confirmed or whose lease ran out.
    pub async fn take_abandoned(&self) -> Result<Vec<RequestId>, StoreError> {
        self.take_overdue(None).await
    }

    /// A batch of runs that should be in a lane's queue. Ask only when that queue is empty.
    pub async fn take_waiting(&self, lane: Lane) -> Result<Vec<RequestId>, StoreError> {
        self.take_overdue(Some(lane)).await
    }

    /// The valid requests that ran out of attempts and have not been resent, oldest first.
    pub async fn given_up(&self) -> Result<Vec<RequestId>, StoreError> {
        let mut all = redis::cmd("ZRANGE");
        all.arg(self.key(&["given-up"])).arg(0).arg(-1);
        let ids: Vec<String> = all.query_async(&mut self.connection().await?).await?;
        Ok(ids.iter().filter_map(|id| RequestId::new(id)).collect())
    }

    async fn take_overdue(&self, lane: Option<Lane>) -> Result<Vec<RequestId>, StoreError> {
        let ids: Vec<String> = self
            .call(script!("take_overdue", "allow-oom"))
            .with_any("lane", lane.map(Lane::name))
            .with("patience_ms", self.0.delivery.rescue_after().as_millis() as u64)
            .with("count", BATCH)
            .run()
            .await?;
        Ok(ids.iter().filter_map(|id| RequestId::new(id)).collect())
    }
}
