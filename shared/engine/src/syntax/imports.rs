//! Finds the modules, classes and headers that a file imports.

use std::collections::HashSet;

use tree_sitter::Node;

use super::Source;
use super::nodes::{first_line, is_comment, parts, visit_paths, walk};
use crate::input::language::Grammar;

/// A statement, call or dotted chain that imports something, with the names that it imports.
struct Import {
    line: u64,
    names: Vec<String>,
}

/// Returns true if the language has imports. A shell script has none.
pub fn exist_in(grammar: Grammar) -> bool {
    grammar != Grammar::Bash
}

/// Returns the line and the imported name for each import of one of `entries`, or of a part of one.
pub fn find(source: &Source, entries: &[String]) -> Vec<(u64, String)> {
    let entries = Vec::from_iter(entries.iter().map(|entry| match source.grammar {
        Grammar::Java => entry.strip_suffix(".*").unwrap_or(entry),
        Grammar::JavaScript => without_scheme(entry),
        _ => entry,
    }));
    let by_node = |names: fn(&Source, Node) -> Option<Vec<String>>| {
        let import = |node| Some(Import { names: names(source, node)?, line: first_line(node) });
        walk(source.root()).filter_map(import).collect()
    };
    let (imports, separators): (Vec<Import>, &[char]) = match source.grammar {
        Grammar::Python => (by_node(python_imports), &['.']),
        Grammar::Java => (java_imports(source, &entries), &['.']),
        Grammar::JavaScript => (by_node(node_imports), &['/']),
        Grammar::C | Grammar::Cpp => (by_node(c_include), &['/', '.']),
        Grammar::Go => (by_node(go_import), &['/']),
        Grammar::Rust => (rust_imports(source), &[':']),
        Grammar::Bash => return Vec::new(),
    };
    let is_listed = |name: &String| {
        let mut rests = entries.iter().filter_map(|entry| name.strip_prefix(entry));
        rests.any(|rest| rest.is_empty() || rest.starts_with(separators))
    };
    let listed = |import: Import| Some((import.line, import.names.into_iter().find(is_listed)?));
    imports.into_iter().filter_map(listed).collect()
}

fn go_import(source: &Source, node: Node) -> Option<Vec<String>> {
    let path = node.child_by_field_name("path").filter(|_| node.kind() == "import_spec")?;
    Some(vec![source.text_of(path).trim_matches(['"', '`']).to_owned()])
}

/// Rust needs no `use`, so every path counts wherever it stands.
fn rust_imports(source: &Source) -> Vec<Import> {
    const PATHS: [&str; 2] = ["scoped_identifier", "scoped_type_identifier"];
    /// A longer path is no module's, and would be copied for each name in its list.
    const MAX_PATH_BYTES: usize = 1024;
    let mut imports = Vec::new();
    // These are the paths before the open lists, as in `a::{b::{c}}`, with the bytes where they end.
    let mut lists: Vec<(String, usize)> = Vec::new();
    visit_paths(source.root(), |path| {
        let [.., parent, node] = *path else { return };
        while lists.pop_if(|(_, end)| *end <= node.start_byte()).is_some() {}
        let in_full = |part: Node| {
            let text = source.text_of(part);
            let own = text[..text.floor_char_boundary(MAX_PATH_BYTES)].split_whitespace();
            let before = lists.last().map_or("", |(before, _)| before);
            let mut whole = before.to_owned() + String::from_iter(own).trim_start_matches(':');
            whole.truncate(whole.floor_char_boundary(MAX_PATH_BYTES));
            whole
        };
        let is_used = [
            "use_declaration",
            "use_list",
            "use_as_clause",
            "use_wildcard",
            "extern_crate_declaration",
        ]
        .contains(&parent.kind());
        let is_alias = parent.child_by_field_name("alias") == Some(node);
        let is_import = match node.kind() {
            _ if PATHS.contains(&parent.kind()) || parent.kind() == "scoped_use_list" => false,
            "identifier" | "self" => is_used && !is_alias,
            kind => PATHS.contains(&kind),
        };
        if is_import {
            imports.push(Import { line: first_line(node), names: vec![in_full(node)] });
        } else if node.kind() == "use_list"
            && let Some(before) = parent.child_by_field_name("path")
        {
            lists.push((in_full(before) + "::", node.end_byte()));
        }
    });
    imports
}

