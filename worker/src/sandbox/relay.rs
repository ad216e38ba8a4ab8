//! Makes one HTTP exchange with the student's server, over a connection that the agent relays.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, future};
use gradefleet_agent::{Closing, Connect, Reply, Request, Served};
use gradefleet_engine::platform::{ContentRef, MAX_REPLY_BYTES, NoReply};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio_util::io::StreamReader;

use super::link::{Replies, Requests};

const HEAD_BYTES: usize = 64 * 1024;
/// This leaves room for the largest body in chunks of one byte.
const MAX_RELAYED_BYTES: u64 = 8 * MAX_REPLY_BYTES as u64;

type HttpReply = Result<http::Response<Bytes>, NoReply>;

/// Returns the reply, the server's state afterwards, and the end of its error output.
pub(super) async fn exchange(
    requests: &mut Requests,
    replies: &mut Replies,
    request: http::Request<Bytes>,
    timeout: Duration,
) -> io::Result<(HttpReply, Served, Vec<u8>)> {
    // The agent's clock starts with the first frame. With the whole request in it, the server
    // never waits for a worker that has stalled.
    let room = HEAD_BYTES + request.body().len();
    let (outgoing, mut written) = tokio::io::duplex(room);
    let (mut received, incoming) = futures::channel::mpsc::channel(1);
    let connection = tokio::io::join(StreamReader::new(incoming), outgoing);

    let to_agent = async {
        let connect =
            Connect { timeout_ms: timeout.as_millis() as u64, max_bytes: MAX_RELAYED_BYTES };
        requests.send(&[(Request::Connect(connect), ContentRef::EMPTY)]).await?;
        let mut chunk = Vec::with_capacity(room);
        while written.read_buf(&mut chunk).await? > 0 {
            requests.send(&[(Request::Send, ContentRef::InMemory(&chunk))]).await?;
            chunk.clear();
        }
        requests.send(&[(Request::Disconnect, ContentRef::EMPTY)]).await
    };
    // A client that has its reply stops reading, and what comes after it is dropped.
    let from_agent = async {
        let mut closed = None;
        loop {
            match replies.next().await? {
                (Reply::Received, bytes) => drop(received.send(Ok(Bytes::from(bytes))).await),
                (Reply::Closed(closing), _) => {
                    // A body may end with its connection, but not with a time-out.
                    if closing != Closing::ByService {
                        let _ = received.send(Err(io::Error::other("cut off"))).await;
                    }
                    received.close_channel();
                    closed = Some(closing);
                }
                (Reply::Served(served), stderr) => return Ok((closed, served, stderr)),
                (other, _) => return Err(io::Error::other(format!("the agent said {other:?}"))),
            }
        }
    };
    let client = async { Ok(fetch(connection, request).await) };
    let (reply, (), (closed, served, stderr)) = tokio::try_join!(client, to_agent, from_agent)?;
    let reply = reply.map_err(|cause| match (cause, closed) {
        (NoReply::Broken, Some(Closing::Refused)) => NoReply::Refused,
        (NoReply::Broken, Some(Closing::TimedOut)) => NoReply::TimedOut,
        (NoReply::Broken, Some(Closing::TooMuch)) => NoReply::TooLarge,
        _ => cause,
    });
    Ok((reply, served, stderr))
}

async fn fetch(
    connection: impl AsyncRead + AsyncWrite + Unpin,
    request: http::Request<Bytes>,
) -> HttpReply {
    let explain = |error: hyper::Error| match error.is_parse() {
        true => NoReply::Malformed,
        false => NoReply::Broken,
    };
    let mut client = hyper::client::conn::http1::Builder::new();
    // Hand-written servers often look for `Content-Length` as it is usually spelt.
    let handshake = client.title_case_headers(true).handshake(TokioIo::new(connection));
    let (mut sender, connection) = handshake.await.map_err(explain)?;
    let read = async {
        let reply = sender.send_request(request.map(Full::new)).await.map_err(explain)?;
        let (head, body) = reply.into_parts();
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await;
        let body =
            body.map_err(|error| error.downcast().map_or(NoReply::TooLarge, |it| explain(*it)));
        Ok(http::Response::from_parts(head, body?.to_bytes()))
    };
    // The connection's own errors reach the reader too.
    let drive = async {
        let _ = connection.await;
        future::pending().await
    };
    tokio::select! { reply = read => reply, never = drive => never }
}

#[cfg(test)]
mod tests {
    use bollard::container::{AttachContainerResults, LogOutput};
    use futures::{StreamExt, stream};
    use gradefleet_agent::{HEADER_BYTES, Header, Wire, frame_head};

    use super::super::link;
    use super::*;

    #[tokio::test]
    async fn the_first_frame_holds_the_whole_request() {
        let (input, mut agent) = tokio::io::duplex(HEAD_BYTES);
        let (answer, answered) = futures::channel::oneshot::channel();
        let output =
            stream::once(answered).map(|it| Ok(LogOutput::StdOut { message: it.unwrap() }));
        let attached = AttachContainerResults { input: Box::pin(input), output: Box::pin(output) };
        let (mut requests, mut replies) = link::split(attached);
        let body = Bytes::from(vec![b'x'; 1 << 20]);
        let request = http::Request::post("/").body(body.clone()).unwrap();

        let listen = async {
            let mut frames = Vec::new();
            for _ in 0..2 {
                let mut header = [0; HEADER_BYTES];
                agent.read_exact(&mut header).await.unwrap();
                let Header { message_bytes, body_bytes, .. } = Header::decode(header);
                let mut frame = vec![0; message_bytes + body_bytes];
                agent.read_exact(&mut frame).await.unwrap();
                let mut rest = frame.as_slice();
                frames.push((Request::take(&mut rest).unwrap(), rest.ends_with(&body)));
            }
            assert_eq!(frames[1], (Request::Send, true));
            let ending = [
                Reply::Closed(Closing::TimedOut),
                Reply::Served(Served { end: None, counted_ms: 1 }),
            ];
            answer.send(ending.map(|reply| frame_head(0, &reply, 0)).concat().into()).unwrap();
        };
        let exchange = exchange(&mut requests, &mut replies, request, Duration::ZERO);
        let (exchanged, ()) = tokio::join!(exchange, listen);
        assert_eq!(exchanged.unwrap().0.unwrap_err(), NoReply::TimedOut);
    }
}
