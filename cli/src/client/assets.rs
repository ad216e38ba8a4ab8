//! Uploads a file to a fleet's asset store.

use std::path::Path;

use reqwest::Method;
use tokio_util::io::ReaderStream;

use super::retry::{RequestError, with_retries};
use super::{CONNECT_TIMEOUT, Client, Refusal, TRIES_AT_FIRST};

impl Client {
    /// Returns the number of bytes sent, which is 0 if the fleet has the file already.
    pub async fn push_asset(&self, sha256: &str, file: &Path) -> anyhow::Result<u64> {
        let url = self.url(&["assets", sha256]);
        let look_up = async || self.send(self.request(Method::GET, url.clone())).await;
        match with_retries(TRIES_AT_FIRST, look_up).await {
            // An older fleet has no such route.
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(404, said)) if !said.contains("route")) =>
                {}
            found => return found.map(|_| 0),
        }
        // The usual client would not wait for a reply for as long as an upload takes.
        let patient = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).build()?;
        let bytes = file.metadata()?.len();
        let upload = async || {
            let opened = tokio::fs::File::open(file)
                .await
                .map_err(|it| RequestError::Permanent(it.into()))?;
            let body = reqwest::Body::wrap_stream(ReaderStream::with_capacity(opened, 1 << 20));
            let put = patient.put(url.clone()).header("Content-Length", bytes).body(body);
            self.send(self.authorised(put)).await
        };
        with_retries(TRIES_AT_FIRST, upload).await.map(|_| bytes)
    }
}
