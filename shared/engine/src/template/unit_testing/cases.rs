//! Matches the cases that the assignment expects to the cases that the framework reported.
//!
//! An author may name a case in several ways, such as `adds` or `CalcTest.adds`. Every name is
//! therefore normalised, and each reported case is listed under all the names that could mean it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::reported::{Kind, Outcome, ReportedCase};
use crate::input::json::quote;
use crate::verdict::{CaseStatus, Failure};

/// A case that the assignment gives credit for.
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

/// How closely an expected name matches a reported case. The closest match comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    Full,
    /// The name leaves out enclosing suites or classes.
    Unqualified,
    /// The name also leaves out the signature or the parameters, and stands for all sets of them.
    Family,
    /// The name is the title of a suite, or of a test with subtests.
    Group,
}

/// The normalised names of the expected cases.
pub struct ExpectedNames {
    keys: HashSet<String>,
    longest: usize,
}

/// A reported case, with the normalised names of the suites and classes that enclose it.
struct QualifiedCase<'a> {
    enclosing: Vec<String>,
    case: &'a ReportedCase,
}

pub struct MatchedCases {
    pub cases: Vec<CaseResult>,
    /// Whether a case failed that is not expected. It may belong to a hidden test that shares the
    /// files.
    pub has_unlisted_failures: bool,
}

/// Finds the result of each expected case. It blames the assignment if a name is ambiguous.
pub fn match_to_reported(
    expected: &[Expected],
    reported: &[ReportedCase],
    was_cut_short: bool,
) -> Result<MatchedCases, Failure> {
    let qualified_cases = QualifiedCase::of_all(reported);
    let keys = Vec::from_iter(expected.iter().map(|case| normalise_name(&case.name)));
    let longest = keys.iter().map(String::len).max().unwrap_or_default();
    let mut found = HashMap::<_, _>::from_iter(keys.iter().map(|key| (&**key, Vec::new())));
    let mut has_unlisted_failures = false;
    for qualified in &qualified_cases {
        let mut is_listed = false;
        for (key, fit) in qualified.keys(longest) {
            let Some(fits) = found.get_mut(&*key) else { continue };
            fits.push((fit, qualified));
            is_listed = true;
        }
        let has_failed = qualified.case.kind == Kind::Case && qualified.case.has_failed();
        has_unlisted_failures |= has_failed && !is_listed && !qualified.case.stands_for_a_file();
    }
    let result_of = |(Expected { name, weight }, key): (&Expected, &String)| {
        let fits = &found[&**key];
        let best = fits.iter().map(|&(fit, _)| fit).min();
        let fitting = || {
            fits.iter().filter(|candidate| Some(candidate.0) == best).map(|&(_, matched)| matched)
        };
        require_one_place(name, fitting())?;
        let outcomes = fitting().map(|matched| &matched.case.outcome);
        let worst = outcomes.min_by_key(|outcome| std::cmp::Reverse(outcome.status));
        // When the run was cut short, some sets of parameters may not have run.
        let is_partial = was_cut_short && best == Some(NameMatch::Family);
        let worst = worst.filter(|result| !is_partial || result.status != CaseStatus::Passed);
        let outcome = worst.cloned().unwrap_or_default();
        Ok(CaseResult { name: name.clone(), weight: *weight, status: outcome.status, outcome })
    };
    let cases = expected.iter().zip(&keys).map(result_of).collect::<Result<_, Failure>>()?;
    Ok(MatchedCases { cases, has_unlisted_failures })
}

