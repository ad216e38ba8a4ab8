//! Lists the languages that a service knows: those that are shipped, and its operator's.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, de};

use super::{Definition, Language};
use crate::input::json::quote;

type Definitions = BTreeMap<String, Definition>;

/// The definitions of [`Language::CORE`], in its order, and then the other shipped ones.
pub(super) static SHIPPED: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let table = toml::from_str(include_str!("../../../languages.toml"));
    let mut definitions = Vec::from_iter(named(table.expect("languages.toml is valid")));
    let place = |name: &str| Language::CORE.iter().position(|core| core.name() == name);
    definitions.sort_by_key(|definition| place(&definition.name).unwrap_or(usize::MAX));
    definitions
});

/// A list of languages. It is made once, from the settings, and lasts as long as the process.
#[derive(Debug, Clone, Copy)]
pub struct Languages(&'static [Language]);

impl Languages {
    pub fn shipped() -> Self {
        static ALL: LazyLock<Vec<Language>> = LazyLock::new(|| {
            let others = SHIPPED[Language::CORE.len()..].iter().map(Language::Other);
            Language::CORE.into_iter().chain(others).collect()
        });
        Self(&ALL)
    }

    pub fn all(self) -> &'static [Language] {
        self.0
    }

    /// Finds a language by its name or an alias, in any letter case. The error continues a sentence
    /// about the name.
    pub fn find(self, name: &str) -> Result<Language, String> {
        let is_it = |known: &str| known.eq_ignore_ascii_case(name);
        let by_name = self.0.iter().find(|language| is_it(language.name()));
        let by_alias = || self.0.iter().rfind(|language| language.definition().names().any(is_it));
        let unknown = || format!("must be one of {}, not {}", Language::list(self.0), quote(name));
        by_name.or_else(by_alias).copied().ok_or_else(unknown)
    }

    /// An operator's definition replaces a shipped one, because a later release may ship a name
    /// that is in use already.
    fn adding(own: Definitions) -> Result<Self, String> {
        let mut all = Self::shipped().0.to_vec();
        for definition in named(own) {
            let is_core = |name| Language::CORE.iter().any(|core| core.name() == name);
            let problem = match definition.names().any(is_core) {
                true => Some(
                    "has a built-in language's name: change that one's image in sandbox.images",
                ),
                false => definition.problem(),
            };
            if let Some(problem) = problem {
                return Err(format!("the language {} {problem}", quote(&definition.name)));
            }
            all.retain(|shipped| shipped.name() != definition.name);
            all.push(Language::Other(Box::leak(Box::new(definition))));
        }
        Ok(Self(all.leak()))
    }
}

fn named(definitions: Definitions) -> impl Iterator<Item = Definition> {
    definitions
        .into_iter()
        .map(|(name, definition)| Definition { name: name.to_ascii_lowercase(), ..definition })
}

impl Default for Languages {
    fn default() -> Self {
        Self::shipped()
    }
}

impl<'de> Deserialize<'de> for Languages {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::adding(Definitions::deserialize(input)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn adding(name: &str, changes: Value) -> Result<Languages, String> {
        let usual = json!({"extensions": ".rb, rake", "image": "ruby", "run": "ruby main.rb"});
        let own = json!({name: crate::testing::with(usual, changes)});
        serde_json::from_value(own).map_err(|error| error.to_string())
    }

    #[test]
    fn every_shipped_definition_keeps_the_rules_and_belongs_to_its_language() {
        for language in Languages::shipped().all() {
            assert_eq!(language.definition().problem(), None, "{language}");
            assert_eq!(language.definition().name, language.name());
        }
    }

    #[test]
    fn an_operators_language_is_found_by_each_name_and_replaces_a_shipped_one() {
        let known = adding("Ruby", json!({"aliases": ["rb"]})).unwrap();
        let ruby = known.find("RB").unwrap();
        assert_eq!((ruby.name(), &*ruby.main_file()), ("ruby", "main.rb"));
        assert!(ruby.is_source("a.RAKE") && Languages::shipped().find("ruby").is_err());

        let go = adding("go", json!({})).unwrap().find("go").unwrap();
        assert_eq!(go.default_command(), "ruby main.rb");
        assert_eq!(adding("sh", json!({})).unwrap().find("sh").unwrap().name(), "sh");
    }

    #[test]
    fn a_faulty_definition_is_refused_with_its_fault() {
        for (name, changes, fault) in [
            ("python", json!({}), "sandbox.images"),
            ("ruby", json!({"aliases": ["c"]}), "built-in language's name"),
            ("limits", json!({}), "a key of setup_config"),
            ("c#", json!({}), "small letters"),
            ("ruby", json!({"extensions": []}), "`extensions`"),
            ("ruby", json!({"run": " "}), "`run`"),
            ("ruby", json!({"grammar": "ruby"}), "expected one of `python`"),
            ("ruby", json!({"biuld": "make"}), "biuld"),
        ] {
            let refusal = adding(name, changes).unwrap_err();
            assert!(refusal.contains(fault), "{refusal}");
        }
    }
}
