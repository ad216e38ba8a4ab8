//! Compiles regular expressions that are written in Python's syntax. It rewrites the parts that
//! `fancy_regex` would read differently.

use std::iter::Peekable;
use std::str::Chars;

use fancy_regex::{CompileError, Regex, RegexBuilder};

/// This is enough for a pattern that tries a few dozen ways at each place in the largest artifact.
const BACKTRACK_LIMIT: usize = 30_000_000;
const MAX_PATTERN_BYTES: usize = 64 << 10;

/// A pattern, compiled twice. Python's `$` also matches before a final newline. Expressing that
/// takes a look-ahead, which gives up the linear-time engine, so that form is used only for texts
/// that end with a newline.
#[derive(Debug)]
pub struct Pattern {
    with_final_newline: Regex,
    without_final_newline: Regex,
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> fancy_regex::Result<bool> {
        if text.ends_with('\n') { &self.with_final_newline } else { &self.without_final_newline }
            .is_match(text)
    }
}

pub fn compile(pattern: &str) -> Result<Pattern, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err("it is longer than 64 KiB".into());
    }
    Ok(Pattern {
        with_final_newline: build(pattern, true)?,
        without_final_newline: build(pattern, false)?,
    })
}

fn build(pattern: &str, final_newline: bool) -> Result<Regex, String> {
    let regex = RegexBuilder::new(&translate(pattern, final_newline)?)
        .backtrack_limit(BACKTRACK_LIMIT)
        .build();
    regex.map_err(|error| match error {
        // The position would be one in the rewritten pattern.
        fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
        fancy_regex::Error::CompileError(cause)
            if matches!(&*cause, CompileError::InnerError(inner) if inner.size_limit().is_some()) =>
        {
            "its repetitions pass the size limit".into()
        }
        other => other.to_string(),
    })
}

type Input<'a> = Peekable<Chars<'a>>;

fn translate(pattern: &str, final_newline: bool) -> Result<String, String> {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let flags = flags.filter(|(flags, _)| flags.chars().all(|flag| "aimsux".contains(flag)));
    let (flags, pattern) = flags.filter(|(flags, _)| !flags.is_empty()).unwrap_or(("", pattern));
    let mut translator = Translator { out: String::new(), ascii: flags.contains('a') };
    let other_flags = flags.replace(['a', 'u'], "");
    if !other_flags.is_empty() {
        translator.out = format!("(?{other_flags})");
    }

    let mut input = pattern.chars().peekable();
    while let Some(character) = input.next() {
        match character {
            '\\' => translator.escape(&mut input, false)?,
            '[' => translator.class(&mut input)?,
            // At the end of the pattern, consuming the newline does no harm and needs no
            // look-ahead.
            '$' if final_newline && input.peek().is_none() => translator.out.push_str(r"\n?$"),
            '$' if final_newline && !flags.contains('m') => {
                translator.out.push_str(r"(?:$|(?=\n\z))")
            }
            '#' if flags.contains('x') && !translator.out.ends_with("(?") => {
                input.find(|&character| character == '\n');
            }
            _ => translator.out.push(character),
        }
    }
    Ok(translator.out)
}

struct Translator {
    out: String,
    ascii: bool,
}

