//! Writes a result to the files from which GitHub Actions takes a job's summary and a step's outputs.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_engine::fenced;

use super::SubmissionView;

/// GitHub drops a summary, and the outputs of a job, above 1 MiB. It counts outputs in UTF-16.
const MAX_FEEDBACK_BYTES: usize = 900_000;
const MAX_RESULT_BYTES: usize = 360_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct JobFiles {
    /// Add the table and the feedback to this file, as a job's summary
    #[arg(long, value_name = "FILE", conflicts_with = "class")]
    github_summary: Option<PathBuf>,
    /// Add score=, and result= with the JSON in base64, to this file, as a step's outputs
    #[arg(long, value_name = "FILE", conflicts_with = "class")]
    github_output: Option<PathBuf>,
}

impl JobFiles {
    pub fn are_wanted(&self) -> bool {
        self.github_summary.is_some() || self.github_output.is_some()
    }

    /// `detail` is the reply of `GET /submissions/{id}`.
    pub fn append(&self, overview: &str, detail: Option<&str>) -> anyhow::Result<()> {
        let view: Option<SubmissionView> = detail.map(serde_json::from_str).transpose()?;
        let (score, feedback) = view.map_or((None, None), |it| (it.final_score, it.feedback));
        if let Some(file) = &self.github_summary {
            let feedback = feedback.unwrap_or_default();
            let shown = &feedback[..feedback.floor_char_boundary(MAX_FEEDBACK_BYTES)];
            append_to(file, &format!("{}\n\n{shown}\n", fenced(overview)))?;
        }
        if let Some(file) = &self.github_output {
            let score = score.map(|score| format!("{score:.2}")).unwrap_or_default();
            let result = detail.filter(|it| it.len() <= MAX_RESULT_BYTES).unwrap_or_default();
            append_to(
                file,
                &format!("score={score}\nresult={}\n", BASE64_STANDARD.encode(result)),
            )?;
        }
        Ok(())
    }
}

fn append_to(file: &Path, text: &str) -> anyhow::Result<()> {
    let opened = File::options().create(true).append(true).open(file);
    opened.and_then(|mut it| it.write_all(text.as_bytes())).context(file.display().to_string())
}
