//! Parses YAML, and avoids or reports the conversions that would change what a program is to print.

use std::ops::Range;

use anyhow::{anyhow, bail};
use gradefleet_engine::json::quote;
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::{TEXT_KEYS, integers};

/// These keys may hold any value, null included, but their text must stay as it was typed.
const VERBATIM_KEYS: [&str; 3] = ["expected_value", "body", "checker_arguments"];

/// A value, as YAML read it and as it stands in the file.
struct Scalar<'a> {
    /// The key that it belongs to, directly or as an item of a list.
    key: String,
    value: String,
    style: ScalarStyle,
    /// Whether it starts with a word such as `!x`, which YAML takes for the name of a type.
    has_own_tag: bool,
    line: usize,
    place: Range<usize>,
    source: &'a str,
}

/// A mapping or a list that the parser is inside.
struct Level {
    key: String,
    is_mapping: bool,
    awaits_key: bool,
}

/// Returns the document, and a warning for each text that YAML may have read otherwise than its
/// author meant. `yes` and `007` are things that programs print, so they stay text.
pub fn parse(yaml: &str) -> anyhow::Result<(Value, Vec<String>)> {
    let (mut warnings, mut long_integers) = (Vec::new(), Vec::new());
    for scalar in scalars(yaml) {
        let Scalar { line, value, .. } = &scalar;
        if scalar.is_plain() && loses_its_spelling(value) {
            bail!("line {line}: YAML reads {value} as a number: put it in quotes");
        } else if scalar.is_missing_text() {
            bail!("line {line}: YAML reads this as no value: put the text in quotes");
        } else if scalar.is_plain() && integers::is_long(value) {
            long_integers.push(scalar.place.clone());
        }
        warnings.extend(scalar.warning().map(|warning| format!("line {line}: {warning}")));
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    let document =
        serde_saphyr::from_str_with_options(&integers::marked(yaml, &long_integers), options);
    // Most such errors come of text like `Total: 5` or `*`, which YAML takes for its own syntax.
    let advise = |error| anyhow!("{error}. If that is a part of a text, put the text in quotes");
    Ok((document.map_err(advise)?, warnings))
}

/// Returns the values up to the first syntax error, without the keys.
fn scalars(source: &str) -> Vec<Scalar<'_>> {
    let (mut scalars, mut levels) = (Vec::new(), Vec::<Level>::new());
    for (event, span) in Parser::new_from_str(source).map_while(Result::ok) {
        match event {
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => drop(levels.pop()),
            Event::Alias { .. } => drop(levels.last_mut().map(Level::advance)),
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                let is_mapping = matches!(event, Event::MappingStart { .. });
                let key = levels.last_mut().and_then(Level::advance).unwrap_or_default();
                levels.push(Level { key, is_mapping, awaits_key: is_mapping });
            }
            Event::Scalar { value, style, tag, .. } => {
                let Some(level) = levels.last_mut() else { continue };
                let Some(key) = level.advance() else {
                    level.key = value.into_owned();
                    continue;
                };
                scalars.push(Scalar {
                    key,
                    value: value.into_owned(),
                    style,
                    has_own_tag: tag.is_some_and(|tag| !tag.is_yaml_core_schema()),
                    line: span.start.line(),
                    place: span.byte_range().unwrap_or_default(),
                    source,
                });
            }
            _ => {}
        }
    }
    scalars
}

impl Level {
    /// Steps past one node. Returns the key that the node belongs to, or `None` if it is a key.
    fn advance(&mut self) -> Option<String> {
        let is_key = self.awaits_key;
        self.awaits_key = self.is_mapping && !is_key;
        (!is_key).then(|| self.key.clone())
    }
}

