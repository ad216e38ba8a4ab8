//! Adds each built-in test type's parameters to the schema of a test, so that an editor can
//! complete and check them.

use gradefleet_engine::input::format::named_schema;
use gradefleet_engine::template::{BUILT_IN, Parameter, TestType};
use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

/// The command line takes this required parameter from the sample solutions if a file lacks it.
const FILLED_IN: &str = "cases";

/// Extends the definition `Test`, which `generator` must already have. A test type that is not
/// built in meets none of the conditions, and so may have any parameters.
pub(super) fn add_parameters(generator: &mut SchemaGenerator) {
    let test_types = || BUILT_IN.iter().flat_map(|template| template.tests);
    let conditions = Value::from_iter(test_types().map(|test_type| {
        let rules =
            named_schema(test_type.name, generator, |generator| rules(test_type, generator));
        json!({"if": has_type(test_type.name), "then": rules})
    }));
    let test = &mut generator.definitions_mut()["Test"];
    test["properties"]["type"]["examples"] = test_types().map(|test_type| test_type.name).collect();
    test["allOf"] = conditions;
}

/// Matches a test whose `type` is `name`, or which has no type and is called `name`.
fn has_type(name: &str) -> Value {
    let no_type = json!({"enum": [null, ""]});
    json!({"anyOf": [
        {"required": ["type"], "properties": {"type": {"const": name}}},
        {"required": ["name"], "properties": {"name": {"const": name}, "type": no_type}},
    ]})
}

/// Describes the parameters in all three places: inline, and in either form of `parameters`.
fn rules(test_type: &TestType, generator: &mut SchemaGenerator) -> Value {
    let inline = test_type.parameters.iter();
    let mut inline: Map<String, Value> =
        inline.map(|parameter| (parameter.name.into(), parameter.schema(generator))).collect();
    let reference =
        |name: &str| json!({"$ref": format!("#/$defs/{}/properties/{name}", test_type.name)});
    let by_name = Map::from_iter(inline.keys().map(|name| (name.clone(), reference(name))));
    let mut listed =
        vec![json!({"properties": {"name": {"examples": Vec::from_iter(inline.keys())}}})];
    listed.extend(inline.keys().map(|name| {
        json!({"if": is_entry_for(name), "then": {"properties": {"value": reference(name)}}})
    }));
    inline.insert("parameters".into(), json!({"properties": by_name, "items": {"allOf": listed}}));

    let mut schema = json!({"description": test_type.about, "properties": inline});
    let required = test_type.parameters.iter().filter(|parameter| parameter.required);
    let required = required.filter(|parameter| parameter.name != FILLED_IN);
    let required = Vec::from_iter(required.map(is_given));
    if !required.is_empty() {
        schema["allOf"] = required.into();
    }
    schema
}

fn is_entry_for(name: &str) -> Value {
    json!({"required": ["name"], "properties": {"name": {"const": name}}})
}

fn is_given(&Parameter { name, .. }: &Parameter) -> Value {
    let holds_it =
        json!({"type": ["object", "array"], "required": [name], "contains": is_entry_for(name)});
    json!({"anyOf": [
        {"required": [name]},
        {"required": ["parameters"], "properties": {"parameters": holds_it}},
    ]})
}
