//! Reads the times that people write, such as a due date. Each must say which clock it goes by.

use std::fmt;

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{Format, string_up_to};
use super::json::{Field, Invalid, quote};

const MAX_CHARS: usize = 100;
const MICROS_PER_HOUR: f64 = 3.6e9;

/// A moment. It is written in UTC, as in `2027-03-02T02:59:00Z`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[schemars(inline)]
pub struct Time(#[schemars(with = "String")] Timestamp);

/// A time zone with an IANA name, such as `America/Sao_Paulo`.
#[derive(Debug, Clone)]
pub struct Zone(TimeZone);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimeError {
    #[error("is not a time such as 2027-03-01T23:59-03:00 or 2027-03-01 23:59 America/Sao_Paulo")]
    Unreadable,
    #[error("needs a time of day, such as 23:59")]
    NoTimeOfDay,
    #[error("needs an offset such as -03:00, or a time zone such as America/Sao_Paulo")]
    NoZone,
    #[error("has {}, which is not the name of a time zone such as America/Sao_Paulo", quote(.0))]
    UnknownZone(String),
    #[error("is skipped or repeated when the clocks change: give its offset")]
    Ambiguous,
}

impl Zone {
    pub fn named(name: &str) -> Result<Self, TimeError> {
        // An abbreviation such as EST ignores summer time, which its writer seldom means.
        let is_whole = name.contains('/') || name.eq_ignore_ascii_case("UTC");
        let zone = TimeZone::get(name).ok().filter(|zone| is_whole && !zone.is_unknown());
        zone.map(Self).ok_or_else(|| TimeError::UnknownZone(name.into()))
    }

    pub fn format<'a>() -> Format<'a, Self> {
        string_up_to(MAX_CHARS).then(|name, field| {
            Self::named(name.trim()).map_err(|it| field.invalid(it.to_string()))
        })
    }
}

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now())
    }

    pub fn from_unix_micros(micros: i64) -> Option<Self> {
        Timestamp::from_microsecond(micros).ok().map(Self)
    }

    /// Reads a time. `usual_zone` applies if the text has neither an offset nor a zone.
    pub fn parse(text: &str, usual_zone: Option<&Zone>) -> Result<Self, TimeError> {
        let text = text.trim().replace(" -", "-").replace(" +", "+");
        let (local, own_zone) = match text.rsplit_once([' ', '[']) {
            Some((local, name)) if name.starts_with(char::is_alphabetic) => {
                (local.trim_end(), Some(Zone::named(name.trim_end_matches(']'))?))
            }
            _ => (&*text, None),
        };
        let pieces = Pieces::parse(local).map_err(|_| TimeError::Unreadable)?;
        let on_the_clock = pieces.date().to_datetime(pieces.time().ok_or(TimeError::NoTimeOfDay)?);
        let zone = match (pieces.to_numeric_offset(), own_zone.as_ref().or(usual_zone)) {
            _ if !(1970..9999).contains(&on_the_clock.year()) => return Err(TimeError::Unreadable),
            (Some(offset), _) => &TimeZone::fixed(offset),
            (None, Some(Zone(zone))) => zone,
            (None, None) => return Err(TimeError::NoZone),
        };
        zone.to_ambiguous_timestamp(on_the_clock)
            .unambiguous()
            .map(Self)
            .map_err(|_| TimeError::Ambiguous)
    }

    /// Returns the format of a time whose usual zone is known only once other keys have been read.
    pub fn format<'a>() -> Format<'a, WrittenTime<'a>> {
        string_up_to(MAX_CHARS).then(|text, field| Ok(WrittenTime(text, field.clone())))
    }

    /// The result is negative if `self` is the earlier one.
    pub fn hours_since(self, other: Self) -> f64 {
        (self.0.as_microsecond() - other.0.as_microsecond()) as f64 / MICROS_PER_HOUR
    }

    /// Writes the time for people, with the name of its zone.
    pub fn shown_in(self, zone: Option<&Zone>) -> String {
        let zone = zone.map_or(TimeZone::UTC, |Zone(zone)| zone.clone());
        let name = zone.iana_name().unwrap_or("UTC").to_owned();
        format!("{} {name}", self.0.to_zoned_datetime(zone).strftime("%F %R"))
    }
}

/// Shows the time in UTC, to the second.
impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%F %T").fmt(out)
    }
}

/// A time as it stands in a document.
pub struct WrittenTime<'a>(String, Field<'a>);

impl WrittenTime<'_> {
    /// Reads the times of one object, which must not go back from one to the next.
    pub fn read_in_order<const N: usize>(
        written: [(&str, Option<Self>); N],
        usual_zone: Option<&Zone>,
    ) -> Result<[Option<Time>; N], Invalid> {
        let (mut times, mut latest) = ([None; N], None);
        for (time, (name, written)) in times.iter_mut().zip(written) {
            let Some(Self(text, field)) = written else { continue };
            let read =
                Time::parse(&text, usual_zone).map_err(|it| field.invalid(it.to_string()))?;
            if let Some((earlier, _)) = latest.filter(|&(_, latest)| read < latest) {
                return Err(field.invalid(format!("must not be before {earlier}")));
            }
            (*time, latest) = (Some(read), Some((name, read)));
        }
        Ok(times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_is_read_however_its_clock_is_named() {
        let usual = Zone::named("America/Sao_Paulo").unwrap();
        for text in [
            "2027-03-02T02:59:00Z",
            "2027-03-02 02:59 UTC",
            "2027-03-01T23:59-03:00",
            " 2027-03-01 23:59:00 -0300 ",
            "2027-03-01 21:59 America/New_York",
            "2027-03-02T03:59[europe/berlin]",
            "2027-03-01T23:59",
        ] {
            let read = Time::parse(text, Some(&usual)).unwrap();
            assert_eq!(serde_json::json!(read), "2027-03-02T02:59:00Z", "{text}");
            assert_eq!(read.shown_in(Some(&usual)), "2027-03-01 23:59 America/Sao_Paulo");
        }
    }

    #[test]
    fn a_time_that_could_be_two_is_refused() {
        for (text, error) in [
            ("2027-03-01T23:59", TimeError::NoZone),
            ("2027-03-01", TimeError::NoTimeOfDay),
            ("01/03/2027 23:59 UTC", TimeError::Unreadable),
            ("2027-02-30T23:59Z", TimeError::Unreadable),
            ("2027-07-01 23:59 EST", TimeError::UnknownZone("EST".into())),
            ("2027-03-14 02:30 America/New_York", TimeError::Ambiguous),
            ("2027-11-07 01:30 America/New_York", TimeError::Ambiguous),
        ] {
            assert_eq!(Time::parse(text, None), Err(error), "{text}");
        }
    }
}
