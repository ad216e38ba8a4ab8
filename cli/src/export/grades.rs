//! Finds the submission that counts for each student.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::results::{Fault, Status};
use gradefleet_fleet::regrade::Attempts;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use crate::assignment::read_text;
use crate::client::Client;
use crate::handin::Lms;
use crate::report::{one_line, progress_bar};

const CONCURRENT_REQUESTS: usize = 8;

/// The fields of a submission's result that the exports use.
#[derive(Deserialize)]
pub(super) struct Grade {
    /// This is `None` for a student whose files could not be read.
    pub external_assignment_id: Option<String>,
    pub external_user_id: String,
    pub username: String,
    #[serde(default)]
    pub submitted_at: String,
    pub refusal: Option<String>,
    pub status: Status,
    pub fault: Option<Fault>,
    pub final_score: Option<f64>,
    pub feedback: Option<String>,
    /// This stays untyped, because a result that was graded elsewhere may have any shape.
    #[serde(default)]
    pub result_tree: Value,
    #[serde(default)]
    pub pipeline_execution: Value,
    #[serde(default, deserialize_with = "value_or_null")]
    pub submission_metadata: Value,
}

/// A student can send JSON that no `Value` holds, such as `1e999`. That must not stop a class's export.
fn value_or_null<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
    Ok(Box::<RawValue>::deserialize(input)?.get().parse().unwrap_or_default())
}

/// The grades that count, and the ids of the users who have any attempt without a score.
type Selection = (Vec<Grade>, HashSet<String>);

fn choose<T>(
    attempts: Attempts,
    newest_first: Vec<T>,
    describe: impl Fn(&T) -> (&str, Option<f64>),
) -> (Vec<T>, HashSet<String>) {
    let unscored = newest_first.iter().map(&describe).filter(|(_, score)| score.is_none());
    let unscored = unscored.map(|(user, _)| user.to_owned()).collect();
    (attempts.select(newest_first, describe), unscored)
}

/// Reads the results that `grade --json` printed.
pub(super) fn read_file(file: &Path, attempts: Attempts) -> anyhow::Result<Selection> {
    let text = read_text(file)?;
    let all: Result<Vec<Grade>, _> = Deserializer::from_str(&text).into_iter().collect();
    let mut all = all.context("it is not what --json prints")?;
    let assignments =
        HashSet::<_>::from_iter(all.iter().flat_map(|grade| &grade.external_assignment_id));
    ensure!(assignments.len() == 1, "it must hold the results of one assignment");
    all.reverse();
    Ok(choose(attempts, all, |grade| (&grade.external_user_id, grade.final_score)))
}

pub(super) async fn fetch(
    client: &Client,
    assignment: &str,
    attempts: Attempts,
) -> anyhow::Result<Selection> {
    let mut all = client.submissions(assignment).await?;
    gradefleet_fleet::listing::drop_cancelled(&mut all);
    let (rows, unscored) =
        choose(attempts, all, |row| (&row.info.external_user_id, row.final_score));
    let bar = progress_bar("Read", rows.len() as u64);
    let query = [("without", "files".to_owned())];
    let read = async |id: u64| client.read(&["submissions", &id.to_string()], &query).await;
    let grades = stream::iter(rows).map(|row| read(row.id)).buffered(CONCURRENT_REQUESTS);
    Ok((grades.inspect(|_| bar.inc(1)).try_collect().await?, unscored))
}

impl Grade {
    /// Returns the score out of `full_points`, rounded to two decimals.
    pub fn points(&self, full_points: f64) -> Option<f64> {
        self.final_score.map(|score| (score * full_points).round() / 100.0)
    }

    /// Returns true if it was read from a download of this LMS.
    pub fn is_from(&self, lms: Lms) -> bool {
        self.submission_metadata["lms"] == lms.to_string()
    }

    /// A hand-in that could not be read has no feedback, but its student needs the reason.
    pub fn feedback_or_refusal(&self) -> Option<String> {
        let explained = |refusal: &String| {
            format!("# Your submission was not graded\n\n    {}\n", one_line(refusal))
        };
        self.feedback.clone().or_else(|| self.refusal.as_ref().map(explained))
    }

    pub fn why_unscored(&self) -> Option<&str> {
        match (self.final_score, self.fault) {
            (Some(_), _) => None,
            (None, _) if self.refusal.is_some() => self.refusal.as_deref(),
            (None, Some(Fault::Assignment)) => Some("the assignment needs a correction"),
            (None, _) if self.status == Status::Failed => {
                Some("grading failed, by no fault of theirs")
            }
            (None, _) => Some("it is still being graded"),
        }
    }
}
