//! Patterns for whole words, in which `*` stands for any run of characters.

use std::collections::HashSet;

#[derive(Default)]
pub struct Patterns<'a> {
    literal: HashSet<&'a str>,
    starred: Vec<Starred<'a>>,
}

struct Starred<'a> {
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
                all.starred.push(Starred { start, middle, end });
            } else {
                all.literal.insert(pattern);
            }
        }
        all
    }

    pub fn accept(&self, word: &str) -> bool {
        self.literal.contains(word) || self.starred.iter().any(|pattern| pattern.accepts(word))
    }
}

impl Starred<'_> {
    /// The earliest place for a piece leaves most room for the rest, so nothing is tried twice.
    fn accepts(&self, word: &str) -> bool {
        let inner = word.strip_prefix(self.start).and_then(|rest| rest.strip_suffix(self.end));
        let mut pieces = self.middle.iter();
        inner
            .and_then(|inner| pieces.try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    }
}
