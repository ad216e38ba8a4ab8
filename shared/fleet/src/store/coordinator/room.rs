//! Tells how much room Redis has for results. The rules are in `scripts/lib/memory.lua`.

use super::Coordinator;
use crate::store::StoreError;
use crate::store::redis_client::script;

pub struct Room {
    /// The share of `maxmemory` that the results of accepted work are expected to take.
    pub reserved: f64,
    /// This is false while Redis is too full for any message that a worker could take.
    pub allows_work: bool,
}

impl Coordinator {
    pub async fn room(&self) -> Result<Room, StoreError> {
        let (reserved, allowed, allows_work): (f64, f64, bool) =
            self.redis.call(script!("read_room", "no-writes")).run().await?;
        Ok(Room { reserved: if allowed > 0.0 { reserved / allowed } else { 0.0 }, allows_work })
    }
}
