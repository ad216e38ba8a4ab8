//! Works around what tree-sitter's Python grammar gets wrong in valid programs. Every line keeps
//! its number.

use tree_sitter::Node;

use super::MAX_SOURCE_BYTES;
use super::nodes::walk;

/// At each comment the grammar scans all the comments that follow, so a long run parses slowly.
const MAX_COMMENT_RUN: usize = 100;

/// Indents continuation lines as far as their statement, which the grammar would otherwise end
/// there, and empties the tail of a very long run of comment lines.
pub fn prepare(text: &str) -> String {
    let (mut state, mut indent, mut comments) = (Lexer::default(), "", 0);
    let (mut plain, mut indented) = (String::new(), String::new());
    for mut line in text.split_inclusive('\n') {
        let code = line.trim_start();
        let own_indent = &line[..line.len() - code.len()];
        if state.quote.is_none() && code.starts_with('#') {
            comments += 1;
            line = if comments > MAX_COMMENT_RUN { "\n" } else { line };
        } else if state.quote.is_none() && !code.is_empty() {
            comments = 0;
            if state.depth == 0 {
                indent = own_indent;
            }
        }
        let is_short = state.depth > 0 && state.quote.is_none() && !own_indent.starts_with(indent);
        if is_short && indented.len() < 2 * MAX_SOURCE_BYTES {
            indented += indent;
        }
        indented += line;
        plain += line;
        state.read(line.as_bytes());
    }
    // After a bracket that is never closed, the parser recovers better from the text as it was.
    if state.depth == 0 { indented } else { plain }
}

/// Tracks the brackets and the string that are still open at the end of a line.
#[derive(Default)]
pub(super) struct Lexer {
    depth: usize,
    quote: Option<&'static [u8]>,
}

impl Lexer {
    pub fn is_between_statements(&self) -> bool {
        self.depth == 0 && self.quote.is_none()
    }

    pub fn read(&mut self, mut line: &[u8]) {
        const QUOTES: [&[u8]; 4] = [b"\"\"\"", b"'''", b"\"", b"'"];
        while let Some(&byte) = line.first() {
            let mut length = 1;
            match (self.quote, byte) {
                (Some(_), b'\\') => length = if line.starts_with(b"\\\r\n") { 3 } else { 2 },
                (Some(quote), _) if line.starts_with(quote) => {
                    (self.quote, length) = (None, quote.len())
                }
                (Some([_]), b'\n') => self.quote = None,
                (None, b'#') => return,
                (None, b'(' | b'[' | b'{') => self.depth += 1,
                (None, b')' | b']' | b'}') => self.depth = self.depth.saturating_sub(1),
                (None, b'"' | b'\'') => {
                    self.quote = QUOTES.into_iter().find(|quote| line.starts_with(quote));
                    length = self.quote.map_or(1, <[u8]>::len);
                }
                _ => {}
            }
            line = line.get(length..).unwrap_or_default();
        }
    }
}

/// The grammar reads `*f(x)` as a call of `*f`. If it did so, this returns the text with `+` in
/// place of each such star, because `+` binds as the star should.
pub fn without_misread_stars(text: &str, root: Node) -> Option<Vec<u8>> {
    let has_operand = |node: &Node| ["call", "attribute", "subscript"].contains(&node.kind());
    let operands = walk(root).filter(has_operand).filter_map(|node| node.child(0));
    let mut repaired = None;
    for star in operands.filter(|operand| operand.kind() == "list_splat") {
        repaired.get_or_insert_with(|| text.as_bytes().to_vec())[star.start_byte()] = b'+';
    }
    repaired
}
