//! Carries a worker's message to a dispatcher, and the dispatcher's answer back.
//!
//! With a database, only a dispatcher can say whether a request is new, and only a dispatcher
//! knows a result to be safe. Referrals go through Redis, because an alarm in RabbitMQ stops
//! publishing just when workers must empty its queues. A lost one costs only time: the worker
//! still has the message.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Coordinator;
use crate::SCHEMA_VERSION;
use crate::broker::Route;
use crate::store::StoreError;
use crate::store::compression::{compress, decompress};
use crate::store::records::to_json;
use crate::store::redis_client::{DedicatedConnection, RESPONSE_TIMEOUT, store_error};

/// How long a worker waits for its answer. Nothing of a referral stays in Redis for longer.
const WAIT: Duration = Duration::from_secs(RESPONSE_TIMEOUT.as_secs() - 2);

/// A message that a worker has received and cannot settle by itself.
#[derive(Serialize, Deserialize)]
pub struct Referral {
    schema_version: u64,
    token: String,
    pub route: Route,
    /// Whether the worker has seen the run's result in Redis. It only tells a dispatcher what to try
    /// first.
    #[serde(default)]
    pub has_result: bool,
    #[serde(skip)]
    pub message: Vec<u8>,
}

/// What a worker is to do with the message that it has referred.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The run is staged, and the worker can claim it.
    Claim,
    /// Whatever the message was owed has been sent, and the worker can acknowledge it.
    Settled,
    /// The request id is in use for other content.
    Conflict,
    /// The message must come back later, for this reason.
    Later(String),
}

/// Idle connections for waiting on a list. They stay out of the pool, where waiting slots could
/// hold up the renewal of leases.
#[derive(Default)]
pub(super) struct Waiters(Mutex<Vec<DedicatedConnection>>);

impl Coordinator {
    /// Hands a message to any dispatcher, and waits for its verdict.
    pub async fn refer(&self, route: &Route, message: &[u8]) -> Result<Verdict, StoreError> {
        self.ask(route, message, false).await
    }

    /// Works like [`Self::refer`], for a message whose run has been committed.
    pub async fn refer_result(&self, route: &Route, message: &[u8]) -> Result<Verdict, StoreError> {
        self.ask(route, message, true).await
    }

    async fn ask(
        &self,
        route: &Route,
        message: &[u8],
        has_result: bool,
    ) -> Result<Verdict, StoreError> {
        let token = uuid::Uuid::new_v4().to_string();
        let (queue, key) = (self.redis.key(&["referrals"]), self.redis.key(&["referral", &token]));
        let referral = Referral {
            schema_version: SCHEMA_VERSION,
            token: token.clone(),
            route: route.clone(),
            has_result,
            message: Vec::new(),
        };
        let mut ask = redis::pipe();
        ask.atomic().hset(&key, "referral", to_json(&referral)).ignore();
        ask.hset(&key, "message", compress(message)).ignore().expire(&key, WAIT.as_secs() as i64);
        ask.rpush(&queue, &token).ignore().expire(&queue, WAIT.as_secs() as i64);
        self.redis.query_pipeline::<redis::Value>(&ask).await?;
        if let Some(verdict) = self.pop(&self.redis.key(&["verdict", &token])).await? {
            return serde_json::from_str(&verdict).map_err(|_| StoreError::Damaged("verdict"));
        }
        self.redis.query::<()>(&redis::Cmd::lrem(&queue, 1, &token)).await?;
        Ok(Verdict::Later("no dispatcher has answered".into()))
    }

    /// Waits a few seconds for a referral.
    pub async fn next_referral(&self) -> Result<Option<Referral>, StoreError> {
        let Some(token) = self.pop(&self.redis.key(&["referrals"])).await? else { return Ok(None) };
        let key = self.redis.key(&["referral", &token]);
        // The answer removes the key, so that the worker does not wait for another write to disk.
        let taken: (Option<String>, Option<Vec<u8>>) =
            self.redis.query(redis::cmd("HMGET").arg(key).arg(&["referral", "message"])).await?;
        let (Some(referral), Some(message)) = taken else { return Ok(None) };
        let referral = serde_json::from_str(&referral).ok();
        let referral = referral.filter(|it: &Referral| it.schema_version == SCHEMA_VERSION);
        let referral = referral.ok_or(StoreError::Damaged("referral"))?;
        Ok(Some(Referral { message: decompress(&message)?, ..referral }))
    }

    pub async fn answer(&self, referral: &Referral, verdict: &Verdict) -> Result<(), StoreError> {
        let (key, mut answer) = (self.redis.key(&["verdict", &referral.token]), redis::pipe());
        answer.atomic().del(self.redis.key(&["referral", &referral.token]));
        answer.rpush(&key, to_json(verdict)).expire(&key, WAIT.as_secs() as i64);
        self.redis.query_pipeline::<redis::Value>(&answer).await.map(drop)
    }

    /// Waits for the first item of a list. A connection that fails is not used again.
    async fn pop(&self, list: &str) -> Result<Option<String>, StoreError> {
        let idle = self.waiters().pop();
        let mut connection = match idle {
            Some(connection) => connection,
            None => self.redis.dedicated_connection().await?,
        };
        let pop = redis::Cmd::blpop(list, WAIT.as_secs_f64());
        let popped: Result<Option<(String, String)>, _> = pop.query_async(&mut connection).await;
        // The other idle connections are to the same server, which may have gone.
        let popped = popped.inspect_err(|_| self.waiters().clear()).map_err(store_error)?;
        self.waiters().push(connection);
        Ok(popped.map(|(_, item)| item))
    }

    fn waiters(&self) -> MutexGuard<'_, Vec<DedicatedConnection>> {
        self.waiters.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
