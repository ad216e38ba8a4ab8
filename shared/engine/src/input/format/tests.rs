//! Tests that one declaration gives a reader, a schema and warnings that agree.

use schemars::SchemaGenerator;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::*;
use crate::input::warnings::Warnings;

json_object! {
    struct Size(max: u64) {
        /// In pixels.
        width: u64 = required(integer(1, max)),
    }
}

json_object! {
    /// A box that may hold others.
    struct BoxInput<'a>(max: u64) {
        size: Size = flatten(Size::keys(max)),
        is_shown as "shown": bool = or(boolean(), true),
        data: Option<Box<RawValue>> = optional(opaque_object()),
        side: Deferred<'a, Option<bool>> =
            optional(choice(&[("left", true), ("right", false)])).deferred(),
        children: Vec<BoxInput<'a>> = or_default(list(BoxInput::format(max))),
    }
    .ignoring(&["comment"])
}

fn read(json: &str) -> Result<BoxInput<'_>, Invalid> {
    BoxInput::format(9).read(&Field::parse(json.as_bytes())?)
}

#[test]
fn null_is_absent_the_last_repeat_wins_and_opaque_values_keep_their_spelling() {
    let json = r#"{"width": "x", "width": 2.0, "shown": null, "data": {"n":  1.10}}"#;
    let read = read(json).unwrap();
    assert_eq!((read.size.width, read.is_shown, read.children.len()), (2, true, 0));
    assert_eq!(read.data.unwrap().get(), r#"{"n":  1.10}"#);
}

#[test]
fn a_refusal_has_the_path_and_the_kind_of_the_fault() {
    for (json, code, refusal) in [
        ("[1]", "type_error", "the document must be an object, not a list"),
        (r#"{"width": null}"#, "missing", "width is required"),
        (
            r#"{"width": 1, "children": [{"width": 10}]}"#,
            "type_error",
            "children[0].width must be an integer from 1 to 9, not 10",
        ),
    ] {
        let found = read(json).err().unwrap();
        assert_eq!((found.code, found.to_string().as_str()), (code, refusal));
    }
}

#[test]
fn a_deferred_key_is_checked_only_when_it_is_read() {
    let refusal = read(r#"{"width": 1, "side": "up"}"#).unwrap().side.read().unwrap_err();
    assert_eq!(refusal.to_string(), "side must be 'left' or 'right', not the text 'up'");
}

#[test]
fn an_unknown_key_draws_a_warning_unless_it_is_expected() {
    let json =
        r#"{"width": 1, "comment": 1, "data": {"x": 1}, "children": [{"width": 1, "shwn": 1}]}"#;
    let warnings = Warnings::default();
    let field = Field::parse(json.as_bytes()).unwrap().reporting_to(&warnings);
    BoxInput::format(9).read(&field).unwrap();
    let expected = json!([{
        "path": "children[0].shwn",
        "nearest": "shown",
        "message": "children[0].shwn: 'shwn' is unknown and has no effect. Did you mean 'shown'?",
    }]);
    assert_eq!(json!(warnings.take()), expected);
}

#[test]
fn the_schema_has_each_key_with_its_bounds_default_and_comment() {
    let generator = &mut SchemaGenerator::default();
    assert_eq!(BoxInput::format(9).schema(generator), json!({"$ref": "#/$defs/Box"}));
    let expected = json!({"Box": {
        "type": "object",
        "description": "A box that may hold others.",
        "required": ["width"],
        "properties": {
            "width": {"type": "integer", "minimum": 1, "maximum": 9, "description": "In pixels."},
            "shown": {"type": ["boolean", "null"], "default": true},
            "data": {"type": ["object", "null"]},
            "side": {"anyOf": [{"type": "string", "enum": ["left", "right"]}, {"type": "null"}]},
            "children": {"type": ["array", "null"], "items": {"$ref": "#/$defs/Box"}},
        },
    }});
    assert_eq!(Value::from(generator.take_definitions(true)), expected);
}
