//! Finds which top-level modules of a crate import from which others.
//!
//! It reads tokens instead of a syntax tree, so that it also sees the paths inside macros. It follows
//! the `mod` declarations from `lib.rs`, and skips whatever is marked `#[cfg(test)]`.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

#[derive(Default)]
pub struct Graph {
    /// The names of the top-level modules.
    pub modules: Vec<String>,
    pub imports: Vec<Import>,
}

/// One `crate::` or `super::` path that leaves the top-level module in which it is written.
pub struct Import {
    pub file: String,
    /// The top-level module that holds the file.
    pub from: String,
    /// What the path names in the crate's root, which is usually another top-level module.
    pub to: String,
}

pub fn read(source_folder: &Path) -> Graph {
    let mut reader = Reader { source_folder, graph: Graph::default() };
    reader.read_file("lib.rs", &[]);
    reader.graph
}

struct Reader<'a> {
    source_folder: &'a Path,
    graph: Graph,
}

impl Reader<'_> {
    fn read_file(&mut self, file: &str, module: &[String]) {
        let code = std::fs::read_to_string(self.source_folder.join(file)).expect(file);
        self.read_tokens(code.parse().expect(file), file, module);
    }

    fn read_tokens(&mut self, tokens: TokenStream, file: &str, module: &[String]) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            rest = match rest {
                [hash, attribute, after @ ..] if is(hash, "#") && is_cfg_test(attribute) => {
                    skip_item(after)
                }
                [keyword, TokenTree::Ident(name), body, after @ ..] if is(keyword, "mod") => {
                    self.read_module(&name.to_string(), body, file, module);
                    after
                }
                // In `pub(crate)` and `pub(super)`, the keyword stands alone and starts no path.
                [keyword, _, ..] if is(keyword, "crate") || is(keyword, "super") => {
                    for to in names_in_root(rest, module.len()) {
                        if let Some(from) = module.first().filter(|&from| *from != to) {
                            let (file, from) = (file.to_owned(), from.clone());
                            self.graph.imports.push(Import { file, from, to });
                        }
                    }
                    skip_path(rest)
                }
                [TokenTree::Group(group), after @ ..] => {
                    self.read_tokens(group.stream(), file, module);
                    after
                }
                _ => &rest[1..],
            };
        }
    }

    /// Reads a module's `body` if it is written inline, and otherwise the module's own file.
    fn read_module(&mut self, name: &str, body: &TokenTree, file: &str, parent: &[String]) {
        if parent.is_empty() {
            self.graph.modules.push(name.to_owned());
        }
        let module = [parent, &[name.to_owned()]].concat();
        let path = module.join("/");
        if let TokenTree::Group(body) = body {
            self.read_tokens(body.stream(), file, &module);
        } else if self.source_folder.join(format!("{path}.rs")).exists() {
            self.read_file(&format!("{path}.rs"), &module);
        } else {
            self.read_file(&format!("{path}/mod.rs"), &module);
        }
    }
}

/// Returns what the path at the start of `tokens` names in the crate's root, if it gets there.
/// The path starts in a module that is `depth` levels below the root.
fn names_in_root(tokens: &[TokenTree], depth: usize) -> Vec<String> {
    let Some(first) = tokens.first() else { return Vec::new() };
    if let TokenTree::Group(group) = first {
        let members = Vec::from_iter(group.stream());
        let members = members.split(|token| is(token, ","));
        return members.flat_map(|member| names_in_root(member, depth)).collect();
    }
    let depth = match first.to_string().as_str() {
        "crate" => 0,
        "super" => depth.saturating_sub(1),
        "self" => depth,
        name => return Vec::from_iter((depth == 0).then(|| name.to_owned())),
    };
    match after_separator(&tokens[1..]) {
        Some(rest) => names_in_root(rest, depth),
        None => Vec::from_iter((depth == 0).then(|| "crate".to_owned())),
    }
}

/// Returns the tokens after `::`, if they start with it.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [first, second, rest @ ..] if is(first, ":") && is(second, ":") => Some(rest),
        _ => None,
    }
}

fn skip_path(tokens: &[TokenTree]) -> &[TokenTree] {
    let rest = tokens.get(1..).unwrap_or_default();
    after_separator(rest).map_or(rest, skip_path)
}

/// Skips an item or a field, which ends with a semicolon, a comma or a block.
fn skip_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let end = tokens.iter().position(|token| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => is(token, ";") || is(token, ","),
    });
    end.map_or(&[], |end| &tokens[end + 1..])
}

fn is_cfg_test(attribute: &TokenTree) -> bool {
    attribute.to_string().replace(' ', "") == "[cfg(test)]"
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}
