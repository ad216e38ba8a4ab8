//! Tests that read a submission's syntax trees and changed lines, and run nothing.

mod algorithm;
mod checks;
mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;

use self::checks::{Documented, ForbiddenImport, ForbiddenKeyword, MaxChangedLines, MaxLength};
use self::report::Judgement;
use crate::check::{Check, Context, Mark, Parameter, Shape, Template, TestType};
use crate::input::files::File;
use crate::input::json::{Invalid, Object};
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
        TestType {
            name: "forbidden_import",
            about: "No file imports any of the named modules.",
            parameters: &[
                Parameter::optional("forbidden_imports", Shape::Texts, "Modules or headers."),
                CHANGED_ONLY,
            ],
            read: read::<ForbiddenImport>,
        },
        TestType {
            name: "forbidden_keyword",
            about: "No file uses any of the named constructs.",
            parameters: &[
                Parameter::optional(
                    "forbidden_keywords",
                    Shape::Texts,
                    "Any of for_loop, while_loop, do_while_loop, eval_call and exec_call.",
                ),
                Parameter::optional("custom_ast_grep_rules", Shape::Objects, "ast-grep rules."),
                CHANGED_ONLY,
            ],
            read: read::<ForbiddenKeyword>,
        },
        TestType {
            name: "changed_functions_documented",
            about: "The share of changed functions that are documented.",
            parameters: &[],
            read: read::<Documented>,
        },
        TestType {
            name: "max_function_length",
            about: "The share of functions that are short enough.",
            parameters: &[
                Parameter::required("max_lines", Shape::Integer, "The longest that passes."),
                CHANGED_ONLY,
            ],
            read: read::<MaxLength>,
        },
        TestType {
            name: "max_changed_lines",
            about: "The change is small enough.",
            parameters: &[Parameter::required("limit", Shape::Integer, "The most that passes.")],
            read: read::<MaxChangedLines>,
        },
        TestType {
            name: "ai_sorting_algorithm",
            about: "A model judges whether the files implement a sorting algorithm.",
            parameters: algorithm::PARAMETERS,
            read: |given, _| algorithm::read("sorting", given),
        },
        TestType {
            name: "ai_search_algorithm",
            about: "A model judges whether the files implement a search algorithm.",
            parameters: algorithm::PARAMETERS,
            read: |given, _| algorithm::read("search", given),
        },
        TestType {
            name: "ai_graph_algorithm",
            about: "A model judges whether the files implement a graph algorithm.",
            parameters: algorithm::PARAMETERS,
            read: |given, _| algorithm::read("graph", given),
        },
    ],
};

const CHANGED_ONLY: Parameter = Parameter::optional(
    "changed_lines_only",
    Shape::Boolean,
    "Looks only at what the submission's changed lines touch. False by default.",
);

trait Inspection: Debug + Send + Sync + Sized + 'static {
    const READS_SYNTAX: bool = true;

    fn read(parameters: &Object, languages: &[Language]) -> Result<Self, Invalid>;

    /// It may block.
    fn inspect(&self, subject: &Subject) -> Result<Judgement, Failure>;
}

/// What one test looks at.
struct Subject {
    /// Those that it targets and that are in scope.
    files: Vec<File>,
    analysis: Arc<Analysis>,
    language: Language,
    locale: Locale,
}

#[derive(Debug)]
struct InspectionCheck<T>(Arc<T>);

fn read<T: Inspection>(given: &Object, languages: &[Language]) -> Result<Box<dyn Check>, Invalid> {
    Ok(Box::new(InspectionCheck(Arc::new(T::read(given, languages)?))))
}

#[async_trait]
impl<T: Inspection> Check for InspectionCheck<T> {
    fn reads_syntax(&self) -> bool {
        T::READS_SYNTAX
    }

    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { files, scope, analysis, language, locale, .. } = context;
        let in_scope = |file: &&File| scope.is_none_or(|scope| scope.contains(&file.name));
        let files = files.iter().filter(in_scope).cloned().collect();
        let subject = Subject { files, analysis: analysis.clone(), language, locale };
        let inspection = self.0.clone();
        let inspect = move || Ok(inspection.inspect(&subject)?.into_mark(locale));
        tokio::task::spawn_blocking(inspect).await?
    }
}

impl Subject {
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
                if source.root().has_error() && self.language.is_source_or_header(name) {
                    judgement.notes.push(text!(
                        locale,
                        "file-partly-read",
                        file = markdown::code(name)
                    ));
                }
                inspect(&mut judgement, name, source)?;
            }
            let message = match self.analysis.unparsed.get(name) {
                None => continue,
                Some(_) if !self.language.is_source_or_header(name) => {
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
