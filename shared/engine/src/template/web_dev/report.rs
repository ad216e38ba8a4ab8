//! Writes the Markdown that explains a web test's score.
//!
//! Each test type has two texts, which may use its parameters: `web-NAME` says what the test looks
//! for, and `web-NAME-advice` says what to do when it fails.
//!
//! Each test type has two texts, which may use its parameters: `web-NAME` says what it looks for,
//! and `web-NAME-advice` what to do when it fails.

use fluent_bundle::FluentArgs;
use serde_json::Value;

use super::WebTest;
use super::parsed::UnparsedFile;
use super::tally::{Requirement, Tally, Violation, clipped};
use crate::syntax::{MAX_DEPTH, Unparsed};
use crate::text::locale::{Locale, text};
use crate::text::markdown;
use crate::verdict::Failure;

const MAX_SHOWN_ITEMS: usize = 10;

pub struct Reporter<'a> {
    pub test: &'a WebTest,
    pub locale: Locale,
}

impl Reporter<'_> {
    pub fn tallied(&self, file: &str, tally: &Tally) -> String {
        let (locale, sought, found) = (self.locale, self.own_text(""), tally.found);
        let search = match self.test.query.extensions() {
            [] => text!(locale, "web-sought", sought = sought),
            _ => text!(locale, "web-sought-in", sought = sought, file = code_span(file)),
        };
        let count = match tally.requirement {
            Requirement::AtLeast(needed) => {
                text!(locale, "web-needed", found = found, needed = needed.max(0))
            }
            Requirement::AtMost(allowed) => {
                text!(locale, "web-allowed", found = found, allowed = allowed)
            }
        };
        let mut paragraphs = vec![format!("{search} {count}")];
        if tally.score() < 100 {
            let mut list =
                Vec::from_iter(tally.violations.iter().map(|violation| self.item(violation)));
            if tally.unlisted_violations > 0 {
                let more = text!(locale, "more-findings", count = tally.unlisted_violations);
                list.push(format!("- {more}"));
            }
            paragraphs.extend(tally.reason_for_zero.map(|key| self.with_arguments(key)));
            paragraphs.extend((!list.is_empty()).then(|| list.join("\n")));
            paragraphs.push(self.own_text("-advice"));
        }
        paragraphs.join("\n\n")
    }

    pub fn no_file(&self) -> String {
        let cause = match (&self.test.target, self.test.query.extensions()) {
            (Some(file), _) => text!(self.locale, "web-file-missing", file = code_span(file)),
            (None, []) => text!(self.locale, "web-no-files"),
            (None, extensions) => {
                let endings = Vec::from_iter(
                    extensions.iter().map(|extension| code_span(&format!(".{extension}"))),
                );
                text!(self.locale, "web-kind-missing", endings = endings.join(", "))
            }
        };
        self.unchecked(cause)
    }

    /// Explains a file that could not be parsed. Running out of time depends on our load, so that
    /// gives a failure instead of a report and a score.
    pub fn unread(
        &self,
        UnparsedFile { file, cause, max_bytes }: &UnparsedFile,
    ) -> Result<String, Failure> {
        Ok(self.unchecked(match cause {
            Unparsed::TooLarge | Unparsed::Binary | Unparsed::NoGrammar => {
                text!(
                    self.locale,
                    "web-too-large",
                    file = code_span(file),
                    megabytes = max_bytes >> 20
                )
            }
            Unparsed::TooDeep => {
                text!(self.locale, "web-too-deep", file = code_span(file), limit = MAX_DEPTH)
            }
            Unparsed::OutOfTime => return Err(Failure::not_parsed_in_time(file)),
        }))
    }

    fn unchecked(&self, cause: String) -> String {
        format!("{cause}\n\n{}", text!(self.locale, "web-unchecked", sought = self.own_text("")))
    }

    fn item(&self, Violation { file, line, text }: &Violation) -> String {
        let place = match file {
            Some(file) => text!(self.locale, "web-file-line", file = code_span(file), line = line),
            None => text!(self.locale, "web-line", line = line),
        };
        format!("- {place}: {}", code_span(text))
    }

    fn own_text(&self, suffix: &str) -> String {
        self.with_arguments(&format!("web-{}{suffix}", self.test.name.replace('_', "-")))
    }

    fn with_arguments(&self, key: &str) -> String {
        let mut arguments = FluentArgs::new();
        for (name, value) in self.test.arguments.values() {
            arguments.set(name, shown_value(value));
            // The length lets a text leave out a parameter that is empty.
            arguments.set(format!("{name}_length"), value.as_str().map(str::len));
        }
        self.locale.format(key, &arguments)
    }
}

fn shown_value(value: &Value) -> String {
    match value {
        Value::String(text) => code_span(text),
        Value::Array(items) if !items.is_empty() => {
            let listed = items.iter().take(MAX_SHOWN_ITEMS).map(shown_value);
            let rest = (items.len() > MAX_SHOWN_ITEMS).then(|| "…".to_owned());
            Vec::from_iter(listed.chain(rest)).join(", ")
        }
        _ => code_span(&value.to_string()),
    }
}

/// Writes a short code span. Empty text becomes `""`, because Markdown has no empty code span.
fn code_span(text: &str) -> String {
    markdown::code(&clipped(if text.is_empty() { "\"\"" } else { text }))
}
