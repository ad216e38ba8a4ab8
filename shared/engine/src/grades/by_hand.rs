//! Declares what staff decide by hand: the adjustment of a grade, and the score of a manual item.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::assignment::policy::ManualItem;
use crate::input::format::*;
use crate::input::json::{Field, Invalid};
use crate::input::time::Time;

const MAX_REASON_CHARS: usize = 1000;
const MAX_COMMENT_CHARS: usize = 5000;

json_object! {
    /// It has either `score` or `points`.
    pub struct AdjustmentInput {
        /// The grade, whatever was handed in.
        score: Option<f64> = optional(number(0.0, 100.0)),
        /// What is added to the grade, after its late penalty. The result stays within 0 to 100.
        points: Option<f64> = optional(number(-100.0, 100.0)),
        /// The student can read this.
        reason: String = required(reason()),
    }
    .named("NewAdjustment")
    .example(|| json!({"points": 5, "reason": "The task was unclear."}))
}

json_object! {
    pub struct ManualScoreInput<'a> {
        /// From 0 to the item's own `points`.
        points: Field<'a> = required(number(0.0, 100.0).unread()),
        /// The student can read this.
        comment: String = or_default(string_up_to(MAX_COMMENT_CHARS)),
    }
    .named("NewManualScore")
    .example(|| json!({"points": 8, "comment": "Clear names."}))
}

fn reason<'a>() -> Format<'a, String> {
    string_up_to(MAX_REASON_CHARS).keyword("minLength", 1).then(|reason, field| {
        match reason.trim() {
            "" => Err(field.invalid("must not be empty")),
            _ => Ok(reason),
        }
    })
}

// The store keeps this as JSON, so changing a field changes the stored format.
/// A correction of one student's grade. In a history, one without `score` and `points` is a removal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Adjustment {
    pub score: Option<f64>,
    pub points: Option<f64>,
    pub reason: String,
    /// Who made it. Students are not told.
    pub by: Option<String>,
    pub at: Time,
}

// The store keeps this as JSON, so changing a field changes the stored format.
/// What staff gave one submission for one manual item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManualScore {
    pub name: String,
    pub points: f64,
    /// What the item was worth then. If that changes, the score keeps its share.
    pub out_of: f64,
    pub comment: String,
}

impl Adjustment {
    pub fn read(body: &Field, by: Option<String>) -> Result<Self, Invalid> {
        let AdjustmentInput { score, points, reason } = AdjustmentInput::format().read(body)?;
        if score.is_some() == points.is_some() {
            return Err(body.invalid("needs either score or points"));
        }
        Ok(Self { score, points, reason, by, at: Time::now() })
    }

    pub fn removal(by: Option<String>) -> Self {
        Self { score: None, points: None, reason: String::new(), by, at: Time::now() }
    }

    pub fn is_removal(&self) -> bool {
        self.score.is_none() && self.points.is_none()
    }

    /// Points alone make no grade, since a student without one would get next to nothing.
    pub(super) fn applied_to(&self, grade: Option<f64>) -> Option<f64> {
        // A result that was graded elsewhere may be above 100 already.
        let changed =
            |grade: f64| (grade + self.points.unwrap_or(0.0)).clamp(0.0, grade.max(100.0));
        self.score.or(grade.map(changed))
    }
}

impl ManualScore {
    pub fn read(body: &Field, item: &ManualItem) -> Result<Self, Invalid> {
        let ManualScoreInput { points, comment } = ManualScoreInput::format().read(body)?;
        let points = points.number(0.0, item.points)?;
        Ok(Self { name: item.name.clone(), points, out_of: item.points, comment })
    }
}
