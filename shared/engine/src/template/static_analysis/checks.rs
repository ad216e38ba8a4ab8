//! Declares the five test types that inspect syntax trees and changed lines.

use std::time::Instant;

use indexmap::IndexSet;

use super::report::Judgement;
use super::{InspectedFiles, Inspection, into_check};
use crate::check::{TestType, parameters};
use crate::input::files::File;
use crate::input::format::*;
use crate::input::json::quote;
use crate::input::language::{Grammar, Language};
use crate::syntax::keywords::Keyword;
use crate::syntax::rules::{OutOfTime, Rule};
use crate::syntax::{Source, TIME_BUDGET, functions, imports};
use crate::text::locale::text;
use crate::text::markdown;
use crate::verdict::Failure;

parameters! {
    #[derive(Debug)]
    struct LineFilter {
        /// Looks only at what the submission's changed lines touch. False by default.
        changed_only as "changed_lines_only": bool = or(boolean(), false),
    }
}

/// Returns true if a forbidden construct counts against the student. `line` is where it starts.
fn counts(source: &Source, line: u64, changed_only: bool) -> bool {
    !changed_only || source.any_changed(line..=line)
}

pub const FORBIDDEN_IMPORT: TestType = TestType {
    name: "forbidden_import",
    about: "No file imports any of the named modules.",
    parameters: ForbiddenImport::PARAMETERS,
    read: |given, _| ForbiddenImport::keys().read(given).map(into_check),
};

parameters! {
    #[derive(Debug)]
    pub(super) struct ForbiddenImport {
        /// Modules or headers.
        entries as "forbidden_imports": Vec<String> = or_default(module_names()),
        lines: LineFilter = flatten(LineFilter::keys()),
    }
}

fn module_names<'a>() -> Format<'a, Vec<String>> {
    // The empty name is dropped, because every relative path would count as a part of it.
    list(string()).map(|names| names.into_iter().filter(|name| !name.is_empty()).collect())
}

impl Inspection for ForbiddenImport {
    fn can_judge(language: Language) -> bool {
        language.grammar().is_some_and(imports::exist_in)
    }

    fn inspect(&self, inspected: &InspectedFiles) -> Result<Judgement, Failure> {
        inspected.judge_sources(self.lines.changed_only, |judgement, file, source| {
            for (line, name) in imports::find(source, &self.entries) {
                if counts(source, line, self.lines.changed_only) {
                    let message = text!(inspected.locale, "forbidden-import", name = quote(&name));
                    judgement.count(file, line, Some(message));
                }
            }
            Ok(())
        })
    }
}

pub const FORBIDDEN_KEYWORD: TestType = TestType {
    name: "forbidden_keyword",
    about: "No file uses any of the named constructs.",
    parameters: ForbiddenKeyword::PARAMETERS,
    read: |given, languages| ForbiddenKeyword::keys(languages).read(given).map(into_check),
};

parameters! {
    #[derive(Debug)]
    struct ForbiddenKeyword(languages) {
        /// Any of for_loop, while_loop, do_while_loop, eval_call and exec_call.
        names as "forbidden_keywords": IndexSet<String> =
            or_default(list(string()).map(IndexSet::<String>::from_iter)),
        /// ast-grep rules.
        rules as "custom_ast_grep_rules": Vec<Rule> =
            or_default(list(opaque_object().read_with(move |rule| Rule::read(rule, languages)))),
        lines: LineFilter = flatten(LineFilter::keys()),
    }
}

impl Inspection for ForbiddenKeyword {
    fn inspect(&self, inspected: &InspectedFiles) -> Result<Judgement, Failure> {
        let InspectedFiles { language, locale, .. } = *inspected;
        let deadline = Instant::now() + TIME_BUDGET;
        let mut judgement =
            inspected.judge_sources(self.lines.changed_only, |judgement, file, source| {
                let counts = |line: u64| counts(source, line, self.lines.changed_only);
                for name in &self.names {
                    let uses = Keyword::named(name, language).map(|keyword| keyword.find(source));
                    for line in uses.into_iter().flatten().filter(|&line| counts(line)) {
                        let message =
                            text!(locale, &format!("forbidden-{}", name.replace('_', "-")));
                        judgement.count(file, line, Some(message));
                    }
                }
                for rule in &self.rules {
                    let matches = rule.find(source, deadline).map_err(|OutOfTime| {
                        Failure::internal(format!("a custom rule took too long on {}", quote(file)))
                    })?;
                    for (line, code) in matches.into_iter().filter(|&(line, _)| counts(line)) {
                        let start = &code[..code.floor_char_boundary(80)];
                        let code = quote(start.lines().next().unwrap_or_default());
                        judgement.count(
                            file,
                            line,
                            Some(text!(locale, "forbidden-code", code = code)),
                        );
                    }
                }
                Ok(())
            })?;

        let unknown = self.names.iter().filter(|name| Keyword::named(name, language).is_none());
        let skipped = (1..).zip(&self.rules).filter(|(_, rule)| !rule.applies_to(language));
        let language = language.name();
        judgement.notes.extend(unknown.map(|name| {
            text!(locale, "keyword-not-applied", name = markdown::code(name), language = language)
        }));
        judgement.notes.extend(skipped.map(|(position, _): (usize, _)| {
            text!(locale, "rule-not-applied", position = position, language = language)
        }));
        Ok(judgement)
    }
}

