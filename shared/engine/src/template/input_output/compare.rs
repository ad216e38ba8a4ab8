//! Decides whether a program's output matches the expected text.

use std::sync::Arc;

use super::pattern::Pattern;
use super::tokens::TokenRules;
use crate::verdict::Failure;

#[derive(Debug)]
pub struct Matcher {
    /// The expected text, which is already normalised if `normalise` is set.
    pub expected: String,
    pub mode: Mode,
    normalise: bool,
}

#[derive(Debug, Clone)]
pub enum Mode {
    Exact,
    Contains,
    Pattern(Arc<Pattern>),
    Tokens(TokenRules),
}

impl Matcher {
    pub fn exact(expected: String, normalise: bool) -> Self {
        let expected = if normalise { normalised(&expected) } else { expected };
        Self { expected, mode: Mode::Exact, normalise }
    }

    /// Returns a matcher with the same rules, for another text.
    pub fn expecting(&self, expected: String) -> Self {
        Self { mode: self.mode.clone(), ..Self::exact(expected, self.normalise) }
    }

    /// Returns `None` if the output matches, and otherwise the output in the form that was
    /// compared.
    pub fn mismatch(&self, actual: &str) -> Result<Option<String>, Failure> {
        let actual = if self.normalise { normalised(actual) } else { actual.to_owned() };
        let matches = match &self.mode {
            Mode::Exact => actual == self.expected,
            Mode::Contains => actual.contains(&self.expected),
            Mode::Tokens(rules) => rules.first_difference(&self.expected, &actual).is_none(),
            // An unfinished search says nothing about the program, so it must not become a zero.
            Mode::Pattern(pattern) => pattern.is_match(&actual).map_err(|error| {
                Failure::of_assignment(format!("a test's pattern is too costly to match: {error}"))
            })?,
        };
        Ok((!matches).then_some(actual))
    }
}

/// Makes every line end `\n`, and drops white space around the text and at the end of each line.
fn normalised(text: &str) -> String {
    let is_blank =
        |character: char| character.is_whitespace() || matches!(character, '\x1c'..='\x1f');
    let mut lines = String::with_capacity(text.len());
    for line in text.trim_matches(is_blank).split("\r\n").flat_map(|part| part.split(['\n', '\r']))
    {
        lines.push_str(line.trim_end_matches(is_blank));
        lines.push('\n');
    }
    lines.pop();
    lines
}
