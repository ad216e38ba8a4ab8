//! Turns the findings of a static test into a score, a report and metadata.

use serde_json::{Map, json};

use crate::check::Mark;
use crate::syntax::Analysis;
use crate::text::locale::{Locale, text};
use crate::text::markdown;
use crate::verdict::Finding;

/// A result is stored and sent whole, so it must stay small however bad the code.
const MAX_FINDINGS: usize = 200;
const MAX_LISTED: usize = 25;

/// What a static test has found so far.
#[derive(Default)]
pub struct Judgement {
    /// The number of files that were read.
    pub files: usize,
    /// Markdown sentences on what was left out.
    pub notes: Vec<String>,
    findings: Vec<Finding>,
    passed: usize,
    failed: usize,
    headline: Option<String>,
    /// Whether the score is the share of things that passed. Otherwise one finding costs all of it.
    has_partial_credit: bool,
}

impl Judgement {
    pub fn headed(headline: String) -> Self {
        Self { headline: Some(headline), ..Self::default() }
    }

    /// Counts one thing that was inspected. It fails if there is a `problem`.
    pub fn count(&mut self, file: &str, line: u64, problem: Option<String>) {
        let Some(message) = problem else { return self.passed += 1 };
        self.failed += 1;
        if self.findings.len() < MAX_FINDINGS {
            self.findings.push(Finding { file: file.to_owned(), cell: None, line, message });
        }
    }

    /// Makes the score the share of things that passed. `key` names the text that counts them.
    pub fn by_share(self, locale: Locale, key: &str) -> Self {
        let headline = match self.passed + self.failed {
            0 => text!(locale, "no-functions"),
            total => text!(locale, key, passed = self.passed, total = total),
        };
        Self { headline: Some(headline), has_partial_credit: true, ..self }
    }

    pub fn into_mark(mut self, analysis: &Analysis, locale: Locale) -> Mark {
        let score = match (self.failed, self.has_partial_credit) {
            (0, _) => 100.0,
            (failed, true) => 100.0 * self.passed as f64 / (self.passed + failed) as f64,
            (_, false) => 0.0,
        };
        let headline = self.headline.unwrap_or_else(|| match (self.failed, self.files) {
            (0, 0) => text!(locale, "no-files"),
            (0, _) => text!(locale, "nothing-forbidden"),
            _ => text!(locale, "forbidden-found"),
        });
        self.findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        for finding in &mut self.findings {
            let cells = analysis.notebooks.get(&finding.file);
            if let Some((cell, line)) = cells.and_then(|cells| cells.locate(finding.line)) {
                (finding.cell, finding.line) = (Some(cell), line);
            }
        }
        let item = |Finding { file, cell, line, message }: &Finding| {
            let place = match cell {
                Some(cell) => text!(
                    locale,
                    "place-in-notebook",
                    file = markdown::code(file),
                    cell = cell,
                    line = line
                ),
                None => markdown::code(&format!("{file}:{line}")),
            };
            format!("- {place}: {}", markdown::inline(message))
        };
        let mut list = Vec::from_iter(self.findings.iter().take(MAX_LISTED).map(item));
        let unlisted = self.failed - list.len();
        list.extend(
            (unlisted > 0)
                .then(|| format!("- {}", text!(locale, "more-findings", count = unlisted))),
        );
        self.notes.truncate(MAX_LISTED);

        let mut paragraphs = vec![headline, list.join("\n"), self.notes.join(" ")];
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        let metadata = Map::from_iter([
            (Finding::KEY.to_owned(), json!(self.findings)),
            ("finding_count".to_owned(), self.failed.into()),
        ]);
        Mark { score, report: paragraphs.join("\n\n"), metadata, ..Mark::default() }
    }
}
