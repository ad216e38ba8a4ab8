//! Reading the streams.

use std::collections::HashMap;

use redis::aio::MultiplexedConnection;

use super::connections::RESPONSE_TIMEOUT;
use super::{Store, StoreError};
use crate::request::RequestId;
use crate::trail::{Entry, EntryId};

const PAGE: usize = 500;

type StreamEntries = Vec<(String, HashMap<String, String>)>;

/// Entries of the stream of all events, with none missing since `after`.
pub struct EventPage {
    pub after: EntryId,
    pub entries: Vec<Entry>,
}

impl Store {
    /// A page of a run's trail, from its start or after the entry `after`.
    pub async fn trail(
        &self,
        request_id: &RequestId,
        after: Option<EntryId>,
    ) -> Result<Vec<Entry>, StoreError> {
        let range = range(&self.key(&["trail", request_id.as_str()]), after.unwrap_or_default());
        read(range.query_async(&mut self.connection().await?).await?)
    }

    pub async fn has_trail(&self, request_id: &RequestId) -> Result<bool, StoreError> {
        let mut exists = redis::cmd("EXISTS");
        exists.arg(self.key(&["trail", request_id.as_str()]));
        Ok(exists.query_async(&mut self.connection().await?).await?)
    }

    pub async fn newest_event(&self) -> Result<EntryId, StoreError> {
        let mut newest = redis::cmd("XREVRANGE");
        newest.arg(self.key(&["events"])).arg(&["+", "-", "COUNT", "1"]);
        let newest: StreamEntries = newest.query_async(&mut self.connection().await?).await?;
        Ok(newest.first().and_then(|(id, _)| EntryId::parse(id)).unwrap_or_default())
    }

    /// A page of all events, or `None` if some that followed `after` may have been trimmed away.
    pub async fn events_after(&self, after: EntryId) -> Result<Option<Vec<Entry>>, StoreError> {
        let (stream, id, mut query) = (self.key(&["events"]), after.to_string(), redis::pipe());
        query.atomic().xrange(&stream, &id, &id).xlen(&stream).add_command(range(&stream, after));
        let (last_seen, length, entries): (StreamEntries, u64, _) =
            query.query_async(&mut self.connection().await?).await?;
        let is_from_start = after == EntryId::default() && length < self.0.retention.events.get();
        (is_from_start || !last_seen.is_empty()).then(|| read(entries)).transpose()
    }

    /// Follows all runs from now on. It has a connection of its own, because it blocks.
    pub async fn tail_events(&self) -> Result<EventTail, StoreError> {
        let connection = self.0.connections.separate().await?;
        Ok(EventTail { store: self.clone(), connection, position: self.newest_event().await? })
    }
}

pub struct EventTail {
    pub position: EntryId,
    store: Store,
    connection: MultiplexedConnection,
}

impl EventTail {
    /// The next entries, or none after some quiet seconds.
    pub async fn next(&mut self) -> Result<EventPage, StoreError> {
        let mut wait = redis::cmd("XREAD");
        wait.arg("COUNT").arg(PAGE).arg("BLOCK").arg((RESPONSE_TIMEOUT / 2).as_millis() as u64);
        wait.arg("STREAMS").arg(self.store.key(&["events"])).arg(self.position.to_string());
        let streams: Option<Vec<(String, StreamEntries)>> =
            wait.query_async(&mut self.connection).await?;
        let entries = read(streams.and_then(|mut streams| streams.pop()).unwrap_or_default().1)?;
        let mut after = self.position;
        // Only a reader that is far behind can have been overtaken by the trimming.
        if entries.len() == PAGE && self.store.events_after(after).await?.is_none() {
            after = entries[0].id.unwrap_or(after);
        }
        self.position = entries.last().and_then(|last| last.id).unwrap_or(after);
        Ok(EventPage { after, entries })
    }
}

fn range(stream: &str, after: EntryId) -> redis::Cmd {
    redis::Cmd::xrange_count(stream, format!("({after}"), "+", PAGE)
}

fn read(entries: StreamEntries) -> Result<Vec<Entry>, StoreError> {
    let read = |entry| Entry::from_fields(entry).ok_or(StoreError::Damaged("trail"));
    entries.into_iter().map(read).collect()
}
