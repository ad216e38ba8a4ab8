//! Knows where Redis's primary is, and when the connections to it have become outdated.
//!
//! Connections belong to a *generation*. A new one begins when the sentinels name another primary,
//! or when any connection finds that its server is a replica or has stopped answering. No
//! connection of an older generation is used again.

use std::sync::Once;
use std::time::Duration;

use redis::ConnectionInfo;
use tokio::sync::watch;

use super::address::{Address, SentinelAddress};
use super::errors::unreachable;
use super::sentinels::Sentinels;
use crate::store::StoreError;

/// A replaced primary goes on taking writes until a sentinel reaches it, so the sentinels are
/// asked even while all is well.
const ASK_EVERY: Duration = Duration::from_secs(1);

pub struct Primary {
    state: watch::Sender<State>,
    sentinels: Option<SentinelAddress>,
    following: Once,
    /// The task that follows the sentinels ends when this is dropped.
    _in_use: watch::Receiver<State>,
}

struct State {
    generation: u64,
    /// The primary's address, or why none is known. It is `None` until the sentinels have answered.
    address: Option<Result<ConnectionInfo, String>>,
}

/// Tells a connection whether it is outdated, and lets it declare that it is.
#[derive(Clone)]
pub struct Generation {
    number: u64,
    state: watch::Sender<State>,
}

impl Primary {
    pub fn new(address: Address) -> Self {
        let (address, sentinels) = match address {
            Address::Server(server) => (Some(Ok(server)), None),
            Address::Sentinels(sentinels) => (None, Some(sentinels)),
        };
        let (state, _in_use) = watch::channel(State { generation: 0, address });
        Self { state, sentinels, following: Once::new(), _in_use }
    }

    /// Returns the address for a new connection, and the generation to which it will belong.
    pub async fn locate(&self) -> Result<(ConnectionInfo, Generation), StoreError> {
        if let Some(address) = &self.sentinels {
            self.following.call_once(|| {
                tokio::spawn(follow(Sentinels::new(address.clone()), self.state.clone()));
            });
        }
        let mut changes = self.state.subscribe();
        let state = changes.wait_for(|state| state.address.is_some()).await.map_err(unreachable)?;
        let address = state.address.clone().expect("it was waited for").map_err(unreachable)?;
        Ok((address, Generation { number: state.generation, state: self.state.clone() }))
    }
}

impl Generation {
    pub fn is_over(&self) -> bool {
        self.state.borrow().generation != self.number
    }

    pub async fn until_over(&self) {
        // Waiting fails only when no sender is left, and `self` has one.
        let _ = self.state.subscribe().wait_for(|state| state.generation != self.number).await;
    }

    /// Outdates all connections of this generation. Late news from an older one changes nothing.
    pub fn end(&self, reason: &str) {
        let has_ended = self.state.send_if_modified(|state| {
            let is_current = state.generation == self.number;
            state.generation += u64::from(is_current);
            is_current
        });
        if has_ended {
            tracing::warn!("reconnecting to Redis, because {reason}");
        }
    }
}

async fn follow(mut sentinels: Sentinels, state: watch::Sender<State>) {
    let mut is_failing = false;
    while !state.is_closed() {
        let found = sentinels.find_primary().await;
        let was_failing = std::mem::replace(&mut is_failing, found.is_err());
        state.send_modify(|state| match (&state.address, found) {
            // The last known primary stays in use, so that losing the sentinels stops nothing.
            (Some(Ok(_)), Err(reason)) if !was_failing => tracing::warn!("{reason}"),
            (Some(Ok(_)), Err(_)) => {}
            (Some(Ok(known)), Ok(found)) if known.addr() != found.addr() => {
                tracing::warn!("Redis's primary has moved to {}", found.addr());
                *state = State { generation: state.generation + 1, address: Some(Ok(found)) };
            }
            (_, found) => state.address = Some(found),
        });
        tokio::time::sleep(ASK_EVERY).await;
    }
}
