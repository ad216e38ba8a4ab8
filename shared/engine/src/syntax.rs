//! Syntax trees of a submission's source files.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use tree_sitter::{ParseOptions, Parser, Tree};

use crate::language::Language;
use crate::submission::File;

const NOT_CODE: [&str; 13] =
    ["png", "jpg", "jpeg", "gif", "pdf", "zip", "tar", "gz", "json", "yaml", "yml", "md", "txt"];
/// A tree takes many times its source's memory, and larger files are data.
const MAX_SOURCE_BYTES: usize = 1 << 20;
const TIME_BUDGET: Duration = Duration::from_secs(5);

/// The result of `StructuralAnalysisStep`.
#[derive(Debug, Default)]
pub struct Analysis {
    /// By file name. A file with syntax errors has a tree of what the parser recovered.
    pub trees: IndexMap<String, Tree>,
    /// Files beyond the size or time limit.
    pub skipped: Vec<String>,
}

pub fn is_code(file: &File) -> bool {
    let extension = file.name.rsplit_once('.').map_or("", |(_, extension)| extension);
    !NOT_CODE.iter().any(|other| other.eq_ignore_ascii_case(extension))
}

fn grammar(language: Language) -> tree_sitter::Language {
    match language {
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
        Language::Node => tree_sitter_javascript::LANGUAGE,
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::C => tree_sitter_c::LANGUAGE,
    }
    .into()
}

impl Analysis {
    /// Blocks while it parses.
    pub fn of(files: &[File], language: Language) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&grammar(language)).expect("the grammar fits this tree-sitter");
        let deadline = Instant::now() + TIME_BUDGET;
        let mut analysis = Self::default();
        for file in files {
            match parse(&mut parser, &file.content, deadline) {
                Some(tree) => drop(analysis.trees.insert(file.name.clone(), tree)),
                None => analysis.skipped.push(file.name.clone()),
            }
        }
        analysis
    }

    pub fn files_with_errors(&self) -> usize {
        self.trees.values().filter(|tree| tree.root_node().has_error()).count()
    }
}

fn parse(parser: &mut Parser, source: &[u8], deadline: Instant) -> Option<Tree> {
    if source.len() > MAX_SOURCE_BYTES || Instant::now() > deadline {
        return None;
    }
    let mut in_time = |_: &_| {
        if Instant::now() > deadline { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut read = |offset: usize, _| source.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}
