//! Splits a stylesheet into one flat run of tokens.

use cssparser::{Parser, Token};

pub struct SourceToken<'a> {
    pub token: Token<'a>,
    /// The token as it was written.
    pub text: &'a str,
    pub offset: usize,
}

impl SourceToken<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self.token, Token::WhiteSpace(_) | Token::Comment(_))
    }

    pub fn uncommented(&self) -> &str {
        if matches!(self.token, Token::Comment(_)) { " " } else { self.text }
    }
}

/// Uses a new `cssparser::Parser` for each token, because one parser would either skip a block or
/// recurse into it. This way depth costs no stack, and an unclosed bracket does not swallow the
/// rules after it.
pub fn tokenize(sheet: &str) -> impl Iterator<Item = SourceToken<'_>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let mut parser = Parser::new(&sheet[offset..]);
        let start = parser.position();
        let token = parser.next_including_whitespace_and_comments().ok()?.clone();
        let piece = SourceToken { token, text: parser.slice_from(start), offset };
        offset += piece.text.len();
        Some(piece)
    })
}
