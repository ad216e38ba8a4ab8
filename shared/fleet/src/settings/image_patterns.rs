//! Holds the patterns of the images that assignments may name.

use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Deserializer, de};

/// In a pattern, `*` stands for any characters, slashes included.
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
        self.0.iter().any(|pattern| pattern.is_match(image))
    }
}

impl<'de> Deserialize<'de> for ImagePatterns {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let compile = |pattern: &String| Glob::new(pattern).map(|glob| glob.compile_matcher());
        let patterns = super::list(input)?.iter().map(compile).collect::<Result<_, _>>();
        patterns.map(Self).map_err(de::Error::custom)
    }
}
