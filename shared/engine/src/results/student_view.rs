//! Removes from a result what students must not see.
//!
//! The rule is written twice: once for our own typed results, and once for the JSON of results that
//! were graded elsewhere, which may have any shape.

use serde_json::{Map, Value};

use super::{Focus, Outcome, ResultTree, TestResult};
use crate::text::locale::{Locale, text};
use crate::verdict::{STAFF_MESSAGE, Verdict};

impl Outcome {
    /// Removes the details of hidden tests, and every message that is meant for staff.
    pub fn into_student_view(mut self, locale: Locale) -> Self {
        let in_tree = self.result_tree.iter_mut().flat_map(ResultTree::tests_mut);
        let in_focus = self.focus.iter_mut().flat_map(Focus::tests_mut);
        for test in in_tree.chain(in_focus) {
            test.conceal_if_hidden(locale);
            test.metadata.shift_remove(STAFF_MESSAGE);
        }
        Self { staff_message: None, ..self }
    }
}

impl TestResult {
    pub(crate) fn conceal_if_hidden(&mut self, locale: Locale) {
        if self.hidden {
            self.report = text!(locale, "hidden-test");
            self.parameters.clear();
            self.metadata.retain(|key, _| key == Verdict::KEY);
        }
    }
}

/// Does the same as [`Outcome::into_student_view`] to a result tree or focus of any shape.
pub fn conceal_hidden_tests(node: &mut Value, locale: Locale) {
    match node {
        Value::Object(test) if test.get("hidden") == Some(&Value::Bool(true)) => {
            let mut metadata = test.get("metadata").and_then(Value::as_object).cloned();
            metadata.iter_mut().for_each(|entries| entries.retain(|key, _| key == Verdict::KEY));
            test.insert("report".into(), text!(locale, "hidden-test").into());
            test.insert("parameters".into(), Map::new().into());
            test.insert("metadata".into(), metadata.unwrap_or_default().into());
        }
        Value::Object(group) => {
            group.shift_remove(STAFF_MESSAGE);
            group.values_mut().for_each(|child| conceal_hidden_tests(child, locale));
        }
        Value::Array(list) => list.iter_mut().for_each(|child| conceal_hidden_tests(child, locale)),
        _ => {}
    }
}
