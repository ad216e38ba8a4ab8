//! Compares texts word by word, as Kattis's default validator does.

use std::iter::once;

use super::tolerance::{Number, Tolerance};

#[derive(Debug, Clone, Copy, Default)]
pub struct TokenRules {
    pub ignores_case: bool,
    pub ignores_ascii_case: bool,
    /// Whether every run of white space must be the same too.
    pub minds_space: bool,
    pub absolute_tolerance: Option<f64>,
    pub relative_tolerance: Option<f64>,
}

impl TokenRules {
    /// Returns the offsets, in the expected and the actual text, of the first tokens that differ.
    pub fn first_difference(&self, expected: &str, actual: &str) -> Option<(usize, usize)> {
        let mut pairs = self.tokens(expected).zip(self.tokens(actual));
        let differing = pairs.find(|((_, expected), (_, actual))| !self.same(expected, actual));
        differing.map(|((in_expected, _), (in_actual, _))| (in_expected, in_actual))
    }

    /// Returns each token with its offset, and then an empty token that stands for the end.
    fn tokens<'a>(&self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        let is_space = |byte: &u8| matches!(byte, 0x09..=0x0d | b' ');
        let runs = text.as_bytes().chunk_by(move |one, next| is_space(one) == is_space(next));
        let runs = runs.scan(0, |end, run| {
            let start = std::mem::replace(end, *end + run.len());
            Some((start, &text[start..*end]))
        });
        let minds_space = self.minds_space;
        let counts = move |(_, run): &(_, &str)| minds_space || !is_space(&run.as_bytes()[0]);
        runs.filter(counts).chain(once((text.len(), "")))
    }

    fn same(&self, expected: &str, actual: &str) -> bool {
        expected == actual
            || self.is_close(expected, actual).unwrap_or_else(|| {
                self.ignores_ascii_case && expected.eq_ignore_ascii_case(actual)
                    || self.ignores_case && expected.to_lowercase() == actual.to_lowercase()
            })
    }

    /// Returns `None` unless both tokens are numbers and a tolerance is set.
    fn is_close(&self, expected: &str, actual: &str) -> Option<bool> {
        self.absolute_tolerance.or(self.relative_tolerance)?;
        let (expected, actual) = (Number::read(expected)?, Number::read(actual)?);
        let absolute = self.absolute_tolerance.map(Tolerance::Absolute);
        let relative = self.relative_tolerance.map(Tolerance::Relative);
        Some(
            absolute
                .into_iter()
                .chain(relative)
                .any(|tolerance| tolerance.allows(expected, actual)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_match_by_the_rules_that_are_set() {
        let plain = TokenRules::default();
        let folding = TokenRules { ignores_case: true, ..plain };
        let spacing = TokenRules { minds_space: true, ..plain };
        let absolute = TokenRules { absolute_tolerance: Some(0.5), ..plain };
        let relative = TokenRules { relative_tolerance: Some(0.01), ..plain };
        let either = TokenRules { absolute_tolerance: Some(0.5), ..relative };
        for (rules, expected, actual, difference) in [
            (plain, "a b\n", "\x0b a\r\n\tb", None),
            (plain, "", " \n", None),
            (plain, "a b", "a\u{a0}b", Some((0, 0))),
            (plain, "a b", "a", Some((2, 1))),
            (plain, "a", "a b", Some((1, 2))),
            (plain, "1", "1.0", Some((0, 0))),
            (plain, "é Yes", "é yes", Some((3, 3))),
            (folding, "Ação YES", "AÇÃO yes", None),
            (TokenRules { ignores_ascii_case: true, ..plain }, "YES É", "yes é", Some((4, 4))),
            (spacing, "a b\n", "a b\n", None),
            (spacing, "a b\n", "a b", Some((3, 3))),
            (spacing, "a b", "a  b", Some((1, 1))),
            (absolute, "1 x 200", "1.5 x 2e2", None),
            (absolute, "1", "1.51", Some((0, 0))),
            (absolute, "1", "nan", Some((0, 0))),
            (absolute, "1", "1x", Some((0, 0))),
            (absolute, "inf", "inf", None),
            (relative, "-1000 0.3", "-1010 0.30000000000000004", None),
            (relative, "0", "0.001", Some((0, 0))),
            (relative, "1e308", "1e999", Some((0, 0))),
            (either, "0 1000", "0.4 1009", None),
        ] {
            assert_eq!(rules.first_difference(expected, actual), difference, "{actual:?}");
        }
    }
}
