//! Turns source into UTF-8 without a byte order mark. Sandboxes use UTF-8, where `javac` and Python
//! would refuse a file that worked on the student's machine.

use std::borrow::Cow;

pub fn has_byte_order_mark(content: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(content).is_some()
}

/// Returns `None` if the source is fine as it is, or declares its own encoding as Python allows.
pub fn as_utf8(source: &[u8]) -> Option<Vec<u8>> {
    let head = source.split(|&byte| byte == b'\n').take(2).map(String::from_utf8_lossy);
    let declares_encoding = { head }.any(|line| {
        line.starts_with('#') && ["coding:", "coding="].iter().any(|mark| line.contains(mark))
    });
    let encoding = match str::from_utf8(source) {
        Err(_) if declares_encoding => return None,
        Err(_) => encoding_rs::WINDOWS_1252,
        Ok(_) => encoding_rs::UTF_8,
    };
    // A byte order mark overrides the encoding that is given here.
    match encoding.decode(source).0 {
        Cow::Borrowed(text) if text.len() == source.len() => None,
        text => Some(text.into_owned().into_bytes()),
    }
}
