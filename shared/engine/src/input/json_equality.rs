//! Compares JSON values by their meaning.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{Field, Kind, is_integer};

/// Each level reads its content again, so deeper values are compared as written.
const MAX_COMPARED_DEPTH: usize = 64;

impl Field<'_> {
    /// Compares two values by meaning: `1.0` equals `1`, and the order of keys does not count.
    /// Values of different types are never equal.
    pub fn same_value(&self, other: &Field) -> bool {
        same_value(self.raw(), other.raw(), MAX_COMPARED_DEPTH)
    }
}

fn same_value(a: &RawValue, b: &RawValue, depth_left: usize) -> bool {
    fn both<'a, T: Deserialize<'a>>(a: &'a RawValue, b: &'a RawValue) -> Option<(T, T)> {
        serde_json::from_str(a.get()).ok().zip(serde_json::from_str(b.get()).ok())
    }
    let same = |a: &RawValue, b: &RawValue| same_value(a, b, depth_left - 1);
    match Field::root(a).kind() {
        _ if a.get() == b.get() => true,
        _ if depth_left == 0 => false,
        // Long integers that differ can round to one float.
        Kind::Number => both::<f64>(a, b)
            .is_some_and(|(x, y)| x == y && (x == 0.0 || !(is_integer(a) && is_integer(b)))),
        Kind::String => both::<String>(a, b).is_some_and(|(a, b)| a == b),
        Kind::List => both::<Vec<&RawValue>>(a, b)
            .is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))),
        Kind::Object => both::<IndexMap<String, &RawValue>>(a, b).is_some_and(|(a, b)| {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }),
        Kind::Null | Kind::Boolean => false,
    }
}
