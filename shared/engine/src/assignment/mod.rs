//! Reads an assignment, and checks it once so that it is ready to grade with.

pub mod criteria;
pub mod input;
mod parts;
pub(crate) mod paths;
pub mod policy;
pub(crate) mod report_options;
pub mod schedule;
#[cfg(test)]
mod tests;
pub mod update;
#[cfg(test)]
mod warning_tests;
pub mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;

use self::criteria::{Criteria, CriteriaContext};
use self::input::AssignmentInput;
use self::policy::Policy;
use self::schedule::Counts;
use crate::check::Template;
use crate::input::format::Deferred;
use crate::input::json::{Field, Invalid, quote};
use crate::input::language::{Language, LanguageNotOffered};
use crate::input::limits::Ceilings;
use crate::input::warnings::{Warning, Warnings};
use crate::platform::{Requirements, Service};
pub use crate::setup::{self, service};
use crate::setup::{Setup, SetupInput};
use crate::template::custom::CustomTemplate;
use crate::template::{self, AnyTemplate};

/// The templates and the limits that assignments may use.
#[derive(Debug, Clone)]
pub struct Rules {
    pub templates: Vec<&'static Template>,
    pub ceilings: Ceilings,
}

impl Rules {
    pub fn new(ceilings: Ceilings) -> Self {
        Self { templates: template::BUILT_IN.to_vec(), ceilings }
    }
}

#[derive(Debug)]
pub struct Assignment {
    pub external_id: String,
    pub course: Option<String>,
    /// There is at least one language. The first is the default.
    pub languages: Vec<Language>,
    pub templates: Vec<AnyTemplate>,
    pub criteria: Criteria,
    /// The assignment's own setup, merged with what its templates contribute.
    pub setup: Setup,
    /// The student's server for each language. It is empty unless there is an API test.
    pub services: BTreeMap<Language, Service>,
    pub include_feedback: bool,
    /// The operator's webhooks that get each result, by name. The caller checks that they exist.
    pub webhooks: IndexSet<String>,
    pub replaces_waiting: bool,
    /// What was accepted but is probably a mistake, such as a misspelled key.
    pub warnings: Vec<Warning>,
    pub policy: Policy,
    pub(crate) time_per_submission: Duration,
    pub(crate) time_per_job: Duration,
}

impl Assignment {
    /// Reads the body of `POST /configs`.
    pub fn read(field: &Field, rules: &Rules) -> Result<Self, Invalid> {
        Self::read_with(field, rules, None)
    }

    /// Works like [`Self::read`], but is as lenient as [`Policy::of_stored`].
    pub fn read_stored(field: &Field, rules: &Rules) -> Result<Self, Invalid> {
        Self::read_with(field, rules, Some(Policy::of_stored(field.raw())))
    }

    fn read_with(field: &Field, rules: &Rules, policy: Option<Policy>) -> Result<Self, Invalid> {
        let (ceilings, warnings) = (&rules.ceilings, Warnings::default());
        let field = field.clone().reporting_to(&warnings);
        let input = AssignmentInput::format(ceilings).read(&field)?;

        let templates = choose_templates(&input.template_name, rules, input.templates)?;
        let languages = input.languages.read()?;
        let offered = languages.clone();
        let setup_input = input.setup_config.read()?;
        let setup_input = setup_input.map(|it| SetupInput::format(ceilings, &offered).read(&it));
        let (mut setup, unread_services) = Setup::new(setup_input.transpose()?, ceilings)?;
        templates.iter().filter_map(AnyTemplate::setup).for_each(|added| setup.merge(added));
        let context = CriteriaContext {
            templates: &templates,
            languages: &languages,
            setup: &setup,
            ceilings,
        };
        let criteria = input.criteria_config.read()?;
        let policy = match policy {
            Some(policy) => policy,
            None => Policy {
                schedule: input.schedule.read()?,
                manual_items: criteria.manual.read()?,
                is_per_team: input.per_team.read()?.unwrap_or_default(),
                report: input.feedback_config,
            },
        };
        let criteria = Criteria::new(criteria, &context)?;

        let tests = criteria.tests_in_tree_order();
        for &language in &languages {
            if tests.iter().any(|test| test.check.runs_default_command(language)) {
                setup.build_by_default(language);
            }
        }
        let mut services = BTreeMap::new();
        if tests.iter().any(|test| test.check.needs_service()) {
            let limits = setup.limits.of_runs.resolve(ceilings);
            let missing = input.setup_config.missing("is required by the API tests");
            services = service::read_all(&unread_services, &languages, limits, &missing)?;
        }
        // Where any attempt may be the best, a grade must not depend on the length of the queue.
        let keeps_each = policy.schedule.as_ref().is_some_and(|it| it.counts == Counts::Best);
        Ok(Self {
            external_id: input.external_assignment_id,
            course: input.course,
            languages,
            templates,
            criteria,
            setup,
            services,
            include_feedback: input.include_feedback,
            webhooks: input.webhooks.into_iter().collect(),
            replaces_waiting: input.replaces_waiting.unwrap_or_default() && !keeps_each,
            warnings: warnings.take(),
            policy,
            time_per_submission: Duration::from_secs(ceilings.submission_s),
            time_per_job: ceilings.job_time(),
        })
    }

    /// Returns what the sandbox of a submission in this language must be like.
    pub fn requirements(&self, language: Language) -> Requirements {
        let tests = self.criteria.tests_in_tree_order();
        Requirements {
            language,
            image: self.setup.images.get(&language).cloned(),
            toolchain: tests.iter().find_map(|test| test.check.toolchain(language)),
            folder_mb: self.setup.limits.folder_mb(),
        }
    }

    /// Lists the keys of all the assets that grading may fetch.
    pub fn asset_keys(&self) -> BTreeSet<&str> {
        let tests = self.criteria.tests_in_tree_order();
        let injected = self.setup.assets.iter().map(|asset| &*asset.source);
        injected.chain(tests.into_iter().flat_map(|test| test.check.asset_keys())).collect()
    }

    /// Returns the language in which a submission is graded.
    pub fn language_for(&self, asked: Option<Language>) -> Result<Language, LanguageNotOffered> {
        Language::choose(asked, &self.languages)
    }
}

/// Finds each template that `template_name` lists, among the built-in ones and `own`.
fn choose_templates(
    template_name: &Deferred<IndexSet<String>>,
    rules: &Rules,
    own: Vec<CustomTemplate>,
) -> Result<Vec<AnyTemplate>, Invalid> {
    let mut offered = Vec::from_iter(rules.templates.iter().copied().map(AnyTemplate::BuiltIn));
    offered.extend(own.into_iter().map(|template| AnyTemplate::Custom(Arc::new(template))));

    let field = template_name.field();
    let known = || Vec::from_iter(offered.iter().map(AnyTemplate::name)).join(", ");
    let mut templates: Vec<AnyTemplate> = Vec::new();
    for name in template_name.read()? {
        // A later release may build in a name that an assignment already uses for its own.
        let template = offered.iter().rfind(|template| template.answers_to(&name));
        let template = template.ok_or_else(|| {
            field.invalid(format!("names {}, but the templates are: {}", quote(&name), known()))
        })?;
        if !templates.iter().any(|listed| listed.name() == template.name()) {
            templates.push(template.clone());
        }
    }
    if templates.is_empty() {
        return Err(field.invalid(format!("must name at least one of: {}", known())));
    }
    Ok(templates)
}
