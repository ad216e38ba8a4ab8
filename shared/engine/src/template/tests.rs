//! Holds what each test type says of its parameters against what it reads.

use serde_json::{Value, json};

use super::BUILT_IN;
use crate::check::{Parameter, Shape, TestType};
use crate::input::json::{Field, Invalid};
use crate::input::language::Language;

fn example(parameter: &Parameter) -> Value {
    match parameter.shown_shape() {
        Shape::Integer => json!(200),
        Shape::Texts | Shape::TextsOrObjects => json!(["a"]),
        Shape::NamedTexts => json!({"a": "b"}),
        _ if parameter.name == "steps" => json!([{"type": "a"}]),
        _ if parameter.name == "endpoint" => json!("/"),
        _ if parameter.name == "framework" => json!("command"),
        _ => json!("a"),
    }
}

fn refusal(test: &TestType, given: &Value) -> Option<Invalid> {
    let text = given.to_string();
    (test.read)(&Field::parse(text.as_bytes()).unwrap().object().unwrap(), &Language::CORE).err()
}

#[test]
fn every_described_parameter_is_read_and_only_the_required_ones_are_missed() {
    for test in BUILT_IN.iter().flat_map(|template| template.tests) {
        let required = test.parameters.iter().filter(|parameter| parameter.required);
        let mut least = Value::from_iter(required.map(|it| (it.name, example(it))));
        // A test that runs a program needs a command, or inputs to stand for one.
        for name in ["program_command", "inputs", "input", "command", "expected_query"] {
            least[name] = "a".into();
        }
        assert_eq!(refusal(test, &least), None, "{}", test.name);
        for parameter in test.parameters {
            let Parameter { name, required, description, .. } = *parameter;
            let shape = parameter.shown_shape();
            let is_refused = |value| {
                let mut given = least.clone();
                given[name] = value;
                refusal(test, &given).is_some_and(|it| it.path.contains(&name.into()))
            };
            let is_needed = required || ["command", "expected_query"].contains(&name);
            assert_eq!(is_refused(Value::Null), is_needed, "{}: {name}", test.name);
            assert_eq!(is_refused(json!([[[]]])), shape != Shape::Any, "{}: {name}", test.name);
            assert!(description.ends_with('.'), "{}: {name}", test.name);
        }
    }
}
