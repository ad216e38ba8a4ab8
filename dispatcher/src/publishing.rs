//! Hands stored runs to the broker. Whatever fails here, the rescuer tries again.

use std::sync::Arc;

use gradefleet_fleet::broker::Route;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{Run, StoreError};
use tracing::Instrument;

use crate::Dispatcher;

impl Dispatcher {
    pub fn publish_later(self: &Arc<Self>, run: &Run, message: Vec<u8>) {
        let (dispatcher, request_id, route) =
            (self.clone(), run.submission.request_id.clone(), run.route.clone());
        let publish = async move {
            if let Err(error) = dispatcher.publish(&request_id, &route, &message).await {
                tracing::warn!("stored, and will be published later: {error}");
            }
        };
        self.background.spawn(publish.in_current_span());
    }

    /// Gives `false` for a run that is finished, gone or unreadable.
    pub async fn publish_stored(&self, request_id: &RequestId) -> anyhow::Result<bool> {
        let rebuilt = async {
            let Some(run) = self.records.run(request_id).await?.filter(|run| !run.is_finished())
            else {
                return Ok(None);
            };
            Ok::<_, StoreError>(Some((self.records.rebuild_message(&run).await?, run.route)))
        };
        match rebuilt.await {
            Ok(Some((message, route))) => {
                self.publish(request_id, &route, &message).await.map(|()| true)
            }
            Ok(None) => Ok(false),
            Err(error @ StoreError::Unreachable(_)) => Err(error.into()),
            // One unreadable run must not hold up the others.
            Err(error) => {
                tracing::error!(%request_id, "a run cannot be published: {error}");
                Ok(false)
            }
        }
    }

    async fn publish(&self, id: &RequestId, route: &Route, message: &[u8]) -> anyhow::Result<()> {
        self.broker.publish(route, message).await?;
        Ok(self.coordinator.published(id).await?)
    }
}
