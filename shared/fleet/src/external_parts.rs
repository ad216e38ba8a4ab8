//! Holds the parts of an external result whose shape its sender chose, and hides from students
//! whatever in them is meant for staff.

use gradefleet_engine::locale::Locale;
use gradefleet_engine::results;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// What a result that was graded elsewhere has beside its score. The store keeps this as JSON, so
/// changing a field changes the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExternalParts {
    pub result_tree: Option<Box<RawValue>>,
    pub focus: Option<Box<RawValue>>,
    pub pipeline_execution: Option<Box<RawValue>>,
    pub execution_time_ms: u64,
    pub error_message: Option<String>,
}

impl ExternalParts {
    /// Removes hidden tests and messages for staff, which a result from `gradefleet grade`
    /// contains.
    pub(crate) fn into_student_view(mut self, locale: Locale) -> Self {
        for part in [&mut self.result_tree, &mut self.focus] {
            let Some(sent) = part.take_if(|sent| may_be_for_staff(sent.get())) else { continue };
            *part = without_staff_details(sent, locale);
        }
        self
    }
}

/// Checks cheaply whether the JSON may hold anything for staff. A key's letters can be written as
/// escapes, so any escape of a lower-case letter or an underscore counts too.
fn may_be_for_staff(json: &str) -> bool {
    ["\"hidden\"", results::STAFF_MESSAGE, "\\u005", "\\u006", "\\u007"]
        .iter()
        .any(|marker| json.contains(marker))
}

/// Returns `None` for JSON that cannot be parsed, because it cannot be checked. JSON that has
/// nothing to hide is returned exactly as it was sent.
fn without_staff_details(sent: Box<RawValue>, locale: Locale) -> Option<Box<RawValue>> {
    let whole: Value = serde_json::from_str(sent.get()).ok()?;
    let mut shown = whole.clone();
    results::conceal_hidden_tests(&mut shown, locale);
    if shown == whole { Some(sent) } else { to_raw_value(&shown).ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn students_get_nothing_that_is_for_staff_and_the_rest_as_it_was_sent() {
        let shown = |tree: &str| {
            let [result_tree, focus] = [(); 2].map(|()| RawValue::from_string(tree.into()).ok());
            let (pipeline_execution, execution_time_ms, error_message) = Default::default();
            let sent = ExternalParts {
                result_tree,
                focus,
                pipeline_execution,
                execution_time_ms,
                error_message,
            };
            let ExternalParts { result_tree, focus, .. } =
                sent.into_student_view(Locale::default());
            [result_tree, focus].map(|part| part.unwrap().get().to_owned())
        };
        for tree in [
            r#"{"tests": [{"metadata": {"staff_message": "secret"}}]}"#,
            r#"{"tests": [{"hidden": true, "report": "secret"}]}"#,
            r#"{"tests": [{"hidd\u0065n": true, "report": "secret"}]}"#,
        ] {
            assert!(!shown(tree).concat().contains("secret"), "{tree}");
        }
        for plain in [r#"{"score": 1.50, "hidden": false}"#, r#"{"a": "\udc80\u00e9", "b": 1e999}"#]
        {
            assert_eq!(shown(plain), [plain; 2]);
        }
    }
}
