//! Holds the patterns of the images that assignments may name.

use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Deserializer, de};

/// In a pattern, `*` stands for any characters, slashes included. Within a registry's name it stands
/// for no slash, or `*.example.org/*` would allow any registry that has such a path.
#[derive(Debug, Clone, Default)]
pub struct ImagePatterns(Vec<GlobMatcher>);

impl ImagePatterns {
    pub fn any() -> Self {
        Self(vec![Glob::new("*").expect("it is valid").compile_matcher()])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn allows(&self, image: &str) -> bool {
        let first_part = image.split('/').next().unwrap_or_default();
        let is_its_registry =
            |name| Glob::new(name).is_ok_and(|it| it.compile_matcher().is_match(first_part));
        self.0.iter().filter(|pattern| pattern.is_match(image)).any(|pattern| {
            let registry = pattern.glob().glob().split_once('/').map(|(first, _)| first);
            registry.filter(|it| it.contains('*') && it.contains('.')).is_none_or(is_its_registry)
        })
    }
}

impl<'de> Deserialize<'de> for ImagePatterns {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let compile = |pattern: &String| Glob::new(pattern).map(|glob| glob.compile_matcher());
        let patterns = super::list(input)?.iter().map(compile).collect::<Result<_, _>>();
        patterns.map(Self).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_slashes_except_in_a_registrys_name() {
        for (pattern, image, is_allowed) in [
            ("example.org/*", "example.org/a/b:1", true),
            ("example.org/*", "example.org.test/a", false),
            ("*.example.org/*", "eu.example.org/a/b", true),
            ("*.example.org/*", "other.test/eu.example.org/a", false),
            ("*", "other.test/a", true),
        ] {
            let patterns = ImagePatterns::deserialize(serde_json::json!([pattern])).unwrap();
            assert_eq!(patterns.allows(image), is_allowed, "{pattern} {image}");
        }
    }
}
