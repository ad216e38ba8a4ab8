//! Publishes the messages of stored runs to the broker. If that fails, the rescuer tries again
//! later.

use std::sync::Arc;

use axum::body::Bytes;
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::Run;
use tracing::Instrument;

use crate::Dispatcher;

impl Dispatcher {
    /// Publishes a new run's message in the background, so that a slow broker delays no client.
    pub fn publish_later(self: &Arc<Self>, run: &Run, message: Bytes) {
        let (dispatcher, request_id, route) =
            (self.clone(), run.submission.request_id.clone(), run.route.clone());
        let publish = async move {
            if let Err(error) = dispatcher.publish(&request_id, &route, &message).await {
                tracing::warn!("stored, and will be published later: {error}");
            }
        };
        self.background.spawn(publish.in_current_span());
    }

    /// Publishes stored runs in order, and calls `on_published` for each. Runs that have finished,
    /// have expired or cannot be read are skipped.
    pub async fn publish_stored(
        &self,
        request_ids: &[RequestId],
        on_published: impl Fn(&RequestId),
    ) -> anyhow::Result<()> {
        for request_id in request_ids {
            match self.records.message_if_unfinished(request_id).await {
                Ok(Some((route, message))) => {
                    self.publish(request_id, &route, &message).await?;
                    on_published(request_id);
                }
                Ok(None) => {}
                Err(error) if error.is_outage() => return Err(error.into()),
                // One unreadable run must not hold up the others.
                Err(error) => tracing::error!(%request_id, "a run cannot be published: {error}"),
            }
        }
        Ok(())
    }

    async fn publish(&self, id: &RequestId, route: &Route, message: &[u8]) -> anyhow::Result<()> {
        self.broker.publish(route, message).await?;
        Ok(self.coordinator.published(id).await?)
    }
}
