//! The student's server, which API tests talk to.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::input::json::{Field, Invalid, Object};
use crate::input::language::Language;
use crate::input::limits::Limits;
use crate::input::shell::read_line;
pub use crate::platform::Service;

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_READY_TIMEOUT_S: u32 = 120;

/// Reads the service that each language must have, from the whole assignment.
pub(crate) fn read_all(
    assignment: &Object,
    languages: &[Language],
    limits: Limits,
) -> Result<BTreeMap<Language, Service>, Invalid> {
    let setup = assignment.optional("setup_config", Field::object)?;
    let of_language = |&language: &Language| {
        let block = setup.as_ref().and_then(|setup| language.member_of(setup));
        let block = block.map(Field::object).transpose()?;
        let service = block.as_ref().and_then(|block| block.get("service")).ok_or_else(|| {
            let mut invalid = assignment.missing("setup_config", "is required by the API tests");
            invalid.path.extend([language.name(), "service"].map(Into::into));
            invalid
        })?;
        Ok((language, read(&service.object()?, limits)?))
    };
    languages.iter().map(of_language).collect()
}

fn read(service: &Object, limits: Limits) -> Result<Service, Invalid> {
    let command = service.required("command")?;
    let timeout = |field: &Field| field.duration_up_to(MAX_READY_TIMEOUT_S);
    Ok(Service {
        line: read_line(command)?,
        port: service.required("port")?.integer(1024, u16::MAX.into())? as u16,
        ready_timeout: service
            .optional("ready_timeout_s", timeout)?
            .unwrap_or(DEFAULT_READY_TIMEOUT),
        limits,
    })
}
