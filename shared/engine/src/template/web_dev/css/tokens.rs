//! A stylesheet's tokens in one flat run.

use cssparser::{Parser, Token};

pub struct Piece<'a> {
    pub token: Token<'a>,
    /// As written.
    pub text: &'a str,
    pub offset: usize,
}

impl Piece<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self.token, Token::WhiteSpace(_) | Token::Comment(_))
    }

    pub fn uncommented(&self) -> &str {
        if matches!(self.token, Token::Comment(_)) { " " } else { self.text }
    }
}

/// A `cssparser::Parser` either skips a block or recurses into it. A new one for each token does
/// neither, so depth costs no stack and an unclosed bracket does not swallow the rules after it.
pub fn pieces(sheet: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let mut parser = Parser::new(&sheet[offset..]);
        let start = parser.position();
        let token = parser.next_including_whitespace_and_comments().ok()?.clone();
        let piece = Piece { token, text: parser.slice_from(start), offset };
        offset += piece.text.len();
        Some(piece)
    })
}
