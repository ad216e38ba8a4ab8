//! Works out how elements nest as their start and end tags arrive.

use std::collections::HashMap;

use super::Element;

#[derive(Default)]
pub struct Tree {
    elements: Vec<Element>,
    open: Vec<usize>,
    by_name: HashMap<String, UnclosedElements>,
}

/// The unfinished elements that have one tag name.
#[derive(Default)]
struct UnclosedElements {
    /// How many are open. This count spares a stray end tag a search through all open elements.
    open: usize,
    /// Unlike `open`, this includes the elements that an outer element's end tag has closed.
    awaiting_end_tag: Vec<usize>,
}

impl Tree {
    pub fn start(&mut self, element: Element) {
        if element.lacks_end_tag {
            let unclosed = self.by_name.entry(element.name.clone()).or_default();
            unclosed.open += 1;
            unclosed.awaiting_end_tag.push(self.elements.len());
            self.open.push(self.elements.len());
        }
        self.elements.push(element);
    }

    pub fn end(&mut self, name: &str) {
        let Some(unclosed) = self.by_name.get_mut(name) else { return };
        if let Some(index) = unclosed.awaiting_end_tag.pop() {
            self.elements[index].lacks_end_tag = false;
        }
        if unclosed.open > 0 {
            while self.close_innermost().is_some_and(|closed| closed.name != name) {}
        }
    }

    fn close_innermost(&mut self) -> Option<&Element> {
        let (index, total) = (self.open.pop()?, self.elements.len());
        let element = &mut self.elements[index];
        element.descendants = total - index - 1;
        self.by_name.get_mut(&element.name)?.open -= 1;
        Some(element)
    }

    pub fn finish(mut self) -> Vec<Element> {
        while self.close_innermost().is_some() {}
        self.elements
    }
}
