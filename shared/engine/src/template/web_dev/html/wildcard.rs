//! Matches whole words against patterns in which `*` stands for any run of characters.

use std::collections::HashSet;

#[derive(Default)]
pub struct Patterns<'a> {
    literal: HashSet<&'a str>,
    with_wildcards: Vec<WildcardPattern<'a>>,
}

struct WildcardPattern<'a> {
    start: &'a str,
    middle: Vec<&'a str>,
    end: &'a str,
}

impl<'a> Patterns<'a> {
    pub fn new(patterns: Vec<&'a str>) -> Self {
        let mut all = Self::default();
        for pattern in patterns {
            let mut pieces = pattern.split('*');
            if let (Some(start), Some(end)) = (pieces.next(), pieces.next_back()) {
                let middle = pieces.filter(|piece| !piece.is_empty()).collect();
                all.with_wildcards.push(WildcardPattern { start, middle, end });
            } else {
                all.literal.insert(pattern);
            }
        }
        all
    }

    pub fn accept(&self, word: &str) -> bool {
        self.literal.contains(word)
            || self.with_wildcards.iter().any(|pattern| pattern.accepts(word))
    }
}

impl WildcardPattern<'_> {
    /// Matches each piece at its earliest place. That leaves the most room for the rest, so no
    /// backtracking is needed.
    fn accepts(&self, word: &str) -> bool {
        let inner = word.strip_prefix(self.start).and_then(|rest| rest.strip_suffix(self.end));
        let mut pieces = self.middle.iter();
        inner
            .and_then(|inner| pieces.try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    }
}
