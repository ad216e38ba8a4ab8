//! Lets the assignment's schema accept all that an author may write in a file: the shorthands that
//! the command line expands, and a language in any letter case.

use gradefleet_engine::input::format::schema_in_any_case;
use gradefleet_engine::language::Languages;
use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Value, json};

pub(super) fn allow_shorthands(schema: &mut Schema, languages: Languages) {
    // `{from_folder: ...}` needs no rule, since it stands for an object of strings and is one.
    RecursiveTransform(allow_text_from_file).transform(schema);

    let templates = schema.pointer_mut("/properties/templates/items").expect("it is declared");
    let file = json!({"type": "string", "description": "The file that holds the template."});
    *templates = json!({"anyOf": [templates.take(), file]});

    let definitions = schema.get_mut("$defs").expect("an assignment has parts");
    let names = languages.all().iter().flat_map(|language| language.definition().names());
    definitions["Language"] = schema_in_any_case(&Vec::from_iter(names));
    allow_pairs(&mut definitions["Test"]);
    allow_recipes(&mut definitions["LanguageSetup"]);
}

/// Allows `{from_file: ...}` wherever any string may stand.
fn allow_text_from_file(schema: &mut Schema) {
    let mut types = match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        only_type => Vec::from_iter(only_type.cloned()),
    };
    let is_choice = schema.get("enum").or(schema.get("anyOf")).is_some();
    if is_choice || !types.contains(&json!("string")) || types.contains(&json!("object")) {
        return;
    }
    types.push("object".into());
    let about = "The command line puts this file's text here.";
    schema.insert("type".into(), types.into());
    schema.insert("properties".into(), json!({"from_file": {"description": about}}));
    schema.insert("required".into(), json!(["from_file"]));
}

fn allow_recipes(block: &mut Value) {
    let names = json!({"type": "array", "items": {"type": "string"}});
    block["properties"]["packages"] = json!({
        "type": "object",
        "description": "The command line builds an image that has these.",
        "properties": {"apt": names, "pip": names, "npm": names},
        "additionalProperties": false,
    });
    let about = "The command line builds the image from this file.";
    block["properties"]["dockerfile"] =
        json!({"type": ["string", "boolean"], "description": about});
}

/// An entry with `pairs` stands for several tests, and needs neither a name nor a type.
fn allow_pairs(test: &mut Value) {
    let about = "A folder of .in and .out files. The command line makes a test of each pair.";
    test["properties"]["pairs"] = json!({"type": "string", "description": about});
    let required = test.as_object_mut().and_then(|test| test.shift_remove("required"));
    test["else"] = json!({"required": required});
    test["if"] = json!({"required": ["pairs"]});
    test["then"] = json!({"if": {"required": ["type"]}, "else": {"$ref": "#/$defs/expect_output"}});
}
