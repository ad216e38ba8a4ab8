//! Formats and reads the times that appear in replies and messages.
//!
//! Leases and delays do not use this module. They use Redis's clock, which all services share.

use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDateTime, Utc};
use gradefleet_engine::input::time::Time;

const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S%.6f";

/// Returns the time in UTC, with microseconds and no zone suffix.
pub fn now() -> String {
    format_time(Utc::now())
}

/// Formats a time from Redis's clock in the same way as [`now`].
pub(crate) fn of_unix_ms(ms: i64) -> String {
    format_time(DateTime::from_timestamp_millis(ms).unwrap_or_default())
}

pub(crate) fn format_time(time: DateTime<Utc>) -> String {
    time.format(TIME_FORMAT).to_string()
}

pub(crate) fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    text.parse::<NaiveDateTime>().ok().map(|time| time.and_utc())
}

/// Reads a time in the form of [`now`] as one that a schedule can be compared with.
pub fn moment_of(time: &str) -> Option<Time> {
    Time::from_unix_micros(parse_time(time)?.timestamp_micros())
}

/// Returns how long ago a time in the form of [`now`] was. A time to come was no time ago.
pub fn since(time: &str) -> Option<Duration> {
    parse_time(time).map(|time| (Utc::now() - time).to_std().unwrap_or_default())
}

/// Returns how long it is until a Unix time.
pub fn until(unix_seconds: f64) -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    Duration::try_from_secs_f64((unix_seconds - now).max(0.0)).unwrap_or(Duration::MAX)
}

pub fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Reads the wait that a `Retry-After` header asks for, which is a number of seconds or a date.
pub fn retry_after(header: &http::HeaderValue) -> Option<Duration> {
    let text = header.to_str().ok()?;
    let until_date =
        || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_to_come() {
        let wait = |text: &str| retry_after(&text.parse().unwrap()).map(|wait| wait.as_secs());
        assert_eq!(wait("120"), Some(120));
        assert!(wait("Fri, 31 Dec 9999 23:59:59 GMT") > Some(1 << 30));
        assert_eq!(["Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon", "inf"].map(wait), [None; 4]);
    }
}
