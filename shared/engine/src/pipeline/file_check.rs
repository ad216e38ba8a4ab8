//! The step that looks for the required files.

use std::collections::HashSet;

use super::{Job, StepResult, counted};
use crate::hints::GradingFiles;
use crate::verdict::{Failure, Fault, StepError};

impl<'a> Job<'a> {
    /// Returns the files from which hints are worked out.
    pub(super) fn grading_files(&self) -> GradingFiles<'a> {
        let setup = self.assignment.setup.block(self.language);
        GradingFiles {
            submitted: &self.submission.files,
            provided: &setup.files,
            required: &setup.required_files,
        }
    }

    pub(super) fn check_files(&self) -> StepResult {
        let submitted: HashSet<_> = self.submission.files.iter().map(|file| &*file.name).collect();
        let setup = self.assignment.setup.block(self.language);
        let required = setup.distinct_required_files();
        let missing = setup.missing_files(|name| submitted.contains(name));
        let missing_files = Vec::from_iter(missing.into_iter().map(str::to_owned));
        match missing_files.first().cloned() {
            None if required.is_empty() => {
                Ok(format!("No file is required for {}.", self.language))
            }
            None => Ok(format!("Found {}.", counted(required.len(), "required file"))),
            Some(missing_file) => Err(Failure {
                fault: Fault::Student,
                error: StepError::RequiredFileMissing { missing_file, missing_files },
            }),
        }
    }
}
