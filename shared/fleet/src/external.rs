//! Reads a result that was graded elsewhere and is sent to the fleet only to be stored.

use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{Comparison, Outcome, Status, TestDelta};
use gradefleet_engine::submission::MAX_NAME_CHARS;
use indexmap::IndexMap;

use crate::clock;
use crate::external_parts::ExternalParts;
use crate::reply::{SubmissionInfo, SubmissionState};

/// Reads the body of `POST /submissions/external-results`. The caller fills in the submission's id
/// and the assignment's external id.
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
        // Ids start at 1, so an integer out of range becomes an id that no config has.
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
    let external = ExternalParts {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
