//! Reads an assignment's sample solutions, and checks that each gets the result that it should.

use anyhow::Context;
use gradefleet_engine::json::{Field, Invalid, Kind};
use gradefleet_engine::results::Verdict;

use crate::assignment::Document;
use crate::report::{ExitStatus, SubmissionView, table};

/// What a solution should get.
#[derive(Default)]
pub struct Expected {
    score: Option<f64>,
    below: Option<f64>,
    /// At least one test must end with one of these verdicts.
    some: Vec<String>,
    /// Every test must end with one of these verdicts.
    only: Vec<String>,
}

/// Returns each solution's path, from the assignment's folder, with what it should get.
pub fn of(document: &Document) -> anyhow::Result<Vec<(String, Expected)>> {
    read(document).with_context(|| document.file.display().to_string())
}

fn read(document: &Document) -> Result<Vec<(String, Expected)>, Invalid> {
    let text = serde_json::json!({"solutions": document.solutions}).to_string();
    let listed = Field::parse(text.as_bytes())?.object()?.optional("solutions", Field::object)?;
    let members = listed.into_iter().flat_map(|solutions| solutions.members);
    members.map(|(path, field)| Ok((path, Expected::read(&field)?))).collect()
}

impl Expected {
    fn read(field: &Field) -> Result<Self, Invalid> {
        let score = |field: &Field| field.number(0.0, 100.0);
        if field.kind() != Kind::Object {
            return Ok(Self { score: Some(score(field)?), ..Self::default() });
        }
        let names = Verdict::ALL.map(Verdict::name);
        let verdict = |field: &Field| match field.string()? {
            name if names.contains(&&*name) => Ok(name),
            _ => Err(field.mistyped(&format!("one of {}", names.join(", ")))),
        };
        let stated = field.object()?;
        let is_known = |key: &str| ["score", "below", "some", "only"].contains(&key);
        if stated.members.is_empty() || !stated.members.keys().all(|key| is_known(key)) {
            return Err(
                field.invalid("must have some of score, below, some and only, and nothing else")
            );
        }
        Ok(Self {
            score: stated.optional("score", score)?,
            below: stated.optional("below", score)?,
            some: stated.list("some", verdict)?,
            only: stated.list("only", verdict)?,
        })
    }

    pub fn is_full_score(&self) -> bool {
        self.score == Some(100.0)
    }

    pub fn judge(&self, view: &SubmissionView) -> ExitStatus {
        let Some(score) = view.final_score else { return ExitStatus::Error };
        let tests = view.result_tree.iter().flat_map(|tree| tree.tests());
        let verdicts = Vec::from_iter(tests.filter_map(|test| test.verdict().map(str::to_owned)));
        let is_met = self.score.is_none_or(|expected| table::score(Some(expected)) == table::score(Some(score)))
            && self.below.is_none_or(|limit| score < limit)
            && (self.some.is_empty() || verdicts.iter().any(|verdict| self.some.contains(verdict)))
            && (self.only.is_empty() || verdicts.iter().all(|verdict| self.only.contains(verdict)))
            // Only a score can say that a solution should not compile.
            && (view.result_tree.is_some() || self.score.is_some());
        if is_met { ExitStatus::Success } else { ExitStatus::BelowThreshold }
    }

    pub fn in_words(&self) -> String {
        let verdicts = |word, names: &[String]| {
            (!names.is_empty()).then(|| format!("{word} {}", names.join(" or ").replace('_', " ")))
        };
        let parts = [
            self.score.map(|score| table::score(Some(score))),
            self.below.map(|limit| format!("below {limit}")),
            verdicts("some", &self.some).or(verdicts("only", &self.only)),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }
}
