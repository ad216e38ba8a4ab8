//! Pools the connections to Redis, and translates Redis's errors into the store's.

use std::str::FromStr;
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleResult};
use deadpool_redis::Runtime;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Cmd, ConnectionInfo, Pipeline, RedisError, RedisFuture, Value};

use crate::store::StoreError;

const SERVER: &str = "Redis";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// This is long enough for a 15 MiB write to reach a busy disk.
pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const POOL_SIZE: usize = 16;
/// How many items of one list are read at a time. A long list must leave connections for others.
pub const CONCURRENT_READS: usize = POOL_SIZE / 4;
/// A connection that answered more recently than this is used without a ping, because a ping
/// before every call would double the round trips of a busy service.
const PING_AFTER_IDLE: Duration = Duration::from_millis(100);

pub struct Connections {
    pool: Pool<IdlePingManager>,
    address: ConnectionInfo,
}

/// A borrowed connection, which goes back to the pool when it is dropped.
pub struct Connection(Object<IdlePingManager>);

/// Opens connections for the pool, and pings an idle one before the pool lends it out.
struct IdlePingManager(deadpool_redis::Manager);

struct TrackedConnection {
    connection: MultiplexedConnection,
    /// When the connection last answered. A call that fails or is cancelled clears this.
    last_answer: Option<Instant>,
}

impl Connections {
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let unusable = |error: &dyn std::error::Error| StoreError::Address {
            server: SERVER,
            setting: "redis.url",
            cause: error.to_string(),
        };
        let address = ConnectionInfo::from_str(url)
            .map_err(|error| unusable(&error))?
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let manager = deadpool_redis::Manager::new_with_config(address.clone(), timeouts())
            .map_err(|error| unusable(&error))?;
        let pool = Pool::builder(IdlePingManager(manager))
            .max_size(POOL_SIZE)
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(RESPONSE_TIMEOUT))
            .recycle_timeout(Some(CONNECT_TIMEOUT))
            .build()
            .map_err(|error| unusable(&error))?;
        Ok(Self { pool, address })
    }

    pub async fn pooled(&self) -> Result<Connection, StoreError> {
        self.pool.get().await.map(Connection).map_err(|error| {
            let cause = match error {
                PoolError::Backend(cause) => cause.to_string(),
                _ => "it did not answer in time".into(),
            };
            StoreError::Unreachable { server: SERVER, cause }
        })
    }

    pub async fn dedicated(&self) -> Result<MultiplexedConnection, StoreError> {
        let client = redis::Client::open(self.address.clone()).map_err(store_error)?;
        client.get_multiplexed_async_connection_with_config(&timeouts()).await.map_err(store_error)
    }
}

/// Translates the error of a command or script. Redis and the scripts both say `OOM` when full.
pub fn store_error(error: RedisError) -> StoreError {
    match error.code() {
        Some("OOM") => StoreError::Full { server: SERVER },
        _ => StoreError::Command { server: SERVER, cause: error.to_string() },
    }
}

impl Manager for IdlePingManager {
    type Type = TrackedConnection;
    type Error = RedisError;

    async fn create(&self) -> Result<TrackedConnection, RedisError> {
        Ok(TrackedConnection { connection: self.0.create().await?, last_answer: None })
    }

    async fn recycle(
        &self,
        pooled: &mut TrackedConnection,
        metrics: &Metrics,
    ) -> RecycleResult<RedisError> {
        if pooled.last_answer.is_some_and(|at| at.elapsed() < PING_AFTER_IDLE) {
            return Ok(());
        }
        self.0.recycle(&mut pooled.connection, metrics).await
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        let TrackedConnection { connection, last_answer } = &mut *self.0;
        Box::pin(track_answer(last_answer, connection.send_packed_command(command)))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        let TrackedConnection { connection, last_answer } = &mut *self.0;
        Box::pin(track_answer(
            last_answer,
            connection.send_packed_commands(commands, offset, count),
        ))
    }

    fn get_db(&self) -> i64 {
        self.0.connection.get_db()
    }
}

/// Runs a call, and sets `last_answer` only if the call succeeds.
async fn track_answer<T>(
    last_answer: &mut Option<Instant>,
    call: impl Future<Output = Result<T, RedisError>>,
) -> Result<T, RedisError> {
    *last_answer = None;
    call.await.inspect(|_| *last_answer = Some(Instant::now()))
}

fn timeouts() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}
