//! Shows a saved assignment as the API returns it, and copies stored templates into a new one.

use std::borrow::Cow;
use std::fmt::Display;

use gradefleet_engine::assignment::input::{AssignmentInput, course_of, template_names};
use gradefleet_engine::input::format::{Key, Shape, list, object_schema};
use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::language::{Language, Languages};
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::template::is_reserved;
use indexmap::{IndexMap, IndexSet};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::ApiError;
use super::templates::stored_template;
use crate::Dispatcher;

const COURSE: &str = "course";
const LANGUAGES: &str = "languages";
/// The assignment's custom templates. A reply leaves this key out when there are none.
const TEMPLATES: &str = "templates";
/// Marks an entry of an assignment's `templates` as the copy of a stored template.
const STORED: &str = "stored";

/// A saved assignment as a reply shows it: each declared key as it was sent, or else its default.
#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct SavedAssignment {
    #[serde(skip)]
    pub external_assignment_id: String,
    #[serde(skip)]
    pub languages: Vec<Language>,
    members: IndexMap<&'static str, Box<RawValue>>,
}

fn assignment_keys() -> Vec<Key<'static>> {
    AssignmentInput::keys(&Ceilings::HIGHEST).list()
}

impl SavedAssignment {
    /// Does not validate again, so that an assignment stays readable after the limits are lowered.
    pub fn read(text: &RawValue, known: Languages) -> Result<Self, Invalid> {
        let saved = Field::root(text).knowing(known).object()?;
        let external_assignment_id = saved.required("external_assignment_id")?.string()?;
        let language = |field: &Field| {
            let name = field.string()?;
            // The operator may have taken the language out of the settings since.
            field.languages().find(&name).or(Language::named(&name)).map_err(|it| field.invalid(it))
        };
        let languages = IndexSet::<_>::from_iter(saved.required(LANGUAGES)?.each(language)?);
        let languages = Vec::from_iter(languages);
        let has_templates = !saved.list(TEMPLATES, |_| Ok(()))?.is_empty();

        let mut members = IndexMap::new();
        for key in assignment_keys() {
            let value = match (key.name, saved.get(key.name)) {
                (TEMPLATES, _) if !has_templates => continue,
                (LANGUAGES, _) => to_raw_value(&languages),
                (COURSE, Some(_)) => to_raw_value(&course_of(text)),
                (_, Some(sent)) => Ok(sent.raw().to_owned()),
                (_, None) => to_raw_value(&key.default),
            };
            members.insert(key.name, value.expect("it holds only JSON"));
        }
        Ok(Self { external_assignment_id, languages, members })
    }
}

impl JsonSchema for SavedAssignment {
    fn schema_name() -> Cow<'static, str> {
        "SavedAssignment".into()
    }

    /// Promises only the type of each key, because the values come back as they were sent.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let shown = |mut key: Key<'static>| {
            key.is_required = key.name != TEMPLATES;
            key.is_nullable &= key.is_required && key.default.is_none();
            match (key.name, key.shape) {
                (LANGUAGES, _) => {
                    key.with_schema(|generator| list(Language::format()).schema(generator))
                }
                (_, Shape::Any) => key.with_schema(|_| json!({"type": "object"})),
                (_, shape) => key.with_schema(move |_| shape.schema()),
            }
        };
        let keys = Vec::from_iter(assignment_keys().into_iter().map(shown));
        object_schema(&keys, generator).try_into().expect("the schema is an object")
    }
}

/// Returns true if a reply would show the two assignments alike. A client that sends back what it
/// read may order keys and spell numbers in its own way.
pub(super) fn means_the_same(
    old: &RawValue,
    new: &RawValue,
    known: Languages,
) -> Result<bool, ApiError> {
    let shown = |text| to_raw_value(&SavedAssignment::read(text, known)?).map_err(unreadable);
    Ok(Field::root(&shown(old)?).same_value(&Field::root(&shown(new)?)))
}

/// One entry of an assignment's `templates`, before the assignment is validated.
struct ListedTemplate<'a> {
    name: String,
    is_stored_copy: bool,
    text: &'a RawValue,
}

/// Returns the assignment with a fresh copy of each stored template that it names. A run pins the
/// whole assignment, so no later change to a template reaches work that was already accepted.
pub(super) async fn with_stored_copies(
    app: &Dispatcher,
    assignment: &RawValue,
) -> Result<Box<RawValue>, ApiError> {
    let body = Field::root(assignment).object()?;
    let listed = body.list(TEMPLATES, |field| {
        let template = field.object()?;
        let name = template.required("name")?.string()?;
        Ok(ListedTemplate {
            name,
            is_stored_copy: template.flag(STORED, false)?,
            text: field.raw(),
        })
    })?;
    let wanted = body.optional("template_name", |field| template_names().read(field))?;

    let course = course_of(assignment);
    let own = Vec::from_iter(listed.iter().filter(|template| !template.is_stored_copy));
    let mut templates = Vec::from_iter(own.iter().map(|template| template.text.to_owned()));
    for name in wanted.unwrap_or_default() {
        if own.iter().any(|template| template.name == name) {
            continue;
        }
        let stored = if is_reserved(&name) {
            None
        } else {
            stored_template(app, course.as_slice(), &name).await?
        };
        if let Some(text) = stored {
            templates.push(Field::root(&text).object()?.with_members(&[(STORED, RawValue::TRUE)]));
        } else if let Some(earlier_copy) = listed.iter().find(|template| template.name == name) {
            templates.push(earlier_copy.text.to_owned());
        }
    }
    if templates.is_empty() && listed.is_empty() {
        return Ok(assignment.to_owned());
    }
    let templates = to_raw_value(&templates).map_err(ApiError::internal)?;
    Ok(body.with_members(&[(TEMPLATES, &templates)]))
}

pub(super) fn unreadable(error: impl Display) -> ApiError {
    ApiError::internal(format!("a saved assignment is unreadable: {error}"))
}
