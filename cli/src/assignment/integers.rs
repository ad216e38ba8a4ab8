//! Keeps every digit of an integer that is too long for a [`Value`], such as a factorial.
//!
//! Before a file is parsed, each such integer is replaced by a string with a mark before its
//! digits. Writing the document takes the marks off again.

use std::ops::Range;

use serde_json::Value;

use super::TEXT_KEYS;

/// No editor types this character, so no text of an author's starts with it.
const MARK: &str = "\0integer:";
/// The mark as JSON and YAML spell it between double quotes.
const ESCAPED_MARK: &str = r"\u0000integer:";

pub fn is_long(number: &str) -> bool {
    let digits = number.strip_prefix('-').unwrap_or(number);
    digits.starts_with(|first| ('1'..='9').contains(&first))
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && number.parse::<i64>().is_err()
        && number.parse::<u64>().is_err()
}

/// Returns the JSON or YAML with a marked string at each of the places, which are in order.
pub fn marked(source: &str, places: &[Range<usize>]) -> String {
    let (mut marked, mut copied) = (String::with_capacity(source.len()), 0);
    for place in places {
        let digits = &source[place.clone()];
        marked.extend([&source[copied..place.start], "\"", ESCAPED_MARK, digits, "\""]);
        copied = place.end;
    }
    marked + &source[copied..]
}

/// Returns the place of each long integer in a JSON document.
pub fn in_json(json: &str) -> Vec<Range<usize>> {
    let (mut places, mut start) = (Vec::new(), 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (at, byte) in json.bytes().enumerate() {
        if is_in_string {
            is_in_string = is_escaped || byte != b'"';
            is_escaped = !is_escaped && byte == b'\\';
        } else if byte == b'"' {
            is_in_string = true;
        } else if byte.is_ascii_whitespace() || b"[]{}:,".contains(&byte) {
            places.extend(is_long(&json[start..at]).then_some(start..at));
            start = at + 1;
        }
    }
    places
}

/// Writes the document as JSON. A long integer becomes text where a test takes text, which any
/// reader of JSON keeps whole. Elsewhere, as in the body of a request, it stays a number.
pub fn to_json(mut document: Value) -> String {
    unmark_texts(&mut document, false);
    let json = document.to_string();
    let opening = format!("\"{ESCAPED_MARK}");
    let mut parts = json.split(&opening);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |whole, part| match part.split_once('"') {
        Some((digits, rest)) if is_long(digits) => whole + digits + rest,
        _ => whole + &opening + part,
    })
}

fn unmark_texts(value: &mut Value, is_text: bool) {
    match value {
        Value::String(text) if is_text && text.starts_with(MARK) => {
            text.replace_range(..MARK.len(), "");
        }
        Value::Array(items) => items.iter_mut().for_each(|item| unmark_texts(item, is_text)),
        Value::Object(members) => {
            // In a list of `parameters`, `name` says what `value` is.
            let name = members.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
            for (key, member) in members {
                let key = if key == "value" { &name } else { key };
                if !["body", "expected_value"].contains(&key.as_str()) {
                    unmark_texts(member, TEXT_KEYS.contains(&key.as_str()));
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_integer_keeps_its_digits_as_text_or_as_a_number() {
        let long = "9".repeat(400);
        let written = r#"{"inputs":[-N,7,"é\" N,"],"body":{"input":N},"scale":1e+30,"p":[{"name":"stdin","value":N}]}"#;
        let expected = r#"{"inputs":["-N",7,"é\" N,"],"body":{"input":N},"scale":1e+30,"p":[{"name":"stdin","value":"N"}]}"#;
        let json = written.replace('N', &long);
        let value = serde_json::from_str(&marked(&json, &in_json(&json))).unwrap();
        assert_eq!(to_json(value), expected.replace('N', &long));
    }
}
