//! Implements the template `static_analysis`, which reads a submission's syntax trees and changed
//! lines and runs nothing.

mod algorithm;
mod checks;
mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;

use self::report::Judgement;
use crate::check::{Check, Context, Mark, Template};
use crate::input::files::File;
use crate::input::language::Language;
use crate::syntax::{Analysis, MAX_DEPTH, Source, Unparsed};
use crate::text::locale::{Locale, text};
use crate::text::markdown;
use crate::verdict::Failure;

pub static TEMPLATE: Template = Template {
    name: "static_analysis",
    aliases: &[],
    title: "Static analysis",
    about: "Reads source files and their changed lines. Nothing is run.",
    needs_sandbox: false,
    tests: &[
        checks::FORBIDDEN_IMPORT,
        checks::FORBIDDEN_KEYWORD,
        checks::CHANGED_FUNCTIONS_DOCUMENTED,
        checks::MAX_FUNCTION_LENGTH,
        checks::MAX_CHANGED_LINES,
        algorithm::SORTING,
        algorithm::SEARCH,
        algorithm::GRAPH,
    ],
};

/// A test that looks at source files. [`into_check`] runs it off the async threads.
trait Inspection: Debug + Send + Sync + Sized + 'static {
    const READS_SYNTAX: bool = true;

    fn can_judge(language: Language) -> bool {
        !Self::READS_SYNTAX || language.grammar().is_some()
    }

    /// Judges the files. This may block, since it runs on a thread of its own.
    fn inspect(&self, inspected: &InspectedFiles) -> Result<Judgement, Failure>;
}

/// The files and syntax trees that one test looks at.
struct InspectedFiles {
    /// The files that the test targets and that are in the submission's scope.
    files: Vec<File>,
    analysis: Arc<Analysis>,
    language: Language,
    locale: Locale,
}

#[derive(Debug)]
struct InspectionCheck<T>(Arc<T>);

fn into_check(inspection: impl Inspection) -> Box<dyn Check> {
    Box::new(InspectionCheck(Arc::new(inspection)))
}

#[async_trait]
impl<T: Inspection> Check for InspectionCheck<T> {
    fn reads_syntax(&self) -> bool {
        T::READS_SYNTAX
    }

    fn can_judge(&self, language: Language) -> bool {
        T::can_judge(language)
    }

    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { files, scope, analysis, language, locale, .. } = context;
        let in_scope = |file: &&File| scope.is_none_or(|scope| scope.contains(&file.name));
        let files = files.iter().filter(in_scope).cloned().collect();
        let inspected = InspectedFiles { files, analysis: analysis.clone(), language, locale };
        let inspection = self.0.clone();
        let inspect =
            move || Ok(inspection.inspect(&inspected)?.into_mark(&inspected.analysis, locale));
        tokio::task::spawn_blocking(inspect).await?
    }
}

impl InspectedFiles {
    /// Hands each parsed file to `inspect`. A source file beyond the parser's limits is a finding,
    /// since it would otherwise pass whatever it holds.
    fn judge_sources(
        &self,
        changed_only: bool,
        mut inspect: impl FnMut(&mut Judgement, &str, &Source) -> Result<(), Failure>,
    ) -> Result<Judgement, Failure> {
        let (mut judgement, locale) = (Judgement::default(), self.locale);
        for File { name, changed_lines, .. } in &self.files {
            if changed_only && changed_lines.as_ref().is_some_and(BTreeSet::is_empty) {
                continue;
            } else if let Some(source) = self.analysis.sources.get(name) {
                judgement.files += 1;
                if source.root().has_error() && self.analysis.is_source(name, self.language) {
                    judgement.notes.push(text!(
                        locale,
                        "file-partly-read",
                        file = markdown::code(name)
                    ));
                }
                inspect(&mut judgement, name, source)?;
            }
            let message = match self.analysis.unparsed.get(name) {
                None | Some(Unparsed::NoGrammar) => continue,
                Some(_) if !self.analysis.is_source(name, self.language) => {
                    judgement.notes.push(text!(
                        locale,
                        "file-not-read",
                        file = markdown::code(name)
                    ));
                    continue;
                }
                Some(Unparsed::TooLarge | Unparsed::Binary) => text!(locale, "source-too-large"),
                Some(Unparsed::TooDeep) => text!(locale, "source-too-deep", limit = MAX_DEPTH),
                Some(Unparsed::OutOfTime) => return Err(Failure::not_parsed_in_time(name)),
            };
            judgement.count(name, 1, Some(message));
        }
        Ok(judgement)
    }
}
