//! Declares and reads `criteria_config`: the rubric, which is a tree of weighted tests.

use std::sync::Arc;

use super::paths::UniquePaths;
use super::policy::{ManualItem, manual_items};
use crate::check::{Check, MAX_NAME_CHARS, TestInput};
use crate::input::format::*;
use crate::input::json::{Field, Invalid, quote};
use crate::input::language::Language;
use crate::input::limits::{Ceilings, Limits};
use crate::input::warnings;
use crate::setup::Setup;
use crate::template::{AnyTemplate, AnyTestType};

pub(super) const MAX_DEPTH: usize = 32;
const MAX_TESTS: usize = 5000;

json_object! {
    /// The rubric. Each category is a tree of weighted subjects and tests.
    pub(super) struct CriteriaInput<'a>(ceilings: &'a Ceilings) {
        /// The tests that give the score.
        base: GroupInput<'a> = required(GroupInput::format(ceilings)),
        /// Adds up to its weight to the score, as its tests pass.
        bonus: Option<GroupInput<'a>> = optional(GroupInput::format(ceilings)),
        /// Takes up to its weight from the score, as its tests fail.
        penalty: Option<GroupInput<'a>> = optional(GroupInput::format(ceilings)),
        /// The parts of the grade that staff score by hand. They do not change `final_score`.
        pub(super) manual: Deferred<'a, Vec<ManualItem>> = or_default(manual_items()).deferred(),
    }
    .ignoring(&["test_library"])
}

// The two lists are read item by item, so that a rubric that is too large is refused early.
json_object! {
    /// A category needs at least one subject or test.
    struct GroupInput<'a>(ceilings: &'a Ceilings) {
        weight: f64 = required(number(0.0, 100.0)),
        subjects: Option<Field<'a>> = optional(list(SubjectInput::format(ceilings)).unread()),
        tests: Deferred<'a, Option<Field<'a>>> =
            optional(list(TestInput::format(ceilings)).unread()).deferred(),
        /// The subjects' share of the score. It is required where there are subjects and tests.
        subjects_weight: Deferred<'a, Option<u64>> = optional(integer(0, 100)).deferred(),
        /// With `min`, the group scores as its weakest part does. The default is the weighted mean.
        takes_minimum as "aggregation": bool =
            or_default(choice(&[("mean", false), ("min", true)])),
    }
}

json_object! {
    /// A named part of the rubric. It needs at least one subject or test.
    struct SubjectInput<'a>(ceilings: &'a Ceilings) {
        subject_name: String = required(string_up_to(MAX_NAME_CHARS)),
        group: GroupInput<'a> = flatten(GroupInput::keys(ceilings)),
    }
}

#[derive(Debug, Clone)]
pub struct Criteria {
    pub base: Group,
    pub bonus: Option<Group>,
    pub penalty: Option<Group>,
}

/// A category or a subject.
#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    /// A category's weight is as written. A subject's is balanced, like a test's.
    pub weight: f64,
    /// Whether the group scores as its weakest part does, in place of the weighted mean.
    pub takes_minimum: bool,
    /// A subject that stands for a test with parts has that test's score, whatever its parts add up to.
    pub given_score: Option<f64>,
    pub subjects: Vec<Group>,
    pub tests: Vec<Test>,
}

#[derive(Debug, Clone)]
pub struct Test {
    pub name: String,
    /// The test's key in the score vector.
    pub path: String,
    /// The balanced weight: those of a group's subjects and tests add up to 100.
    pub weight: f64,
    /// The one file that the test sees, or `None` if it sees all.
    pub file: Option<String>,
    pub hidden: bool,
    pub limits: Limits,
    pub check: Arc<dyn Check>,
}

/// The other parts of the assignment, on which the meaning of a test depends.
pub(super) struct CriteriaContext<'a> {
    pub templates: &'a [AnyTemplate],
    pub languages: &'a [Language],
    pub setup: &'a Setup,
    pub ceilings: &'a Ceilings,
}

impl Criteria {
    pub(super) fn new(input: CriteriaInput, context: &CriteriaContext) -> Result<Self, Invalid> {
        let mut reader = Reader { context, paths: UniquePaths::default(), test_count: 0 };
        let mut category = |name: &str, input| reader.group(input, name.to_owned(), name, 0);
        Ok(Self {
            base: category("base", input.base)?,
            bonus: input.bonus.map(|bonus| category("bonus", bonus)).transpose()?,
            penalty: input.penalty.map(|penalty| category("penalty", penalty)).transpose()?,
        })
    }

    /// Returns the tests of base, bonus and penalty in turn. In each group, those of its subjects
    /// come before its own.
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

/// Walks the tree once, keeping what must be counted or unique across all of it.
struct Reader<'a> {
    context: &'a CriteriaContext<'a>,
    paths: UniquePaths,
    test_count: usize,
}

