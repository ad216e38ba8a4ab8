//! Finds a file's functions, with their lines, whether they are documented and whether they
//! changed.

use std::collections::HashSet;
use std::iter::successors;

use tree_sitter::Node;

use super::Source;
use super::nodes::{first_line, is_comment, last_line, parts, visit_paths};
use crate::input::language::Grammar;

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub first_line: u64,
    pub last_line: u64,
    pub is_documented: bool,
    /// Whether one of its own lines changed. The lines of a nested function do not count.
    pub is_touched: bool,
}

impl Function<'_> {
    pub fn length(&self) -> u64 {
        self.last_line + 1 - self.first_line
    }
}

/// The node of a definition's name, and the node at which the definition starts.
type Heading<'a> = (Option<Node<'a>>, Node<'a>);

pub fn find(source: &Source) -> Vec<Function<'_>> {
    let (mut functions, mut comments) = (Vec::<Function>::new(), Vec::new());
    // For each function, this holds the first line after all the nested functions seen so far.
    let mut own_from = Vec::new();
    let mut enclosing: Vec<(usize, usize)> = Vec::new();
    let mut first_declarators = HashSet::new();
    let mut attributes = None;
    visit_paths(source.root(), |path| {
        let node = path[path.len() - 1];
        // In Rust, a documentation comment's text is a node within the comment.
        comments.extend((is_comment(&node) && node.kind() != "doc_comment").then_some(node));
        let heading = match source.grammar {
            Grammar::Python => python_heading(node, path),
            Grammar::Java => java_heading(node),
            Grammar::JavaScript => javascript_heading(node, path, &mut first_declarators),
            Grammar::C | Grammar::Cpp => c_family_heading(source, node, path),
            Grammar::Go => plain_heading(node, &["function_declaration", "method_declaration"]),
            Grammar::Bash => plain_heading(node, &["function_definition"]),
            Grammar::Rust => rust_heading(node, &mut attributes),
        };
        let Some((name, start)) = heading else { return };
        while enclosing.pop_if(|&mut (_, end_byte)| end_byte <= node.start_byte()).is_some() {}
        let first_line = first_line(start);
        let last_line = match enclosing.last() {
            // A chain of arrow functions would be walked to its end once for each.
            Some(&(outer, end_byte)) if end_byte == node.end_byte() => functions[outer].last_line,
            _ => last_line(node),
        };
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
            is_documented: match source.grammar {
                Grammar::Python => {
                    docstring(source, node).is_some_and(|text| says_something(&text))
                }
                _ => has_doc_comment(source, start, &comments),
            },
            is_touched: source.changed_lines.is_none(),
        });
    });
    for (function, own_from) in functions.iter_mut().zip(own_from) {
        function.is_touched |= source.any_changed(own_from..=function.last_line);
    }
    functions
}

/// Returns the last node of `path`, or the outermost of the `wrappers` that directly enclose it.
fn with_wrappers<'a>(path: &[Node<'a>], wrappers: &[&str]) -> Node<'a> {
    let around = path.iter().rev().skip(1).take_while(|node| wrappers.contains(&node.kind()));
    *around.last().unwrap_or(&path[path.len() - 1])
}

fn python_heading<'a>(node: Node<'a>, path: &[Node<'a>]) -> Option<Heading<'a>> {
    (node.kind() == "function_definition")
        .then(|| (node.child_by_field_name("name"), with_wrappers(path, &["decorated_definition"])))
}

fn plain_heading<'a>(node: Node<'a>, kinds: &[&str]) -> Option<Heading<'a>> {
    (kinds.contains(&node.kind()) && node.child_by_field_name("body").is_some())
        .then(|| (node.child_by_field_name("name"), node))
}

/// A function starts at its first attribute. `attributes` holds the first of the present run of
/// attributes, and the byte at which that run ends.
fn rust_heading<'a>(
    node: Node<'a>,
    attributes: &mut Option<(Node<'a>, usize)>,
) -> Option<Heading<'a>> {
    if attributes.is_some_and(|(_, end)| node.start_byte() < end) {
        return None;
    }
    let start = attributes.take().map_or(node, |(first, _)| first);
    if node.kind() == "attribute_item" {
        *attributes = Some((start, node.end_byte()));
    }
    plain_heading(node, &["function_item"]).map(|(name, _)| (name, start))
}

