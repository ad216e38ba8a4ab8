//! A result that was graded elsewhere.

use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{self, Comparison, Outcome, Status, TestDelta};
use gradefleet_engine::submission::MAX_NAME_CHARS;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::clock;
use crate::reply::{SubmissionInfo, SubmissionState};

/// The parts whose shape is the sender's own. It is stored in this form.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct External {
    pub result_tree: Option<Box<RawValue>>,
    pub focus: Option<Box<RawValue>>,
    pub pipeline_execution: Option<Box<RawValue>>,
    pub execution_time_ms: u64,
    pub error_message: Option<String>,
}

/// Reads the body of `POST /submissions/external-results`. Its id and its assignment's external id
/// are left for the caller.
pub fn read(field: &Field) -> Result<SubmissionState, Invalid> {
    let body = field.object()?;
    let name = |key| body.required(key)?.string_up_to(MAX_NAME_CHARS);
    let object = |key| body.optional(key, Field::opaque_object);
    let status = body.required("status")?;
    let status = match status.string()?.as_str() {
        "completed" => Status::Completed,
        "failed" => Status::Failed,
        _ => return Err(status.mistyped("'completed' or 'failed'")),
    };
    let config_id: i128 = body.required("grading_config_id")?.typed("an integer")?;
    let info = SubmissionInfo {
        // Ids start at 1, so an integer out of range finds nothing.
        grading_config_id: Some(config_id.try_into().unwrap_or(0)),
        external_assignment_id: String::new(),
        external_user_id: name("external_user_id")?,
        username: name("username")?,
        language: Some(Language::read(body.required("language")?)?),
        locale: Locale::default(),
        submitted_at: clock::now(),
    };
    let outcome = Outcome {
        final_score: Some(body.required("final_score")?.number(0.0, f64::INFINITY)?),
        feedback: body.optional("feedback", Field::string)?,
        score_vector: body.optional("score_vector", read_scores)?,
        comparison: body.optional("comparison", read_comparison)?,
        ..Outcome::empty(status)
    };
    let external = External {
        result_tree: object("result_tree")?,
        focus: object("focus")?,
        pipeline_execution: object("pipeline_execution")?,
        execution_time_ms: body.required("execution_time_ms")?.integer(0, u64::MAX)?,
        error_message: body.optional("error_message", Field::string)?,
    };
    Ok(SubmissionState {
        graded_at: Some(info.submitted_at.clone()),
        metadata: object("submission_metadata")?,
        external: Some(external),
        ..SubmissionState::finished_now(0, info, outcome)
    })
}

fn read_scores(field: &Field) -> Result<IndexMap<String, f64>, Invalid> {
    let scores = field.object()?.members.into_iter();
    scores.map(|(path, score)| Ok((path, read_number(&score)?))).collect()
}

fn read_comparison(field: &Field) -> Result<Comparison, Invalid> {
    let comparison = field.object()?;
    Ok(Comparison {
        score_delta: read_number(comparison.required("score_delta")?)?,
        improved: comparison.required("improved")?.boolean()?,
        test_deltas: comparison.list("test_deltas", read_delta)?,
    })
}

fn read_delta(field: &Field) -> Result<TestDelta, Invalid> {
    let delta = field.object()?;
    let statuses = "one of improved, regressed, unchanged, introduced, removed";
    Ok(TestDelta {
        path: delta.required("path")?.string()?,
        status: delta.required("status")?.typed(statuses)?,
        baseline_score: delta.optional("baseline_score", read_number)?,
        head_score: delta.optional("head_score", read_number)?,
        delta: delta.optional("delta", read_number)?,
    })
}

fn read_number(field: &Field) -> Result<f64, Invalid> {
    field.typed("a number")
}

impl External {
    /// A result from `gradefleet grade` holds its hidden tests and its messages for staff.
    pub(crate) fn into_student_view(mut self, locale: Locale) -> Self {
        for part in [&mut self.result_tree, &mut self.focus] {
            let Some(sent) = part.take_if(|sent| may_be_for_staff(sent.get())) else { continue };
            *part = concealed(sent, locale);
        }
        self
    }
}

/// A key's letters may also be written as escapes.
fn may_be_for_staff(json: &str) -> bool {
    ["\"hidden\"", results::STAFF_MESSAGE, "\\u005", "\\u006", "\\u007"]
        .iter()
        .any(|it| json.contains(it))
}

/// What cannot be looked through is withheld, and what hides nothing keeps the sender's spelling.
fn concealed(sent: Box<RawValue>, locale: Locale) -> Option<Box<RawValue>> {
    let whole: Value = serde_json::from_str(sent.get()).ok()?;
    let mut shown = whole.clone();
    results::conceal_hidden_tests(&mut shown, locale);
    if shown == whole { Some(sent) } else { to_raw_value(&shown).ok() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn students_get_nothing_that_is_for_staff_and_the_rest_as_it_was_sent() {
        let shown = |tree: &str| {
            let [result_tree, focus] = [(); 2].map(|()| RawValue::from_string(tree.into()).ok());
            let (pipeline_execution, execution_time_ms, error_message) = Default::default();
            let sent = External {
                result_tree,
                focus,
                pipeline_execution,
                execution_time_ms,
                error_message,
            };
            let External { result_tree, focus, .. } = sent.into_student_view(Locale::default());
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

    #[test]
    fn a_refusal_names_the_innermost_field() {
        let compared = |delta| json!({"score_delta": 0, "improved": false, "test_deltas": [delta]});
        for (key, value, expected) in [
            ("score_vector", json!({"a": 1, "b": null}), "score_vector.b must be a number"),
            ("comparison", compared(json!({"path": "a"})), "[0].status is required"),
            ("comparison", compared(json!({"path": "a", "status": "up"})), "[0].status must be"),
            ("comparison", compared(json!(["a", "improved", 0, 1, 1])), "[0] must be an object"),
        ] {
            let body = json!({
                "grading_config_id": 1, "external_user_id": "7", "username": "student-7",
                "language": "c", "status": "completed", "final_score": 1, "execution_time_ms": 1,
                key: value,
            });
            let refusal = read(&Field::parse(body.to_string().as_bytes()).unwrap()).unwrap_err();
            assert!(refusal.to_string().contains(expected), "{refusal}");
        }
    }
}
