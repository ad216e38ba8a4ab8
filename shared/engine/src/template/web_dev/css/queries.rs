//! Implements the web tests that read a stylesheet.

use super::{Declaration, Stylesheet, normalised};
use crate::template::web_dev::arguments::Arguments;
use crate::template::web_dev::lines::Lines;
use crate::template::web_dev::tally::{Requirement, Tally, Violation};

pub fn css_uses_property(sheet: &Stylesheet, given: &Arguments) -> Tally {
    let (property, value) = (given.lowercase("prop"), normalised(given.text("value")));
    let is_wanted = |declaration: &&Declaration| {
        declaration.property == property && declaration.value.contains(&value)
    };
    Tally::any(sheet.declarations.iter().filter(is_wanted))
}

pub fn has_style(sheet: &Stylesheet, given: &Arguments) -> Tally {
    let property = given.lowercase("style");
    let matching = sheet.declarations.iter().filter(|declaration| declaration.property == property);
    Tally::at_least(given.integer("count"), matching)
}

pub fn count_over_usage(sheet: &Stylesheet, given: &Arguments) -> Tally {
    let (sought, allowed) = (given.text("text"), given.integer("max_allowed"));
    let violation = |line| Violation::at(line, sought);
    if sought.contains("/*") {
        let lines = Lines::of(&sheet.text);
        Tally::at_most(
            allowed,
            sheet.text.match_indices(sought).map(|(at, _)| violation(lines.at(at))),
        )
    } else {
        Tally::at_most(allowed, sheet.lines_outside_comments(sought).map(violation))
    }
}

pub fn check_id_selector_over_usage(sheet: &Stylesheet, given: &Arguments) -> Tally {
    let ids = sheet.ids.iter().map(|id| Violation::at(id.line, &format!("#{}", id.text)));
    Tally::at_most(given.integer("max_allowed"), ids)
}

pub fn uses_relative_units(sheet: &Stylesheet, _: &Arguments) -> Tally {
    Tally::any(sheet.declarations.iter().filter(|declaration| declaration.has_relative_unit))
}

pub fn check_media_queries(sheet: &Stylesheet, _: &Arguments) -> Tally {
    Tally::counted(sheet.media_queries, Requirement::AtLeast(1))
}

pub fn check_flexbox_usage(sheet: &Stylesheet, _: &Arguments) -> Tally {
    Tally::any(sheet.declarations.iter().filter(
        |declaration| match declaration.property.as_str() {
            "display" => ["flex", "inline-flex"].contains(&without_priority(&declaration.value)),
            property => property == "flex" || property.starts_with("flex-"),
        },
    ))
}

fn without_priority(value: &str) -> &str {
    match value.rsplit_once('!') {
        Some((plain, priority)) if priority.trim_start() == "important" => plain.trim_end(),
        _ => value,
    }
}
