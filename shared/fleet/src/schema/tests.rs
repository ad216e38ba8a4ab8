//! Holds the declared shapes against the code that reads them.

use gradefleet_engine::assignment::Rules;
use gradefleet_engine::execute::RunRequest;
use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::{assignment, submission};
use schemars::{Schema, schema_for};
use serde_json::{Value, json};

use super::*;
use crate::request::Lane;

type Read = fn(&Field) -> Result<(), Invalid>;

/// Wherever `document` has an object, the reader must refuse a wrong value under each declared
/// key, and must miss exactly the keys that are declared as required.
fn check(schema: Schema, additions: Value, read: Read) {
    let schema = schema.to_value();
    let mut document = schema["examples"][0].clone();
    let refusal = |document: &Value| {
        Field::parse(document.to_string().as_bytes()).and_then(|field| read(&field)).err()
    };
    assert_eq!(refusal(&document), None);
    document.as_object_mut().unwrap().extend(additions.as_object().unwrap().clone());
    assert_eq!(refusal(&document), None);

    let mut pending = vec![(String::new(), &schema)];
    while let Some((pointer, shape)) = pending.pop() {
        let Some(value) = document.pointer(&pointer) else { continue };
        let target = shape["$ref"].as_str().and_then(|target| schema.pointer(&target[1..]));
        let choices = shape["anyOf"].as_array().into_iter().flatten();
        pending.extend(target.into_iter().chain(choices).map(|shape| (pointer.clone(), shape)));
        pending.extend(shape.get("items").map(|item| (format!("{pointer}/0"), item)));
        let Some((given, declared)) = value.as_object().zip(shape["properties"].as_object()) else {
            continue;
        };
        for (key, member) in declared {
            let place = format!("{pointer}/{key}");
            let with = |value: Value| {
                let mut changed = document.clone();
                changed.pointer_mut(&pointer).unwrap()[key] = value;
                refusal(&changed)
            };
            assert!(with(json!([[[]]])).is_some(), "{place} is not read");
            let is_required =
                shape["required"].as_array().is_some_and(|it| it.contains(&json!(key)));
            let is_missed =
                with(Value::Null).is_some_and(|it| it.path.last() == Some(&key.as_str().into()));
            // A test's name stands in for its type, and a group needs tests or subjects.
            let is_conditional =
                ["tests", "subjects_weight", "service", "setup_config"].contains(&&**key);
            assert!(is_missed == is_required || is_conditional, "{place}");
            pending.extend(given.contains_key(key).then_some((place, member)));
        }
    }
}

#[test]
fn the_assignment_schema_matches_its_reader() {
    let tests = json!([{"name": "up", "type": "health_check", "endpoint": "/", "limits": {}}]);
    let assets = json!([{"source": "a", "target": "/a"}]);
    let additions = json!({
        "template_name": "api",
        "criteria_config": {"base": {"weight": 1, "subjects_weight": 50, "tests": tests,
            "subjects": [{"subject_name": "s", "weight": 1, "tests": tests}]}},
        "setup_config": {"assets": assets, "limits": {}, "global": {}, "checkers": {}, "python": {
            "setup_commands": [{"command": "true"}], "service": {"command": "true", "port": 8000}}},
        "feedback_config": {"general": {"online_content": [{"url": "u", "description": "d"}]}, "default": {}},
    });
    check(schema_for!(Assignment), additions, |field| {
        assignment::Assignment::read(field, &Rules::new(Ceilings::default())).map(drop)
    });
}

#[test]
fn the_request_schemas_match_their_readers() {
    check(schema_for!(Submission), json!({"evaluation_scope": {"scoped_files": []}}), |field| {
        field.object()?.optional("lane", Lane::read)?;
        submission::Submission::read(field).map(drop)
    });
    check(schema_for!(Execution), json!({"assets": [{"source": "a", "target": "/a"}]}), |field| {
        RunRequest::read(field, &Ceilings::default()).map(drop)
    });
    check(schema_for!(ExternalResult), json!({}), |field| crate::external::read(field).map(drop));
}
