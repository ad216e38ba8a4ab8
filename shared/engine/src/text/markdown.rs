//! Puts users' text into Markdown so that it stays text.

use crate::text::locale::{Locale, text};

/// A report shows at most this much of one stream.
const EXCERPT_BYTES: usize = 4096;

/// Writes a name or title on one line. Only what could start markup is escaped, so that
/// ordinary names such as `sum_of_two` or `a < b` stay as they are.
pub fn inline(text: &str) -> String {
    let characters: Vec<char> = one_line(text).chars().collect();
    let mut escaped = String::with_capacity(text.len());
    for (index, &character) in characters.iter().enumerate() {
        let before = index.checked_sub(1).map_or(' ', |index| characters[index]);
        let after = characters.get(index + 1).copied().unwrap_or(' ');
        let is_markup = match character {
            '\\' | '`' | '[' | ']' => true,
            '*' | '~' => before != ' ' || after != ' ',
            '_' => !(before.is_alphanumeric() && after.is_alphanumeric()),
            '<' => after.is_ascii_alphabetic() || "/!?".contains(after),
            '&' => after.is_ascii_alphabetic() || after == '#',
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([character]));
    }
    escaped
}

/// Writes a code span that its content cannot close.
pub fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_tick_run(text) + 1);
    let padding = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    format!("{ticks}{padding}{}{padding}{ticks}", one_line(text))
}

pub fn link(description: &str, url: &str) -> String {
    let encode = |character: char| match character {
        ' ' | '(' | ')' | '<' | '>' | '\\' | '\0'..='\x1f' => format!("%{:02X}", character as u8),
        _ => character.to_string(),
    };
    format!("[{}]({})", inline(description), url.chars().map(encode).collect::<String>())
}

/// Writes a label and a fenced block. For empty content, a word takes the place of the block.
pub fn labelled_block(locale: Locale, label: &str, content: &str) -> String {
    if content.is_empty() {
        return format!("{label} {}", text!(locale, "empty-text"));
    }
    let content: String =
        content.strip_suffix('\n').unwrap_or(content).chars().map(visible).collect();
    format!("{label}\n\n{}", fenced(&content))
}

/// Writes a fenced block that its content cannot close.
pub fn fenced(content: &str) -> String {
    let fence = "`".repeat(longest_tick_run(content).max(2) + 1);
    format!("{fence}text\n{content}\n{fence}")
}

/// Works like [`labelled_block`], but leaves out the middle of long content and says so. The end is
/// kept because a traceback stands there.
pub fn labelled_excerpt(locale: Locale, label: &str, content: &str) -> String {
    labelled_excerpt_of(EXCERPT_BYTES, locale, label, content)
}

pub fn labelled_excerpt_of(bytes: usize, locale: Locale, label: &str, content: &str) -> String {
    if content.len() <= bytes {
        return labelled_block(locale, label, content);
    }
    let start = &content[..content.floor_char_boundary(bytes / 2)];
    let end = &content[content.ceil_char_boundary(content.len() - bytes / 2)..];
    let note = text!(locale, "clipped", bytes = content.len() - start.len() - end.len());
    labelled_block(locale, label, &format!("{start}\n[{note}]\n{end}"))
}

/// Passes on Markdown that the assignment wrote. Only its size is limited and its control
/// characters are replaced.
pub fn trusted(markdown: &str, max_bytes: usize, locale: Locale) -> String {
    let kept = &markdown[..markdown.floor_char_boundary(max_bytes)];
    let shown: String = kept.replace("\r\n", "\n").chars().map(visible).collect();
    match markdown.len() - kept.len() {
        0 => shown,
        bytes => format!("{shown}\n[{}]", text!(locale, "clipped", bytes = bytes)),
    }
}

/// Makes every character of a line visible, white space included.
pub fn spelled_out(line: &str) -> String {
    let spell = |character: char| match character {
        ' ' => "·".into(),
        '\t' => "→".into(),
        '\0'..='\x1f' => visible(character).to_string(),
        // Rust escapes what prints as nothing, or as a mark on its neighbour.
        _ if character.escape_debug().len() > 2 => format!("<U+{:04X}>", character as u32),
        _ => character.to_string(),
    };
    line.chars().map(spell).collect()
}

fn one_line(text: &str) -> String {
    text.replace(['\n', '\r', '\t'], " ").chars().map(visible).collect()
}

/// Replaces a control character with its Unicode picture. Raw control characters act on terminals,
/// and some databases refuse them.
fn visible(character: char) -> char {
    match character {
        '\n' | '\t' => character,
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32).unwrap_or('\u{fffd}'),
        _ if character.is_control() => '\u{fffd}',
        _ => character,
    }
}

fn longest_tick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_are_untouched_and_markup_is_escaped() {
        for plain in ["sum_of_two", "a < b && c", "2 * 3", "ação (1)"] {
            assert_eq!(inline(plain), plain);
        }
        assert_eq!(inline("<b>[x](y)\n__init__"), r"\<b>\[x\](y) \_\_init\_\_");
    }

    #[test]
    fn output_cannot_close_its_fence_or_reach_a_terminal() {
        let block = labelled_block(Locale::En, "Out:", "```\n\x1b[2J\0\n");
        assert_eq!(block, "Out:\n\n````text\n```\n␛[2J␀\n````");
        assert_eq!(code("`a`"), "`` `a` ``");
        assert_eq!(
            link("a]", "https://example.org/a (b)"),
            r"[a\]](https://example.org/a%20%28b%29)"
        );
    }

    #[test]
    fn a_long_stream_keeps_both_ends_and_says_what_is_missing() {
        let block = labelled_excerpt(Locale::En, "Out:", &format!("first{}last", "é".repeat(9000)));
        assert!(block.contains("first") && block.contains("last"));
        assert!(block.contains("[13914 bytes not shown]"), "{block}");
    }
}
