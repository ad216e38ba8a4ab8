//! A file's functions: where each stands, whether it is documented, and whether a change touches it.

use std::iter::successors;

use tree_sitter::Node;

use super::Source;
use super::nodes::{first_line, is_comment, last_line, parts, walk};
use crate::language::Language;

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub first_line: u64,
    pub last_line: u64,
    pub is_documented: bool,
    /// Whether a line changed that is its own, and not a nested function's.
    pub is_touched: bool,
}

impl Function<'_> {
    pub fn length(&self) -> u64 {
        self.last_line + 1 - self.first_line
    }
}

/// A definition's name, and the node with which its span starts.
type Heading<'a> = (Option<Node<'a>>, Node<'a>);

pub fn find(source: &Source) -> Vec<Function<'_>> {
    let heading = match source.language {
        Language::Python => python,
        Language::Java => java,
        Language::Node => javascript,
        Language::C | Language::Cpp => c_family,
    };
    let (mut functions, mut comments) = (Vec::<Function>::new(), Vec::new());
    // For each function, the first of its lines that comes after all nested ones so far.
    let mut own_from = Vec::new();
    let mut enclosing: Vec<(usize, usize)> = Vec::new();
    for node in walk(source.root()) {
        comments.extend(is_comment(&node).then_some(node));
        let Some((name, start)) = heading(node) else { continue };
        let (first_line, last_line) = (first_line(start), last_line(node));
        while enclosing.pop_if(|&mut (_, end_byte)| end_byte <= node.start_byte()).is_some() {}
        if let Some(&(outer, _)) = enclosing.last() {
            functions[outer].is_touched |= source.any_changed(own_from[outer]..=first_line - 1);
            own_from[outer] = last_line + 1;
        }
        enclosing.push((functions.len(), node.end_byte()));
        own_from.push(first_line);
        functions.push(Function {
            name: name.map_or("default", |name| source.text_of(name)),
            first_line,
            last_line,
            is_documented: match source.language {
                Language::Python => docstring(source, node).is_some_and(|it| says_something(&it)),
                _ => has_doc_comment(source, start, &comments),
            },
            is_touched: source.changed_lines.is_none(),
        });
    }
    for (function, own_from) in functions.iter_mut().zip(own_from) {
        function.is_touched |= source.any_changed(own_from..=function.last_line);
    }
    functions
}

/// The outermost of the wrappers around a node that it stands in directly.
fn wrapped<'a>(node: Node<'a>, wrappers: &[&str]) -> Node<'a> {
    let wrapper = |inner: &Node<'a>| inner.parent().filter(|it| wrappers.contains(&it.kind()));
    successors(Some(node), wrapper).last().unwrap_or(node)
}

fn python(node: Node<'_>) -> Option<Heading<'_>> {
    (node.kind() == "function_definition")
        .then(|| (node.child_by_field_name("name"), wrapped(node, &["decorated_definition"])))
}

fn java(node: Node<'_>) -> Option<Heading<'_>> {
    let kinds =
        ["method_declaration", "constructor_declaration", "compact_constructor_declaration"];
    (kinds.contains(&node.kind()) && node.child_by_field_name("body").is_some())
        .then(|| (node.child_by_field_name("name"), node))
}

fn javascript(node: Node<'_>) -> Option<Heading<'_>> {
    let exported = |node| wrapped(node, &["export_statement"]);
    match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            return Some((node.child_by_field_name("name"), exported(node)));
        }
        "function_expression" | "generator_function" | "arrow_function" => {}
        _ => return None,
    }
    let holder = node.parent()?;
    let name_field = match holder.kind() {
        "variable_declarator" | "export_statement" => "name",
        "assignment_expression" => "left",
        "pair" => "key",
        "field_definition" => "property",
        _ => return None,
    };
    let name = holder.child_by_field_name(name_field).or(node.child_by_field_name("name"));
    let is_first_in = |statement: &Node| {
        let mut cursor = statement.walk();
        statement.named_children(&mut cursor).find(|it| !is_comment(it)) == Some(holder)
    };
    let statement =
        holder.parent().filter(|it| holder.kind() == "variable_declarator" && is_first_in(it));
    Some((name, statement.map_or(holder, exported)))
}

fn c_family(node: Node<'_>) -> Option<Heading<'_>> {
    let is_body = |part: &Node| ["compound_statement", "try_statement"].contains(&part.kind());
    (node.kind() == "function_definition" && parts(node).iter().any(is_body)).then_some(())?;
    let name = successors(node.child_by_field_name("declarator"), |&outer| match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => {
            parts(outer).first().copied()
        }
        "operator_cast" => None,
        _ => outer.child_by_field_name("declarator"),
    });
    let wrappers = ["template_declaration", "friend_declaration", "linkage_specification"];
    Some((name.last(), wrapped(node, &wrappers)))
}

fn docstring(source: &Source, function: Node) -> Option<String> {
    let first = *parts(function.child_by_field_name("body")?).first()?;
    let inside = |outer: &Node<'_>| {
        ["expression_statement", "parenthesized_expression"].contains(&outer.kind())
    };
    let mut literal = first;
    while let (true, &[only]) = (inside(&literal), &parts(literal)[..]) {
        literal = only;
    }
    source.plain_python_string(literal)
}

fn has_doc_comment(source: &Source, start: Node, comments: &[Node]) -> bool {
    let before = comments.partition_point(|comment| comment.end_byte() <= start.start_byte());
    let Some(&comment) = comments[..before].last() else { return false };
    let openers: &[&str] = match source.language {
        Language::C | Language::Cpp => &["/**", "/*!", "///", "//!"],
        _ => &["/**"],
    };
    let is_blank = |from, to| source.text()[from..to].chars().all(char::is_whitespace);
    let line_start = comment.start_byte() - comment.start_position().column;
    let text = source.text_of(comment);
    is_blank(comment.end_byte(), start.start_byte())
        && comment.end_position().row + 1 >= start.start_position().row
        && is_blank(line_start, comment.start_byte())
        && openers.iter().any(|opener| text.starts_with(opener))
        && says_something(text)
}

fn says_something(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}
