//! Declares the keys of an assignment: the body of `POST /configs`.
//!
//! An update, the reply that shows a saved assignment, and the schemas of all three are derived
//! from this one declaration. To add a key, add a line here or in the part that it belongs to.

use indexmap::IndexSet;
use serde_json::json;
use serde_json::value::RawValue;

use super::criteria::CriteriaInput;
use super::report_options::{ReportOptions, feedback_config};
use super::schedule::Schedule;
use crate::input::format::*;
use crate::input::json::Field;
use crate::input::language::Language;
use crate::input::limits::Ceilings;
use crate::input::warnings::warn;
use crate::setup::SetupInput;
use crate::template::custom::CustomTemplate;

pub const MAX_COURSE_CHARS: usize = 255;
/// Keys that a reply of the API adds, and that a file which was saved from one still has. The last
/// two are for the editor and for `gradefleet check`.
const IGNORED_KEYS: &[&str] =
    &["id", "version", "is_active", "created_at", "updated_at", "warnings", "$schema", "solutions"];

// The deferred keys depend on one another, so `Assignment::read` reads them in an order of its own.
json_object! {
    /// What is graded, and how. An unknown key is accepted at every level, with a warning.
    pub struct AssignmentInput<'a>(ceilings: &'a Ceilings) {
        /// The name by which submissions refer to the assignment.
        pub(super) external_assignment_id: String = required(external_id()),
        /// The course whose staff and students may use the assignment.
        pub(super) course: Option<String> = or_default(course()),
        /// One or more templates, with commas between them: `input_output`, `unit_testing`,
        /// `static_analysis`, `webdev`, `api`, `dialogue`, `sql`, `gradescope` or a custom one.
        pub(super) template_name: Deferred<'a, IndexSet<String>> =
            required(template_names()).deferred(),
        pub(super) criteria_config: Deferred<'a, CriteriaInput<'a>> =
            required(CriteriaInput::format(ceilings)).deferred(),
        /// The languages that submissions may be in. The first is the default.
        pub(super) languages: Deferred<'a, Vec<Language>> = required(languages()).deferred(),
        pub(super) setup_config: Deferred<'a, Option<Field<'a>>> =
            optional(SetupInput::format(ceilings, &[]).unread()).deferred(),
        /// How the student's report is laid out.
        pub(super) feedback_config: ReportOptions = feedback_config(),
        /// Whether a completed submission gets a report for the student.
        pub(super) include_feedback: bool = or(boolean(), true),
        /// The names of the operator's webhooks that receive each result.
        pub(super) webhooks: Vec<String> = or(list(string()), Vec::new()),
        /// Whether a new submission cancels those of its user that are still waiting.
        pub(super) replaces_waiting: Option<bool> = optional(boolean()),
        /// When work is taken, what lateness costs, and which attempt counts.
        pub(super) schedule: Deferred<'a, Option<Schedule>> = or_default(Schedule::format()).deferred(),
        /// Whether a submission counts for each member of its sender's team on the course's roster.
        pub(super) per_team: Deferred<'a, Option<bool>> = optional(boolean()).deferred(),
        /// Custom templates that `template_name` may name.
        pub(super) templates: Vec<CustomTemplate> = or_default(custom_templates(ceilings)),
    }
    .ignoring(IGNORED_KEYS)
    .example(|| json!({
        "external_assignment_id": "hello",
        "template_name": "input_output",
        "languages": ["python"],
        "criteria_config": {"base": {"weight": 100, "tests": [{
            "name": "Greets", "type": "expect_output",
            "program_command": "CMD", "expected_output": "hello",
        }]}},
    }))
}

fn external_id<'a>() -> Format<'a, String> {
    string_up_to(255).keyword("minLength", 1).then(|id, field| match id.is_empty() {
        true => Err(field.invalid("must not be empty")),
        false => Ok(id),
    })
}

/// Any value is accepted, because saved assignments may have this key for a purpose of their own.
fn course<'a>() -> Format<'a, Option<String>> {
    string_or_digits().read_with(|field| {
        let name = field.text().ok().filter(|name| name.chars().count() <= MAX_COURSE_CHARS);
        if name.is_none() {
            warn(
                field,
                &format!(
                    "This names no course. Give a text of up to {MAX_COURSE_CHARS} characters."
                ),
            );
        }
        Ok(name.filter(|name| !name.is_empty()))
    })
}

/// Reads only the course from an assignment's text.
pub fn course_of(assignment: &RawValue) -> Option<String> {
    course().read(Field::root(assignment).object().ok()?.get("course")?).ok()?
}

/// Returns the format of `template_name`, which is read as the names that it lists.
pub fn template_names<'a>() -> Format<'a, IndexSet<String>> {
    string_up_to(100).keyword("minLength", 1).map(|list| {
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
    })
}

/// Returns the format of `languages`. Repeats are dropped.
fn languages<'a>() -> Format<'a, Vec<Language>> {
    list(Language::format()).keyword("minItems", 1).then(|languages, field| {
        if languages.is_empty() {
            return Err(field.invalid("must name at least one language"));
        }
        Ok(IndexSet::<_>::from_iter(languages).into_iter().collect())
    })
}

fn custom_templates<'a>(ceilings: &'a Ceilings) -> Format<'a, Vec<CustomTemplate>> {
    let read = move |field: &Field| CustomTemplate::read(field, ceilings);
    let template = CustomTemplate::format(ceilings).read_with(read);
    list_with_unique_names(template, |template| &template.name)
}
