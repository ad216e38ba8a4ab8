//! Serves the API's connections, and ends those whose client is too slow.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWrite;
use tokio::net::TcpListener;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::time::{Sleep, sleep_until};
use tokio_util::task::TaskTracker;
use tower_http::normalize_path::NormalizePath;

use super::pace::Pace;
use crate::Dispatcher;

/// This bounds each connection's buffers, and with them the size of a request's headers.
const BUFFER_BYTES: usize = 64 * 1024;
/// The wait for headers includes a connection's idle time, so it must outlast a proxy's usual minute.
const PATIENCES_FOR_HEADERS: u32 = 4;

/// Returns when the dispatcher has been told to stop, and has answered the requests in progress.
pub(crate) async fn serve(mut listener: TcpListener, app: Arc<Dispatcher>) {
    // This must wrap the router, because a layer added to the router would run after routing.
    let routes =
        TowerToHyperService::new(NormalizePath::trim_trailing_slash(super::router(app.clone())));
    let (patience, connections) = (app.budget.patience, TaskTracker::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCES_FOR_HEADERS * patience);
    // Without vectored writes, hyper would copy each reply to a buffer that is outside the budget.
    http.max_buf_size(BUFFER_BYTES).writev(true);
    while let Some((socket, _)) =
        app.stop.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        // Server-sent events are small, so TCP must not hold one back until more have been written.
        drop(socket.set_nodelay(true));
        let (input, output) = socket.into_split();
        let output = PacedOutput { output, pace: Pace::new(patience), blocked: None };
        let connection =
            http.serve_connection(TokioIo::new(tokio::io::join(input, output)), routes.clone());
        let stop = app.stop.clone();
        connections.spawn(async move {
            let mut connection = pin!(connection);
            if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                drop(connection.await);
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

struct PacedOutput {
    output: OwnedWriteHalf,
    pace: Pace,
    /// This runs while the socket is full.
    blocked: Option<Pin<Box<Sleep>>>,
}

impl AsyncWrite for PacedOutput {
    fn poll_write(
        self: Pin<&mut Self>,
        task: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        task: &mut Context,
        pieces: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        let Self { output, pace, blocked } = self.get_mut();
        let Poll::Ready(written) = Pin::new(output).poll_write_vectored(task, pieces)? else {
            ready!(
                blocked
                    .get_or_insert_with(|| Box::pin(sleep_until(pace.deadline())))
                    .as_mut()
                    .poll(task)
            );
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        };
        pace.note(blocked.take().map_or(pace.deadline(), |wait| wait.deadline()), written);
        Poll::Ready(Ok(written))
    }

    fn poll_flush(self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().output).poll_flush(task)
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().output).poll_shutdown(task)
    }
}
