//! Parses a stylesheet into flat lists of its declarations and selectors, however they are nested.

pub mod queries;
mod tokens;

use cssparser::Token;

use self::tokens::{SourceToken, tokenize};
use super::lines::Lines;

const RELATIVE_UNITS: [&str; 4] = ["em", "rem", "vh", "vw"];

#[derive(Default)]
pub struct Stylesheet {
    text: String,
    /// The text, with one space in place of each comment.
    uncommented: String,
    /// For each comment, the offset of its space in `uncommented`, and how many line breaks all
    /// comments up to it held.
    lost_lines: Vec<(usize, usize)>,
    declarations: Vec<Declaration>,
    media_queries: usize,
    ids: Vec<SelectorName>,
    pub classes: Vec<SelectorName>,
}

/// A declaration, in lower case and with single spaces.
struct Declaration {
    property: String,
    value: String,
    has_relative_unit: bool,
}

/// An id or class in a selector, without its `#` or `.`.
pub struct SelectorName {
    pub text: String,
    pub line: usize,
}

impl Stylesheet {
    pub fn parse(text: String) -> Self {
        let (mut sheet, lines) = (Self::default(), Lines::of(&text));
        let (mut statement, mut depth) = (Vec::new(), 0_usize);
        for piece in tokenize(&text) {
            sheet.copy_uncommented(&piece);
            match piece.token {
                Token::CurlyBracketBlock => {
                    sheet.read_prelude(&statement, &lines);
                    depth += 1;
                }
                Token::Semicolon | Token::CloseCurlyBracket => {
                    sheet
                        .declarations
                        .extend((depth > 0).then(|| Declaration::of(&statement)).flatten());
                    depth = depth.saturating_sub((piece.token == Token::CloseCurlyBracket).into());
                }
                _ => {
                    statement.push(piece);
                    continue;
                }
            }
            statement.clear();
        }
        sheet.declarations.extend((depth > 0).then(|| Declaration::of(&statement)).flatten());
        drop(statement);
        Self { text, ..sheet }
    }

    fn copy_uncommented(&mut self, piece: &SourceToken) {
        if let Token::Comment(comment) = piece.token {
            let lost = self.lost_lines.last().map_or(0, |&(_, lost)| lost);
            self.lost_lines.push((self.uncommented.len(), lost + comment.matches('\n').count()));
        }
        self.uncommented.push_str(piece.uncommented());
    }

    /// Reads what stands before a `{`, which is either an at-rule or a selector.
    fn read_prelude(&mut self, prelude: &[SourceToken], lines: &Lines) {
        let mut written = prelude.iter().filter(|piece| !piece.is_blank());
        match written.next().map(|first| &first.token) {
            Some(Token::AtKeyword(name)) => {
                let is_query = name.eq_ignore_ascii_case("media") && written.next().is_some();
                self.media_queries += usize::from(is_query);
            }
            Some(Token::Delim('@')) => {}
            _ => self.read_selector(prelude, lines),
        }
    }

    fn read_selector(&mut self, selector: &[SourceToken], lines: &Lines) {
        let (mut in_brackets, mut after_dot) = (false, false);
        for SourceToken { token, text, offset } in selector {
            let name = |text: &str| SelectorName { text: text.to_owned(), line: lines.at(*offset) };
            let starts_id = |first: char| first.is_alphabetic() || first == '_';
            match token {
                Token::SquareBracketBlock => in_brackets = true,
                Token::CloseSquareBracket => in_brackets = false,
                _ if in_brackets => {}
                Token::IDHash(id) if id.starts_with(starts_id) => self.ids.push(name(id)),
                Token::Ident(class) if after_dot => self.classes.push(name(class)),
                // `.-1` is no valid selector, but it is meant as a class.
                _ if after_dot && text.starts_with('-') => self.classes.push(name(text)),
                _ => {}
            }
            after_dot = *token == Token::Delim('.');
        }
    }

    /// Returns the file's line number for each place where `sought` stands outside comments.
    fn lines_outside_comments(&self, sought: &str) -> impl Iterator<Item = usize> {
        let lines = Lines::of(&self.uncommented);
        self.uncommented.match_indices(sought).map(move |(offset, _)| {
            let earlier = self.lost_lines.partition_point(|&(comment, _)| comment < offset);
            lines.at(offset) + self.lost_lines[..earlier].last().map_or(0, |&(_, lost)| lost)
        })
    }
}

impl Declaration {
    fn of(statement: &[SourceToken]) -> Option<Self> {
        let colon = statement.iter().position(|piece| piece.token == Token::Colon)?;
        let (property, value) = (&statement[..colon], &statement[colon + 1..]);
        let has_relative_unit = value.iter().any(|piece| match &piece.token {
            Token::Percentage { .. } => true,
            Token::Dimension { unit, .. } => {
                RELATIVE_UNITS.iter().any(|relative| unit.eq_ignore_ascii_case(relative))
            }
            _ => false,
        });
        let [property, value] = [property, value].map(|pieces| {
            normalised(String::from_iter(pieces.iter().map(SourceToken::uncommented)).trim())
        });
        // Students switch a line off with `//`, and browsers do drop it.
        let in_name = |character: char| character.is_alphanumeric() || "-_".contains(character);
        let is_name = !property.is_empty() && property.chars().all(in_name);
        (is_name && !value.is_empty()).then_some(Self { property, value, has_relative_unit })
    }
}

/// Returns the text in lower case, with one space for each run of white space.
fn normalised(text: &str) -> String {
    let mut characters =
        Vec::from_iter(text.to_lowercase().replace(char::is_whitespace, " ").chars());
    characters.dedup_by(|a, b| *a == ' ' && *b == ' ');
    String::from_iter(characters)
}
