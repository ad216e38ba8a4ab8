//! Following server-sent events across broken connections.

use std::collections::HashMap;
use std::io;

use futures::TryStreamExt;
use gradefleet_fleet::trail::Entry;
use reqwest::Method;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::Client;
use super::trouble::{RETRY_AFTER, persist};

impl Client {
    /// Hands each entry of a submission's trail to `tell` once, until the last.
    pub async fn follow(
        &self,
        id: u64,
        tell: impl Fn(&Entry) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        self.listen(
            &["submissions", &id.to_string(), "events"],
            None,
            || {},
            |name, data| {
                tell(&serde_json::from_str(data)?)?;
                Ok(name != Entry::FINISHED)
            },
        )
        .await
    }

    /// Hands over each event's name and data once, for as long as `hear` gives `true`. Nothing
    /// is missed from the call of `opened` on.
    pub async fn listen(
        &self,
        path: &[&str],
        only: Option<&str>,
        opened: impl Fn(),
        hear: impl Fn(&str, &str) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let (mut url, mut last_id) = (self.url(path), String::new());
        url.query_pairs_mut().extend_pairs(only.map(|names| ("only", names)));
        loop {
            let response = persist(self.tries(), async || {
                let events =
                    self.request(Method::GET, url.clone()).header("Last-Event-ID", &last_id);
                self.send(events).await
            });
            let mut lines =
                StreamReader::new(response.await?.bytes_stream().map_err(io::Error::other)).lines();
            let mut fields = HashMap::new();
            // A broken stream is taken up again after the last whole event.
            while let Ok(Some(line)) = lines.next_line().await {
                if let Some((name, value)) = line.split_once(": ") {
                    fields.insert(name.to_owned(), value.to_owned());
                } else if line.is_empty() {
                    if let Some((name, data)) = fields.remove("event").zip(fields.remove("data"))
                        && !hear(&name, &data)?
                    {
                        return Ok(());
                    }
                    if let Some(id) = fields.remove("id")
                        && std::mem::replace(&mut last_id, id).is_empty()
                    {
                        opened();
                    }
                }
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}
