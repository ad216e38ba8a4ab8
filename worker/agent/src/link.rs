//! Reads the worker's requests and writes the replies, on the container's attach stream.

use std::fs::File;
use std::io::{self, BufWriter, Read, Take, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use gradefleet_agent::{HEADER_BYTES, HEARTBEAT, Header, Reply, Request, Wire, frame_head};

pub struct Link {
    /// Reading is limited to what is left of the current frame.
    input: Take<File>,
    output: BufWriter<File>,
    channel: u32,
    /// The total time that the agent has spent waiting for the worker.
    pub blocked: Duration,
    last_heartbeat: Instant,
}

impl Link {
    pub fn open() -> io::Result<Self> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let output = BufWriter::with_capacity(64 * 1024, output);
        let (blocked, last_heartbeat) = (Duration::ZERO, Instant::now());
        Ok(Self { input: input.take(0), output, channel: 0, blocked, last_heartbeat })
    }

    /// Sends what is buffered, and skips what is unread of the request's body.
    pub fn finish_request(&mut self) -> io::Result<()> {
        self.flush()?;
        let started = Instant::now();
        io::copy(&mut self.input, &mut io::sink())?;
        self.blocked += started.elapsed();
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let started = Instant::now();
        self.output.flush()?;
        self.blocked += started.elapsed();
        Ok(())
    }

    /// Tells the worker, every few seconds, that the agent is still at its task. On a busy machine
    /// the worker cannot know how long that may take.
    pub fn heartbeat(&mut self) -> io::Result<()> {
        if self.last_heartbeat.elapsed() < HEARTBEAT {
            return Ok(());
        }
        self.last_heartbeat = Instant::now();
        self.send(Reply::Heartbeat, &[])?;
        self.flush()
    }

    /// Returns `None` when the worker has hung up.
    pub fn next_request(&mut self) -> io::Result<Option<Request>> {
        let mut header = [0; HEADER_BYTES];
        match self.input.get_mut().read_exact(&mut header) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            read => read?,
        }
        let header = Header::decode(header);
        let mut message = vec![0; header.message_bytes];
        self.input.get_mut().read_exact(&mut message)?;
        self.input.set_limit(header.body_bytes as u64);
        self.channel = header.channel;
        Request::take(&mut message.as_slice()).map(Some)
    }

    pub fn body(&mut self) -> &mut impl Read {
        &mut self.input
    }

    pub fn whole_body(&mut self) -> io::Result<Vec<u8>> {
        self.piece_of_body(u64::MAX)
    }

    pub fn has_more_body(&self) -> bool {
        self.input.limit() > 0
    }

    pub fn piece_of_body(&mut self, max_bytes: u64) -> io::Result<Vec<u8>> {
        let length = self.input.limit().min(max_bytes);
        let (mut body, started) = (vec![0; length as usize], Instant::now());
        self.input.read_exact(&mut body)?;
        self.blocked += started.elapsed();
        Ok(body)
    }

    pub fn input(&self) -> &File {
        self.input.get_ref()
    }

    /// Replies are buffered until the request is finished, so a short run costs one write.
    pub fn send(&mut self, reply: Reply, body: &[u8]) -> io::Result<()> {
        let started = Instant::now();
        self.output.write_all(&frame_head(self.channel, &reply, body.len()))?;
        self.output.write_all(body)?;
        self.blocked += started.elapsed();
        Ok(())
    }
}
