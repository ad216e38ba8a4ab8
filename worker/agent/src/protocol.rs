//! The frames that a worker and its agent exchange over a container's attach stream.
//!
//! A frame is a header (channel, length of the message, length of the body), a message and a
//! body of raw bytes. The body comes last so that the agent can stream it without holding it.
//! A reply carries its request's channel. Both ends come from one build, so nothing is versioned.

pub mod confinement;
#[macro_use]
mod wire;

use std::io;
use std::time::Duration;

pub use self::wire::Wire;
use self::wire::malformed;

/// The user and group that own `/app` and run every command.
pub const STUDENT_ID: u32 = 65534;
pub const WORK_DIR: &str = "/app";
/// With this argument the agent makes nested sandboxes.
pub const NESTED: &str = "nested";
pub const HEADER_BYTES: usize = 12;
/// How often the agent sends [`Reply::Heartbeat`] during a long task.
pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// On standard output this byte, a number of milliseconds and a newline give the next unit-test
/// case its time limit. The number 0 means no limit.
pub const CASE_MARK: u8 = 0x1e;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    pub channel: u32,
    pub message_bytes: usize,
    pub body_bytes: usize,
}

impl Header {
    pub fn decode(bytes: [u8; HEADER_BYTES]) -> Self {
        let (words, _) = bytes.as_chunks::<4>();
        let word = |index: usize| u32::from_be_bytes(words[index]);
        Self { channel: word(0), message_bytes: word(1) as usize, body_bytes: word(2) as usize }
    }
}

