//! Sends frames to the agent and reads its replies, over a container's attach stream.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use bollard::container::{AttachContainerResults, LogOutput};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use gradefleet_agent::{HEADER_BYTES, HEARTBEAT, Header, Reply, Request, Wire, frame_head};
use gradefleet_engine::platform::ContentRef;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio_util::io::StreamReader;

/// Commands and connections take turns, so one channel is enough.
const CHANNEL: u32 = 0;
/// A file on disk is sent in pieces of this size.
const PIECE_BYTES: usize = 1 << 20;
/// How long the agent may send nothing, not even a heartbeat, while a reply is due.
const LONGEST_SILENCE: Duration = HEARTBEAT.saturating_mul(12);

pub(super) struct Requests(BufWriter<Pin<Box<dyn AsyncWrite + Send>>>);

pub(super) struct Replies(StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>);

pub(super) fn split(attached: AttachContainerResults) -> (Requests, Replies) {
    let frames = attached.output.map(|output| match output.map_err(io::Error::other)? {
        LogOutput::StdOut { message } => Ok(message),
        // Standard error can only hold the message with which the agent itself has failed.
        other => Err(io::Error::other(other.to_string())),
    });
    (Requests(BufWriter::new(attached.input)), Replies(StreamReader::new(frames.boxed())))
}

impl Requests {
    pub async fn send(&mut self, requests: &[(Request, ContentRef<'_>)]) -> io::Result<()> {
        for (request, body) in requests {
            self.0.write_all(&frame_head(CHANNEL, request, body.size() as usize)).await?;
            match body {
                ContentRef::InMemory(bytes) => self.0.write_all(bytes).await?,
                ContentRef::Stored(file) => {
                    for offset in (0..file.size()).step_by(PIECE_BYTES) {
                        let length = (file.size() - offset).min(PIECE_BYTES as u64);
                        self.0.write_all(&file.read(offset, length as usize).await?).await?;
                    }
                }
            }
        }
        self.0.flush().await
    }
}

impl Replies {
    /// Waits for the next reply, however long that takes while heartbeats come.
    pub async fn next(&mut self) -> io::Result<(Reply, Vec<u8>)> {
        loop {
            let frame = tokio::time::timeout(LONGEST_SILENCE, self.next_frame()).await;
            let silence = |_| io::Error::new(io::ErrorKind::TimedOut, "it stopped answering");
            match frame.map_err(silence)?? {
                (Reply::Heartbeat, _) => {}
                reply => return Ok(reply),
            }
        }
    }

    async fn next_frame(&mut self) -> io::Result<(Reply, Vec<u8>)> {
        let mut header = [0; HEADER_BYTES];
        self.0.read_exact(&mut header).await?;
        let header = Header::decode(header);
        let (mut message, mut body) = (vec![0; header.message_bytes], vec![0; header.body_bytes]);
        self.0.read_exact(&mut message).await?;
        self.0.read_exact(&mut body).await?;
        Ok((Reply::take(&mut message.as_slice())?, body))
    }

    /// An idle agent says nothing, so anything to read is the end of the stream.
    pub fn is_quiet(&mut self) -> bool {
        self.0.fill_buf().now_or_never().is_none()
    }
}
