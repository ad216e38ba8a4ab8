//! Parses a submission's source files with tree-sitter. The submodules search the syntax trees.

pub mod functions;
pub mod imports;
pub mod keywords;
pub(crate) mod nodes;
pub(crate) mod notebook;
mod python;
pub mod rules;

use std::collections::{BTreeSet, HashMap};
use std::ops::{ControlFlow, RangeInclusive};
use std::time::{Duration, Instant};

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_language::SupportLang;
use indexmap::IndexMap;
use tree_sitter::{Node, ParseOptions, Parser, Tree};

use self::notebook::CellStarts;
use crate::input::files::File;
use crate::input::language::{Grammar, Language, has_extension};

const NOT_CODE: [&str; 13] =
    ["png", "jpg", "jpeg", "gif", "pdf", "zip", "tar", "gz", "json", "yaml", "yml", "md", "txt"];
/// Larger files are not parsed, because a tree takes many times its source's memory.
pub(crate) const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Deeper trees are refused, because matching a rule recurses as deep as the tree.
pub(crate) const MAX_DEPTH: usize = 20_000;
pub(crate) const TIME_BUDGET: Duration = Duration::from_secs(10);

/// The submission's files by name, each either parsed or with the reason that it was not.
/// `StructuralAnalysisStep` produces this.
#[derive(Default)]
pub struct Analysis {
    pub sources: IndexMap<String, Source>,
    pub unparsed: IndexMap<String, Unparsed>,
    /// The files that are notebooks. Their sources hold only their code, cell after cell.
    pub(crate) notebooks: HashMap<String, CellStarts>,
}

/// A parsed file. With syntax errors, its tree is what the parser recovered.
pub struct Source {
    pub language: Language,
    grammar: Grammar,
    /// The lines that the submission changed. `None` means that every line counts as changed.
    pub changed_lines: Option<BTreeSet<u64>>,
    document: AstGrep<StrDoc<SupportLang>>,
}

/// Why a file has no syntax tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unparsed {
    Binary,
    /// No test that reads syntax is accepted for such a language.
    NoGrammar,
    TooLarge,
    TooDeep,
    /// Unlike the other reasons, this one can depend on the machine's load.
    OutOfTime,
}

pub fn is_code(file: &File) -> bool {
    !has_extension(&file.name, &NOT_CODE)
}

/// Returns true if the file holds a NUL byte. A file with a source extension never counts as
/// binary.
pub fn is_binary(name: &str, content: &[u8]) -> bool {
    !Language::CORE.iter().any(|language| language.is_source_or_header(name))
        && content.contains(&0)
}

fn parser_language(grammar: Grammar) -> tree_sitter::Language {
    match grammar {
        Grammar::Python => tree_sitter_python::LANGUAGE.into(),
        other => rules::dialect(other).get_ts_language(),
    }
}

impl Analysis {
    /// Parses the files within `budget`. This blocks the thread.
    pub fn of(mut files: Vec<File>, language: Language, budget: Duration) -> Self {
        // Source files go first, because data parses slowly as code and could use up the budget.
        files.sort_by_key(|file| {
            !language.is_source_or_header(&file.name) && !notebook::is_notebook(&file.name)
        });
        let deadline = Instant::now() + budget;
        let mut analysis = Self::default();
        for File { name, content, changed_lines, .. } in files {
            let source = if is_binary(&name, &content) && !language.is_source(&name) {
                Err(Unparsed::Binary)
            } else {
                Source::parse(language, &content, deadline)
            };
            match source {
                Ok(source) => {
                    drop(analysis.sources.insert(name, Source { changed_lines, ..source }))
                }
                Err(cause) => drop(analysis.unparsed.insert(name, cause)),
            }
        }
        analysis
    }

    /// Returns true if a file is meant to hold code in the language, and is not just some other file.
    pub(crate) fn is_source(&self, name: &str, language: Language) -> bool {
        language.is_source_or_header(name) || self.notebooks.contains_key(name)
    }

    pub fn files_with_errors(&self) -> usize {
        self.sources.values().filter(|source| source.root().has_error()).count()
    }
}

impl Source {
    /// Parses one file, and gives up at `deadline`. This blocks the thread.
    pub(crate) fn parse(
        language: Language,
        content: &[u8],
        deadline: Instant,
    ) -> Result<Self, Unparsed> {
        let grammar = language.grammar().ok_or(Unparsed::NoGrammar)?;
        if content.len() > MAX_SOURCE_BYTES {
            return Err(Unparsed::TooLarge);
        } else if Instant::now() >= deadline {
            return Err(Unparsed::OutOfTime);
        }
        let mut parser = Parser::new();
        parser.set_language(&parser_language(grammar)).expect("the grammar fits this tree-sitter");
        let mut text = decode(content);
        let is_python = grammar == Grammar::Python;
        if is_python {
            text = python::prepare(&text);
        }
        let mut tree = parse_until(&mut parser, text.as_bytes(), deadline)?;
        if is_python && let Some(repaired) = python::without_misread_stars(&text, tree.root_node())
        {
            tree = parse_until(&mut parser, &repaired, deadline)?;
        }
        if nodes::is_deeper_than(tree.root_node(), MAX_DEPTH) {
            return Err(Unparsed::TooDeep);
        }
        let document = AstGrep::doc(StrDoc { src: text, tree, lang: rules::dialect(grammar) });
        Ok(Self { language, grammar, changed_lines: None, document })
    }

    pub fn root(&self) -> Node<'_> {
        self.document.root().get_inner_node()
    }

    pub fn text(&self) -> &str {
        self.document.source()
    }

    pub fn any_changed(&self, lines: RangeInclusive<u64>) -> bool {
        let in_set = |changed: &BTreeSet<u64>| changed.range(lines.clone()).next().is_some();
        !lines.is_empty() && self.changed_lines.as_ref().is_none_or(in_set)
    }

    pub(crate) fn text_of(&self, node: Node) -> &str {
        self.text().get(node.byte_range()).unwrap_or_default()
    }
}

/// Decodes UTF-8 unless a byte order mark names another encoding, and replaces invalid bytes.
pub(crate) fn decode(content: &[u8]) -> String {
    encoding_rs::UTF_8.decode(content).0.into_owned()
}

fn parse_until(parser: &mut Parser, text: &[u8], deadline: Instant) -> Result<Tree, Unparsed> {
    let mut in_time = |_: &_| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut read = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options)).ok_or(Unparsed::OutOfTime)
}