fn java_heading(node: Node<'_>) -> Option<Heading<'_>> {
    let kinds =
        ["method_declaration", "constructor_declaration", "compact_constructor_declaration"];
    plain_heading(node, &kinds)
}

fn javascript_heading<'a>(
    node: Node<'a>,
    path: &[Node<'a>],
    first_declarators: &mut HashSet<usize>,
) -> Option<Heading<'a>> {
    let exported = |path| with_wrappers(path, &["export_statement"]);
    match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            return Some((node.child_by_field_name("name"), exported(path)));
        }
        "lexical_declaration" | "variable_declaration" => {
            first_declarators.extend(parts(node).first().map(Node::id));
            return None;
        }
        "function_expression" | "generator_function" | "arrow_function" => {}
        _ => return None,
    }
    let [around @ .., holder, _] = path else { return None };
    let name_field = match holder.kind() {
        "variable_declarator" | "export_statement" => "name",
        "assignment_expression" => "left",
        "pair" => "key",
        "field_definition" => "property",
        _ => return None,
    };
    let name = holder.child_by_field_name(name_field).or(node.child_by_field_name("name"));
    Some((name, if first_declarators.contains(&holder.id()) { exported(around) } else { *holder }))
}

/// Finds the heading of a C or C++ function. Macros make other things parse as definitions, and
/// these are left out: `class API Name {`, a loop macro with its block, or an `else if` after
/// `#ifdef`.
fn c_family_heading<'a>(source: &Source, node: Node<'a>, path: &[Node<'a>]) -> Option<Heading<'a>> {
    let is_body = |part: &Node| ["compound_statement", "try_statement"].contains(&part.kind());
    (node.kind() == "function_definition" && parts(node).iter().any(is_body)).then_some(())?;
    let (declarator, result) =
        (node.child_by_field_name("declarator")?, node.child_by_field_name("type"));
    let name = successors(Some(declarator), |&outer| match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => {
            parts(outer).first().copied()
        }
        "operator_cast" => None,
        _ => outer.child_by_field_name("declarator"),
    })
    .last()?;
    // Old C may leave out the return type, and the name then passes for one.
    let name_as_type = result.filter(|_| declarator.kind() == "parenthesized_declarator");
    let has_no_type = name_as_type.is_some()
        || result.is_none_or(|result_type| result_type.kind() == "macro_type_specifier");
    let name = name_as_type.unwrap_or(name);
    let has_parameters = has_no_type || source.text_of(declarator).contains('(');
    let is_keyword = ["if", "for", "while", "switch", "catch"].contains(&source.text_of(name));
    let mut around =
        path.iter().rev().skip(1).filter(|outer| !outer.kind().starts_with("preproc_"));
    let is_block = |outer: &Node| ["compound_statement", "case_statement"].contains(&outer.kind());
    let is_macro_block = has_no_type && around.next().is_some_and(is_block);
    let wrappers = ["template_declaration", "friend_declaration", "linkage_specification"];
    (has_parameters && !is_keyword && !is_macro_block)
        .then(|| (Some(name), with_wrappers(path, &wrappers)))
}

fn docstring(source: &Source, function: Node) -> Option<String> {
    let first = *parts(function.child_by_field_name("body")?).first()?;
    let mut literal = first;
    while ["expression_statement", "parenthesized_expression"].contains(&literal.kind()) {
        // A comma makes a tuple.
        let is_one = literal.children(&mut literal.walk()).all(|child| child.kind() != ",");
        literal = parts(literal).first().copied().filter(|_| is_one)?;
    }
    source.plain_python_string(literal)
}

fn has_doc_comment(source: &Source, start: Node, comments: &[Node]) -> bool {
    let before = comments.partition_point(|comment| comment.end_byte() <= start.start_byte());
    let Some(&comment) = comments[..before].last() else { return false };
    let openers: &[&str] = match source.grammar {
        Grammar::C | Grammar::Cpp => &["/**", "/*!", "///", "//!"],
        Grammar::Rust => &["/**", "///"],
        Grammar::Go => &["//", "/*"],
        Grammar::Bash => &["# ", "##"],
        _ => &["/**"],
    };
    let is_blank = |from, to| source.text()[from..to].chars().rev().all(char::is_whitespace);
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
