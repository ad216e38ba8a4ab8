//! Defines the bodies and replies of the routes for grades, schedules and rosters.

use gradefleet_engine::assignment::policy::{ManualItem, Policy};
use gradefleet_engine::assignment::schedule::{
    Counts, Extension, HiddenResults, LatePenalty, Terms,
};
use gradefleet_engine::grades::{Adjustment, Grade, Student};
use gradefleet_engine::input::format::*;
use gradefleet_engine::submission::MAX_NAME_CHARS;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::identity::name_up_to;
use crate::store::AssignmentEntry;

const MAX_STUDENTS: usize = 50_000;

/// What students may know of an assignment.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AssignmentOutline {
    pub external_assignment_id: String,
    pub course: Option<String>,
    pub is_active: bool,
    /// The schedule's limits, for a student without an extension.
    pub terms: Terms,
    pub late_penalties: Vec<LatePenalty>,
    pub counts: Counts,
    pub hidden_results: HiddenResults,
    /// Whether staff have released the results of hidden tests.
    pub released: bool,
    pub manual_items: Vec<ManualItem>,
    pub per_team: bool,
}

impl AssignmentOutline {
    pub fn of(entry: AssignmentEntry, policy: &Policy) -> Self {
        let schedule = policy.schedule.clone().unwrap_or_default();
        Self {
            external_assignment_id: entry.external_id,
            course: entry.course,
            is_active: entry.is_active,
            terms: schedule.terms,
            late_penalties: schedule.late_penalties,
            counts: schedule.counts,
            hidden_results: schedule.hidden_results,
            released: entry.is_released,
            manual_items: policy.manual_items.clone(),
            per_team: policy.is_per_team,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GradeList {
    /// They are in the order of the students' names.
    pub grades: Vec<Grade>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}OfUser")]
pub struct OfUser<T> {
    pub external_user_id: String,
    #[serde(flatten)]
    pub entry: T,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExtensionList {
    pub extensions: Vec<OfUser<Extension>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AdjustmentList {
    /// Those that hold now.
    pub adjustments: Vec<OfUser<Adjustment>>,
    /// Every adjustment and removal, oldest first.
    pub history: Vec<OfUser<Adjustment>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Roster {
    pub students: Vec<Student>,
}

json_object! {
    /// It replaces the course's whole roster.
    pub struct RosterInput {
        pub students: Vec<Student> = required(students()),
    }
    .named("NewRoster")
    .example(|| json!({"students": [{"external_user_id": "101", "name": "first", "team": "red"}]}))
}

json_object! {
    struct StudentInput {
        external_user_id: String = required(name_up_to(MAX_NAME_CHARS)),
        name: Option<String> = optional(string_up_to(MAX_NAME_CHARS)),
        team: Option<String> = optional(string_up_to(MAX_NAME_CHARS)),
    }
    .named("NewStudent")
}

fn students<'a>() -> Format<'a, Vec<Student>> {
    let filled = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let student =
        StudentInput::format().map(move |StudentInput { external_user_id, name, team }| Student {
            external_user_id,
            name: filled(name),
            team: filled(team),
        });
    let students = list_with_unique_names(student, |student| &student.external_user_id);
    students.keyword("maxItems", MAX_STUDENTS).then(|students, field| match students.len() {
        ..=MAX_STUDENTS => Ok(students),
        _ => Err(field.invalid(format!("has more than {MAX_STUDENTS} students"))),
    })
}
