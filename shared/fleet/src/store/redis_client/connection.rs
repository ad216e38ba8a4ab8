//! Holds one connection to Redis's primary, and notices when its server no longer is the primary.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use deadpool::managed::Manager;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Cmd, ErrorKind, Pipeline, RedisError, RedisFuture, RedisResult, Value,
};
use tokio::time::timeout;

use super::errors::{IS_REPLICA, comes_from_replica, reveals_replica, unreachable, unwritable};
use super::primary::{Generation, Primary};
use crate::store::StoreError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// This is long enough for a 15 MiB write to reach a busy disk.
pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that answered more recently than this is used without a check, because a check
/// before every call would double the round trips of a busy service.
const CHECK_AFTER_IDLE: Duration = Duration::from_millis(100);
/// A replica answers reads without complaint, so even a busy connection is checked this often.
const CHECK_EVERY: Duration = Duration::from_secs(1);

pub struct Connection {
    socket: MultiplexedConnection,
    generation: Generation,
    /// When the connection last answered. A call that fails or is cancelled clears this.
    last_answer: Option<Instant>,
    last_check: Instant,
}

/// A connection outside the pool. Its calls fail once the primary has moved, even one that is
/// blocked at the time, and its owner must then open another.
pub struct DedicatedConnection(pub(super) Connection);

impl Connection {
    /// Connects to the primary, and refuses any other kind of server.
    pub async fn open(primary: &Primary) -> Result<Self, StoreError> {
        let (address, generation) = primary.locate().await?;
        let address = address.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let timeouts = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(RESPONSE_TIMEOUT));
        let manager = deadpool_redis::Manager::new_with_config(address, timeouts);
        let mut socket = manager.map_err(unreachable)?.create().await.map_err(unreachable)?;
        match ask_role(&mut socket).await.map_err(unreachable)? {
            Role::Replica => Err(unwritable(IS_REPLICA)),
            Role::Sentinel => Err(unreachable("this is a sentinel, which needs redis+sentinel://")),
            Role::Primary => {
                let now = Instant::now();
                Ok(Self { socket, generation, last_answer: Some(now), last_check: now })
            }
        }
    }

    /// Says whether the connection still leads to the primary. It asks the server only if it has
    /// not done so lately.
    pub async fn is_usable(&mut self) -> bool {
        if self.generation.is_over() {
            return false;
        }
        let is_busy = self.last_answer.is_some_and(|at| at.elapsed() < CHECK_AFTER_IDLE);
        if is_busy && self.last_check.elapsed() < CHECK_EVERY {
            return true;
        }
        match ask_role(&mut self.socket).await {
            Ok(Role::Primary) => {
                self.last_check = Instant::now();
                return true;
            }
            Ok(_) => self.generation.end(IS_REPLICA),
            // Otherwise the pool would wait for each of its connections in turn.
            Err(error) if error.is_timeout() => self.generation.end("the server does not answer"),
            Err(_) => {}
        }
        false
    }
}

enum Role {
    Primary,
    Replica,
    Sentinel,
}

/// Uses `HELLO`, because an ACL or a hosted Redis may forbid `ROLE` and `INFO`. A server that will
/// not say counts as a primary until it refuses a write.
async fn ask_role(socket: &mut MultiplexedConnection) -> RedisResult<Role> {
    let reply = timeout(CONNECT_TIMEOUT, socket.send_packed_command(&redis::cmd("HELLO"))).await;
    let facts: HashMap<String, Value> =
        redis::from_redis_value(reply.map_err(std::io::Error::from)??).unwrap_or_default();
    let says = |name, text: &str| facts.get(name) == Some(&Value::BulkString(text.into()));
    Ok(if says("mode", "sentinel") {
        Role::Sentinel
    } else if says("role", "replica") {
        Role::Replica
    } else {
        Role::Primary
    })
}

/// Runs a call, and ends the generation if any reply is a replica's refusal.
async fn observe<T>(
    generation: &Generation,
    last_answer: &mut Option<Instant>,
    call: impl Future<Output = RedisResult<T>>,
    replies: fn(&T) -> &[Value],
) -> RedisResult<T> {
    *last_answer = None;
    let result = call.await.inspect(|_| *last_answer = Some(Instant::now()));
    let is_refusal =
        |reply: &Value| matches!(reply, Value::ServerError(it) if comes_from_replica(it));
    if result.as_ref().map_or_else(reveals_replica, |it| replies(it).iter().any(is_refusal)) {
        generation.end(IS_REPLICA);
    }
    result
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        let call = self.socket.send_packed_command(command);
        Box::pin(observe(&self.generation, &mut self.last_answer, call, std::slice::from_ref))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        let call = self.socket.send_packed_commands(commands, offset, count);
        Box::pin(observe(&self.generation, &mut self.last_answer, call, Vec::as_slice))
    }

    fn get_db(&self) -> i64 {
        self.socket.get_db()
    }
}

impl DedicatedConnection {
    async fn while_current<'a, T>(
        &'a mut self,
        call: impl FnOnce(&'a mut Connection) -> RedisFuture<'a, T>,
    ) -> RedisResult<T> {
        let outdated = || RedisError::from((ErrorKind::Io, "the primary has moved or gone"));
        if !self.0.is_usable().await {
            return Err(outdated());
        }
        let generation = self.0.generation.clone();
        tokio::select! {
            biased;
            result = call(&mut self.0) => result,
            () = generation.until_over() => Err(outdated()),
        }
    }
}

impl ConnectionLike for DedicatedConnection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(self.while_current(|connection| connection.req_packed_command(command)))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(self.while_current(move |it| it.req_packed_commands(commands, offset, count)))
    }

    fn get_db(&self) -> i64 {
        self.0.get_db()
    }
}