impl Translator {
    /// Translates a character class. In Python it has no nested classes and no set operators.
    fn class(&mut self, input: &mut Input) -> Result<(), String> {
        self.out.push('[');
        self.out.extend(input.next_if_eq(&'^'));
        let mut first = true;
        loop {
            match input.next().ok_or("a character class is not closed")? {
                ']' if !first => break,
                member => self.member(member, input)?,
            }
            first = false;
            if input.next_if_eq(&'-').is_some() {
                match input.next_if(|&end| end != ']') {
                    Some(end) => {
                        self.out.push('-');
                        self.member(end, input)?;
                    }
                    None => self.literal('-'),
                }
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn member(&mut self, character: char, input: &mut Input) -> Result<(), String> {
        if character == '\\' {
            return self.escape(input, true);
        }
        self.literal(character);
        Ok(())
    }

    fn escape(&mut self, input: &mut Input, in_class: bool) -> Result<(), String> {
        let letter = input.next().ok_or("it ends in a backslash")?;
        let octal_digits = input.clone().take(2).take_while(|digit| digit.is_digit(8)).count();
        match letter {
            'Z' if !in_class => self.out.push_str(r"\z"),
            'b' if in_class => self.literal('\x08'),
            '0'..='7' if letter == '0' || in_class || octal_digits == 2 => {
                let digits = [letter].into_iter().chain(input.take(octal_digits));
                let code = digits
                    .filter_map(|digit| digit.to_digit(8))
                    .fold(0, |sum, digit| sum * 8 + digit);
                self.literal(
                    u8::try_from(code).map_err(|_| "an octal escape is above 377")?.into(),
                );
            }
            'd' | 'D' | 's' | 'S' | 'w' | 'W' if self.ascii => {
                let negation = if letter.is_uppercase() { "^" } else { "" };
                let members = match letter.to_ascii_lowercase() {
                    'd' => "0-9",
                    's' => r"\t-\r\x20",
                    _ => "0-9A-Za-z_",
                };
                self.out.push_str(&format!("[{negation}{members}]"));
            }
            _ if letter.is_ascii_digit() || "AbBdDsSwWafnrtvxuUz".contains(letter) => {
                self.out.extend(['\\', letter]);
            }
            _ if letter.is_ascii_alphabetic() => {
                return Err(format!("\\{letter} is no known escape"));
            }
            _ => self.literal(letter),
        }
        Ok(())
    }

    fn literal(&mut self, character: char) {
        self.out.push_str(&format!(r"\x{{{:x}}}", character as u32));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_in_python() {
        for (pattern, text, found) in [
            (r"^a$", "a\n", true),
            (r"^a$", "a\n\n", false),
            (r"a$\n|b", "a\n", true),
            (r"^b$", "a\nb\nc", false),
            (r"(?m)^b$", "a\nb\nc", true),
            (r"a\Z", "a\n", false),
            (r"a.b", "a\nb", false),
            (r"(?si)A.B", "a\nb", true),
            (r"(?<=R\$ )\d+(?!\d|,)", "R$ 12.", true),
            (r"(?P<word>\w+) (?P=word) \1", "né né né", true),
            (r"\<b\>", "<b>", true),
            (r"^[[\]]+$", "[]", true),
            (r"^[]a-c&&$-]+$", "]b&$-", true),
            (r"^[^\d\s]$", "7", false),
            (r"^[+--]$", ",", true),
            (r"\101\0", "A\0", true),
            (r"^a{,2}$", "aa", true),
            (r#"{"a": \d}"#, r#"{"a": 1}"#, true),
            (r"(?a)^\w+$", "né", false),
            ("(?x) a \\  b # a [comment\n [ ]c", "a b c", true),
        ] {
            let regex = compile(pattern).unwrap_or_else(|error| panic!("{pattern}: {error}"));
            assert_eq!(regex.is_match(text).unwrap(), found, "{pattern} in {text:?}");
        }
    }

    #[test]
    fn what_python_refuses_is_refused() {
        for pattern in ["(a", "[a", "a\\", r"\h", "*a", "[z-a]"] {
            assert!(compile(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn an_anchored_pattern_searches_the_largest_artifact() {
        let text = "total=0\n".repeat(1 << 17);
        assert!(!compile(r"total=(?!0)\d+$").unwrap().is_match(&text).unwrap());
        for text in [&text, text.trim_end()] {
            assert!(compile(r"(?s)total.*=0$").unwrap().is_match(text).unwrap());
            assert!(!compile(r"(?s).*Sum: \d+$").unwrap().is_match(text).unwrap());
        }
    }
}
