//! Follows server-sent events, and reconnects when the connection breaks.

use std::collections::HashMap;
use std::io;

use futures::TryStreamExt;
use gradefleet_fleet::trail::{Entry, Event};
use reqwest::Method;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::Client;
use super::retry::{RETRY_AFTER, with_retries};

impl Client {
    /// Calls `on_entry` once for each entry of a submission's trail, and returns after the last.
    pub async fn follow(
        &self,
        id: u64,
        on_entry: impl Fn(&Entry) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        self.listen(
            &["submissions", &id.to_string(), "events"],
            None,
            || {},
            |name, data| {
                on_entry(&serde_json::from_str(data)?)?;
                Ok(name != Event::Finished.name())
            },
        )
        .await
    }

    /// Calls `on_event` once with each event's name and data, until it returns `false`. No event is
    /// missed after `on_open` has been called.
    pub async fn listen(
        &self,
        path: &[&str],
        only: Option<&str>,
        on_open: impl Fn(),
        on_event: impl Fn(&str, &str) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let (mut url, mut last_id) = (self.url(path), String::new());
        url.query_pairs_mut().extend_pairs(only.map(|names| ("only", names)));
        loop {
            let response = with_retries(self.tries(), async || {
                let events =
                    self.request(Method::GET, url.clone()).header("Last-Event-ID", &last_id);
                self.send(events).await
            });
            let mut lines =
                StreamReader::new(response.await?.bytes_stream().map_err(io::Error::other)).lines();
            let mut fields = HashMap::new();
            // If the stream breaks, the outer loop resumes it after the last whole event.
            while let Ok(Some(line)) = lines.next_line().await {
                if let Some((name, value)) = line.split_once(": ") {
                    fields.insert(name.to_owned(), value.to_owned());
                } else if line.is_empty() {
                    if let Some((name, data)) = fields.remove("event").zip(fields.remove("data"))
                        && !on_event(&name, &data)?
                    {
                        return Ok(());
                    }
                    if let Some(id) = fields.remove("id")
                        && std::mem::replace(&mut last_id, id).is_empty()
                    {
                        on_open();
                    }
                }
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}
