//! Shortens and decodes users' text so that it can be shown.

use std::borrow::Cow;
use std::sync::LazyLock;

use fancy_regex::Regex;

pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Decodes bytes as UTF-8, or else as Latin-1. The assignment format specifies this for artifacts,
/// and servers write headers in either encoding.
pub fn utf8_or_latin1(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::mem::decode_latin1(bytes), Cow::from)
}

/// Removes the codes with which a program sets colours and moves the cursor.
pub fn without_terminal_codes(text: &str) -> String {
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]").expect("a valid pattern"));
    CODE.replace_all(text, "").into_owned()
}
