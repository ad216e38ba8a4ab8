//! Reads every result from the results stream, as the manual tells an upstream service to.
//!
//! With a database, each entry names the one before it. Where that is not the entry that was read
//! last, Redis has lost or trimmed some, and the reader fetches them over HTTP. It asks at no other
//! time.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use redis::RedisResult;
use redis::aio::MultiplexedConnection;
use serde_json::Value;

use super::eventually;
use super::fleet::{Fleet, answer, redis_at};

const PAGE: usize = 100;
const RETRY_AFTER: Duration = Duration::from_millis(100);

type Entries = Vec<(String, HashMap<String, String>)>;

pub struct ResultReader {
    /// How often the reader has had to ask over HTTP.
    pub gaps: usize,
    redis_url: String,
    redis: Option<MultiplexedConnection>,
    key: String,
    results_url: String,
    http: reqwest::Client,
    position: String,
    has_database: bool,
    unread: VecDeque<Value>,
}

impl ResultReader {
    pub fn new(fleet: &Fleet, redis_url: &str) -> Self {
        Self {
            gaps: 0,
            redis_url: redis_url.into(),
            redis: None,
            key: format!("{}:results", fleet.namespace),
            results_url: format!("{}/results", fleet.api),
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
            // An entry that names "0-0" may follow any number of lost ones.
            position: "0".into(),
            has_database: fleet.has_database(),
            unread: VecDeque::new(),
        }
    }

    /// Waits for the next result, and takes it.
    pub async fn next(&mut self) -> Value {
        self.peek().await;
        self.unread.pop_front().unwrap()
    }

    /// Waits for the next result, and leaves it unread. A wait that is cancelled loses nothing.
    pub async fn peek(&mut self) -> &Value {
        eventually("a result", async {
            while self.unread.is_empty() {
                match self.read_stream().await {
                    Ok(entries) => self.follow(entries).await,
                    Err(_) => tokio::time::sleep(RETRY_AFTER).await,
                }
            }
        })
        .await;
        &self.unread[0]
    }

    /// A connection is used again only if its last read ended well.
    async fn read_stream(&mut self) -> RedisResult<Entries> {
        let mut redis = match self.redis.take() {
            Some(redis) => redis,
            None => redis_at(&self.redis_url).await?,
        };
        let mut read = redis::cmd("XREAD");
        read.arg("COUNT").arg(PAGE).arg(&["BLOCK", "0", "STREAMS", &self.key, &self.position]);
        let mut streams: Vec<(String, Entries)> = read.query_async(&mut redis).await?;
        self.redis = Some(redis);
        Ok(streams.remove(0).1)
    }

    async fn follow(&mut self, entries: Entries) {
        for (id, fields) in entries {
            if self.has_database && fields["previous"] != self.position {
                return self.fill_gap(id).await;
            }
            self.unread.push_back(fields["data"].parse().unwrap());
            self.position = id;
        }
    }

    /// Fetches one page of what came after the reader's position. `ahead` is the entry that showed
    /// the gap.
    async fn fill_gap(&mut self, ahead: String) {
        let url = format!("{}?after={}&limit={PAGE}", self.results_url, self.position);
        let (status, mut page) = answer(self.http.get(url)).await;
        if status == 503 {
            return tokio::time::sleep(RETRY_AFTER).await;
        }
        assert_eq!(status, 200, "{ahead} does not follow {}: {page}", self.position);
        self.gaps += 1;
        let results = page["results"].as_array_mut().unwrap();
        let is_empty = results.is_empty();
        self.unread.extend(results.iter_mut().map(|entry| entry["data"].take()));
        // If the record has nothing, the entry ahead is a second result, which does not count.
        self.position = if is_empty { ahead } else { page["next_after"].as_str().unwrap().into() };
    }
}
