//! Reads a result that was graded elsewhere and is sent to the fleet only to be stored.

use gradefleet_engine::input::format::*;
use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{Change, Comparison, Outcome, Status, TestDelta};
use gradefleet_engine::submission::MAX_NAME_CHARS;
use indexmap::IndexMap;
use serde_json::json;
use serde_json::value::RawValue;

use crate::clock;
use crate::external_parts::ExternalParts;
use crate::reply::{SubmissionInfo, SubmissionState};

json_object! {
    /// A result that was graded elsewhere.
    pub struct ExternalResult {
        status: Status =
            required(choice(&[("completed", Status::Completed), ("failed", Status::Failed)])),
        grading_config_id: u64 = required(config_id()),
        external_user_id: String = required(string_up_to(MAX_NAME_CHARS)),
        username: String = required(string_up_to(MAX_NAME_CHARS)),
        language: Language = required(Language::format()),
        final_score: f64 = required(number(0.0, f64::INFINITY)),
        feedback: Option<String> = optional(string()),
        score_vector: Option<IndexMap<String, f64>> = optional(map_of(any_number())),
        comparison: Option<Comparison> =
            optional(ExternalComparison::format().map(Comparison::from)),
        result_tree: Option<Box<RawValue>> = optional(opaque_object()),
        focus: Option<Box<RawValue>> = optional(opaque_object()),
        pipeline_execution: Option<Box<RawValue>> = optional(opaque_object()),
        execution_time_ms: u64 = required(integer(0, u64::MAX)),
        /// The message is stored, and is in no reply.
        error_message: Option<String> = optional(string()),
        submission_metadata: Option<Box<RawValue>> = optional(opaque_object()),
    }
    .example(|| json!({
        "grading_config_id": 1, "external_user_id": "1", "username": "student-1",
        "language": "python", "status": "completed", "final_score": 87.5, "execution_time_ms": 1200,
    }))
}

json_object! {
    struct ExternalComparison {
        score_delta: f64 = required(any_number()),
        improved: bool = required(boolean()),
        test_deltas: Vec<ExternalTestDelta> = or_default(list(ExternalTestDelta::format())),
    }
}

json_object! {
    struct ExternalTestDelta {
        path: String = required(string()),
        status: Change = required(deserialized::<Change>(
            "one of improved, regressed, unchanged, introduced, removed",
        )),
        baseline_score: Option<f64> = optional(any_number()),
        head_score: Option<f64> = optional(any_number()),
        delta: Option<f64> = optional(any_number()),
    }
}

fn any_number<'a>() -> Format<'a, f64> {
    deserialized("a number")
}

/// Ids start at 1, so an integer out of range becomes 0, which no config has.
fn config_id<'a>() -> Format<'a, u64> {
    integer(0, u64::MAX)
        .read_with(|field| Ok(field.typed::<i128>("an integer")?.try_into().unwrap_or(0)))
}

/// Reads the body of `POST /submissions/external-results`. The caller fills in the submission's id
/// and the assignment's external id.
pub fn read(field: &Field) -> Result<SubmissionState, Invalid> {
    let body = ExternalResult::format().read(field)?;
    let info = SubmissionInfo {
        grading_config_id: Some(body.grading_config_id),
        external_assignment_id: String::new(),
        external_user_id: body.external_user_id,
        username: body.username,
        language: Some(body.language),
        locale: Locale::default(),
        submitted_at: clock::now(),
    };
    let outcome = Outcome {
        final_score: Some(body.final_score),
        feedback: body.feedback,
        score_vector: body.score_vector,
        comparison: body.comparison,
        ..Outcome::empty(body.status)
    };
    let external = ExternalParts {
        result_tree: body.result_tree,
        focus: body.focus,
        pipeline_execution: body.pipeline_execution,
        execution_time_ms: body.execution_time_ms,
        error_message: body.error_message,
    };
    Ok(SubmissionState {
        graded_at: Some(info.submitted_at.clone()),
        metadata: body.submission_metadata,
        external: Some(external),
        ..SubmissionState::finished_now(0, info, outcome)
    })
}

impl From<ExternalComparison> for Comparison {
    fn from(ExternalComparison { score_delta, improved, test_deltas }: ExternalComparison) -> Self {
        let convert = |ExternalTestDelta { path, status, baseline_score, head_score, delta }| {
            TestDelta { path, status, baseline_score, head_score, delta }
        };
        Self { score_delta, improved, test_deltas: test_deltas.into_iter().map(convert).collect() }
    }
}

#[cfg(test)]
mod tests {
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
