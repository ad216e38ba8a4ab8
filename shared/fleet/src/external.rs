//! A result that was graded elsewhere.

use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{self, Comparison, Outcome, Status};
use gradefleet_engine::submission::MAX_NAME_CHARS;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::clock;
use crate::reply::{Facts, Graded};
use crate::request::RequestId;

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
pub fn read(field: &Field) -> Result<Graded, Invalid> {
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
    let facts = Facts {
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
        score_vector: body.optional("score_vector", |it| it.typed("an object of numbers"))?,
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
    Ok(Graded {
        id: 0,
        request_id: RequestId::random(),
        graded_at: Some(facts.submitted_at.clone()),
        facts,
        metadata: object("submission_metadata")?,
        refusal: None,
        resent_from: None,
        queue_position: None,
        outcome,
        external: Some(external),
    })
}

fn read_comparison(field: &Field) -> Result<Comparison, Invalid> {
    let comparison = field.object()?;
    let delta = "an object with a path, a status such as 'improved', and scores that are numbers";
    Ok(Comparison {
        score_delta: comparison.required("score_delta")?.typed("a number")?,
        improved: comparison.required("improved")?.boolean()?,
        test_deltas: comparison.list("test_deltas", |item| item.typed(delta))?,
    })
}

impl External {
    /// A result from `gradefleet grade` holds its hidden tests whole.
    pub(crate) fn into_student_view(mut self, locale: Locale) -> Self {
        for part in [&mut self.result_tree, &mut self.focus] {
            if let Some(sent) = part.take_if(|sent| sent.get().contains("\"hidden\"")) {
                // What is too deep to look through is withheld.
                *part = serde_json::from_str::<Value>(sent.get()).ok().and_then(|mut tree| {
                    results::conceal_hidden_tests(&mut tree, locale);
                    to_raw_value(&tree).ok()
                });
            }
        }
        self
    }
}