fn python_imports(source: &Source, node: Node) -> Option<Vec<String>> {
    let imported = || {
        let unaliased =
            |name: Node| source.dotted(name.child_by_field_name("name").unwrap_or(name));
        Vec::from_iter(node.children_by_field_name("name", &mut node.walk()).map(unaliased))
    };
    let from = |module: String| {
        let members = imported().into_iter().map(|member| format!("{module}.{member}"));
        [module.clone()].into_iter().chain(members).collect()
    };
    match node.kind() {
        "import_statement" => Some(imported()),
        "future_import_statement" => Some(from("__future__".into())),
        "import_from_statement" => {
            let module = node.child_by_field_name("module_name")?;
            (module.kind() != "relative_import").then(|| from(source.dotted(module)))
        }
        "call" => {
            let function = node.child_by_field_name("function")?;
            let is_name = |node: &Node| node.kind() == "identifier";
            let path =
                if function.kind() == "attribute" { parts(function) } else { vec![function] };
            let called = path.iter().all(is_name).then(|| source.dotted(function))?;
            ["__import__", "import_module", "importlib.import_module"]
                .contains(&&*called)
                .then_some(())?;
            Some(vec![source.plain_python_string(first_argument(node)?)?])
        }
        _ => None,
    }
}

fn node_imports(source: &Source, node: Node) -> Option<Vec<String>> {
    let module = match node.kind() {
        "import_statement" | "export_statement" => node.child_by_field_name("source")?,
        "call_expression" => {
            let function = source.text_of(node.child_by_field_name("function")?);
            ["require", "import"].contains(&function).then(|| first_argument(node))??
        }
        _ => return None,
    };
    let is_fixed = || parts(module).iter().all(|part| part.kind() != "template_substitution");
    (["string", "template_string"].contains(&module.kind()) && is_fixed()).then_some(())?;
    Some(vec![without_scheme(source.text_of(module).trim_matches(['"', '\'', '`'])).into()])
}

fn without_scheme(module: &str) -> &str {
    module.strip_prefix("node:").unwrap_or(module)
}

fn first_argument(call: Node<'_>) -> Option<Node<'_>> {
    parts(call.child_by_field_name("arguments")?).first().copied()
}

/// Reads an `#include` from its token, because inside a struct or an initialiser the grammar has no
/// node for it.
fn c_include(source: &Source, directive: Node) -> Option<Vec<String>> {
    ["#include", "preproc_directive"].contains(&directive.kind()).then_some(())?;
    (source.text_of(directive).strip_prefix('#')?.trim() == "include").then_some(())?;
    let mut rest = source.text().get(directive.end_byte()..)?.trim_start();
    while let Some(comment) = rest.strip_prefix("/*") {
        rest = comment.split_once("*/")?.1.trim_start();
    }
    let (header, _) = rest.strip_prefix(['<', '"'])?.split_once(['>', '"', '\n'])?;
    Some(vec![header.into()])
}

fn java_imports(source: &Source, entries: &[&str]) -> Vec<Import> {
    let is_header =
        |node: &Node| ["import_declaration", "package_declaration"].contains(&node.kind());
    let (mut imports, mut tokens, mut header_end) = (Vec::new(), Vec::new(), 0);
    for node in walk(source.root()) {
        if is_header(&node) {
            header_end = node.end_byte();
            imports.extend((node.kind() == "import_declaration").then_some(node));
        } else if node.child_count() == 0 && node.start_byte() >= header_end && !is_comment(&node) {
            tokens.push(node);
        }
    }
    let is_name = |node: &Node| ["identifier", "type_identifier"].contains(&node.kind());
    let used: HashSet<&str> =
        tokens.iter().filter(|token| is_name(token)).map(|&token| source.text_of(token)).collect();

    let imports = imports.into_iter().map(|import| {
        let name = source.dotted(import);
        let is_wildcard = parts(import).last().is_some_and(|last| last.kind() == "asterisk");
        let is_reached = |entry: &&&str| {
            let member = entry.strip_prefix(&name).and_then(|rest| rest.strip_prefix('.'));
            is_wildcard && member.is_some_and(|member| used.contains(member))
        };
        let reached = Vec::from_iter(entries.iter().filter(is_reached).map(ToString::to_string));
        Import { line: first_line(import), names: [vec![name], reached].concat() }
    });
    // A run that starts with a dot continues an expression, as in `list().java.util`.
    let is_link = |node: &Node| is_name(node) || node.kind() == ".";
    let runs = tokens.chunk_by(|a, b| is_link(a) && is_link(b) && is_name(a) != is_name(b));
    let chains = runs.filter(|run| run.len() >= 3 && is_name(&run[0])).map(|run| {
        let names = Vec::from_iter(run.iter().step_by(2).map(|&name| source.text_of(name)));
        Import { line: first_line(run[0]), names: vec![names.join(".")] }
    });
    imports.chain(chains).collect()
}