pub const CHANGED_FUNCTIONS_DOCUMENTED: TestType = TestType {
    name: "changed_functions_documented",
    about: "The share of changed functions that are documented.",
    parameters: &[],
    read: |_, _| Ok(into_check(Documented)),
};

#[derive(Debug)]
struct Documented;

impl Inspection for Documented {
    fn inspect(&self, inspected: &InspectedFiles) -> Result<Judgement, Failure> {
        let lacking = match inspected.language.grammar() {
            Some(Grammar::Python) => "no-docstring",
            Some(Grammar::Go | Grammar::Rust | Grammar::Bash) => "no-comment",
            _ => "no-doc-comment",
        };
        let judgement = inspected.judge_sources(true, |judgement, file, source| {
            for function in functions::find(source).iter().filter(|function| function.is_touched) {
                let message = || text!(inspected.locale, lacking, name = quote(function.name));
                judgement.count(file, function.first_line, (!function.is_documented).then(message));
            }
            Ok(())
        })?;
        Ok(judgement.by_share(inspected.locale, "functions-documented"))
    }
}

pub const MAX_FUNCTION_LENGTH: TestType = TestType {
    name: "max_function_length",
    about: "The share of functions that are short enough.",
    parameters: MaxLength::PARAMETERS,
    read: |given, _| MaxLength::keys().read(given).map(into_check),
};

parameters! {
    #[derive(Debug)]
    struct MaxLength {
        /// The longest that passes.
        limit as "max_lines": u64 = required(integer(1, u64::MAX)),
        lines: LineFilter = flatten(LineFilter::keys()),
    }
}

impl Inspection for MaxLength {
    fn inspect(&self, inspected: &InspectedFiles) -> Result<Judgement, Failure> {
        let (locale, limit) = (inspected.locale, self.limit);
        let judgement =
            inspected.judge_sources(self.lines.changed_only, |judgement, file, source| {
                for function in functions::find(source) {
                    let (name, length) = (quote(function.name), function.length());
                    let message =
                        || text!(locale, "too-long", name = name, length = length, limit = limit);
                    if function.is_touched || !self.lines.changed_only {
                        judgement.count(file, function.first_line, (length > limit).then(message));
                    }
                }
                Ok(())
            })?;
        Ok(judgement.by_share(locale, "functions-short"))
    }
}

pub const MAX_CHANGED_LINES: TestType = TestType {
    name: "max_changed_lines",
    about: "The change is small enough.",
    parameters: MaxChangedLines::PARAMETERS,
    read: |given, _| MaxChangedLines::keys().read(given).map(into_check),
};

parameters! {
    #[derive(Debug)]
    struct MaxChangedLines {
        /// The most that passes.
        limit: u64 = required(integer(0, u64::MAX)),
    }
}

impl Inspection for MaxChangedLines {
    const READS_SYNTAX: bool = false;

    fn inspect(&self, inspected: &InspectedFiles) -> Result<Judgement, Failure> {
        let (locale, limit) = (inspected.locale, self.limit);
        let lines = inspected
            .files
            .iter()
            .flat_map(|file| changed_lines(file).map(|line| (&file.name, line)));
        let total = lines.clone().count();
        let headline = text!(locale, "change-size", total = total, limit = limit);
        let mut judgement = Judgement::headed(headline);
        if let Some((file, line)) = { lines }.nth(limit as usize) {
            let message = text!(locale, "change-too-large", total = total, limit = limit);
            judgement.count(file, line, Some(message));
        }
        Ok(judgement)
    }
}

fn changed_lines(file: &File) -> impl Iterator<Item = u64> + Clone {
    let lines = 1..=file.content.split_inclusive(|&byte| byte == b'\n').count() as u64;
    lines.filter(|line| file.changed_lines.as_ref().is_none_or(|changed| changed.contains(line)))
}
