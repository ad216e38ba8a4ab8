//! An assignment, checked once and ready to grade with.

pub mod criteria;
pub(crate) mod paths;
pub(crate) mod report_options;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;

use self::criteria::Criteria;
use self::report_options::ReportOptions;
use crate::check::Template;
use crate::input::json::{Field, Invalid, Object, quote};
use crate::input::language::{Language, LanguageNotOffered};
use crate::input::limits::Ceilings;
use crate::platform::Service;
use crate::setup::Setup;
pub use crate::setup::{self, service};
use crate::template::custom::CustomTemplate;
use crate::template::{self, AnyTemplate};

/// What assignments may use.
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
    /// Never empty. The first is the default.
    pub languages: Vec<Language>,
    pub templates: Vec<AnyTemplate>,
    pub criteria: Criteria,
    /// Already merged with what the templates contribute.
    pub setup: Setup,
    /// Empty without an API test.
    pub services: BTreeMap<Language, Service>,
    pub include_feedback: bool,
    /// Names of the operator's destinations, which the caller checks.
    pub webhooks: IndexSet<String>,
    pub(crate) report: ReportOptions,
    pub(crate) time_per_submission: Duration,
    pub(crate) time_per_job: Duration,
}

impl Assignment {
    /// Reads the body of `POST /configs`.
    pub fn read(field: &Field, rules: &Rules) -> Result<Self, Invalid> {
        let body = field.object()?;
        let id_field = body.required("external_assignment_id")?;
        let external_id = id_field.string_up_to(255)?;
        if external_id.is_empty() {
            return Err(id_field.invalid("must not be empty"));
        }
        let templates = read_templates(&body, rules)?;
        let languages = read_languages(body.required("languages")?)?;
        let mut setup = Setup::read(body.get("setup_config"), &rules.ceilings)?;
        templates.iter().filter_map(AnyTemplate::setup).for_each(|blocks| setup.merge(blocks));
        let criteria = Criteria::read(
            body.required("criteria_config")?,
            &criteria::CriteriaContext {
                templates: &templates,
                languages: &languages,
                setup: &setup,
                ceilings: &rules.ceilings,
            },
        )?;
        let mut services = BTreeMap::new();
        if criteria.tests_in_tree_order().iter().any(|test| test.check.needs_service()) {
            let limits = setup.test_limits.resolve(&rules.ceilings);
            services = service::read_all(&body, &languages, limits)?;
        }
        Ok(Self {
            external_id,
            languages,
            templates,
            criteria,
            setup,
            services,
            webhooks: body.list("webhooks", Field::string)?.into_iter().collect(),
            include_feedback: body.flag("include_feedback", true)?,
            report: body.optional("feedback_config", ReportOptions::read)?.unwrap_or_default(),
            time_per_submission: Duration::from_secs(rules.ceilings.submission_s),
            time_per_job: rules.ceilings.job_time(),
        })
    }

    /// The names of the parameters that a test type takes.
    pub fn parameters_of(&self, test_type: &str) -> Option<Vec<&str>> {
        let mut types = self.templates.iter().flat_map(AnyTemplate::test_types);
        types.find(|known| known.name() == test_type).map(|known| known.parameter_names())
    }

    /// The language in which a submission is graded.
    pub fn language_for(&self, asked: Option<Language>) -> Result<Language, LanguageNotOffered> {
        Language::choose(asked, &self.languages)
    }
}

/// The names in a `template_name`.
pub fn template_names(field: &Field) -> Result<IndexSet<String>, Invalid> {
    let list = field.string_up_to(100)?;
    Ok(list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect())
}

fn read_templates(body: &Object, rules: &Rules) -> Result<Vec<AnyTemplate>, Invalid> {
    let mut offered = Vec::from_iter(rules.templates.iter().copied().map(AnyTemplate::BuiltIn));
    let mut own_names = IndexSet::new();
    offered.extend(body.list("templates", |field| {
        let template = CustomTemplate::read(field, &rules.ceilings)?;
        match own_names.insert(template.name.clone()) {
            true => Ok(AnyTemplate::Custom(Arc::new(template))),
            false => Err(field.invalid(format!("is a second {}", quote(&template.name)))),
        }
    })?);

    let field = body.required("template_name")?;
    let known = || Vec::from_iter(offered.iter().map(AnyTemplate::name)).join(", ");
    let mut templates: Vec<AnyTemplate> = Vec::new();
    for name in template_names(field)? {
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

fn read_languages(field: &Field) -> Result<Vec<Language>, Invalid> {
    let languages: IndexSet<_> = field.each(Language::read)?.into_iter().collect();
    if languages.is_empty() {
        return Err(field.invalid("must name at least one language"));
    }
    Ok(languages.into_iter().collect())
}
