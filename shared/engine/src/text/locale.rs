//! Looks up the texts of feedback in the student's language. The texts are Fluent files in the
//! crate's `locales` folder.

use std::sync::LazyLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! texts_of {
    ($locale:literal) => {
        concat!(
            include_str!(concat!("../../locales/", $locale, "/main.ftl")),
            include_str!(concat!("../../locales/", $locale, "/api.ftl")),
            include_str!(concat!("../../locales/", $locale, "/dialogue.ftl")),
            include_str!(concat!("../../locales/", $locale, "/grades.ftl")),
            include_str!(concat!("../../locales/", $locale, "/hints.ftl")),
            include_str!(concat!("../../locales/", $locale, "/sql.ftl")),
            include_str!(concat!("../../locales/", $locale, "/unit_testing.ftl")),
            include_str!(concat!("../../locales/", $locale, "/web_dev.ftl")),
        )
    };
}

const ENGLISH: &str = texts_of!("en");
const BRAZILIAN_PORTUGUESE: &str = texts_of!("pt_br");

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Locale {
    #[default]
    En,
    PtBr,
}

impl Locale {
    /// Returns the locale of that name. Any name that is not known means English.
    pub fn named(name: &str) -> Self {
        if name.replace('-', "_").eq_ignore_ascii_case("pt_br") { Self::PtBr } else { Self::En }
    }

    pub(crate) fn format(self, key: &str, arguments: &FluentArgs) -> String {
        type Bundle = LazyLock<FluentBundle<FluentResource>>;
        static EN: Bundle = LazyLock::new(|| bundle("en", ENGLISH));
        static PT_BR: Bundle = LazyLock::new(|| bundle("pt-BR", BRAZILIAN_PORTUGUESE));
        let bundle = match self {
            Self::En => &EN,
            Self::PtBr => &PT_BR,
        };
        let pattern = bundle.get_message(key).and_then(|message| message.value());
        let pattern = pattern.unwrap_or_else(|| panic!("no text is named {key}"));
        let mut errors = Vec::new();
        let text = bundle.format_pattern(pattern, Some(arguments), &mut errors).into_owned();
        debug_assert!(errors.is_empty(), "{key}: {errors:?}");
        text
    }
}

fn bundle(tag: &str, source: &str) -> FluentBundle<FluentResource> {
    let mut bundle = FluentBundle::new_concurrent(vec![tag.parse().expect("a language tag")]);
    // Direction marks would end up inside Markdown and file names.
    bundle.set_use_isolating(false);
    let resource = FluentResource::try_new(source.to_owned()).expect("valid Fluent");
    bundle.add_resource(resource).expect("each text is defined once");
    bundle
}

/// Formats a translated text, as in `text!(locale, "key", name = value)`.
macro_rules! text {
    ($locale:expr, $key:expr $(, $name:ident = $value:expr)* $(,)?) => {{
        let arguments: &[(&str, fluent_bundle::FluentValue)] =
            &[$((stringify!($name), $value.into())),*];
        $locale.format($key, &arguments.iter().cloned().collect())
    }};
}
pub(crate) use text;

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn only_brazilian_portuguese_is_not_english() {
        let locales = ["pt_br", "PT-BR", "pt", "tlh", ""].map(Locale::named);
        assert_eq!(locales, [Locale::PtBr, Locale::PtBr, Locale::En, Locale::En, Locale::En]);
    }

    #[test]
    fn both_locales_define_the_same_texts_with_the_same_variables() {
        fn outline(source: &str) -> BTreeSet<(&str, &str)> {
            let mut key = "";
            let mut found = BTreeSet::new();
            for line in source.lines() {
                key = line.split_once(" =").map_or(key, |(key, _)| key);
                let variables = line.split_whitespace().filter(|word| word.starts_with('$'));
                found.extend(variables.chain([""]).map(|variable| (key, variable)));
            }
            found
        }
        assert_eq!(outline(ENGLISH), outline(BRAZILIAN_PORTUGUESE));
    }
}
