//! Declares the student's server, which API tests talk to.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::input::format::*;
use crate::input::json::{Invalid, Segment};
use crate::input::language::Language;
use crate::input::limits::Limits;
use crate::input::shell;
pub use crate::platform::Service;

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(10);

json_object! {
    pub(crate) struct ServiceInput {
        /// The shell command that starts the server.
        command: String = required(shell::command()),
        port: u64 = required(integer(1024, u16::MAX.into())),
        /// How long the server may take to start listening. 10 seconds by default.
        ready_timeout_s: Option<Duration> = optional(seconds_up_to(120)),
    }
}

/// Each language's `service` key. It is read only if the assignment has an API test.
pub(crate) type UnreadServices<'a> = BTreeMap<Language, Deferred<'a, Option<ServiceInput>>>;

/// Reads the service that each of `languages` must have. `missing` is the refusal of an absent
/// `setup_config`, whose path is extended to the service that is lacking.
pub(crate) fn read_all(
    services: &UnreadServices,
    languages: &[Language],
    limits: Limits,
    missing: &Invalid,
) -> Result<BTreeMap<Language, Service>, Invalid> {
    let of_language = |&language: &Language| {
        let input = services.get(&language).map(Deferred::read).transpose()?.flatten();
        let input = input.ok_or_else(|| {
            let mut refusal = missing.clone();
            refusal.path.extend([language.name(), "service"].map(Segment::from));
            refusal
        })?;
        let ready_timeout = input.ready_timeout_s.unwrap_or(DEFAULT_READY_TIMEOUT);
        let port = input.port as u16;
        Ok((language, Service { line: input.command, port, ready_timeout, limits }))
    };
    languages.iter().map(of_language).collect()
}
