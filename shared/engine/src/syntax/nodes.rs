//! Walks syntax trees without recursion, so that a deep tree cannot overflow the stack.

use tree_sitter::Node;

use super::Source;

/// Returns a node and all its descendants, each one before its children.
pub fn walk(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

/// Works like [`walk`], but passes each node as the end of its path from the root. That spares
/// callers `Node::parent`, which searches down from the root every time.
pub fn visit_paths<'a>(root: Node<'a>, mut visit: impl FnMut(&[Node<'a>])) {
    let (mut cursor, mut path) = (root.walk(), Vec::new());
    loop {
        path.push(cursor.node());
        visit(&path);
        if !cursor.goto_first_child() {
            while path.pop().is_some() && !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }
}

pub fn is_deeper_than(root: Node, limit: usize) -> bool {
    let mut open = vec![(root, 0)];
    while let Some((node, depth)) = open.pop() {
        if depth > limit {
            return true;
        } else if depth + node.descendant_count() > limit {
            open.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
        }
    }
    false
}

pub fn is_comment(node: &Node) -> bool {
    node.kind().ends_with("comment")
}

/// Returns the named children, without comments and line continuations.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    let is_part = |child: &Node| !is_comment(child) && child.kind() != "line_continuation";
    node.named_children(&mut node.walk()).filter(is_part).collect()
}

pub fn first_line(node: Node) -> u64 {
    node.start_position().row as u64 + 1
}

/// Returns the line of the node's last token that is not a comment.
pub fn last_line(mut node: Node) -> u64 {
    let is_written = |child: &Node| !is_comment(child) && !child.byte_range().is_empty();
    while let Some(last) = node.children(&mut node.walk()).filter(is_written).last() {
        node = last;
    }
    let end = node.end_position();
    (end.row + usize::from(end.column > 0)) as u64
}

impl Source {
    /// Returns a dotted name without any spacing or comments between its identifiers.
    pub(super) fn dotted(&self, name: Node) -> String {
        let identifiers = walk(name).filter(|node| node.kind() == "identifier");
        Vec::from_iter(identifiers.map(|node| self.text_of(node))).join(".")
    }

    /// Returns the content of a Python string, unless it is an f-string or bytes.
    pub(super) fn plain_python_string(&self, node: Node) -> Option<String> {
        let pieces = if node.kind() == "concatenated_string" { parts(node) } else { vec![node] };
        let content = |piece: Node| {
            let (open, close) = (piece.child(0)?, *parts(piece).last()?);
            let is_plain = self.text_of(open).chars().all(|letter| "rRuU'\"".contains(letter));
            (piece.kind() == "string" && is_plain).then_some(())?;
            self.text().get(open.end_byte()..close.start_byte())
        };
        pieces.into_iter().map(content).collect()
    }
}