/// Lists every case that was reported, each under its shortest name that fits nothing else.
pub fn list_all(reported: &[ReportedCase]) -> Vec<Expected> {
    let qualified_cases = QualifiedCase::of_all(reported);
    let mut places = HashMap::<String, HashSet<&[String]>>::new();
    for qualified in &qualified_cases {
        for (key, _) in
            qualified.keys(usize::MAX).into_iter().filter(|key| key.1 != NameMatch::Group)
        {
            places.entry(key).or_default().insert(&qualified.enclosing);
        }
    }
    let is_unique =
        |name: &str| places.get(&normalise_name(name)).is_none_or(|found| found.len() == 1);
    let shortest_name = |case: &ReportedCase| {
        let separator = match case.suites == ["pytest"] {
            true => "::",
            false if case.is_from_node() => " > ",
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
    let cases =
        reported.iter().filter(|case| case.kind == Kind::Case && !case.name.trim().is_empty());
    let mut names = IndexSet::<_>::from_iter(cases.map(shortest_name));
    // A file or suite that failed before it named its cases must not just leave the list shorter.
    if !reported.iter().any(|case| case.kind == Kind::Case && case.has_failed()) {
        names.extend(
            reported.iter().rfind(|failed| failed.has_failed()).map(|failed| failed.name.clone()),
        );
    }
    names.into_iter().map(|name| Expected { name, weight: 1.0 }).collect()
}

impl ExpectedNames {
    pub fn of(expected: &[Expected]) -> Self {
        let keys = HashSet::from_iter(expected.iter().map(|case| normalise_name(&case.name)));
        Self { longest: keys.iter().map(String::len).max().unwrap_or_default(), keys }
    }

    pub fn has(&self, case: &ReportedCase) -> bool {
        QualifiedCase::of(case).keys(self.longest).iter().any(|(key, _)| self.keys.contains(key))
    }
}

fn require_one_place<'a>(
    name: &str,
    fitting: impl Iterator<Item = &'a QualifiedCase<'a>>,
) -> Result<(), Failure> {
    let places = IndexSet::<_>::from_iter(fitting.map(|qualified| &qualified.enclosing));
    if places.len() <= 1 {
        return Ok(());
    }
    let [one, other] = [0, 1].map(|index| quote(&places[index].join(".")));
    Err(Failure::of_assignment(format!(
        "the case {} is in both {one} and {other}: put its suite or class before its name",
        quote(name)
    )))
}

impl<'a> QualifiedCase<'a> {
    fn of(case: &'a ReportedCase) -> Self {
        Self { enclosing: enclosing_parts(case).into_iter().map(normalise_name).collect(), case }
    }

    fn of_all(reported: &'a [ReportedCase]) -> Vec<Self> {
        reported.iter().filter(|case| case.kind != Kind::File).map(Self::of).collect()
    }

    /// Returns every name that could mean this case and is no longer than `longest`.
    fn keys(&self, longest: usize) -> Vec<(String, NameMatch)> {
        let name = &*self.case.name;
        let fit = match self.case.kind {
            Kind::Group if self.case.is_from_node() => NameMatch::Group,
            Kind::Group => NameMatch::Family,
            Kind::Case | Kind::File => NameMatch::Unqualified,
        };
        let mut names = vec![(name.to_owned(), fit)];
        // Parameters look like `adds[1-2]` in pytest, and like `adds()` or `adds(int)[1]` in JUnit.
        // Node's titles are free text.
        if let Some((function, rest)) = name.split_once(['(', '['])
            && !function.contains(' ')
            && !self.case.is_from_node()
            && rest.ends_with([')', ']'])
        {
            names.push((function.to_owned(), NameMatch::Family));
            if let Some((signature, set)) = name[function.len()..].split_once(")[")
                && signature.starts_with('(')
            {
                names.push((format!("{function}{signature})"), NameMatch::Family));
                names.push((format!("{function}[{set}"), NameMatch::Unqualified));
            }
        }
        let mut keys = Vec::new();
        for (name, fit) in names {
            let (mut key, mut enclosing) = (normalise_name(&name), self.enclosing.iter().rev());
            while key.len() <= longest {
                let Some(part) = enclosing.next() else {
                    keys.push((
                        key,
                        if fit == NameMatch::Unqualified { NameMatch::Full } else { fit },
                    ));
                    break;
                };
                let longer = format!("{part}.{key}");
                keys.push((std::mem::replace(&mut key, longer), fit));
            }
        }
        keys
    }
}

/// Returns the suites and the parts of the class name, outermost first.
fn enclosing_parts(case: &ReportedCase) -> Vec<&str> {
    // Two frameworks put their own name on the outermost suite, and authors do not write it.
    let suites =
        case.suites.iter().filter(|suite| !["pytest", "JUnit Jupiter"].contains(&&***suite));
    let class =
        case.class.split(['.', '$']).filter(|part| !case.is_from_node() && !part.is_empty());
    suites.map(String::as_str).chain(class).collect()
}

/// Makes every separator a dot, and drops what frameworks do not report faithfully. Node's XML
/// drops or mangles quotation marks and line ends, and jest's puts a space before a name that is in
/// no suite.
fn normalise_name(name: &str) -> String {
    let separators = [".py::", "::", " > ", "#", "/", "$"];
    let dotted = separators
        .iter()
        .fold(name.trim().to_owned(), |name, separator| name.replace(separator, "."));
    dotted.replace("&quot;", "").replace(['"', '\n'], "")
}
