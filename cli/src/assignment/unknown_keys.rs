//! Finds the keys of an assignment that grading ignores, which are most often slips.

use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::json::quote;
use gradefleet_engine::language::Language;
use gradefleet_fleet::schema;
use serde_json::{Map, Value, json};

use super::ParsedAssignment;
use crate::report::one_line;

/// Below this, two names have too little in common to suggest one for the other.
const SIMILAR: f64 = 0.7;
/// What a reply of the API adds, and a file that was saved from one still has.
const OF_REPLIES: [&str; 6] = ["id", "version", "is_active", "created_at", "updated_at", "$schema"];

struct Search<'a> {
    schema: &'a Value,
    assignment: &'a Assignment,
    /// Each key with its advice, where it first stands and how often.
    found: Vec<(String, String, usize)>,
}

pub fn warnings(written: &ParsedAssignment) -> Vec<String> {
    let schema = &json!(schema::named("assignment"));
    let mut search = Search { schema, assignment: &written.parsed, found: Vec::new() };
    search.visit(&serde_json::from_str(&written.json).unwrap_or_default(), schema, "");
    let sentence = |(advice, place, count): (String, String, usize)| {
        let place =
            if place.is_empty() { "At the top".into() } else { format!("In {}", &place[1..]) };
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        one_line(&format!("{place}{others}, {advice}"))
    };
    search.found.into_iter().map(sentence).collect()
}

impl<'a> Search<'a> {
    fn visit(&mut self, value: &Value, shape: &'a Value, place: &str) {
        let shape =
            shape["$ref"].as_str().and_then(|it| self.schema.pointer(&it[1..])).unwrap_or(shape);
        for choice in shape["anyOf"].as_array().into_iter().flatten() {
            self.visit(value, choice, place);
        }
        if let Some((items, shape)) = value.as_array().zip(shape.get("items")) {
            for (index, item) in items.iter().enumerate() {
                self.visit(item, shape, &format!("{place}[{index}]"));
            }
        }
        let Some(members) = value.as_object() else { return };
        for (key, member) in members {
            let key = declared_name(key, members, shape);
            let inner = shape["properties"].get(key).or(shape.get("additionalProperties"));
            inner
                .into_iter()
                .for_each(|inner| self.visit(member, inner, &format!("{place}.{key}")));
        }
        let Some(declared) = shape["properties"].as_object() else { return };
        let mut known = Vec::from_iter(declared.keys().map(String::as_str));
        let mut given =
            Vec::from_iter(members.keys().map(|key| declared_name(key, members, shape)));
        if place.is_empty() {
            given.retain(|key| !OF_REPLIES.contains(key));
            known.push("solutions");
        } else if declared.contains_key("hidden") {
            let test_type =
                value["type"].as_str().filter(|it| !it.is_empty()).or(value["name"].as_str());
            known.extend(
                test_type.and_then(|it| self.assignment.parameters_of(it)).unwrap_or_default(),
            );
            let listed = value["parameters"].as_array().into_iter().flatten();
            given.extend(listed.filter_map(|parameter| parameter["name"].as_str()));
            given.extend(
                value["parameters"].as_object().iter().flat_map(|it| it.keys().map(String::as_str)),
            );
        }
        for key in given.into_iter().filter(|key| !known.contains(key)) {
            self.note(key, &known, place);
        }
    }

    fn note(&mut self, key: &str, known: &[&str], place: &str) {
        let likeness = |name: &&str| strsim::jaro_winkler(&key.to_lowercase(), name);
        let nearest = known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let suggestion = nearest.filter(|name| likeness(name) > SIMILAR);
        let suggestion =
            suggestion.map(|name| format!(" Did you mean '{name}'?")).unwrap_or_default();
        let advice = format!("{} is unknown and has no effect.{suggestion}", quote(key));
        match self.found.iter_mut().find(|(earlier, _, _)| *earlier == advice) {
            Some((_, _, count)) => *count += 1,
            None => self.found.push((advice, place.to_owned(), 1)),
        }
    }
}

/// A language's name is a key in any case, unless it also stands there in lower case.
fn declared_name<'k>(key: &'k str, members: &Map<String, Value>, shape: &Value) -> &'k str {
    let language = key.parse().map(Language::name).ok();
    let is_declared = |name: &&str| shape["properties"].get(name).is_some();
    language.filter(is_declared).filter(|name| !members.contains_key(*name)).unwrap_or(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_at_any_level_is_named_once_with_the_nearest_known_key() {
        let test = json!({"name": "expect_output", "program_command": "CMD", "expected_ouput": "1",
                          "limits": {"cpu": 1}, "parameters": [{"name": "zzz", "value": {"any": 1}}]});
        let json = json!({
            "external_assignment_id": "a", "template_name": "IO", "languages": ["c"], "solution": {}, "id": 1,
            "setup_config": {"c": {"setup_comands": [], "files": {"any.h": ""}}, "limits": {"wall_s": 1}},
            "criteria_config": {"base": {"weight": 1, "tests": [test, test]}},
        });
        let written = ParsedAssignment::parse(json.to_string(), Default::default()).unwrap();
        assert_eq!(
            warnings(&written),
            [
                "In setup_config.c, 'setup_comands' is unknown and has no effect. Did you mean 'setup_commands'?",
                "In criteria_config.base.tests[0].limits and 1 more, 'cpu' is unknown and has no effect. Did you mean 'cpu_s'?",
                "In criteria_config.base.tests[0] and 1 more, 'expected_ouput' is unknown and has no effect. Did you mean 'expected_output'?",
                "In criteria_config.base.tests[0] and 1 more, 'zzz' is unknown and has no effect.",
                "At the top, 'solution' is unknown and has no effect. Did you mean 'solutions'?",
            ]
        );
    }
}
