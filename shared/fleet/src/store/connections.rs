//! The connections to Redis.

use std::str::FromStr;
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleResult};
use deadpool_redis::Runtime;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Cmd, ConnectionInfo, Pipeline, RedisError, RedisFuture, Value};

use super::StoreError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Long enough for a 15 MiB write to reach a busy disk.
pub(super) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const POOLED: usize = 16;
/// A long list must leave connections for others.
pub(super) const READ_AHEAD: usize = POOLED / 4;
/// A ping before every call would double the round trips of a busy service.
const TRUSTED_FOR: Duration = Duration::from_millis(100);

pub(super) struct Connections {
    pool: Pool<Trusting>,
    address: ConnectionInfo,
}

/// It goes back to the pool when it is dropped.
pub(super) struct Connection(Object<Trusting>);

/// Pings a connection before its use, unless it has just answered.
struct Trusting(deadpool_redis::Manager);

struct Pooled {
    connection: MultiplexedConnection,
    /// `None` after a call that failed or was cut off.
    answered: Option<Instant>,
}

impl Connections {
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let unusable = |error: &dyn std::error::Error| StoreError::Address(error.to_string());
        let address = ConnectionInfo::from_str(url)
            .map_err(|error| unusable(&error))?
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let manager = deadpool_redis::Manager::new_with_config(address.clone(), timeouts())
            .map_err(|error| unusable(&error))?;
        let pool = Pool::builder(Trusting(manager))
            .max_size(POOLED)
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(RESPONSE_TIMEOUT))
            .recycle_timeout(Some(CONNECT_TIMEOUT))
            .build()
            .map_err(|error| unusable(&error))?;
        Ok(Self { pool, address })
    }

    pub async fn pooled(&self) -> Result<Connection, StoreError> {
        self.pool.get().await.map(Connection).map_err(|error| match error {
            PoolError::Backend(cause) => StoreError::Unreachable(cause.to_string()),
            _ => StoreError::Unreachable("it did not answer in time".into()),
        })
    }

    /// For commands that block.
    pub async fn separate(&self) -> Result<MultiplexedConnection, StoreError> {
        let client = redis::Client::open(self.address.clone())?;
        Ok(client.get_multiplexed_async_connection_with_config(&timeouts()).await?)
    }
}

impl Manager for Trusting {
    type Type = Pooled;
    type Error = RedisError;

    async fn create(&self) -> Result<Pooled, RedisError> {
        Ok(Pooled { connection: self.0.create().await?, answered: None })
    }

    async fn recycle(&self, pooled: &mut Pooled, metrics: &Metrics) -> RecycleResult<RedisError> {
        if pooled.answered.is_some_and(|at| at.elapsed() < TRUSTED_FOR) {
            return Ok(());
        }
        self.0.recycle(&mut pooled.connection, metrics).await
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        let Pooled { connection, answered } = &mut *self.0;
        Box::pin(noting(answered, connection.send_packed_command(command)))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        let Pooled { connection, answered } = &mut *self.0;
        Box::pin(noting(answered, connection.send_packed_commands(commands, offset, count)))
    }

    fn get_db(&self) -> i64 {
        self.0.connection.get_db()
    }
}

async fn noting<T>(
    answered: &mut Option<Instant>,
    call: impl Future<Output = Result<T, RedisError>>,
) -> Result<T, RedisError> {
    *answered = None;
    call.await.inspect(|_| *answered = Some(Instant::now()))
}

fn timeouts() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}
