//! Searches all that a namespace has in PostgreSQL and in Redis for a marker.

use std::collections::BTreeSet;

use gradefleet_fleet::store::compression::decompress;
use sqlx::AssertSqlSafe;

use crate::probes::ageing::tables_of;
use crate::probes::retrying;
use crate::support::fleet::redis;

pub const MARKER: &str = "forget-me";

/// Returns each key with every text in it. One script reads them all, so none can vanish meanwhile.
const READ_ALL: &str = "
    local reads = {
        string = { 'GET' }, hash = { 'HGETALL' }, list = { 'LRANGE', 0, -1 }, set = { 'SMEMBERS' },
        zset = { 'ZRANGE', 0, -1 }, stream = { 'XRANGE', '-', '+' },
    }
    local texts = {}
    local function add(key, value)
        if type(value) ~= 'table' then return table.insert(texts, { key, value }) end
        for _, part in ipairs(value) do add(key, part) end
    end
    for _, key in ipairs(redis.call('KEYS', ARGV[1] .. ':*')) do
        local read = reads[redis.call('TYPE', key).ok]
        add(key, { key, redis.call(read[1], key, unpack(read, 2)) })
    end
    return texts";

/// Names the places that show the marker, such as `runs.request_id` or `redis trail`.
pub async fn traces(namespace: &str) -> BTreeSet<String> {
    let mut places = in_redis(namespace).await;
    let tables = &mut tables_of(namespace).await;
    let columns = sqlx::query_as(
        "SELECT table_name || '.' || column_name, format(
             CASE data_type WHEN 'bytea' THEN 'SELECT %I FROM %I'
                            ELSE 'SELECT convert_to(%I::text, ''UTF8'') FROM %I' END,
             column_name, table_name)
         FROM information_schema.columns WHERE table_schema = $1",
    );
    let columns: Vec<(String, String)> =
        columns.bind(namespace).fetch_all(&mut *tables).await.unwrap();
    assert!(!columns.is_empty(), "{namespace} has no tables");
    for (column, select) in columns {
        let select = sqlx::query_scalar(AssertSqlSafe(select));
        let values: Vec<Option<Vec<u8>>> = select.fetch_all(&mut *tables).await.unwrap();
        places.extend(values.iter().flatten().any(|value| shows_marker(value)).then_some(column));
    }
    places
}

pub async fn in_redis(namespace: &str) -> BTreeSet<String> {
    let read = redis::Script::new(READ_ALL);
    let texts: Vec<(String, Vec<u8>)> =
        read.arg(namespace).invoke_async(&mut redis().await.unwrap()).await.unwrap();
    let marked = texts.iter().filter(|(_, text)| shows_marker(text));
    marked.map(|(key, _)| format!("redis {}", key.split(':').nth(1).unwrap())).collect()
}

pub async fn assert_no_trace(namespace: &str) {
    // A message that was waiting passes through Redis on its way to being dropped.
    let settled =
        async || Some(traces(namespace).await).filter(|it| !it.contains("redis referral"));
    assert_eq!(retrying("the last referral", settled).await, BTreeSet::new());
}

/// Shows that the search finds what is there, so that finding nothing later means something.
pub async fn assert_traces_in(namespace: &str, places: &[&str]) {
    let found = traces(namespace).await;
    places.iter().for_each(|&place| assert!(found.contains(place), "no {place} in {found:?}"));
}

/// A value may be compressed, with or without a byte for its format in front.
fn shows_marker(value: &[u8]) -> bool {
    let unpacked = (0..2).find_map(|skipped| decompress(value.get(skipped..)?).ok());
    String::from_utf8_lossy(unpacked.as_deref().unwrap_or(value)).contains(MARKER)
}

/// What Redis held of a namespace at one moment.
pub struct Moment(String, Vec<Vec<u8>>);

impl Moment {
    pub async fn now(namespace: &str) -> Self {
        let dump = redis::Script::new(
            "local all = {}
             for _, key in ipairs(redis.call('KEYS', ARGV[1] .. ':*')) do
                 table.insert(all, key)
                 table.insert(all, redis.call('DUMP', key))
             end
             return all",
        );
        let keys = dump.arg(namespace).invoke_async(&mut redis().await.unwrap()).await.unwrap();
        Self(namespace.into(), keys)
    }

    /// Puts Redis back in one step, as a failover does.
    pub async fn go_back(&self) {
        let restore = redis::Script::new(
            "for _, key in ipairs(redis.call('KEYS', ARGV[1] .. ':*')) do redis.call('DEL', key) end
             for at = 2, #ARGV, 2 do redis.call('RESTORE', ARGV[at], 0, ARGV[at + 1]) end",
        );
        let redis = &mut redis().await.unwrap();
        let () = restore.arg(&self.0).arg(&self.1).invoke_async(redis).await.unwrap();
    }
}
