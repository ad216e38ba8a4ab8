//! The rubric: a tree of weighted tests.

use indexmap::IndexMap;

use super::paths::UniquePaths;
use crate::check::{Check, RUNTIME_NAMES, TEST_KEYS, target_file};
use crate::input::json::{Field, Invalid, Kind, Object, quote};
use crate::input::language::Language;
use crate::input::limits::{Ceilings, Limits};
use crate::setup::Setup;
use crate::template::{AnyTemplate, AnyTestType};

const MAX_DEPTH: usize = 32;
const MAX_TESTS: usize = 5000;
pub(crate) const MAX_NAME_CHARS: usize = 1000;
const DEFAULT_TEST_WEIGHT: f64 = 100.0;

#[derive(Debug)]
pub struct Criteria {
    pub base: Group,
    pub bonus: Option<Group>,
    pub penalty: Option<Group>,
}

/// A category or a subject.
#[derive(Debug)]
pub struct Group {
    pub name: String,
    /// As written for a category; balanced for a subject.
    pub weight: f64,
    /// Whether it scores as its weakest part, in place of their mean.
    pub takes_minimum: bool,
    pub subjects: Vec<Group>,
    pub tests: Vec<Test>,
}

#[derive(Debug)]
pub struct Test {
    pub name: String,
    /// Its key in the score vector.
    pub path: String,
    /// Balanced: a group's subjects and tests add up to 100.
    pub weight: f64,
    pub file: Option<String>,
    pub hidden: bool,
    pub limits: Limits,
    pub check: Box<dyn Check>,
}

/// What the rest of the assignment gives its tests.
pub(super) struct CriteriaContext<'a> {
    pub templates: &'a [AnyTemplate],
    pub languages: &'a [Language],
    pub setup: &'a Setup,
    pub ceilings: &'a Ceilings,
}

impl Criteria {
    pub(super) fn read(field: &Field, context: &CriteriaContext) -> Result<Self, Invalid> {
        let root = field.object()?;
        let mut reader = Reader { context, paths: UniquePaths::default(), tests: 0 };
        let mut category =
            |name: &str, field: &Field| reader.group(&field.object()?, name.to_owned(), name, 0);
        Ok(Self {
            base: category("base", root.required("base")?)?,
            bonus: root.optional("bonus", |field| category("bonus", field))?,
            penalty: root.optional("penalty", |field| category("penalty", field))?,
        })
    }

    /// Base, bonus, then penalty; in each group its subjects, then its own tests.
    pub fn tests_in_tree_order(&self) -> Vec<&Test> {
        fn collect<'a>(group: &'a Group, tests: &mut Vec<&'a Test>) {
            group.subjects.iter().for_each(|subject| collect(subject, tests));
            tests.extend(&group.tests);
        }
        let mut tests = Vec::new();
        for category in [Some(&self.base), self.bonus.as_ref(), self.penalty.as_ref()] {
            category.into_iter().for_each(|category| collect(category, &mut tests));
        }
        tests
    }
}

struct Reader<'a> {
    context: &'a CriteriaContext<'a>,
    paths: UniquePaths,
    tests: usize,
}

