//! Declares custom templates, which are data: a setup for each language, and test scripts.

mod script;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use schemars::SchemaGenerator;
use serde_json::{Value, json};

use self::script::ScriptTest;
use crate::check::{Check, Parameter, is_reserved};
use crate::input::format::*;
use crate::input::json::{Field, Invalid, Object, quote};
use crate::input::language::Language;
use crate::input::limits::Ceilings;
use crate::setup::{LanguageSetup, SetupByLanguage};

const MAX_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 64;

json_object! {
    /// A template that is written as data: a setup for each language, and tests that are scripts.
    #[derive(Debug)]
    pub struct CustomTemplate(ceilings: &'a Ceilings) {
        pub tests: Vec<Arc<ScriptType>> = or_default(list_with_unique_names(
            ScriptType::format().map(Arc::new),
            |test| &test.name,
        )),
        pub name: String = required(plain_name()),
        pub about as "description": String = or_default(string()),
        /// What the template adds to the setup of an assignment that uses it.
        pub setup as "setup_config": SetupByLanguage = or_default(
            Language::all_keys(&[], LanguageSetup::format(ceilings)).into_format(),
        ),
        /// The dispatcher sets this on an assignment's copy of a stored template.
        _is_stored_copy as "stored": () = or_default(boolean().read_with(|_| Ok(()))),
    }
    .ignoring(&["$schema"])
}

json_object! {
    /// A test type that runs a script.
    #[derive(Debug)]
    pub struct ScriptType {
        pub name: String = required(plain_name()),
        pub about as "description": String = or_default(string()),
        pub parameters: Vec<Parameter<String>> =
            or_default(list(ScriptParameter::format().map(Parameter::<String>::from))),
        /// The script's text, or an object with one text for each language.
        scripts as "script": BTreeMap<Language, Bytes> = required(scripts()),
        /// Whether the script runs the student's program. If it does, going over a limit is the
        /// student's fault.
        runs_program: bool = or(boolean(), false),
    }
    .named("ScriptTest")
}

json_object! {
    struct ScriptParameter {
        name: String = required(plain_name().then(unreserved)),
        required: bool = or(boolean(), false),
        description: String = or_default(string()),
    }
}

impl CustomTemplate {
    pub fn read(field: &Field, ceilings: &Ceilings) -> Result<Self, Invalid> {
        if field.raw().get().len() > MAX_BYTES {
            return Err(field.invalid("is a template, and must be at most 1 MiB"));
        }
        Self::format(ceilings).read(field)
    }

    /// Returns the schema of the body of `PUT /templates/{name}`, whose path gives the name.
    pub fn schema_with_optional_name(generator: &mut SchemaGenerator) -> Value {
        named_schema("StoredTemplate", generator, |generator| {
            let mut keys = Self::keys(&Ceilings::HIGHEST).list();
            for key in keys.iter_mut().filter(|key| key.name == "name") {
                (key.is_required, key.is_nullable) = (false, true);
            }
            let mut schema = object_schema(&keys, generator);
            let test = json!({"name": "full", "script": "echo '{\"score\": 100}'"});
            schema["examples"] = json!([{"tests": [test]}]);
            schema
        })
    }
}

impl ScriptType {
    pub(super) fn with_parameters(
        self: &Arc<Self>,
        given: &Object,
        languages: &[Language],
    ) -> Result<Box<dyn Check>, Invalid> {
        let lacks_script = |language: &&Language| !self.scripts.contains_key(language);
        if let Some(language) = languages.iter().find(lacks_script) {
            let lack = format!("is a {}, which has no script for {language}", quote(&self.name));
            return Err(given.whole.invalid(lack));
        }
        for parameter in self.parameters.iter().filter(|parameter| parameter.required) {
            given.required(&parameter.name)?;
        }
        let parameters =
            given.members.iter().map(|(name, value)| (name.clone(), value.raw().to_owned()));
        Ok(Box::new(ScriptTest { of: Arc::clone(self), parameters: parameters.collect() }))
    }
}

impl From<ScriptParameter> for Parameter<String> {
    fn from(ScriptParameter { name, required, description }: ScriptParameter) -> Self {
        Self { name, shape: Shape::Any, required, description }
    }
}

fn plain_name<'a>() -> Format<'a, String> {
    let pattern = format!("^[A-Za-z0-9_-]{{1,{MAX_NAME_BYTES}}}$");
    string().keyword("pattern", pattern).then(|name, field| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        match name.bytes().all(is_plain) && (1..=MAX_NAME_BYTES).contains(&name.len()) {
            true => Ok(name),
            false => Err(field.mistyped(&format!("1 to {MAX_NAME_BYTES} letters, digits, _ or -"))),
        }
    })
}

fn unreserved(name: String, field: &Field) -> Result<String, Invalid> {
    match is_reserved(&name) {
        true => Err(field.invalid(format!("is {}, which every test has", quote(&name)))),
        false => Ok(name),
    }
}

fn scripts<'a>() -> Format<'a, BTreeMap<Language, Bytes>> {
    // Linux finds no interpreter on a first line that was saved on Windows.
    let script =
        string().map(|text| Bytes::from(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")));
    let for_all = |script: Bytes, field: &Field| {
        Ok(field.languages().all().iter().map(|&language| (language, script.clone())).collect())
    };
    string_or_object(
        "a script's text, or an object of them by language",
        script.clone().then(for_all),
        Language::all_keys(&[], script).into_format(),
    )
}
