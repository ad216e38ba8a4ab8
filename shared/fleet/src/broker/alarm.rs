//! RabbitMQ's resource alarms.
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

/// A connection can end without an event.
const CHECK_CONNECTION_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Alarm(watch::Sender<State>);

#[derive(Default)]
struct State {
    reason: Option<String>,
    /// Whether a publish waits for the end of an alarm, in place of failing.
    is_patient: bool,
}

impl Alarm {
    /// RabbitMQ's own words, such as `low on disk`, for as long as the alarm lasts.
    pub fn reason(&self) -> Option<String> {
        self.0.borrow().reason.clone()
    }

    pub fn check(&self) -> Result<(), BrokerError> {
        self.reason().map_or(Ok(()), |reason| Err(BrokerError::Blocked(reason)))
    }

    /// Until `stop`, publishing waits for the end of an alarm. Otherwise it fails at once.
    pub async fn wait_during_alarms_until(&self, stop: impl Future<Output = ()>) {
        self.0.send_modify(|state| state.is_patient = true);
        stop.await;
        self.0.send_modify(|state| state.is_patient = false);
    }

    /// Follows what RabbitMQ tells a connection, for as long as that is open.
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

    /// Runs a publish within the usual time, which starts again after each alarm. Nothing is sent
    /// during an alarm, so messages do not pile up in the client.
    pub(super) async fn guard<T>(
        &self,
        publish: impl Future<Output = Result<T, BrokerError>>,
    ) -> Result<T, BrokerError> {
        let mut publish = pin!(publish);
        loop {
            self.until(|state| state.reason.is_none() || !state.is_patient).await;
            if let (Err(blocked), false) = (self.check(), self.is_patient()) {
                return Err(blocked);
            }
            tokio::select! {
                biased;
                () = self.until(|state| state.reason.is_some()) => {}
                published = with_timeout(&mut publish) => return published,
            }
        }
    }

    fn is_patient(&self) -> bool {
        self.0.borrow().is_patient
    }

    fn set(&self, reason: Option<String>) {
        self.0.send_modify(|state| state.reason = reason);
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) {
        // This fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(holds).await;
    }
}
