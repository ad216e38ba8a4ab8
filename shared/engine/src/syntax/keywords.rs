//! Finds the constructs that an assignment can forbid by name, such as `for_loop`.

use tree_sitter::Node;

use super::Source;
use super::nodes::{first_line, walk};
use crate::input::language::Language;

#[derive(Debug, Clone, Copy)]
pub enum Keyword {
    /// A statement whose node has one of these kinds.
    Statement(&'static [&'static str]),
    /// A call to this bare name.
    Call(&'static str),
}

impl Keyword {
    /// Returns `None` if the name means nothing in this language.
    pub fn named(name: &str, language: Language) -> Option<Self> {
        use Language::{Node, Python};
        const FOR: &[&str] =
            &["for_statement", "enhanced_for_statement", "for_in_statement", "for_range_loop"];
        match (name, language) {
            ("for_loop", _) => Some(Self::Statement(FOR)),
            ("while_loop", _) => Some(Self::Statement(&["while_statement"])),
            ("do_while_loop", other) if other != Python => Some(Self::Statement(&["do_statement"])),
            ("eval_call", Python | Node) => Some(Self::Call("eval")),
            ("exec_call", Python) => Some(Self::Call("exec")),
            _ => None,
        }
    }

    /// Returns the line on which each use starts.
    pub fn find(self, source: &Source) -> Vec<u64> {
        let is_use = |node: &Node| match self {
            Self::Statement(kinds) => kinds.contains(&node.kind()),
            Self::Call(name) => {
                let is_named = |function| source.text_of(function) == name;
                ["call", "call_expression"].contains(&node.kind())
                    && node.child_by_field_name("function").is_some_and(is_named)
            }
        };
        walk(source.root()).filter(is_use).map(first_line).collect()
    }
}
