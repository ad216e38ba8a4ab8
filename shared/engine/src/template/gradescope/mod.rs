//! Implements the template `gradescope`, which runs an autograder that was written for Gradescope.
//!
//! The image has the autograder's folder as `/opt/autograder`, and `/autograder` is a link into `/tmp`.
//! Each run gets a copy there, because autograders write beside their own files.

mod results;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use serde_json::json;

use self::results::Results;
use crate::check::{Check, Context, Mark, Template, TestType, parameters};
use crate::input::format::*;
use crate::input::limits::Limits;
use crate::platform::End;
use crate::verdict::Failure;
use crate::workspace::ending::how_it_ended;

/// This reads the submission's metadata on standard input. What setup.sh left in root's home folder
/// is linked into one that can be written to.
const PREPARE: &str = r#"set -e
rm -rf /tmp/autograder /tmp/autograder-home
cp -R --preserve=mode,timestamps /opt/autograder /tmp/autograder
chmod -R u+w /tmp/autograder
mkdir -p /autograder/results /autograder/submission /tmp/autograder-home
rm -f /autograder/results/results.json
cp -R --preserve=mode /app/. /autograder/submission
find /root -mindepth 1 -maxdepth 1 -exec ln -s -t /tmp/autograder-home {} +
sed "s/\"created_at\":null/\"created_at\":\"$(date -u +%FT%T.000000+00:00)\"/" \
    >/autograder/submission_metadata.json"#;
const RUN: &str =
    "cd /autograder && HOME=/tmp/autograder-home ./run_autograder >results/stdout 2>&1";
const COLLECT: &str =
    "cd /autograder/results && tail -c 16384 stdout >&2; cat results.json 2>/dev/null";

pub static TEMPLATE: Template = Template {
    name: "gradescope",
    aliases: &[],
    title: "Gradescope",
    about: "Runs a Gradescope autograder that is in the assignment's image.",
    needs_sandbox: true,
    tests: &[TestType {
        name: "gradescope",
        about: "Runs run_autograder. Each test in its results.json becomes a test of its own.",
        parameters: Autograder::PARAMETERS,
        read: |given, _| Ok(Box::new(Autograder::keys().read(given)?)),
    }],
};

parameters! {
    #[derive(Debug)]
    struct Autograder {
        /// The points that make a full score. By default, the sum of the tests' max_score.
        points: Option<f64> = optional(number(1e-9, f64::INFINITY)),
    }
}

#[async_trait]
impl Check for Autograder {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let metadata = self.metadata(&context);
        let Context { workspace, limits, locale, parts, .. } = context;
        let housekeeping = Limits { memory_mb: limits.memory_mb, ..Limits::default() };
        let prepared = workspace.run(PREPARE, metadata.as_bytes(), housekeeping, None).await?;
        if prepared.end != End::Exited(0) {
            let message = "the autograder was not put in place: its image must be one that \
                           `gradefleet import` describes, and it must fit into limits.folder_mb";
            return Err(Failure::of_assignment(message).with_output(&prepared.stderr));
        }
        let run = workspace.run(RUN, &[], limits, None).await?;
        // An autograder that is stopped may have written results beforehand, for just that case.
        let collected = workspace.probe(COLLECT).await?;

        let unusable = |what: &str| {
            let message = format!("the autograder {}, and {what}", how_it_ended(run.end));
            Failure::of_assignment(message).with_output(&collected.stderr)
        };
        let results = match collected.end {
            End::Exited(0) => Results::read(&collected.stdout),
            End::OutputLimit => return Err(unusable("its results.json is larger than 8 MiB")),
            _ => return Err(unusable("wrote no results.json")),
        };
        let marks = results.and_then(|it| it.into_marks(self.points, &collected.stderr, locale));
        // The reason may quote the file, which holds the output of hidden tests.
        let (mut whole, found) = marks.map_err(|reason| {
            unusable("its results.json cannot be used").with_output(reason.as_bytes())
        })?;
        whole.metadata = run
            .metadata(results::verdict_of(whole.score))
            .into_iter()
            .chain(whole.metadata)
            .collect();
        *parts = found;
        Ok(whole)
    }
}

impl Autograder {
    /// Returns `submission_metadata.json`. We know no due date, so no submission is late.
    fn metadata(&self, Context { submission, .. }: &Context) -> String {
        let metadata = json!({
            "id": 0,
            "created_at": null,
            "assignment": {
                "id": 0, "course_id": 0, "title": submission.external_assignment_id,
                "release_date": "2000-01-01T00:00:00.000000+00:00",
                "due_date": "2100-01-01T00:00:00.000000+00:00", "late_due_date": null,
                "group_size": null, "group_submission": false,
                "total_points": format!("{:?}", self.points.unwrap_or(100.0)),
            },
            "submission_method": "upload",
            "users": [{"id": 0, "sid": submission.external_user_id, "name": submission.username, "email": ""}],
            "previous_submissions": [],
        });
        metadata.to_string()
    }
}
