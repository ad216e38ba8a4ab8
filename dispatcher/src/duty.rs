//! Repeats a background duty for as long as the dispatcher runs.

use std::convert::Infallible;
use std::fmt::Display;
use std::time::Duration;

/// Runs `pass` with a pause after each. Of several failed passes in a row, only the first is
/// logged, with `complaint` before its cause.
pub(crate) async fn repeat<Error: Display, Pass: Future<Output = Result<(), Error>>>(
    complaint: &str,
    pause: Duration,
    pass: impl Fn() -> Pass,
) -> Infallible {
    let mut failing = false;
    loop {
        let passed = pass().await.map_err(|error| format!("{complaint}: {error:#}"));
        if let (Err(failure), false) = (&passed, failing) {
            tracing::warn!("{failure}");
        }
        failing = passed.is_err();
        tokio::time::sleep(pause).await;
    }
}
