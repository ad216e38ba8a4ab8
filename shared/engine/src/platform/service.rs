//! Describes a student's server in a sandbox, and its replies.

use std::time::Duration;

use bytes::Bytes;

use super::command::End;
use crate::input::limits::Limits;

/// The student's server, which API tests talk to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Service {
    /// The command line that starts the server, which `/bin/sh -c` runs.
    pub line: String,
    pub port: u16,
    pub ready_timeout: Duration,
    /// Only the memory limit applies, since the server runs until grading ends.
    pub limits: Limits,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ServiceState {
    /// How the server ended, or `None` while it runs.
    pub end: Option<End>,
    /// The last part of the server's error output.
    pub stderr: Vec<u8>,
    /// How long we waited for the server, less the time that the server waited for a core.
    pub counted: Duration,
}

/// The reply to one request, and the state of the server afterwards.
#[derive(Debug, Clone)]
pub struct Exchange {
    pub reply: Result<http::Response<Bytes>, NoReply>,
    pub service: ServiceState,
}

/// Why a request got no usable reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoReply {
    Refused,
    Broken,
    Malformed,
    TimedOut,
    TooLarge,
}
