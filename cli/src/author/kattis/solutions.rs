//! A package's example solutions, and what each should get.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Import;
use super::package::Package;
use super::problem::Problem;
use super::programs::language_of;

const RIGHT: &[&str] = &["accepted"];
const WRONG: &[&str] = &["wrong_answer", "output_limit"];
const SLOW: &[&str] = &["time_limit"];
const CRASHING: &[&str] = &["runtime_error", "memory_limit", "output_limit"];

/// Gives the assignment's `solutions`.
pub fn copy(package: &Package, problem: &Problem, import: &mut Import) -> Map<String, Value> {
    let mut programs = BTreeMap::<_, Vec<_>>::new();
    for (path, content) in package.under("submissions") {
        let mut parts = path.split('/');
        if let Some(place) = parts.next().zip(parts.next()) {
            programs.entry(place).or_default().push((path, content));
        }
    }
    let mut solutions = Map::new();
    for ((kind, name), files) in programs {
        let is_supported = language_of(&files).is_some_and(|it| problem.languages.contains(&it));
        let lack = match expected(kind, problem.is_legacy) {
            Some(expected) if is_supported => {
                solutions.insert(format!("solutions/{kind}/{name}"), expected);
                import.copy(files, "solutions");
                continue;
            }
            Some(_) => "its language is not supported",
            None => "its folder names no result",
        };
        import.notes.push(format!("The solution {kind}/{name} is left out: {lack}."));
    }
    solutions
}

fn expected(kind: &str, is_legacy: bool) -> Option<Value> {
    let (some, also) = match (kind, is_legacy) {
        ("accepted", _) => return Some(json!({"only": RIGHT})),
        ("partially_accepted", _) => return Some(json!({"below": 100, "some": RIGHT})),
        ("rejected", _) => return Some(json!({"some": distinct(&[WRONG, SLOW, CRASHING])})),
        ("wrong_answer", _) => (distinct(&[WRONG]), Vec::new()),
        ("time_limit_exceeded", true) => (distinct(&[SLOW]), distinct(&[WRONG])),
        ("time_limit_exceeded", false) => (distinct(&[SLOW]), Vec::new()),
        ("run_time_error", true) => return Some(json!({"some": CRASHING})),
        ("run_time_error", false) => (distinct(&[CRASHING]), Vec::new()),
        ("brute_force", _) => (distinct(&[SLOW, CRASHING]), Vec::new()),
        _ => return None,
    };
    Some(json!({"some": some, "only": distinct(&[RIGHT, &some, &also])}))
}

fn distinct<'a>(lists: &[&[&'a str]]) -> Vec<&'a str> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(lists.concat()))
}
