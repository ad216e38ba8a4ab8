//! Computes the hashes that name stored values and that tell a repeated request from a different
//! one.
//!
//! The hashes are stored, so changing how they are computed changes the stored format.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

/// Each level of nesting parses its content again. To bound that cost, deeper values are hashed
/// as they are written.
const MAX_DEPTH: usize = 12;

pub fn of_text(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// Hashes JSON values regardless of their spacing, key order and escapes, because a client may
/// change those when it retries.
pub fn of_values<'a>(values: impl IntoIterator<Item = &'a RawValue>) -> String {
    let mut hash = Sha256::new();
    values.into_iter().for_each(|value| add_value(&mut hash, value, MAX_DEPTH));
    hex::encode(hash.finalize())
}

fn add_value(hash: &mut Sha256, value: &RawValue, depth_left: usize) {
    let text = value.get();
    match text.as_bytes().first() {
        Some(b'{')
            if depth_left > 0
                && let Ok(members) = serde_json::from_str::<BTreeMap<String, _>>(text) =>
        {
            add_prefix(hash, b'{', members.len());
            for (key, member) in members {
                add_text(hash, b'"', &key);
                add_value(hash, member, depth_left - 1);
            }
        }
        Some(b'[')
            if depth_left > 0
                && let Ok(items) = serde_json::from_str::<Vec<_>>(text) =>
        {
            add_prefix(hash, b'[', items.len());
            items.into_iter().for_each(|item| add_value(hash, item, depth_left - 1));
        }
        Some(b'"') if let Ok(string) = serde_json::from_str::<String>(text) => {
            add_text(hash, b'"', &string);
        }
        _ => add_text(hash, b'=', text),
    }
}

/// The kind and length come first, so that two different values never give the same bytes.
fn add_prefix(hash: &mut Sha256, kind: u8, length: usize) {
    hash.update([kind]);
    hash.update((length as u64).to_be_bytes());
}

fn add_text(hash: &mut Sha256, kind: u8, text: &str) {
    add_prefix(hash, kind, text.len());
    hash.update(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(json: &str) -> String {
        of_values([serde_json::from_str(json).unwrap()])
    }

    #[test]
    fn spelling_does_not_count_and_content_does() {
        assert_eq!(digest(r#"{"a":["é"],"b":1}"#), digest(r#"{ "b": 1, "a": [ "\u00e9" ] }"#));

        let different = [r#"["ab"]"#, r#"["a","b"]"#, r#"{"a":"b"}"#, "[1]", r#"["1"]"#, "[[1]]"];
        assert_eq!(std::collections::HashSet::from(different.map(digest)).len(), different.len());
    }

    #[test]
    fn very_deep_nesting_is_hashed_without_following_it() {
        let nested = |core: &str| format!("{}{core}{}", "[".repeat(100_000), "]".repeat(100_000));
        assert_ne!(digest(&nested("1")), digest(&nested("2")));
    }
}