impl Reader<'_> {
    fn group(
        &mut self,
        node: &Object,
        name: String,
        path: &str,
        depth: usize,
    ) -> Result<Group, Invalid> {
        if depth > MAX_DEPTH {
            return Err(node.whole.invalid(format!("is more than {MAX_DEPTH} subjects deep")));
        }
        let weight = node.required("weight")?.number(0.0, 100.0)?;
        let mut subjects = node.list("subjects", |subject| {
            let subject = subject.object()?;
            let name = subject.required("subject_name")?.string_up_to(MAX_NAME_CHARS)?;
            let path = format!("{path}/{name}");
            self.group(&subject, name, &path, depth + 1)
        })?;
        let mut tests = node.list("tests", |test| self.test(&test.object()?, path))?;

        let subjects_weight = node.optional("subjects_weight", |field| field.integer(0, 100))?;
        let subjects_share = match (subjects.is_empty(), tests.is_empty()) {
            (true, true) => return Err(node.missing("tests", "or subjects must have an entry")),
            (true, false) => 0.0,
            (false, true) => 100.0,
            (false, false) => subjects_weight.ok_or_else(|| {
                node.missing("subjects_weight", "is required where there are subjects and tests")
            })? as f64,
        };
        balance(subjects.iter_mut().map(|subject| &mut subject.weight).collect(), subjects_share);
        balance(tests.iter_mut().map(|test| &mut test.weight).collect(), 100.0 - subjects_share);
        let takes_minimum =
            node.optional("aggregation", |field| match field.string()?.as_str() {
                "mean" => Ok(false),
                "min" => Ok(true),
                _ => Err(field.mistyped("'mean' or 'min'")),
            })?;
        Ok(Group { name, weight, takes_minimum: takes_minimum.unwrap_or(false), subjects, tests })
    }

    fn test(&mut self, test: &Object, parent_path: &str) -> Result<Test, Invalid> {
        self.tests += 1;
        if self.tests > MAX_TESTS {
            return Err(test.whole.invalid(format!("is beyond the limit of {MAX_TESTS} tests")));
        }
        let CriteriaContext { languages, setup, ceilings, .. } = self.context;
        let name = test.required("name")?.string_up_to(MAX_NAME_CHARS)?;
        let weight = test.optional("weight", |field| field.number(0.0, f64::INFINITY))?;
        let file = target_file(test)?;
        let parameters = parameters(test)?;
        let check = self.test_type(test)?.read(&parameters, languages)?;
        if let Some(name) = check.checker().filter(|&name| !setup.checkers.contains_key(name)) {
            let unknown = format!("is {}, which is not in setup_config.checkers", quote(name));
            return Err(parameters.required("checker")?.invalid(unknown));
        }
        let limits =
            setup.test_limits.overridden_by(test.get("limits"), ceilings)?.resolve(ceilings);
        let whole_run = limits.cpu.map_or(limits.wall, |cpu| cpu.min(limits.wall));
        if check.case_timeout().is_some_and(|each| each >= whole_run) {
            let reason =
                format!("must be below the {} s of the whole run", whole_run.as_secs_f64());
            return Err(parameters.required("case_timeout_s")?.invalid(reason));
        }
        Ok(Test {
            path: self.paths.claim(format!("{parent_path}/{name}")),
            name,
            weight: weight.unwrap_or(DEFAULT_TEST_WEIGHT),
            file,
            hidden: test.flag("hidden", false)?,
            limits,
            check,
        })
    }

    fn test_type(&self, test: &Object) -> Result<AnyTestType<'_>, Invalid> {
        let field = match test.get("type") {
            Some(field) if !field.string()?.is_empty() => field,
            _ => test.required("name")?,
        };
        let wanted = field.string()?;
        let known = || self.context.templates.iter().flat_map(AnyTemplate::test_types);
        known().find(|known| known.name() == wanted).ok_or_else(|| {
            let names = known().map(AnyTestType::name).collect::<Vec<_>>().join(", ");
            field.invalid(format!("is {}, but the test types are: {names}", quote(&wanted)))
        })
    }
}

/// A test's listed and inline parameters as one object.
fn parameters<'a>(test: &Object<'a>) -> Result<Object<'a>, Invalid> {
    let mut members = match test.get("parameters") {
        None => IndexMap::new(),
        Some(object) if object.kind() == Kind::Object => object.object()?.members,
        Some(list) => list.each(named_parameter)?.into_iter().collect(),
    };
    let inline = test.members.iter().filter(|(key, _)| !TEST_KEYS.contains(&key.as_str()));
    for (key, value) in inline {
        // An inline null does not override, but a test may expect one.
        if value.kind() != Kind::Null || !members.contains_key(key) {
            members.insert(key.clone(), value.clone());
        }
    }
    members.retain(|key, _| !RUNTIME_NAMES.contains(&key.as_str()));
    Ok(Object { members, whole: test.whole.clone() })
}

/// A listed parameter, placed under its name so that a refusal names it.
fn named_parameter<'a>(item: &Field<'a>) -> Result<(String, Field<'a>), Invalid> {
    let item = item.object()?;
    let name = item.required("name")?.string()?;
    let value = item.members.get("value").ok_or_else(|| item.missing("value", "is required"))?;
    Ok((name.clone(), value.clone().renamed(name)))
}

/// Scales weights so that they add up to `share`; if all are 0, they split it equally.
fn balance(weights: Vec<&mut f64>, share: f64) {
    // Weights have no upper limit, and their sum must stay finite.
    let scale = if weights.iter().any(|weight| **weight > 1e290) { 1e-20 } else { 1.0 };
    let sum: f64 = weights.iter().map(|weight| **weight * scale).sum();
    let count = weights.len() as f64;
    for weight in weights {
        *weight = if sum > 0.0 { share * (*weight * scale) / sum } else { share / count };
    }
}
