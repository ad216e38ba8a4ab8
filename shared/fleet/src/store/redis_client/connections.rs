//! Pools the connections to Redis's primary.

use deadpool::managed::{
    Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleError, RecycleResult,
};
use deadpool_redis::Runtime;

use super::connection::{Connection, DedicatedConnection, RESPONSE_TIMEOUT};
use super::errors::{SERVER, unreachable};
use super::primary::Primary;
use crate::store::StoreError;

const POOL_SIZE: usize = 16;
/// How many items of one list are read at a time. A long list must leave connections for others.
pub const CONCURRENT_READS: usize = POOL_SIZE / 4;

pub struct Connections(Pool<Primary>);

impl Connections {
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let unusable = |cause| StoreError::Address { server: SERVER, setting: "redis.url", cause };
        let pool = Pool::builder(Primary::new(url.parse().map_err(unusable)?))
            .max_size(POOL_SIZE)
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(RESPONSE_TIMEOUT))
            .build()
            .map_err(|error| unusable(error.to_string()))?;
        Ok(Self(pool))
    }

    /// Borrows a connection, which goes back to the pool when it is dropped.
    pub async fn pooled(&self) -> Result<Object<Primary>, StoreError> {
        self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            _ => unreachable("it did not answer in time"),
        })
    }

    pub async fn dedicated(&self) -> Result<DedicatedConnection, StoreError> {
        self.0.manager().create().await.map(DedicatedConnection)
    }
}

impl Manager for Primary {
    type Type = Connection;
    type Error = StoreError;

    async fn create(&self) -> Result<Connection, StoreError> {
        // Unboxed, this large future would be part of every command's.
        Box::pin(Connection::open(self)).await
    }

    async fn recycle(&self, idle: &mut Connection, _: &Metrics) -> RecycleResult<StoreError> {
        let is_usable = idle.is_usable().await;
        is_usable.then_some(()).ok_or(RecycleError::message("it no longer leads to the primary"))
    }
}
