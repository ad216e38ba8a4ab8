//! Finds the cases that the assignment expects among those that were reported.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::reported::{Kind, Outcome, Reported};
use crate::input::json::quote;
use crate::verdict::{CaseStatus, Failure};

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
    pub outcome: Outcome,
}

/// How well a name fits a reported case, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    /// It leaves out enclosing suites or classes.
    Bare,
    /// It also leaves out the signature or the parameters, and stands for all their sets.
    Family,
    /// It is the title of a suite, or of a test with subtests.
    Group,
}

/// The names of the expected cases, in one spelling.
pub struct Names {
    keys: HashSet<String>,
    longest: usize,
}

/// A case as the frameworks' users write it: suites, class and name, in one spelling.
struct Identity<'a> {
    enclosing: Vec<String>,
    case: &'a Reported,
}

pub struct Settled {
    pub cases: Vec<CaseResult>,
    /// They may be those of a hidden test that shares the files.
    pub has_unlisted_failures: bool,
}

pub fn settle(
    expected: &[Expected],
    reported: &[Reported],
    was_cut_short: bool,
) -> Result<Settled, Failure> {
    let identities = Identity::of_all(reported);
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
        let has_failed = identity.case.kind == Kind::Case && identity.case.has_failed();
        has_unlisted_failures |= has_failed && !is_listed && !identity.case.stands_for_a_file();
    }
    let settle_one = |(Expected { name, weight }, key): (&Expected, &String)| {
        let fits = &found[&**key];
        let best = fits.iter().map(|&(fit, _)| fit).min();
        let fitting = || fits.iter().filter(|it| Some(it.0) == best).map(|&(_, it)| it);
        require_one_place(name, fitting())?;
        let outcomes = fitting().map(|it| &it.case.outcome);
        let worst = outcomes.min_by_key(|outcome| std::cmp::Reverse(outcome.status));
        // Some of a family's sets may not have run.
        let is_partial = was_cut_short && best == Some(Fit::Family);
        let worst = worst.filter(|it| !is_partial || it.status != CaseStatus::Passed);
        let outcome = worst.cloned().unwrap_or_default();
        Ok(CaseResult { name: name.clone(), weight: *weight, status: outcome.status, outcome })
    };
    let cases = expected.iter().zip(&keys).map(settle_one).collect::<Result<_, Failure>>()?;
    Ok(Settled { cases, has_unlisted_failures })
}

/// Lists every case that was reported, each under its shortest name that fits nothing else.
pub fn all_of(reported: &[Reported]) -> Vec<Expected> {
    let identities = Identity::of_all(reported);
    let mut places = HashMap::<String, HashSet<&[String]>>::new();
    for identity in &identities {
        for (key, _) in identity.keys(usize::MAX).into_iter().filter(|it| it.1 != Fit::Group) {
            places.entry(key).or_default().insert(&identity.enclosing);
        }
    }
    let is_unique = |name: &str| places.get(&spelling(name)).is_none_or(|it| it.len() == 1);
    let shortest_name = |case: &Reported| {
        let separator = match case.suites == ["pytest"] {
            true => "::",
            false if case.is_of_node() => " > ",
            false => ".",
        };
        let mut name = case.name.trim().to_owned();
        for part in enclosing_parts(case).into_iter().rev() {
            if !is_unique(&name) {
                name = format!("{part}{separator}{name}");
            }
        }
        name
    };
    let cases = reported.iter().filter(|it| it.kind == Kind::Case && !it.name.trim().is_empty());
    let mut names = IndexSet::<_>::from_iter(cases.map(shortest_name));
    // A file or suite that failed before it named its cases must not just leave the list shorter.
    if !reported.iter().any(|it| it.kind == Kind::Case && it.has_failed()) {
        names.extend(reported.iter().rfind(|it| it.has_failed()).map(|it| it.name.clone()));
    }
    names.into_iter().map(|name| Expected { name, weight: 1.0 }).collect()
}

impl Names {
    pub fn of(expected: &[Expected]) -> Self {
        let keys = HashSet::from_iter(expected.iter().map(|case| spelling(&case.name)));
        Self { longest: keys.iter().map(String::len).max().unwrap_or_default(), keys }
    }

    pub fn has(&self, case: &Reported) -> bool {
        Identity::of(case).keys(self.longest).iter().any(|(key, _)| self.keys.contains(key))
    }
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
        Self { enclosing: enclosing_parts(case).into_iter().map(spelling).collect(), case }
    }

    fn of_all(reported: &'a [Reported]) -> Vec<Self> {
        reported.iter().filter(|it| it.kind != Kind::File).map(Self::of).collect()
    }

    /// Every name for it that is no longer than `longest`.
    fn keys(&self, longest: usize) -> Vec<(String, Fit)> {
        let name = &*self.case.name;
        let fit = match self.case.kind {
            Kind::Group if self.case.is_of_node() => Fit::Group,
            Kind::Group => Fit::Family,
            Kind::Case | Kind::File => Fit::Bare,
        };
        let mut names = vec![(name.to_owned(), fit)];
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

/// The suites and the parts of the class, outermost first.
fn enclosing_parts(case: &Reported) -> Vec<&str> {
    // Two frameworks name their suite for themselves.
    let suites = case.suites.iter().filter(|it| !["pytest", "JUnit Jupiter"].contains(&&***it));
    let class = case.class.split(['.', '$']).filter(|part| !case.is_of_node() && !part.is_empty());
    suites.map(String::as_str).chain(class).collect()
}

/// Node's XML drops or mangles quotation marks and line ends, and jest's puts a space before a name
/// that is in no suite, so these do not count.
fn spelling(name: &str) -> String {
    let separators = [".py::", "::", " > ", "#", "/", "$"];
    let dotted = separators.iter().fold(name.trim().to_owned(), |name, it| name.replace(it, "."));
    dotted.replace("&quot;", "").replace(['"', '\n'], "")
}
