//! Declares the parameters that say how an output is compared with the expected one.

use std::sync::Arc;

use super::compare::{Matcher, Mode};
use super::data::TestData;
use super::tokens::TokenRules;
use super::{Expectation, pattern};
use crate::check::parameters;
use crate::input::format::*;
use crate::input::json::{Field, Invalid};
use crate::input::shell::{self, command_line};

#[derive(Clone, Copy, PartialEq, Eq)]
enum MatchMode {
    Exact,
    Contains,
    Regex,
    Tokens,
}

const MATCH_MODES: &[(&str, MatchMode)] = &[
    ("exact", MatchMode::Exact),
    ("contains", MatchMode::Contains),
    ("regex", MatchMode::Regex),
    ("tokens", MatchMode::Tokens),
];

// Most of these exclude others, so they are deferred in order that a refusal can name them.
parameters! {
    pub(super) struct Comparison<'a> {
        /// exact, contains, regex or tokens. By default it is exact, or tokens beside an option of
        /// theirs.
        match_mode: Deferred<'a, Option<MatchMode>> = optional(choice(MATCH_MODES)).deferred(),
        /// Ignores the kind of line end, and white space at the ends. True by default.
        normalization: bool = or(boolean(), true),
        /// How far a numeric token may be off.
        absolute_tolerance: Deferred<'a, Option<f64>> = optional(tolerance()).deferred(),
        /// The same, as a share of the expected number. Either tolerance suffices.
        relative_tolerance: Deferred<'a, Option<f64>> = optional(tolerance()).deferred(),
        /// Whether tokens match in any letter case. False by default.
        ignore_case: Deferred<'a, bool> = or_default(boolean()).deferred(),
        /// The same, for A to Z only.
        ignore_ascii_case: Deferred<'a, bool> = or_default(boolean()).deferred(),
        /// Whether the white space between tokens must match too. False by default.
        exact_spacing: Deferred<'a, bool> = or_default(boolean()).deferred(),
        /// One of setup_config.checkers, which judges in place of a comparison.
        checker: Deferred<'a, Option<String>> = optional(string()).deferred(),
        /// They follow its three paths.
        checker_arguments: Deferred<'a, Vec<String>> =
            or_default(list(string_or_digits())).deferred(),
    }
}

fn tolerance<'a>() -> Format<'a, f64> {
    number(0.0, f64::INFINITY)
}

impl Comparison<'_> {
    /// `expected` is the parameter that holds the expected text.
    pub(super) fn into_expectation(
        self,
        expected: &Deferred<TestData>,
    ) -> Result<Expectation, Invalid> {
        let answer = expected.read()?;
        let (rules, token_option) = (self.token_rules()?, self.first_token_option());
        let arguments = self.checker_arguments.read()?;

        if let Some(checker) = self.checker.read()? {
            if let Some(other) = self.match_mode.given().or(token_option) {
                return Err(other.invalid("has no effect beside a checker: leave one of them out"));
            }
            let blamed = self.checker_arguments.given().unwrap_or(self.checker.field());
            command_line(blamed, format!("checker {}", shell::words(&arguments)))?;
            return Ok(Expectation::Checked { checker, arguments, answer, is_interactive: false });
        }

        let default = if token_option.is_some() { MatchMode::Tokens } else { MatchMode::Exact };
        let mode = self.match_mode.read()?.unwrap_or(default);
        let text = match &answer {
            TestData::Inline(text) => String::from_utf8_lossy(text).into_owned(),
            TestData::Asset(_) if mode == MatchMode::Regex => {
                return Err(expected.field().invalid("is a pattern, which cannot be in an asset"));
            }
            TestData::Asset(_) => String::new(),
        };
        let mut matcher = Matcher::exact(text, self.normalization && mode != MatchMode::Tokens);
        matcher.mode = match (mode, token_option) {
            (MatchMode::Tokens, _) => Mode::Tokens(rules),
            (_, Some(option)) => return Err(option.invalid("needs the match_mode 'tokens'")),
            (MatchMode::Exact, None) => Mode::Exact,
            (MatchMode::Contains, None) => Mode::Contains,
            (MatchMode::Regex, None) => {
                let refuse =
                    |error| expected.field().invalid(format!("is not a valid pattern: {error}"));
                Mode::Pattern(Arc::new(pattern::compile(&matcher.expected).map_err(refuse)?))
            }
        };
        let stored = Some(answer).filter(|answer| matches!(answer, TestData::Asset(_)));
        Ok(Expectation::Text { matcher: Arc::new(matcher), stored })
    }

    fn token_rules(&self) -> Result<TokenRules, Invalid> {
        Ok(TokenRules {
            ignores_case: self.ignore_case.read()?,
            ignores_ascii_case: self.ignore_ascii_case.read()?,
            minds_space: self.exact_spacing.read()?,
            absolute_tolerance: self.absolute_tolerance.read()?,
            relative_tolerance: self.relative_tolerance.read()?,
        })
    }

    /// Returns the first parameter that is given and makes sense only when comparing tokens.
    fn first_token_option(&self) -> Option<&Field<'_>> {
        (self.absolute_tolerance.given())
            .or(self.relative_tolerance.given())
            .or(self.ignore_case.given())
            .or(self.ignore_ascii_case.given())
            .or(self.exact_spacing.given())
    }
}