impl Scalar<'_> {
    fn is_plain(&self) -> bool {
        matches!(self.style, ScalarStyle::Plain { .. })
    }

    fn is_text(&self) -> bool {
        self.key == "value" || TEXT_KEYS.contains(&&*self.key)
    }

    fn is_verbatim(&self) -> bool {
        self.is_text() || VERBATIM_KEYS.contains(&&*self.key)
    }

    fn is_missing_text(&self) -> bool {
        self.is_plain()
            && self.is_text()
            && ["", "~", "null"].contains(&&*self.value.to_lowercase())
    }

    fn warning(&self) -> Option<String> {
        let kept = quote(&self.value);
        if let Some(comment) = self.comment_meant_as_text() {
            return Some(format!(
                "YAML takes {} as a comment, and keeps only {kept}. If it is a part of the text, \
                 put the whole text in quotes. If not, write two spaces before the # and one after.",
                quote(comment)
            ));
        } else if !self.is_verbatim() {
            return None;
        }
        if self.has_own_tag || self.follows_unused_anchor() {
            return Some(format!(
                "YAML drops a first word that starts with ! or &, and keeps only {kept}. If it is \
                 a part of the text, put the whole text in quotes."
            ));
        }
        (self.is_text() && self.has_joined_lines()).then(|| {
            format!(
                "YAML joins these lines, and reads {kept}. To keep them apart, write | after the \
                 key and the lines below it, or use \\n inside double quotes."
            )
        })
    }

    /// Returns the comment that follows the value on its line, unless it looks like a real one.
    fn comment_meant_as_text(&self) -> Option<&str> {
        let rest = self.source.get(self.place.end..).filter(|_| self.is_plain())?;
        let from_hash = rest.trim_start_matches([' ', '\t']);
        let comment = from_hash.starts_with('#').then(|| from_hash.lines().next())??;
        let is_set_apart = !matches!(&rest[..rest.len() - from_hash.len()], " ");
        let starts_with_space = comment[1..].starts_with(char::is_whitespace);
        let is_numbering = comment[1..].starts_with(|next: char| next.is_ascii_digit());
        let is_word = self.value.parse::<f64>().is_err() && self.value.parse::<bool>().is_err();
        let is_suspect = match (self.is_verbatim(), starts_with_space) {
            (true, true) => is_word && !is_set_apart,
            (true, false) => true,
            (false, true) => false,
            (false, false) => {
                let is_prose = ["name", "command"].iter().any(|end| self.key.ends_with(end))
                    || self.value.contains(' ');
                is_word && !is_set_apart && (is_numbering || is_prose)
            }
        };
        is_suspect.then_some(comment.trim_end())
    }

    fn follows_unused_anchor(&self) -> bool {
        let before = self.source.get(..self.place.start).unwrap_or_default().trim_end_matches(' ');
        let word = before.rsplit([' ', '\n', '[', '{', ',']).next().unwrap_or_default();
        self.is_plain()
            && word.strip_prefix('&').is_some_and(|name| !self.source.contains(&format!("*{name}")))
    }

    fn has_joined_lines(&self) -> bool {
        let typed = self.source.get(self.place.clone()).unwrap_or_default();
        let lines = Vec::from_iter(typed.trim().lines().map(str::trim));
        // Between double quotes, a backslash says what is meant to happen at the end of a line.
        let is_joined = |pair: &[&str]| {
            !pair.contains(&"") && !pair[0].ends_with('\\') && !pair[0].ends_with(r"\n")
        };
        !matches!(self.style, ScalarStyle::Literal { .. }) && lines.windows(2).any(is_joined)
    }
}

