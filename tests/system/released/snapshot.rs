//! Copies the keys of one namespace out of Redis and back in, as JSON that any Redis can load.

use std::collections::BTreeMap;

use redis::AsyncCommands;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::fleet::redis;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "lowercase")]
enum Content {
    String(String),
    Hash(BTreeMap<String, Field>),
    List(Vec<String>),
    Set(Vec<String>),
    /// Each member with its score.
    Zset(Vec<(String, String)>),
    /// Each entry's id with its fields.
    Stream(Vec<(String, BTreeMap<String, String>)>),
}

/// A compressed value is not text, so it is written as a list of its bytes.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Bytes(Vec<u8>),
}

impl Field {
    fn new(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }

    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// Returns one object for each key. Times to live are left out, so that a snapshot never expires.
pub async fn take(namespace: &str) -> Vec<Value> {
    let redis = &mut redis().await.unwrap();
    let mut keys: Vec<String> = redis.keys(format!("{namespace}:*")).await.unwrap();
    keys.sort();
    let mut records = Vec::new();
    for key in &keys {
        let kind: String = redis.key_type(key).await.unwrap();
        let content = match &*kind {
            "string" => redis.get(key).await.map(Content::String),
            "hash" => redis.hgetall(key).await.map(|fields: Vec<(String, Vec<u8>)>| {
                Content::Hash(fields.into_iter().map(|(name, it)| (name, Field::new(it))).collect())
            }),
            "list" => redis.lrange(key, 0, -1).await.map(Content::List),
            "set" => redis.smembers(key).await.map(Content::Set),
            "zset" => redis.zrange_withscores(key, 0, -1).await.map(Content::Zset),
            "stream" => redis.xrange_all(key).await.map(Content::Stream),
            // The key has expired or was deleted since it was listed.
            "none" => continue,
            _ => panic!("{key} is a {kind}"),
        };
        let mut record = json!(content.unwrap());
        record["key"] = key[namespace.len() + 1..].into();
        records.push(record);
    }
    records
}

/// Makes `records` all that the namespace holds, in one step. With none, this wipes it.
pub async fn restore(namespace: &str, records: &[Value]) {
    let wipe = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end";
    let mut writes = redis::pipe();
    writes.atomic().cmd("EVAL").arg(wipe).arg(0).arg(format!("{namespace}:*"));
    for record in records {
        let key = format!("{namespace}:{}", record["key"].as_str().unwrap());
        match Content::deserialize(record).unwrap() {
            Content::String(text) => writes.set(key, text),
            Content::Hash(fields) => {
                fields.into_iter().fold(&mut writes, |writes, (name, field)| {
                    writes.hset(&key, name, field.into_bytes())
                })
            }
            Content::List(items) => writes.rpush(key, items),
            Content::Set(members) => writes.sadd(key, members),
            Content::Zset(members) => members
                .into_iter()
                .fold(&mut writes, |writes, (member, score)| writes.zadd(&key, member, score)),
            Content::Stream(entries) => entries
                .into_iter()
                .fold(&mut writes, |writes, (id, fields)| writes.xadd_map(&key, id, fields)),
        };
    }
    writes.exec_async(&mut redis().await.unwrap()).await.unwrap();
}
