//! Lets the rest of the engine treat built-in and custom templates alike.

use std::sync::Arc;

use super::custom::{CustomTemplate, ScriptType};
use crate::check::{Check, Template, TestType};
use crate::input::json::{Invalid, Object};
use crate::input::language::Language;
use crate::setup::SetupByLanguage;

/// A template that an assignment names.
#[derive(Debug, Clone)]
pub enum AnyTemplate {
    BuiltIn(&'static Template),
    Custom(Arc<CustomTemplate>),
}

/// A test type of such a template.
#[derive(Debug, Clone, Copy)]
pub enum AnyTestType<'a> {
    BuiltIn(&'static TestType),
    Script(&'a Arc<ScriptType>),
}

impl AnyTemplate {
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(template) => template.name,
            Self::Custom(template) => &template.name,
        }
    }

    pub fn answers_to(&self, name: &str) -> bool {
        match self {
            Self::BuiltIn(template) => template.answers_to(name),
            Self::Custom(template) => template.name == name,
        }
    }

    pub fn needs_sandbox(&self) -> bool {
        match self {
            Self::BuiltIn(template) => template.needs_sandbox,
            Self::Custom(template) => !template.tests.is_empty(),
        }
    }

    pub fn setup(&self) -> Option<&SetupByLanguage> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Custom(template) => Some(&template.setup),
        }
    }

    pub fn test_types(&self) -> impl Iterator<Item = AnyTestType<'_>> {
        let (built_in, scripts) = match self {
            Self::BuiltIn(template) => (template.tests, &[][..]),
            Self::Custom(template) => (&[][..], &template.tests[..]),
        };
        built_in.iter().map(AnyTestType::BuiltIn).chain(scripts.iter().map(AnyTestType::Script))
    }
}

impl<'a> AnyTestType<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::BuiltIn(test) => test.name,
            Self::Script(test) => &test.name,
        }
    }

    pub fn parameter_names(self) -> Vec<&'a str> {
        match self {
            Self::BuiltIn(test) => test.parameters.iter().map(|parameter| parameter.name).collect(),
            Self::Script(test) => {
                test.parameters.iter().map(|parameter| parameter.name.as_str()).collect()
            }
        }
    }

    pub fn read(self, given: &Object, languages: &[Language]) -> Result<Box<dyn Check>, Invalid> {
        match self {
            Self::BuiltIn(test) => (test.read)(given, languages),
            Self::Script(test) => test.with_parameters(given, languages),
        }
    }
}
