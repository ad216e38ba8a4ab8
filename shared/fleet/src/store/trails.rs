//! Reading the streams.

use std::collections::HashMap;

use redis::aio::MultiplexedConnection;

use super::{RESPONSE_TIMEOUT, Store, StoreError, timeouts};
use crate::request::RequestId;
use crate::trail::Entry;

const PAGE: usize = 500;

type StreamEntries = Vec<(String, HashMap<String, String>)>;

impl Store {
    /// A page of a run's trail, from its start or after the entry `after`.
    pub async fn trail(
        &self,
        request_id: &RequestId,
        after: Option<&str>,
    ) -> Result<Vec<Entry>, StoreError> {
        let mut range = redis::cmd("XRANGE");
        range.arg(self.key(&["trail", request_id.as_str()]));
        range.arg(after.map_or("-".into(), |id| format!("({id}"))).arg("+").arg("COUNT").arg(PAGE);
        let entries: StreamEntries = range.query_async(&mut self.connection().await?).await?;
        let read =
            |(id, fields)| Entry::from_fields(id, fields).ok_or(StoreError::Damaged("trail"));
        entries.into_iter().map(read).collect()
    }

    pub async fn has_trail(&self, request_id: &RequestId) -> Result<bool, StoreError> {
        let mut exists = redis::cmd("EXISTS");
        exists.arg(self.key(&["trail", request_id.as_str()]));
        Ok(exists.query_async(&mut self.connection().await?).await?)
    }

    /// Follows all runs from now on. It has a connection of its own, because it blocks.
    pub async fn tail_events(&self) -> Result<EventTail, StoreError> {
        let client = redis::Client::open(self.0.address.clone())?;
        let mut connection =
            client.get_multiplexed_async_connection_with_config(&timeouts()).await?;
        let stream = self.key(&["events"]);
        let mut newest = redis::cmd("XREVRANGE");
        newest.arg(&stream).arg(&["+", "-", "COUNT", "1"]);
        let mut newest: StreamEntries = newest.query_async(&mut connection).await?;
        let position = newest.pop().map_or("0".into(), |(id, _)| id);
        Ok(EventTail { connection, stream, position })
    }
}

pub struct EventTail {
    connection: MultiplexedConnection,
    stream: String,
    position: String,
}

impl EventTail {
    /// The next entries, or none after some quiet seconds.
    pub async fn next(&mut self) -> Result<Vec<Entry>, StoreError> {
        let mut read = redis::cmd("XREAD");
        read.arg("COUNT").arg(PAGE).arg("BLOCK").arg((RESPONSE_TIMEOUT / 2).as_millis() as u64);
        read.arg("STREAMS").arg(&self.stream).arg(&self.position);
        let streams: Option<Vec<(String, StreamEntries)>> =
            read.query_async(&mut self.connection).await?;
        let entries = streams.and_then(|mut streams| streams.pop()).unwrap_or_default().1;
        if let Some((id, _)) = entries.last() {
            self.position = id.clone();
        }
        Ok(entries.into_iter().filter_map(|(id, fields)| Entry::from_fields(id, fields)).collect())
    }
}
