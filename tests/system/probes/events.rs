//! Reads server-sent events from a dispatcher, as a client does.

use std::sync::LazyLock;

use reqwest::{Client, Response};
use serde_json::Value;

use crate::support::eventually;
use crate::support::fleet::Fleet;

pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub async fn of(fleet: &Fleet, after: &str) -> Self {
        Self::at(&format!("{}/submissions/1/events", fleet.api), after).await.unwrap()
    }

    pub async fn at(url: &str, after: &str) -> reqwest::Result<Self> {
        static CLIENT: LazyLock<Client> = LazyLock::new(|| {
            Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap()
        });
        Self::read(CLIENT.get(url).header("Last-Event-ID", after).send().await?)
    }

    pub fn read(response: Response) -> reqwest::Result<Self> {
        let response = response.error_for_status()?;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Ok(Self { response, unread: Vec::new() })
    }

    /// Returns the next event's id and data, or `None` when the stream has ended.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(eventually("an event", self.response.chunk()).await.unwrap()?);
                continue;
            };
            let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
            if let Some(data) = field("data: ") {
                let data: Value = serde_json::from_str(data).unwrap();
                assert_eq!(field("event: "), data["event"].as_str());
                return Some((field("id: ").unwrap_or_default().to_owned(), data));
            }
        }
    }

    pub async fn rest(&mut self) -> Vec<(String, Value)> {
        let mut rest = Vec::new();
        while let Some(event) = self.next().await {
            rest.push(event);
        }
        rest
    }
}
