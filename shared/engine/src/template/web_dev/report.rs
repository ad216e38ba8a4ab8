//! The Markdown that explains a score.
//!
//! Each test type has two texts, which may use its parameters: `web-NAME` says what it looks for,
//! and `web-NAME-advice` what to do when it fails.

use fluent_bundle::FluentArgs;
use serde_json::Value;

use super::WebTest;
use super::parsed::UnparsedFile;
use super::tally::{Fault, Need, Tally, clipped};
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
            _ => text!(locale, "web-sought-in", sought = sought, file = shown(file)),
        };
        let count = match tally.need {
            Need::AtLeast(needed) => {
                text!(locale, "web-needed", found = found, needed = needed.max(0))
            }
            Need::AtMost(allowed) => text!(locale, "web-allowed", found = found, allowed = allowed),
        };
        let mut paragraphs = vec![format!("{search} {count}")];
        if tally.score() < 100 {
            let mut list = Vec::from_iter(tally.faults.iter().map(|fault| self.item(fault)));
            if tally.unlisted_faults > 0 {
                let more = text!(locale, "more-findings", count = tally.unlisted_faults);
                list.push(format!("- {more}"));
            }
            paragraphs.extend(tally.objection.map(|key| self.with_arguments(key)));
            paragraphs.extend((!list.is_empty()).then(|| list.join("\n")));
            paragraphs.push(self.own_text("-advice"));
        }
        paragraphs.join("\n\n")
    }

    pub fn no_file(&self) -> String {
        let cause = match (&self.test.target, self.test.query.extensions()) {
            (Some(file), _) => text!(self.locale, "web-file-missing", file = shown(file)),
            (None, []) => text!(self.locale, "web-no-files"),
            (None, extensions) => {
                let endings = Vec::from_iter(extensions.iter().map(|it| shown(&format!(".{it}"))));
                text!(self.locale, "web-kind-missing", endings = endings.join(", "))
            }
        };
        self.unchecked(cause)
    }

    /// Running out of time depends on our load, so it gets no report and no score.
    pub fn unread(
        &self,
        UnparsedFile { file, cause, max_bytes }: &UnparsedFile,
    ) -> Result<String, Failure> {
        Ok(self.unchecked(match cause {
            Unparsed::TooLarge | Unparsed::Binary => {
                text!(self.locale, "web-too-large", file = shown(file), megabytes = max_bytes >> 20)
            }
            Unparsed::TooDeep => {
                text!(self.locale, "web-too-deep", file = shown(file), limit = MAX_DEPTH)
            }
            Unparsed::OutOfTime => return Err(Failure::not_parsed_in_time(file)),
        }))
    }

    fn unchecked(&self, cause: String) -> String {
        format!("{cause}\n\n{}", text!(self.locale, "web-unchecked", sought = self.own_text("")))
    }

    fn item(&self, Fault { file, line, text }: &Fault) -> String {
        let place = match file {
            Some(file) => text!(self.locale, "web-file-line", file = shown(file), line = line),
            None => text!(self.locale, "web-line", line = line),
        };
        format!("- {place}: {}", shown(text))
    }

    fn own_text(&self, suffix: &str) -> String {
        self.with_arguments(&format!("web-{}{suffix}", self.test.name.replace('_', "-")))
    }

    fn with_arguments(&self, key: &str) -> String {
        let mut arguments = FluentArgs::new();
        for (name, value) in self.test.arguments.values() {
            arguments.set(name, shown_value(value));
            // It lets a text leave out a parameter that is empty.
            arguments.set(format!("{name}_length"), value.as_str().map(str::len));
        }
        self.locale.format(key, &arguments)
    }
}

fn shown_value(value: &Value) -> String {
    match value {
        Value::String(text) => shown(text),
        Value::Array(items) if !items.is_empty() => {
            let listed = items.iter().take(MAX_SHOWN_ITEMS).map(shown_value);
            let rest = (items.len() > MAX_SHOWN_ITEMS).then(|| "…".to_owned());
            Vec::from_iter(listed.chain(rest)).join(", ")
        }
        _ => shown(&value.to_string()),
    }
}

/// Markdown has no empty code span.
fn shown(text: &str) -> String {
    markdown::code(&clipped(if text.is_empty() { "\"\"" } else { text }))
}
