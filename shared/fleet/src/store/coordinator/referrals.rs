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
use crate::request::RequestId;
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
    /// If this is set, the worker has no message, and asks for that of this run.
    #[serde(default)]
    pub wanted: Option<RequestId>,
    #[serde(skip)]
    pub message: Vec<u8>,
}

impl Referral {
    fn new(route: &Route) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            token: uuid::Uuid::new_v4().to_string(),
            route: route.clone(),
            has_result: false,
            wanted: None,
            message: Vec::new(),
        }
    }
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
    /// This is the route of the message that the worker has asked for.
    Found(Route),
}

/// Idle connections for waiting on a list. They stay out of the pool, where waiting slots could
/// hold up the renewal of leases.
#[derive(Default)]
pub(super) struct Waiters(Mutex<Vec<DedicatedConnection>>);

impl Coordinator {
    /// Hands a message to any dispatcher, and waits for its verdict.
    pub async fn refer(&self, route: &Route, message: &[u8]) -> Result<Verdict, StoreError> {
        self.ask(&Referral::new(route), message).await
    }

    /// Works like [`Self::refer`], for a message whose run has been committed.
    pub async fn refer_result(&self, route: &Route, message: &[u8]) -> Result<Verdict, StoreError> {
        self.ask(&Referral { has_result: true, ..Referral::new(route) }, message).await
    }

    /// Asks any dispatcher for the route and the message of an unfinished run. Returns the verdict
    /// instead if there is none.
    pub async fn ask_for_message(
        &self,
        request_id: &RequestId,
    ) -> Result<Result<(Route, Vec<u8>), Verdict>, StoreError> {
        let wanted = Some(request_id.clone());
        let referral = Referral { wanted, ..Referral::new(&Route::default()) };
        let route = match self.ask(&referral, &[]).await? {
            Verdict::Found(route) => route,
            verdict => return Ok(Err(verdict)),
        };
        let key = self.redis.key(&["found", &referral.token]);
        let message: Option<Vec<u8>> = self.redis.query(&redis::Cmd::get_del(key)).await?;
        Ok(Ok((route, decompress(&message.ok_or(StoreError::Damaged("message"))?)?)))
    }

    async fn ask(&self, referral: &Referral, message: &[u8]) -> Result<Verdict, StoreError> {
        let token = &referral.token;
        let (queue, key) = (self.redis.key(&["referrals"]), self.redis.key(&["referral", token]));
        let mut ask = redis::pipe();
        ask.atomic().hset(&key, "referral", to_json(referral)).ignore();
        ask.hset(&key, "message", compress(message)).ignore().expire(&key, WAIT.as_secs() as i64);
        ask.rpush(&queue, token).ignore().expire(&queue, WAIT.as_secs() as i64);
        self.redis.query_pipeline::<redis::Value>(&ask).await?;
        if let Some(verdict) = self.pop(&self.redis.key(&["verdict", token])).await? {
            return serde_json::from_str(&verdict).map_err(|_| StoreError::Damaged("verdict"));
        }
        self.redis.query::<()>(&redis::Cmd::lrem(&queue, 1, token)).await?;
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
        self.send_answer(redis::pipe(), referral, verdict).await
    }

    /// Answers a worker that has asked for a run's message.
    pub async fn hand_over(
        &self,
        referral: &Referral,
        route: Route,
        message: &[u8],
    ) -> Result<(), StoreError> {
        let (key, mut answer) = (self.redis.key(&["found", &referral.token]), redis::pipe());
        answer.set_ex(key, compress(message), WAIT.as_secs());
        self.send_answer(answer, referral, &Verdict::Found(route)).await
    }

    async fn send_answer(
        &self,
        mut answer: redis::Pipeline,
        referral: &Referral,
        verdict: &Verdict,
    ) -> Result<(), StoreError> {
        let key = self.redis.key(&["verdict", &referral.token]);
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