fn loses_its_spelling(scalar: &str) -> bool {
    let unsigned = scalar.trim_start_matches(['+', '-']).to_ascii_lowercase();
    let in_base = |(prefix, radix)| {
        unsigned
            .strip_prefix(prefix)
            .is_some_and(|digits| u128::from_str_radix(digits, radix).is_ok())
    };
    let signed_for_nothing =
        scalar == "-0" || scalar.starts_with('+') && scalar.parse::<u128>().is_ok();
    signed_for_nothing || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_base)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(yaml: &str) -> String {
        integers::to_json(parse(yaml).unwrap().0)
    }

    #[test]
    fn yaml_keeps_what_a_program_would_print_as_it_was_typed() {
        assert_eq!(
            json("a: [yes, no, 007, 1_000, 12:30, 2026-01-02, -5, true]\r\nb: |\r\n  x\r\n"),
            r#"{"a":["yes","no","007","1_000","12:30","2026-01-02",-5,true],"b":"x\n"}"#
        );
    }

    #[test]
    fn an_integer_of_any_length_keeps_its_digits() {
        for long in ["18446744073709551616", "-9223372036854775809", &"7".repeat(400)] {
            let yaml = format!("é: ç\nstdin: &n {long} # c\ninputs: [{long}, *n]\nbody: {long}");
            let expected = r#"{"é":"ç","stdin":"N","inputs":["N","N"],"body":N}"#;
            assert_eq!(json(&yaml), expected.replace('N', long));
        }
    }

    #[test]
    fn a_number_whose_spelling_would_be_lost_is_refused_with_its_line() {
        for number in ["0x1F", "-0b101", "0o17", "+5", "-0"] {
            let refusal = parse(&format!("a: '{number}'\nb: {number}")).unwrap_err();
            assert!(refusal.to_string().starts_with(&format!("line 2: YAML reads {number} ")));
        }
    }

    #[test]
    fn an_expected_text_that_yaml_cannot_read_as_text_is_refused() {
        for text in ["NULL", "null", "~", "#1", "Total: 5", "***", "@home", ".inf"] {
            let refusal = parse(&format!("expected_output: {text}\n")).unwrap_err();
            assert!(refusal.to_string().contains("put the text in quotes"), "{text}");
            assert!(parse(&format!("expected_output: '{text}'\nbonus: null\n")).is_ok());
        }
    }

    #[test]
    fn a_text_that_yaml_changes_gets_a_warning_with_its_line() {
        for (yaml, said) in [
            ("expected_output: Item #1 costs 25\r\n", "'#1 costs 25' as a comment"),
            ("expected_output: Total # of ação: 3", "keeps only 'Total'"),
            ("expected_output: 1   #2", "keeps only '1'"),
            ("expected_content: Press #", "keeps only 'Press'"),
            ("inputs:\n  - a\n  - color #fff", "line 4: YAML takes '#fff'"),
            ("inputs: [a, b #2\n  ]", "keeps only 'b'"),
            ("p: [{name: stdin,\n  value: go #now\n  }]", "keeps only 'go'"),
            ("name: Case #1", "keeps only 'Case'"),
            ("program_command: ./tag #red", "keeps only './tag'"),
            ("expected_output: !important note", "keeps only 'note'"),
            ("expected_output: &x = 5", "keeps only '= 5'"),
            ("expected_output:\n  one\n  two", "reads 'one two'"),
            ("stdin: \"1\n  2\"", "reads '1 2'"),
            ("stdin: >\n  1\n  2\n", "joins these lines"),
        ] {
            let (_, warnings) = parse(&format!("é: 1\n{yaml}")).unwrap();
            assert!(matches!(&warnings[..], [only] if only.contains(said)), "{yaml} {warnings:?}");
            assert!(warnings[0].contains("quotes"));
        }
    }

    #[test]
    fn ordinary_comments_and_quoted_texts_get_no_warning() {
        let yaml = "weight: 10  # most\nw: 5 #less\nname: Sum # the first\ntype: dont_fail #any\n\
                    hidden: true #1\nexpected_output: ok  # the answer\ninput: 42 # the answer\n\
                    stdin: 'Item #1' #quoted\ninputs: [a#1, &b b, *b] #list\n#1\n\
                    value: |\n  Item #1\n  two\nuser_input: > # one line\n  a\nabout: a\n  b\n\
                    expected_content: !!str 5\n";
        assert_eq!(parse(yaml).unwrap().1, [""; 0]);
    }
}
