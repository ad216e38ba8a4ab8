//! Templates that are data: setup for each language, and tests that are scripts.

mod script;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;

use self::script::ScriptTest;
use crate::check::{Check, Parameter, Shape, is_reserved};
use crate::input::json::{Field, Invalid, Kind, Object, quote};
use crate::input::language::Language;
use crate::input::limits::Ceilings;
use crate::setup::{SetupByLanguage, read_blocks};

const MAX_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 64;

#[derive(Debug)]
pub struct CustomTemplate {
    pub name: String,
    pub about: String,
    pub setup: SetupByLanguage,
    pub tests: Vec<Arc<ScriptType>>,
}

#[derive(Debug)]
pub struct ScriptType {
    pub name: String,
    pub about: String,
    pub parameters: Vec<Parameter<String>>,
    scripts: BTreeMap<Language, Bytes>,
    /// If so, passing a limit is the student's doing.
    runs_program: bool,
}

impl CustomTemplate {
    pub fn read(field: &Field, ceilings: &Ceilings) -> Result<Self, Invalid> {
        if field.raw().get().len() > MAX_BYTES {
            return Err(field.invalid("is a template, and must be at most 1 MiB"));
        }
        let template = field.object()?;
        let mut names = HashSet::new();
        let tests = template.list("tests", |field| {
            let test = ScriptType::read(&field.object()?)?;
            match names.insert(test.name.clone()) {
                true => Ok(Arc::new(test)),
                false => Err(field.invalid(format!("is a second {}", quote(&test.name)))),
            }
        })?;
        Ok(Self {
            name: read_name(template.required("name")?)?,
            about: description(&template)?,
            setup: template
                .optional("setup_config", |it| read_blocks(it, ceilings))?
                .unwrap_or_default(),
            tests,
        })
    }
}

impl ScriptType {
    fn read(test: &Object) -> Result<Self, Invalid> {
        Ok(Self {
            name: read_name(test.required("name")?)?,
            about: description(test)?,
            parameters: test.list("parameters", read_parameter)?,
            scripts: read_scripts(test.required("script")?)?,
            runs_program: test.flag("runs_program", false)?,
        })
    }

    pub(super) fn with_parameters(
        self: &Arc<Self>,
        given: &Object,
        languages: &[Language],
    ) -> Result<Box<dyn Check>, Invalid> {
        if let Some(language) = languages.iter().find(|it| !self.scripts.contains_key(it)) {
            let lack = format!("is a {}, which has no script for {language}", quote(&self.name));
            return Err(given.whole.invalid(lack));
        }
        for parameter in self.parameters.iter().filter(|parameter| parameter.required) {
            given.required(&parameter.name)?;
        }
        let parameters = given.members.iter().map(|(name, it)| (name.clone(), it.raw().to_owned()));
        Ok(Box::new(ScriptTest { of: Arc::clone(self), parameters: parameters.collect() }))
    }
}

fn read_name(field: &Field) -> Result<String, Invalid> {
    let name = field.string()?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    match is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        true => Ok(name),
        false => Err(field.mistyped(&format!("1 to {MAX_NAME_BYTES} letters, digits, _ or -"))),
    }
}

fn description(object: &Object) -> Result<String, Invalid> {
    Ok(object.optional("description", Field::string)?.unwrap_or_default())
}

fn read_parameter(field: &Field) -> Result<Parameter<String>, Invalid> {
    let parameter = field.object()?;
    let name_field = parameter.required("name")?;
    let name = read_name(name_field)?;
    if is_reserved(&name) {
        return Err(name_field.invalid(format!("is {}, which every test has", quote(&name))));
    }
    let required = parameter.flag("required", false)?;
    Ok(Parameter { name, shape: Shape::Any, required, description: description(&parameter)? })
}

fn read_scripts(field: &Field) -> Result<BTreeMap<Language, Bytes>, Invalid> {
    // Linux finds no interpreter on a first line that was saved on Windows.
    let script = |field: &Field| {
        Ok(Bytes::from(field.string()?.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
    };
    match field.kind() {
        Kind::String => script(field).map(|it| Language::ALL.map(|all| (all, it.clone())).into()),
        Kind::Object => Language::read_each(&field.object()?, script),
        _ => Err(field.mistyped("a script's text, or an object of them by language")),
    }
}
