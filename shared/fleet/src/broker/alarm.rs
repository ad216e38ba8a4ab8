//! Tracks RabbitMQ's resource alarms, and condition back publishing while one lasts.
//!
//! When it is low on memory or disk, RabbitMQ stops reading each connection that publishes, and
//! tells it so with `connection.blocked`. That connection is kept: only it will hear that the alarm
//! is over, and a new one would be blocked too.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use lapin::{Connection, Event};
use tokio::sync::watch;

use super::{BrokerError, with_timeout};

/// A connection can end without an event, so its status is also polled.
const CHECK_CONNECTION_EVERY: Duration = Duration::from_secs(1);

/// Whether RabbitMQ is blocking this service from publishing. Clones share their state.
#[derive(Clone, Default)]
pub struct Alarm(watch::Sender<State>);

#[derive(Default)]
struct State {
    reason: Option<String>,
    /// Whether a publish waits for the end of an alarm, instead of failing.
    publishers_wait: bool,
}

impl Alarm {
    /// Returns RabbitMQ's reason, such as `low on disk`, for as long as the alarm lasts.
    pub fn reason(&self) -> Option<String> {
        self.0.borrow().reason.clone()
    }

    /// Fails during an alarm.
    pub fn check(&self) -> Result<(), BrokerError> {
        self.reason().map_or(Ok(()), |reason| Err(BrokerError::Blocked(reason)))
    }

    /// Makes publishing wait for the end of an alarm, until `stop` completes. At any other time,
    /// publishing during an alarm fails at once.
    pub async fn wait_during_alarms_until(&self, stop: impl Future<Output = ()>) {
        self.0.send_modify(|state| state.publishers_wait = true);
        stop.await;
        self.0.send_modify(|state| state.publishers_wait = false);
    }

    /// Updates the alarm from a connection's events, for as long as that connection is open.
    pub(super) fn listen_on(&self, connection: &Connection) {
        let (events, status) = (connection.events_listener(), connection.status().clone());
        let alarm = self.clone();
        tokio::spawn(async move {
            let (mut events, mut is_blocked) = (pin!(events), false);
            while status.connected() {
                match tokio::time::timeout(CHECK_CONNECTION_EVERY, events.next()).await {
                    Ok(Some(Event::ConnectionBlocked(reason))) => {
                        tracing::warn!("{}", BrokerError::Blocked(reason.clone()));
                        is_blocked = true;
                        alarm.set(Some(reason));
                    }
                    Ok(Some(Event::ConnectionUnblocked)) => {
                        tracing::info!("RabbitMQ's alarm is over");
                        is_blocked = false;
                        alarm.set(None);
                    }
                    Ok(None) => break,
                    _ => {}
                }
            }
            if is_blocked {
                alarm.set(None);
            }
        });
    }

    /// Runs a publish under the usual timeout, which starts again after each alarm. Nothing is sent
    /// during an alarm, so messages do not pile up in the client.
    pub(super) async fn guard<T>(
        &self,
        publish: impl Future<Output = Result<T, BrokerError>>,
    ) -> Result<T, BrokerError> {
        let mut publish = pin!(publish);
        loop {
            self.wait_until(|state| state.reason.is_none() || !state.publishers_wait).await;
            if let (Err(blocked), false) = (self.check(), self.publishers_wait()) {
                return Err(blocked);
            }
            tokio::select! {
                biased;
                () = self.wait_until(|state| state.reason.is_some()) => {}
                published = with_timeout(&mut publish) => return published,
            }
        }
    }

    fn publishers_wait(&self) -> bool {
        self.0.borrow().publishers_wait
    }

    fn set(&self, reason: Option<String>) {
        self.0.send_modify(|state| state.reason = reason);
    }

    async fn wait_until(&self, condition: impl FnMut(&State) -> bool) {
        // Waiting fails only when no sender is left, and `self` is a sender.
        let _ = self.0.subscribe().wait_for(condition).await;
    }
}
