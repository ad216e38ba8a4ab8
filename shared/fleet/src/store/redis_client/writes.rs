//! Finds out whether Redis takes writes, and whether its replicas have them.

use std::time::Duration;

use super::RedisClient;
use super::connection::Connection;
use super::errors::{TOO_FEW_REPLICAS, store_error, unwritable};
use crate::store::StoreError;

const REPLICA_TIMEOUT: Duration = Duration::from_secs(2);
/// Redis refuses a script without the flag `no-writes` whenever it would refuse a write, so this
/// one finds that out without touching the disk. A full Redis still takes results.
const WOULD_WRITE: &str = "#!lua flags=allow-oom\nreturn 1";
const WRITE_MARK: &str = "#!lua flags=allow-oom\nreturn redis.call('SET', KEYS[1], 1, 'EX', 60)";

impl RedisClient {
    /// Fails while Redis is unreachable or still loading its data, and while a write would fail for
    /// any reason but a lack of memory.
    pub async fn check_writable(&self) -> Result<(), StoreError> {
        let mut connection = self.0.connections.pooled().await?;
        let mut probe = redis::cmd("EVAL");
        probe.arg(WOULD_WRITE).arg(0).exec_async(&mut *connection).await.map_err(store_error)?;
        self.wait_for_replicas(&mut connection).await
    }

    /// Waits until enough replicas have all that the connection's server has stored so far.
    pub(super) async fn wait_for_replicas(
        &self,
        connection: &mut Connection,
    ) -> Result<(), StoreError> {
        let wanted = self.0.wait_for_replicas;
        if wanted == 0 {
            return Ok(());
        }
        // `WAIT` covers only what precedes this connection's last write, and a script that is
        // repeated writes nothing. The mark makes it cover the first try as well.
        let mut commands = redis::pipe();
        commands.cmd("EVAL").arg(WRITE_MARK).arg(1).arg(self.key(&["replication-mark"])).ignore();
        commands.cmd("WAIT").arg(wanted).arg(REPLICA_TIMEOUT.as_millis() as u64);
        let (in_step,): (u16,) = commands.query_async(connection).await.map_err(store_error)?;
        if in_step < wanted { Err(unwritable(TOO_FEW_REPLICAS)) } else { Ok(()) }
    }
}
