//! Compiles an assignment's own ast-grep rules, and finds their matches in a file.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;
use std::{fmt, iter, thread};

use ast_grep_config::{DeserializeEnv, RuleCore, SerializableRule, SerializableRuleCore};
use ast_grep_core::tree_sitter::LanguageExt;
use ast_grep_language::SupportLang;
use serde_json::{Value, json};

use super::{MAX_DEPTH, Source};
use crate::input::json::{Field, Invalid};
use crate::input::language::{Grammar, Language};

/// The stack that matching needs for each level of a tree. Only the part that is used takes memory.
const STACK_BYTES_A_LEVEL: usize = 8 << 10;

pub(super) fn dialect(grammar: Grammar) -> SupportLang {
    match grammar {
        Grammar::Python => SupportLang::Python,
        Grammar::Java => SupportLang::Java,
        Grammar::JavaScript => SupportLang::JavaScript,
        Grammar::Cpp => SupportLang::Cpp,
        Grammar::C => SupportLang::C,
        Grammar::Go => SupportLang::Go,
        Grammar::Rust => SupportLang::Rust,
        Grammar::Bash => SupportLang::Bash,
    }
}

/// A rule, compiled for each of the assignment's languages in which it is valid.
pub struct Rule(BTreeMap<Language, RuleCore>);

pub struct OutOfTime;

impl Rule {
    pub fn read(field: &Field, languages: &[Language]) -> Result<Self, Invalid> {
        field.object()?;
        // Read as a value first, so that the refusal has no position within a fragment.
        let written: Value = field.typed("a rule that nests less")?;
        let (mut compiled, mut reasons) = (BTreeMap::new(), Vec::new());
        for &language in languages {
            let Some(grammar) = language.grammar() else {
                reasons.push(format!("{language}: it has no grammar."));
                continue;
            };
            let mut rule = written.clone();
            if matches!(grammar, Grammar::C | Grammar::Go) {
                mark_calls(&mut rule, grammar);
            }
            let rule: SerializableRule = serde_json::from_value(rule)
                .map_err(|error| field.invalid(format!("is not an ast-grep rule: {error}")))?;
            let core =
                SerializableRuleCore { rule, constraints: None, utils: None, transform: None };
            match core.get_matcher(DeserializeEnv::new(dialect(grammar))) {
                Ok(matcher) => drop(compiled.insert(language, matcher)),
                Err(error) => {
                    let causes =
                        iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
                    reasons.extend(causes.last().map(|cause| format!("{language}: {cause}")));
                }
            }
        }
        if compiled.is_empty() {
            let reasons = reasons.join(" ");
            return Err(field.invalid(format!("compiles for none of the languages. {reasons}")));
        }
        Ok(Self(compiled))
    }

    pub fn applies_to(&self, language: Language) -> bool {
        self.0.contains_key(&language)
    }

    /// Returns the first line and the text of each match.
    pub fn find<'a>(
        &self,
        source: &'a Source,
        deadline: Instant,
    ) -> Result<Vec<(u64, &'a str)>, OutOfTime> {
        let Some(matcher) = self.0.get(&source.language) else { return Ok(Vec::new()) };
        let search = || {
            let mut found = Vec::new();
            for node in source.document.root().dfs() {
                if Instant::now() >= deadline {
                    return Err(OutOfTime);
                } else if node.matches(matcher) {
                    found.push((
                        node.start_pos().line() as u64 + 1,
                        source.text_of(node.get_inner_node()),
                    ));
                }
            }
            Ok(found)
        };
        thread::scope(|scope| {
            let roomy = thread::Builder::new().stack_size(MAX_DEPTH * STACK_BYTES_A_LEVEL);
            let searching = roomy.spawn_scoped(scope, search).expect("a thread starts");
            searching.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// Rewrites the patterns that are calls. On its own, `malloc($A)` parses as a type in C, and
/// `sort.Ints($A)` as a conversion in Go, so neither would match a call.
fn mark_calls(rule: &mut Value, grammar: Grammar) {
    let in_context = |pattern: &str| match grammar {
        Grammar::Go => format!("func f() {{ {pattern} }}"),
        _ => format!("{pattern};"),
    };
    let is_call = |pattern: &str| {
        // Go, unlike C, has no `$` in its names.
        let pattern = if grammar == Grammar::Go { &pattern.replace('$', "_") } else { pattern };
        let parsed = dialect(grammar).ast_grep(in_context(pattern));
        parsed.root().dfs().any(|node| node.kind() == "call_expression" && node.text() == pattern)
    };
    if let Some(pattern) = rule["pattern"].as_str().map(str::trim).filter(|text| is_call(text)) {
        rule["pattern"] = json!({"context": in_context(pattern), "selector": "call_expression"});
    }
    match rule {
        Value::Object(members) => members.values_mut().for_each(|it| mark_calls(it, grammar)),
        Value::Array(items) => items.iter_mut().for_each(|it| mark_calls(it, grammar)),
        _ => {}
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Rule").field(&self.0.keys()).finish()
    }
}
