//! Keeps the connections that have just answered, for the next caller.
//!
//! sqlx's pool pings a connection when it lends it and again when it takes it back, which triples
//! the round trips of a single statement. It also lends its connections in turn, so each must plan
//! every statement for itself. A busy service therefore reuses its latest connection.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::Postgres;
use sqlx::pool::PoolConnection;

/// A connection that has been silent for longer goes back to the pool, which checks it.
const TRUSTED_FOR: Duration = Duration::from_millis(500);

pub(super) struct Connection {
    pub pooled: PoolConnection<Postgres>,
    pub last_answer: Instant,
}

#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<Connection>>);

impl Spares {
    pub fn take(&self) -> Option<Connection> {
        let mut spares = self.lock();
        spares.retain(|spare| spare.last_answer.elapsed() < TRUSTED_FOR);
        spares.pop()
    }

    pub fn keep(&self, connection: Connection) {
        self.lock().push(connection);
    }

    /// Returns every spare to the pool.
    pub fn distrust(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
