//! Converts between the fleet's values and the forms in which columns hold them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use sqlx::Row;
use sqlx::postgres::PgRow;

use crate::clock;
use crate::identity::Courses;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::compression::{compress, decompress};
use crate::store::records::to_json;

/// The first byte of a packed value. A migration cannot rewrite compressed values, so each says
/// which format it has.
const PACKED_FORMAT: u8 = 1;

/// Turns a count or an id into a `bigint`. One that is too large finds no row.
pub fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Escapes a caller's id, because a `text` column cannot hold the NUL character.
pub fn lookup_key(text: &str) -> String {
    text.replace('%', "%25").replace('\0', "%00")
}

/// Returns the keys of some courses, or null for all.
pub fn course_keys(courses: &Courses) -> Option<Vec<String>> {
    courses.listed().map(|listed| listed.iter().map(|course| lookup_key(course)).collect())
}

pub fn pack(text: &str) -> Vec<u8> {
    [&[PACKED_FORMAT], &compress(text.as_bytes())[..]].concat()
}

pub fn pack_json(value: &impl Serialize) -> Vec<u8> {
    pack(&to_json(value))
}

/// Reads the columns that need converting. An error names the column.
pub trait Columns {
    fn number(&self, column: &str) -> u64;
    fn optional_number(&self, column: &str) -> Option<u64>;
    fn time(&self, column: &str) -> String;
    fn optional_time(&self, column: &str) -> Option<String>;
    /// Reads the id that a [`lookup_key`] was made from.
    fn external_id(&self, column: &str) -> String;
    fn request_id(&self, column: &'static str) -> Result<RequestId, StoreError>;
    /// Reads text that is the name of an enum's variant, or null for an `Option`.
    fn variant<T: DeserializeOwned>(&self, column: &'static str) -> Result<T, StoreError>;
    /// Reads text that is JSON, or null for an `Option`.
    fn json<T: DeserializeOwned>(&self, column: &'static str) -> Result<T, StoreError>;
    fn unpacked(&self, column: &'static str) -> Result<Option<String>, StoreError>;

    fn unpacked_json<T: DeserializeOwned>(&self, column: &'static str) -> Result<T, StoreError> {
        parse(column, self.unpacked(column)?.as_deref())
    }

    fn raw_json(&self, column: &'static str) -> Result<Box<RawValue>, StoreError> {
        let json = self.unpacked(column)?.and_then(|text| RawValue::from_string(text).ok());
        json.ok_or(StoreError::Damaged(column))
    }
}

impl Columns for PgRow {
    fn number(&self, column: &str) -> u64 {
        self.get::<i64, _>(column).cast_unsigned()
    }

    fn optional_number(&self, column: &str) -> Option<u64> {
        self.get::<Option<i64>, _>(column).map(i64::cast_unsigned)
    }

    fn time(&self, column: &str) -> String {
        clock::format_time(self.get(column))
    }

    fn optional_time(&self, column: &str) -> Option<String> {
        self.get::<Option<_>, _>(column).map(clock::format_time)
    }

    fn external_id(&self, column: &str) -> String {
        self.get::<&str, _>(column).replace("%00", "\0").replace("%25", "%")
    }

    fn request_id(&self, column: &'static str) -> Result<RequestId, StoreError> {
        self.variant(column)
    }

    fn variant<T: DeserializeOwned>(&self, column: &'static str) -> Result<T, StoreError> {
        let name = self.get::<Option<String>, _>(column);
        serde_json::from_value(name.into()).map_err(|_| StoreError::Damaged(column))
    }

    fn json<T: DeserializeOwned>(&self, column: &'static str) -> Result<T, StoreError> {
        parse(column, self.get(column))
    }

    fn unpacked(&self, column: &'static str) -> Result<Option<String>, StoreError> {
        let damaged = StoreError::Damaged(column);
        match self.get::<Option<&[u8]>, _>(column) {
            None => Ok(None),
            Some([PACKED_FORMAT, compressed @ ..]) => {
                String::from_utf8(decompress(compressed)?).map(Some).map_err(|_| damaged)
            }
            Some(_) => Err(damaged),
        }
    }
}

fn parse<T: DeserializeOwned>(column: &'static str, json: Option<&str>) -> Result<T, StoreError> {
    serde_json::from_str(json.unwrap_or("null")).map_err(|cause| {
        tracing::warn!("a stored {column} cannot be read: {cause}");
        StoreError::Damaged(column)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_ids_get_different_keys_and_ordinary_ones_stay_readable() {
        let keys = ["a\0", "a%00", "a%2500", "ação-1"].map(lookup_key);

        assert_eq!(keys, ["a%00", "a%2500", "a%252500", "ação-1"]);
    }
}
