//! Gathers the keys of an assignment that turn a score into a grade, and that say what students are told.
//!
//! These keys act as they stand now, whichever version of the assignment a submission was graded with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::report_options::{ReportOptions, feedback_config};
use super::schedule::{HiddenResults, Schedule};
use crate::input::format::*;
use crate::input::json::{Field, Kind, Object};
use crate::input::warnings::warn;

const MAX_ITEM_NAME_CHARS: usize = 100;
const MAX_ITEMS: usize = 100;

json_object! {
    /// A part of the grade that staff score by hand.
    struct ManualItemInput {
        name: String = required(string_up_to(MAX_ITEM_NAME_CHARS).keyword("minLength", 1)),
        /// Its share of the grade's 100 points. The tests share what all items leave.
        points: f64 = required(number(0.01, 100.0)),
        /// What staff look for. Students can read it.
        description: Option<String> = optional(string_up_to(2000)),
    }
    .named("ManualItemDeclaration")
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManualItem {
    pub name: String,
    pub points: f64,
    pub description: Option<String>,
}

#[derive(Debug)]
pub struct Policy {
    pub schedule: Option<Schedule>,
    pub manual_items: Vec<ManualItem>,
    /// Whether a submission counts for each member of its sender's team.
    pub is_per_team: bool,
    pub(crate) report: ReportOptions,
}

/// What is not a list is let pass, since a client may use this key for a purpose of its own.
pub(super) fn manual_items<'a>() -> Format<'a, Vec<ManualItem>> {
    let item =
        ManualItemInput::format().then(|ManualItemInput { name, points, description }, field| {
            // The name stands in a route's path, where these cannot.
            match ["", ".", ".."].contains(&name.trim()) {
                true => Err(field.invalid("needs a name")),
                false => Ok(ManualItem { name, points, description }),
            }
        });
    let items = list_with_unique_names(item, |item| &item.name).keyword("maxItems", MAX_ITEMS);
    items.clone().read_with(move |field| {
        if field.kind() != Kind::List {
            warn(field, "This adds no items. Give a list of objects with a name and points.");
            return Ok(Vec::new());
        }
        let items = items.read(field)?;
        match items.iter().map(|item| item.points).sum::<f64>() {
            _ if items.len() > MAX_ITEMS => {
                Err(field.invalid(format!("has more than {MAX_ITEMS} items")))
            }
            total if total > 100.000_001 => {
                Err(field.invalid(format!("has {total} points, of 100 in all")))
            }
            _ => Ok(items),
        }
    })
}

impl Policy {
    /// Reads a stored assignment. A key that is not valid has no effect, since it was then saved by a
    /// release to which it meant nothing.
    pub fn of_stored(assignment: &RawValue) -> Self {
        Field::root(assignment)
            .object()
            .ok()
            .and_then(|root| Self::within(&root))
            .unwrap_or_default()
    }

    fn within(root: &Object) -> Option<Self> {
        let criteria = root.get("criteria_config").and_then(|field| field.object().ok());
        let manual = criteria.and_then(|it| manual_items().read(it.get("manual")?).ok());
        Some(Self {
            schedule: root.get("schedule").and_then(|field| Schedule::format().read(field).ok()?),
            manual_items: manual.unwrap_or_default(),
            is_per_team: root.flag("per_team", false).unwrap_or_default(),
            report: feedback_config().read(root, "feedback_config").ok()?,
        })
    }

    /// Says whether there is a time during which students must not learn how hidden tests went.
    pub fn delays_hidden_results(&self) -> bool {
        self.schedule.as_ref().is_some_and(|it| it.hidden_results != HiddenResults::AtOnce)
    }

    /// Says whether the assignment uses anything that only a fleet with a database can keep.
    pub fn needs_database(&self) -> bool {
        self.schedule.is_some() || !self.manual_items.is_empty() || self.is_per_team
    }
}

impl Default for Policy {
    fn default() -> Self {
        let empty = Field::parse(b"{}").and_then(|field| field.object());
        empty.ok().and_then(|root| Self::within(&root)).expect("every key is optional")
    }
}
