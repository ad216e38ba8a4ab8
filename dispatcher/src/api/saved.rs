//! Reading and editing the text of a saved assignment.

use std::fmt::Display;

use gradefleet_engine::assignment::template_names;
use gradefleet_engine::json::{Field, Invalid, Kind, Object};
use gradefleet_engine::language::Language;
use gradefleet_fleet::schema::AnyObject;
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::ApiError;
use super::templates::built_in;
use crate::Dispatcher;

const CLEARABLE: [&str; 3] = ["setup_config", "feedback_config", "templates"];
const UPDATABLE: [&str; 5] =
    ["template_name", "criteria_config", "languages", "include_feedback", "webhooks"];
/// Marks an entry of an assignment's `templates` as the copy of a stored one.
const STORED: &str = "stored";

/// A saved assignment.
#[derive(Serialize, JsonSchema)]
pub(super) struct Saved {
    pub external_assignment_id: String,
    template_name: String,
    #[schemars(with = "AnyObject")]
    criteria_config: Box<RawValue>,
    pub languages: IndexSet<Language>,
    #[schemars(with = "Option<AnyObject>")]
    setup_config: Option<Box<RawValue>>,
    #[schemars(with = "Option<AnyObject>")]
    feedback_config: Option<Box<RawValue>>,
    include_feedback: bool,
    webhooks: Vec<String>,
    /// Its own custom templates, and its copies of stored ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<AnyObject>")]
    templates: Vec<Box<RawValue>>,
}

/// `None` if the changes name no part of the assignment.
pub(super) fn updated(old: &RawValue, changes: &Object) -> Result<Option<Box<RawValue>>, ApiError> {
    let mut named = Vec::new();
    for key in UPDATABLE.into_iter().chain(CLEARABLE) {
        let Some(value) = changes.members.get(key) else { continue };
        if value.kind() == Kind::Null && !CLEARABLE.contains(&key) {
            return Err(value.invalid("cannot be cleared; leave it out to keep it").into());
        }
        named.push((key, value.raw()));
    }
    let old = Field::root(old).object().map_err(unreadable)?;
    Ok((!named.is_empty()).then(|| with_members(&old, &named)))
}

/// A client that sends back what it read may order keys and spell numbers in its own way.
pub(super) fn means_the_same(old: &RawValue, new: &RawValue) -> Result<bool, ApiError> {
    let shown = |text| to_raw_value(&Saved::read(text)?).map_err(unreadable);
    Ok(Field::root(&shown(old)?).same_value(&Field::root(&shown(new)?)))
}

impl Saved {
    /// It does not validate again: an assignment stays readable when the limits have been lowered.
    pub fn read(text: &RawValue) -> Result<Self, Invalid> {
        let saved = Field::root(text).object()?;
        Ok(Self {
            external_assignment_id: saved.required("external_assignment_id")?.string()?,
            template_name: saved.required("template_name")?.string()?,
            criteria_config: saved.required("criteria_config")?.opaque_object()?,
            languages: saved.list("languages", Language::read)?.into_iter().collect(),
            setup_config: saved.optional("setup_config", Field::opaque_object)?,
            feedback_config: saved.optional("feedback_config", Field::opaque_object)?,
            include_feedback: saved.flag("include_feedback", true)?,
            webhooks: saved.list("webhooks", Field::string)?,
            templates: saved.list("templates", Field::opaque_object)?,
        })
    }
}

/// The assignment, with a present copy of each stored template that it names. Runs pin it whole,
/// so no later change to a template reaches work that was accepted.
pub(super) async fn with_stored_copies(
    app: &Dispatcher,
    assignment: &RawValue,
) -> Result<Box<RawValue>, ApiError> {
    let body = Field::root(assignment).object()?;
    let listed = body.list("templates", |field| {
        let template = field.object()?;
        Ok((template.required("name")?.string()?, template.flag(STORED, false)?, field.raw()))
    })?;
    let wanted = body.optional("template_name", template_names)?.unwrap_or_default();
    let own = listed.iter().filter(|(_, is_copy, _)| !is_copy);
    let mut templates = Vec::from_iter(own.clone().map(|&(_, _, text)| text.to_owned()));
    for name in wanted.iter().filter(|&name| !own.clone().any(|it| it.0 == *name)) {
        let present = match built_in(name) {
            Some(_) => None,
            None => app.records.template(name).await?,
        };
        templates.extend(match present {
            Some(text) => {
                Some(with_members(&Field::root(&text).object()?, &[(STORED, RawValue::TRUE)]))
            }
            None => listed.iter().find(|it| it.0 == *name).map(|it| it.2.to_owned()),
        });
    }
    if templates.is_empty() && listed.is_empty() {
        return Ok(assignment.to_owned());
    }
    let templates = to_raw_value(&templates).map_err(ApiError::internal)?;
    Ok(with_members(&body, &[("templates", &templates)]))
}

/// A member that is replaced keeps its place.
pub(super) fn with_members(object: &Object, new: &[(&str, &RawValue)]) -> Box<RawValue> {
    let members = object.members.iter().map(|(key, field)| (key.as_str(), field.raw()));
    let members = IndexMap::<_, _>::from_iter(members.chain(new.iter().copied()));
    to_raw_value(&members).expect("it holds only JSON")
}

fn unreadable(error: impl Display) -> ApiError {
    ApiError::internal(format!("a saved assignment is unreadable: {error}"))
}
