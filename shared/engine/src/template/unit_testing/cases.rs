//! Finds the cases that the assignment expects among those that were reported.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Serialize;

use super::junit::Reported;
use crate::json::quote;
use crate::pipeline::Failure;
use crate::results::CaseStatus;

#[derive(Debug)]
pub struct Expected {
    pub name: String,
    pub weight: f64,
}

#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub weight: f64,
    pub status: CaseStatus,
    #[serde(skip)]
    pub explanation: String,
}

/// How well a name fits a reported case, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    /// It leaves out enclosing suites or classes.
    Bare,
    /// It also leaves out the signature or the parameters, and stands for all their sets.
    Family,
}

/// A case as the frameworks' users write it: suites, class and name, in one spelling.
struct Identity<'a> {
    enclosing: Vec<String>,
    case: &'a Reported,
}

pub struct Settled {
    pub cases: Vec<CaseResult>,
    pub has_report: bool,
    /// They may be those of a hidden test that shares the files.
    pub has_unlisted_failures: bool,
}

pub fn settle(
    expected: &[Expected],
    reported: &[Reported],
    was_cut_short: bool,
) -> Result<Settled, Failure> {
    let identities = Vec::from_iter(reported.iter().map(Identity::of));
    let keys = Vec::from_iter(expected.iter().map(|case| spelling(&case.name)));
    let longest = keys.iter().map(String::len).max().unwrap_or_default();
    let mut found = HashMap::<_, _>::from_iter(keys.iter().map(|key| (&**key, Vec::new())));
    let mut has_unlisted_failures = false;
    for identity in &identities {
        let mut is_listed = false;
        for (key, fit) in identity.keys(longest) {
            let Some(fits) = found.get_mut(&*key) else { continue };
            fits.push((fit, identity));
            is_listed = true;
        }
        let has_failed = identity.case.status == CaseStatus::Failed;
        has_unlisted_failures |= has_failed && !is_listed && !identity.case.stands_for_a_file();
    }
    let settle_one = |(Expected { name, weight }, key): (&Expected, &String)| {
        let fits = &found[&**key];
        let best = fits.iter().map(|&(fit, _)| fit).min();
        let fitting = || fits.iter().filter(|it| Some(it.0) == best).map(|&(_, it)| it);
        require_one_place(name, fitting())?;
        let worst = fitting().map(|it| it.case).min_by_key(|case| std::cmp::Reverse(case.status));
        // Some of a family's sets may not have run.
        let is_partial = was_cut_short && best == Some(Fit::Family);
        let worst = worst.filter(|case| !is_partial || case.status != CaseStatus::Passed);
        Ok(CaseResult {
            name: name.clone(),
            weight: *weight,
            status: worst.map_or(CaseStatus::Missing, |case| case.status),
            explanation: worst.map(explanation).unwrap_or_default(),
        })
    };
    let cases = expected.iter().zip(&keys).map(settle_one).collect::<Result<_, Failure>>()?;
    Ok(Settled { cases, has_report: !reported.is_empty(), has_unlisted_failures })
}

fn require_one_place<'a>(
    name: &str,
    fitting: impl Iterator<Item = &'a Identity<'a>>,
) -> Result<(), Failure> {
    let places = IndexSet::<_>::from_iter(fitting.map(|identity| &identity.enclosing));
    if places.len() <= 1 {
        return Ok(());
    }
    let [one, other] = [0, 1].map(|index| quote(&places[index].join(".")));
    Err(Failure::of_assignment(format!(
        "the case {} is in both {one} and {other}: put its suite or class before its name",
        quote(name)
    )))
}

impl<'a> Identity<'a> {
    fn of(case: &'a Reported) -> Self {
        // Two frameworks name their suite for themselves.
        let suites = case.suites.iter().filter(|it| !["pytest", "JUnit Jupiter"].contains(&&***it));
        let class =
            case.class.split(['.', '$']).filter(|part| !case.is_of_node() && !part.is_empty());
        Self { enclosing: suites.map(String::as_str).chain(class).map(spelling).collect(), case }
    }

    /// Every name for it that is no longer than `longest`.
    fn keys(&self, longest: usize) -> Vec<(String, Fit)> {
        let name = &*self.case.name;
        let mut names = vec![(name.to_owned(), Fit::Bare)];
        // `adds[1-2]` in pytest; `adds()` and `adds(int)[1]` in JUnit. Node's titles are free text.
        if let Some((function, rest)) = name.split_once(['(', '['])
            && !function.contains(' ')
            && !self.case.is_of_node()
            && rest.ends_with([')', ']'])
        {
            names.push((function.to_owned(), Fit::Family));
            if let Some((signature, set)) = name[function.len()..].split_once(")[")
                && signature.starts_with('(')
            {
                names.push((format!("{function}{signature})"), Fit::Family));
                names.push((format!("{function}[{set}"), Fit::Bare));
            }
        }
        let mut keys = Vec::new();
        for (name, fit) in names {
            let (mut key, mut enclosing) = (spelling(&name), self.enclosing.iter().rev());
            while key.len() <= longest {
                let Some(part) = enclosing.next() else {
                    keys.push((key, if fit == Fit::Bare { Fit::Whole } else { fit }));
                    break;
                };
                let longer = format!("{part}.{key}");
                keys.push((std::mem::replace(&mut key, longer), fit));
            }
        }
        keys
    }
}

/// Node's reporter drops or mangles quotation marks and line ends, so they do not count.
fn spelling(name: &str) -> String {
    let separators = [".py::", "::", " > ", "#", "/", "$"];
    let dotted = separators.iter().fold(name.to_owned(), |name, it| name.replace(it, "."));
    dotted.replace("&quot;", "").replace(['"', '\n'], "")
}

/// The part of a failure that is about the student's code and the test.
fn explanation(case: &Reported) -> String {
    const FOREIGN_FRAMES: [&str; 6] =
        ["org.junit.", "org.opentest4j.", "org.assertj.", "java.", "jdk.", "sun."];
    let is_foreign = |line: &&str| {
        let Some(frame) = line.trim_start().strip_prefix("at ") else { return false };
        frame.contains("node:") || FOREIGN_FRAMES.iter().any(|start| frame.starts_with(start))
    };
    // Node's details are its runner's own error object, around the message.
    let is_wrapped = case.details.contains("ERR_TEST_FAILURE") && !case.message.is_empty();
    let text =
        if is_wrapped || case.details.trim().is_empty() { &case.message } else { &case.details };
    Vec::from_iter(text.trim().lines().filter(|line| !is_foreign(line))).join("\n")
}
