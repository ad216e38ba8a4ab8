//! Finds the constructs that an assignment can forbid by name, such as `for_loop`.

use tree_sitter::Node;

use super::Source;
use super::nodes::{first_line, walk};
use crate::input::language::{Grammar, Language};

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
        use Grammar::{Bash, C, Cpp, Go, Java, JavaScript, Python, Rust};
        const FOR: &[&str] = &[
            "for_statement",
            "enhanced_for_statement",
            "for_in_statement",
            "for_range_loop",
            "for_expression",
            "c_style_for_statement",
        ];
        Some(match (name, language.grammar()?) {
            ("for_loop", _) => Self::Statement(FOR),
            ("while_loop", Go) => return None,
            ("while_loop", Rust) => Self::Statement(&["while_expression", "loop_expression"]),
            ("while_loop", _) => Self::Statement(&["while_statement"]),
            ("do_while_loop", Java | JavaScript | C | Cpp) => Self::Statement(&["do_statement"]),
            ("eval_call", Python | JavaScript | Bash) => Self::Call("eval"),
            ("exec_call", Python | Bash) => Self::Call("exec"),
            _ => return None,
        })
    }

    /// Returns the line on which each use starts.
    pub fn find(self, source: &Source) -> Vec<u64> {
        let is_use = |node: &Node| match self {
            Self::Statement(kinds) => kinds.contains(&node.kind()),
            Self::Call(name) => {
                let is_named = |function| source.text_of(function) == name;
                let function = match node.kind() {
                    "call" | "call_expression" => node.child_by_field_name("function"),
                    "command" => node.child_by_field_name("name"),
                    _ => None,
                };
                function.is_some_and(is_named)
            }
        };
        walk(source.root()).filter(is_use).map(first_line).collect()
    }
}