/// Returns all of a frame but its body, which the caller sends next.
pub fn frame_head(channel: u32, message: &impl Wire, body_bytes: usize) -> Vec<u8> {
    let mut encoded = Vec::new();
    message.put(&mut encoded);
    let header = [channel, encoded.len() as u32, body_bytes as u32];
    header.into_iter().flat_map(u32::to_be_bytes).chain(encoded).collect()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    /// The body is the file's content.
    Write(WriteFile),
    /// The body is the command's standard input.
    Run(Run),
    Serve(Serve),
    /// Opens the one connection to the service. Only `Send` may follow, until `Disconnect`.
    Connect(Connect),
    /// The body goes to the service, or to the program in a conversation. An empty body ends that
    /// program's input.
    Send,
    /// Closes the connection to the service, or stops the program in a conversation.
    Disconnect,
    /// Ends a nested sandbox. The reply is the next one's greeting.
    Replace,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Serve {
    pub command: String,
    pub port: u64,
    pub ready_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Connect {
    pub timeout_ms: u64,
    /// The most bytes that the service may send in reply.
    pub max_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WriteFile {
    pub path: String,
    pub owner: u64,
    pub mode: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub command: String,
    pub cpu_ms: Option<u64>,
    /// Like every other time limit, it does not count time spent waiting for a core.
    pub wall_ms: u64,
    /// The run ends here whatever the other limits say.
    pub cutoff_ms: u64,
    /// Whether [`CASE_MARK`] is looked for in its output.
    pub times_cases: bool,
    pub output_bytes: u64,
    /// A file to send back if this run writes to it.
    pub artifact: Option<String>,
    pub artifact_bytes: u64,
    /// With this, the input comes in later `Send` frames, and the output is passed on at once.
    pub conversation: Option<Conversation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conversation {
    pub is_terminal: bool,
    /// How long the program must sleep before it counts as stuck.
    pub patience_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Asleep {
    /// How many `Send` frames had arrived.
    pub inputs: u64,
    pub is_stuck: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// The greeting of a new sandbox. The number is as [`Ran::stored_bytes`].
    Ready(u64),
    Written,
    /// The request could not be carried out; the agent goes on.
    Refused(String),
    Stdout,
    Stderr,
    Artifact,
    ArtifactTooLarge,
    /// The last reply to a run.
    Ran(Ran),
    /// The body came from the service.
    Received,
    /// Nothing more will be received.
    Closed(Closing),
    /// The last reply to `Serve` and to `Disconnect`. The body is the end of its error output.
    Served(Served),
    Heartbeat,
    /// The program in a conversation has gone to sleep, probably to wait for input.
    Asleep(Asleep),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    Refused,
    ByService,
    TimedOut,
    TooMuch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Served {
    /// How the service ended, or `None` while it runs.
    pub end: Option<End>,
    /// The time that counted against the limit.
    pub counted_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ran {
    pub end: End,
    pub cpu_ms: u64,
    pub wall_ms: u64,
    /// The part of `wall_ms` that counted against the limits.
    pub counted_ms: u64,
    pub memory_kb: u64,
    /// What files in memory-backed folders take up after the run.
    pub stored_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(u64),
    Signalled(u64),
    CpuLimit,
    WallLimit,
    Cutoff,
    MemoryLimit,
    OutputLimit,
    CaseLimit,
}

wire_struct!(WriteFile: path, owner, mode);
wire_struct!(Run: command, cpu_ms, wall_ms, cutoff_ms, times_cases, output_bytes, artifact,
    artifact_bytes, conversation);
wire_struct!(Conversation: is_terminal, patience_ms);
wire_struct!(Asleep: inputs, is_stuck);
wire_struct!(Ran: end, cpu_ms, wall_ms, counted_ms, memory_kb, stored_bytes);
wire_struct!(Serve: command, port, ready_ms);
wire_struct!(Connect: timeout_ms, max_bytes);
wire_struct!(Served: end, counted_ms);
wire_enum!(Request: 0 => Write(file), 1 => Run(run), 2 => Serve(serve), 3 => Connect(connect),
    4 => Send, 5 => Disconnect, 6 => Replace);
wire_enum!(Closing: 0 => Refused, 1 => ByService, 2 => TimedOut, 3 => TooMuch);
wire_enum!(Reply: 0 => Ready(bytes), 1 => Written, 2 => Refused(reason), 3 => Stdout, 4 => Stderr,
    5 => Artifact, 6 => ArtifactTooLarge, 7 => Ran(ran), 8 => Received, 9 => Closed(closing),
    10 => Served(served), 11 => Heartbeat, 12 => Asleep(asleep));
wire_enum!(End: 0 => Exited(code), 1 => Signalled(signal), 2 => CpuLimit, 3 => WallLimit,
    4 => Cutoff, 5 => MemoryLimit, 6 => OutputLimit, 7 => CaseLimit);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_survives_framing_and_no_prefix_of_it_decodes() {
        let request = Request::Run(Run {
            command: "python3 ação.py".into(),
            cpu_ms: None,
            wall_ms: 30_000,
            cutoff_ms: u64::MAX,
            times_cases: true,
            output_bytes: 1,
            artifact: Some("out/sum.txt".into()),
            artifact_bytes: 7,
            conversation: Some(Conversation { is_terminal: true, patience_ms: 3000 }),
        });
        let head = frame_head(9, &request, 5);
        let (header, message) = head.split_first_chunk().unwrap();

        let expected = Header { channel: 9, message_bytes: message.len(), body_bytes: 5 };
        assert_eq!(Header::decode(*header), expected);
        assert_eq!(Request::take(&mut &message[..]).unwrap(), request);
        for cut in 0..message.len() {
            assert!(Request::take(&mut &message[..cut]).is_err(), "cut at {cut}");
        }
    }

    #[test]
    fn any_reply_survives_framing_and_damage_never_panics() {
        for seed in 0..2000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let [code, cpu_ms, wall_ms, counted_ms, memory_kb, stored_bytes] =
                [(); 6].map(|()| rng.u64(..) >> rng.u32(..64));
            let end = [End::Exited(code), End::Signalled(code), End::Cutoff, End::OutputLimit]
                [rng.usize(..4)];
            let reply = match rng.u8(..3) {
                0 => Reply::Ran(Ran { end, cpu_ms, wall_ms, counted_ms, memory_kb, stored_bytes }),
                1 => Reply::Refused((0..rng.usize(..40)).map(|_| rng.char(..)).collect()),
                _ => Reply::Stderr,
            };
            let mut message = frame_head(rng.u32(..), &reply, 0).split_off(HEADER_BYTES);
            let mut input = &message[..];
            assert_eq!(
                (Reply::take(&mut input).unwrap(), input),
                (reply.clone(), &[][..]),
                "seed {seed}"
            );

            let damaged = rng.usize(..message.len());
            message[damaged] ^= rng.u8(1..);
            assert_ne!(Reply::take(&mut &message[..]).ok(), Some(reply), "seed {seed}");
        }
    }
}