impl Reader<'_> {
    fn group(
        &mut self,
        input: GroupInput,
        name: String,
        path: &str,
        depth: usize,
    ) -> Result<Group, Invalid> {
        let mut subjects = match &input.subjects {
            Some(list) => list.each(|subject| self.subject(subject, path, depth + 1))?,
            None => Vec::new(),
        };
        let mut tests = match input.tests.read()? {
            Some(list) => list.each(|test| self.test(test, path))?,
            None => Vec::new(),
        };

        let subjects_weight = input.subjects_weight.read()?;
        let subjects_share = match (subjects.is_empty(), tests.is_empty()) {
            (true, true) => return Err(input.tests.missing("or subjects must have an entry")),
            (true, false) => 0.0,
            (false, true) => 100.0,
            (false, false) => subjects_weight.ok_or_else(|| {
                input.subjects_weight.missing("is required where there are subjects and tests")
            })? as f64,
        };
        balance(subjects.iter_mut().map(|subject| &mut subject.weight).collect(), subjects_share);
        balance(tests.iter_mut().map(|test| &mut test.weight).collect(), 100.0 - subjects_share);
        let GroupInput { weight, takes_minimum, .. } = input;
        Ok(Group { name, weight, takes_minimum, given_score: None, subjects, tests })
    }

    fn subject(
        &mut self,
        field: &Field,
        parent_path: &str,
        depth: usize,
    ) -> Result<Group, Invalid> {
        let input = SubjectInput::format(self.context.ceilings).read(field)?;
        if depth > MAX_DEPTH {
            return Err(field.invalid(format!("is more than {MAX_DEPTH} subjects deep")));
        }
        let path = format!("{parent_path}/{}", input.subject_name);
        self.group(input.group, input.subject_name, &path, depth)
    }

    fn test(&mut self, field: &Field, parent_path: &str) -> Result<Test, Invalid> {
        let CriteriaContext { languages, setup, ceilings, .. } = *self.context;
        let test = field.object()?;
        self.test_count += 1;
        if self.test_count > MAX_TESTS {
            return Err(field.invalid(format!("is beyond the limit of {MAX_TESTS} tests")));
        }
        let input = TestInput::keys(ceilings).read(&test)?;
        let name = input.name.read()?;
        let test_type = match input.test_type.read()? {
            Some(wanted) => self.test_type(&wanted, input.test_type.field())?,
            None => self.test_type(&name, input.name.field())?,
        };
        let consequence = match test_type {
            AnyTestType::BuiltIn(_) => warnings::NO_EFFECT,
            AnyTestType::Script(_) => "and is only passed on to the test's script",
        };
        input.warn_of_unknown_keys(&test, &test_type.parameter_names(), consequence);

        let parameters = input.all_parameters(&test);
        let check = test_type.read(&parameters, languages)?;
        if let Some(language) = languages.iter().find(|&&language| !check.can_judge(language)) {
            let name = quote(test_type.name());
            return Err(field.invalid(format!("is a {name} test, which cannot judge {language}")));
        }
        if let Some(name) = check.checker().filter(|&name| !setup.checkers.contains_key(name)) {
            let unknown = format!("is {}, which is not in setup_config.checkers", quote(name));
            return Err(parameters.required("checker")?.invalid(unknown));
        }
        let limits = setup.limits.of_runs.overridden_by(input.limits).resolve(ceilings);
        let whole_run = limits.cpu.map_or(limits.wall, |cpu| cpu.min(limits.wall));
        if check.case_timeout().is_some_and(|each| each >= whole_run) {
            let reason =
                format!("must be below the {} s of the whole run", whole_run.as_secs_f64());
            return Err(parameters.required("case_timeout_s")?.invalid(reason));
        }
        Ok(Test {
            path: self.paths.claim(format!("{parent_path}/{name}")),
            name,
            weight: input.weight,
            file: input.target.file,
            hidden: input.hidden,
            limits,
            check: check.into(),
        })
    }

    /// Looks a test type up in the templates, in their order. `field` is the key that names it.
    fn test_type(&self, wanted: &str, field: &Field) -> Result<AnyTestType<'_>, Invalid> {
        let known = || self.context.templates.iter().flat_map(AnyTemplate::test_types);
        known().find(|known| known.name() == wanted).ok_or_else(|| {
            let names = known().map(AnyTestType::name).collect::<Vec<_>>().join(", ");
            field.invalid(format!("is {}, but the test types are: {names}", quote(wanted)))
        })
    }
}

/// Scales weights so that they add up to `share`; if all are 0, they split it equally.
pub(crate) fn balance(weights: Vec<&mut f64>, share: f64) {
    // Weights have no upper limit, and their sum must stay finite.
    let scale = if weights.iter().any(|weight| **weight > 1e290) { 1e-20 } else { 1.0 };
    let sum: f64 = weights.iter().map(|weight| **weight * scale).sum();
    let count = weights.len() as f64;
    for weight in weights {
        *weight = if sum > 0.0 { share * (*weight * scale) / sum } else { share / count };
    }
}
