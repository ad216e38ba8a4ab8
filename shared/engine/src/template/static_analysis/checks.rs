//! The five tests.

use std::time::Instant;

use super::report::Judgement;
use super::{Inspection, Subject};
use crate::input::files::File;
use crate::input::json::{Field, Invalid, Object, quote};
use crate::input::language::Language;
use crate::syntax::keywords::Keyword;
use crate::syntax::rules::{OutOfTime, Rule};
use crate::syntax::{Source, TIME_BUDGET, functions, imports};
use crate::text::locale::text;
use crate::text::markdown;
use crate::verdict::Failure;

fn changed_lines_only(parameters: &Object) -> Result<bool, Invalid> {
    parameters.flag("changed_lines_only", false)
}

/// A forbidden construct belongs to the line on which it starts.
fn counts(source: &Source, line: u64, changed_only: bool) -> bool {
    !changed_only || source.any_changed(line..=line)
}

#[derive(Debug)]
pub struct ForbiddenImport {
    entries: Vec<String>,
    changed_only: bool,
}

impl Inspection for ForbiddenImport {
    fn read(parameters: &Object, _: &[Language]) -> Result<Self, Invalid> {
        let mut entries = parameters.list("forbidden_imports", Field::string)?;
        // Every relative path starts with the empty name and a separator.
        entries.retain(|entry| !entry.is_empty());
        Ok(Self { entries, changed_only: changed_lines_only(parameters)? })
    }

    fn inspect(&self, subject: &Subject) -> Result<Judgement, Failure> {
        subject.judge_sources(self.changed_only, |judgement, file, source| {
            for (line, name) in imports::find(source, &self.entries) {
                if counts(source, line, self.changed_only) {
                    let message = text!(subject.locale, "forbidden-import", name = quote(&name));
                    judgement.count(file, line, Some(message));
                }
            }
            Ok(())
        })
    }
}

#[derive(Debug)]
pub struct ForbiddenKeyword {
    names: Vec<String>,
    rules: Vec<Rule>,
    changed_only: bool,
}

impl Inspection for ForbiddenKeyword {
    fn read(parameters: &Object, languages: &[Language]) -> Result<Self, Invalid> {
        let names = parameters.list("forbidden_keywords", Field::string)?;
        Ok(Self {
            names: indexmap::IndexSet::<_>::from_iter(names).into_iter().collect(),
            rules: parameters.list("custom_ast_grep_rules", |rule| Rule::read(rule, languages))?,
            changed_only: changed_lines_only(parameters)?,
        })
    }

    fn inspect(&self, subject: &Subject) -> Result<Judgement, Failure> {
        let Subject { language, locale, .. } = *subject;
        let deadline = Instant::now() + TIME_BUDGET;
        let mut judgement =
            subject.judge_sources(self.changed_only, |judgement, file, source| {
                let counts = |line: u64| counts(source, line, self.changed_only);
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

#[derive(Debug)]
pub struct Documented;

impl Inspection for Documented {
    fn read(_: &Object, _: &[Language]) -> Result<Self, Invalid> {
        Ok(Self)
    }

    fn inspect(&self, subject: &Subject) -> Result<Judgement, Failure> {
        let lacking =
            if subject.language == Language::Python { "no-docstring" } else { "no-doc-comment" };
        let judgement = subject.judge_sources(true, |judgement, file, source| {
            for function in functions::find(source).iter().filter(|function| function.is_touched) {
                let message = || text!(subject.locale, lacking, name = quote(function.name));
                judgement.count(file, function.first_line, (!function.is_documented).then(message));
            }
            Ok(())
        })?;
        Ok(judgement.by_share(subject.locale, "functions-documented"))
    }
}

#[derive(Debug)]
pub struct MaxLength {
    limit: u64,
    changed_only: bool,
}

impl Inspection for MaxLength {
    fn read(parameters: &Object, _: &[Language]) -> Result<Self, Invalid> {
        let limit = parameters.required("max_lines")?.integer(1, u64::MAX)?;
        Ok(Self { limit, changed_only: changed_lines_only(parameters)? })
    }

    fn inspect(&self, subject: &Subject) -> Result<Judgement, Failure> {
        let (locale, limit) = (subject.locale, self.limit);
        let judgement = subject.judge_sources(self.changed_only, |judgement, file, source| {
            for function in functions::find(source) {
                let (name, length) = (quote(function.name), function.length());
                let message =
                    || text!(locale, "too-long", name = name, length = length, limit = limit);
                if function.is_touched || !self.changed_only {
                    judgement.count(file, function.first_line, (length > limit).then(message));
                }
            }
            Ok(())
        })?;
        Ok(judgement.by_share(locale, "functions-short"))
    }
}

#[derive(Debug)]
pub struct MaxChangedLines {
    limit: u64,
}

impl Inspection for MaxChangedLines {
    const READS_SYNTAX: bool = false;

    fn read(parameters: &Object, _: &[Language]) -> Result<Self, Invalid> {
        Ok(Self { limit: parameters.required("limit")?.integer(0, u64::MAX)? })
    }

    fn inspect(&self, subject: &Subject) -> Result<Judgement, Failure> {
        let (locale, limit) = (subject.locale, self.limit);
        let lines =
            subject.files.iter().flat_map(|file| changed_lines(file).map(|it| (&file.name, it)));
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
