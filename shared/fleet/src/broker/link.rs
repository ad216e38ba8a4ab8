//! Holds a connection to RabbitMQ, and replaces it after a failure.

use std::sync::Arc;

use lapin::{Channel, Connection};
use tokio::sync::Mutex;

use super::{BrokerError, REPLY_SUCCESS, with_timeout};

/// A connection with one channel, on which the topology is declared.
pub struct Link {
    pub connection: Connection,
    pub channel: Channel,
}

impl Link {
    /// Closes the connection. RabbitMQ puts unacknowledged messages back in their queues.
    pub async fn close(&self) -> lapin::Result<()> {
        self.connection.close(REPLY_SUCCESS, "".into()).await
    }
}

/// A link that is opened when it is first used, and again after a failure.
#[derive(Default)]
pub(super) struct SharedLink(Mutex<Option<Arc<Link>>>);

impl SharedLink {
    pub async fn get_or_open(
        &self,
        open: impl Future<Output = Result<Link, BrokerError>>,
    ) -> Result<Arc<Link>, BrokerError> {
        with_timeout(async {
            let mut current = self.0.lock().await;
            if let Some(link) = current.as_ref().filter(|link| link.channel.status().connected()) {
                return Ok(link.clone());
            }
            Ok::<_, BrokerError>(current.insert(Arc::new(open.await?)).clone())
        })
        .await
    }

    /// Passes `result` on, and drops the link if it is any failure but an alarm. The next use then
    /// opens a new link, which also declares any missing queue again.
    pub async fn drop_if_failed<T>(
        &self,
        link: &Arc<Link>,
        result: Result<T, BrokerError>,
    ) -> Result<T, BrokerError> {
        if !matches!(result, Ok(_) | Err(BrokerError::Blocked(_))) {
            self.0.lock().await.take_if(|current| Arc::ptr_eq(current, link));
        }
        result
    }
}
