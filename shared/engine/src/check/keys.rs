//! Declares the keys that every test has, whatever its type, and gathers its parameters.

use indexmap::IndexMap;

use crate::input::format::*;
use crate::input::json::{Field, Invalid, Kind, Object};
use crate::input::limits::{Ceilings, StatedLimits};
use crate::input::warnings;

/// The longest name that a test or a subject may have.
pub(crate) const MAX_NAME_CHARS: usize = 1000;
/// The names of what a test receives when it runs. Parameters with these names are dropped.
const RUNTIME_NAMES: [&str; 8] = [
    "evaluation_scope",
    "file_metadata",
    "submission_language",
    "locale",
    "files",
    "sandbox",
    "structural_analysis",
    "pre_computed_results",
];

json_object! {
    /// One test. Any other key is a parameter of its type.
    pub(crate) struct TestInput<'a>(ceilings: &'a Ceilings) {
        /// What the results call the test.
        pub name: Deferred<'a, String> = required(string_up_to(MAX_NAME_CHARS)).deferred(),
        /// The test type to run. By default, the name is the type.
        pub test_type as "type": Deferred<'a, Option<String>> =
            or_default(string_or_none()).deferred(),
        /// The test's share of the score, relative to the tests beside it.
        pub weight: f64 = or(number(0.0, f64::INFINITY), 100.0),
        pub target: Target = flatten(Target::keys()),
        /// The parameters may stand here, as well as in the test itself.
        parameters: IndexMap<String, Field<'a>> = or_default(parameters_by_name()),
        /// Whether only staff may see the test's parameters and report.
        pub hidden: bool = or(boolean(), false),
        pub limits: StatedLimits = or_default(StatedLimits::format(ceilings)),
    }
}

json_object! {
    pub(crate) struct Target {
        /// The one file that the test sees. By default, or with `all`, it sees every file.
        pub file: Option<String> =
            or_default(string_or_none().map(|file| file.filter(|name| name != "all"))),
    }
}

json_object! {
    struct NamedValue<'a> {
        name: String = required(string()),
        value: Field<'a> = required(any()).taking_null(),
    }
}

/// Reads either form of `parameters`. A listed value is placed under its name, so that a refusal
/// names the parameter.
fn parameters_by_name<'a>() -> Format<'a, IndexMap<String, Field<'a>>> {
    let entry =
        NamedValue::format().map(|NamedValue { name, value }| (name.clone(), value.renamed(name)));
    list(entry).map(IndexMap::from_iter).or_if(Kind::Object, map_of(any()))
}

fn test_keys() -> Vec<&'static str> {
    TestInput::keys(&Ceilings::HIGHEST).names()
}

/// Returns true if a parameter of this name would not reach its test.
pub(crate) fn is_reserved(name: &str) -> bool {
    test_keys().contains(&name) || RUNTIME_NAMES.contains(&name)
}

/// Returns the one file that a test is about, if it names one.
pub(crate) fn target_file(test: &Object) -> Result<Option<String>, Invalid> {
    Ok(Target::keys().read(test)?.file)
}

impl<'a> TestInput<'a> {
    /// Returns the inline parameters of `test` and those under `parameters` as one object.
    pub fn all_parameters(&self, test: &Object<'a>) -> Object<'a> {
        let (mut members, test_keys) = (self.parameters.clone(), test_keys());
        let inline = test.members.iter().filter(|(key, _)| !test_keys.contains(&key.as_str()));
        for (key, value) in inline {
            // An inline null does not override, but a test may expect a null as its value.
            if value.kind() != Kind::Null || !members.contains_key(key) {
                members.insert(key.clone(), value.clone());
            }
        }
        members.retain(|key, _| !RUNTIME_NAMES.contains(&key.as_str()));
        Object { members, whole: test.whole.clone() }
    }

    /// Warns of each key of `test` that is neither a key of every test nor one of `parameters`.
    /// `consequence` continues "... is unknown".
    pub fn warn_of_unknown_keys(&self, test: &Object, parameters: &[&str], consequence: &str) {
        let inline_keys = [&test_keys()[..], parameters].concat();
        for (key, field) in test.members.iter().filter(|(key, _)| !inline_keys.contains(&&***key)) {
            warnings::unknown_key(field, key, &inline_keys, consequence);
        }
        for (key, field) in self.parameters.iter().filter(|(key, _)| !parameters.contains(&&***key))
        {
            match warnings::nearest(key, &inline_keys).filter(|name| !parameters.contains(name)) {
                Some(name) => warnings::misplaced_key(field, key, name, "on the test itself"),
                None => warnings::unknown_key(field, key, parameters, consequence),
            }
        }
    }
}
