//! Collects remarks on a document that is accepted but probably not what its author meant.
//!
//! The usual case is a misspelled key: `hiden: true` would otherwise publish a hidden test's answer
//! without a word.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::json::{Field, Segment, dotted_path, quote};
use crate::text::words::shortened;

const MAX_WARNINGS: usize = 100;
/// A slip that was copied into every test must leave room in the list for other slips.
const MAX_REPEATS: usize = 20;
const MAX_KEY_CHARS: usize = 200;
/// Below this similarity, two names have too little in common to suggest one for the other.
const MIN_SIMILARITY: f64 = 0.7;
pub(crate) const NO_EFFECT: &str = "and has no effect";

/// A remark on something that was accepted, but is probably a mistake.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    /// The place in the document, such as `criteria_config.base.tests[0].hiden`.
    pub path: String,
    /// For an unknown key, the known key that is most like it, if any is close.
    pub nearest: Option<String>,
    /// A text for people, which names both.
    pub message: String,
}

/// Receives the warnings while one document is read. See [`Field::reporting_to`].
#[derive(Debug, Default)]
pub struct Warnings(Mutex<Collected>);

#[derive(Debug, Default)]
struct Collected {
    listed: Vec<Warning>,
    count_by_topic: HashMap<String, usize>,
    left_out: usize,
}

impl Warnings {
    /// Returns the warnings so far. If some were left out, the last message says how many.
    pub fn take(&self) -> Vec<Warning> {
        let Collected { mut listed, left_out, .. } =
            std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(last) = listed.last_mut().filter(|_| left_out > 0) {
            last.message += &format!(" (Further warnings that are not listed: {left_out}.)");
        }
        listed
    }
}

/// Warns about a field. `remark` is a whole sentence.
pub(crate) fn warn(field: &Field, remark: &str) {
    add(field, remark, || (remark.to_owned(), None));
}

/// Warns that `key` is none of the `known` ones. `consequence` continues "... is unknown".
pub(crate) fn unknown_key(field: &Field, key: &str, known: &[&str], consequence: &str) {
    let key = shortened(key, MAX_KEY_CHARS);
    add(field, &key, || {
        let nearest = nearest(&key, known);
        let advice = nearest.map(|name| format!(" Did you mean '{name}'?")).unwrap_or_default();
        let remark = format!("{} is unknown {consequence}.{advice}", quote(&key));
        (remark, nearest.map(str::to_owned))
    });
}

/// Warns that `key` is not known here, and that the similar key `known` belongs in another `place`.
pub(crate) fn misplaced_key(field: &Field, key: &str, known: &str, place: &str) {
    let key = shortened(key, MAX_KEY_CHARS);
    add(field, &key, || {
        let remark = format!("{} is unknown here. The key '{known}' belongs {place}.", quote(&key));
        (remark, Some(known.to_owned()))
    });
}

/// `describe` returns the remark and the nearest key. It runs only for a warning that is listed,
/// so a document with a million unknown keys costs little more than reading it.
fn add(field: &Field, topic: &str, describe: impl FnOnce() -> (String, Option<String>)) {
    let Some(Warnings(collected)) = field.warnings() else { return };
    let collected = &mut *collected.lock().unwrap_or_else(PoisonError::into_inner);
    let repeats = collected.count_by_topic.get(topic).copied().unwrap_or(0);
    if collected.listed.len() == MAX_WARNINGS || repeats == MAX_REPEATS {
        collected.left_out += 1;
        return;
    }
    collected.count_by_topic.insert(topic.to_owned(), repeats + 1);

    let short = |segment: &Segment| match segment {
        Segment::Key(key) => Segment::Key(shortened(key, MAX_KEY_CHARS)),
        Segment::Index(index) => Segment::Index(*index),
    };
    let path = dotted_path(&Vec::from_iter(field.path().iter().map(short)));
    let (remark, nearest) = describe();
    collected.listed.push(Warning { message: format!("{path}: {remark}"), path, nearest });
}

/// Returns the known key that is most like `key`, if any is close.
pub(crate) fn nearest<'k>(key: &str, known: &[&'k str]) -> Option<&'k str> {
    let key = key.to_lowercase();
    let scored = known.iter().map(|&name| (strsim::jaro_winkler(&key, name), name));
    let (similarity, name) = scored.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    (similarity > MIN_SIMILARITY).then_some(name)
}
