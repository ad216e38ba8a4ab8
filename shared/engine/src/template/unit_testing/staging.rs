//! Puts the test files in place of the student's for one test, and takes them away again.

use super::framework::SCRATCH;
use crate::input::files::{File, file_name, folders_of};
use crate::input::limits::Limits;
use crate::platform::{End, PlatformError, SandboxFile};
use crate::workspace::Workspace;

/// This script and the next read one path a line. Together they leave the student's folder as it
/// was, so that no later test finds the test files.
const SET_ASIDE: &str = r#"while IFS= read -r path; do
    if [ -e "./$path" ] || [ -L "./$path" ]; then
        rm -rf "./$path.set-aside" && mv "./$path" "./$path.set-aside" || failed=1
    fi
done
exit $failed"#;
const PUT_BACK: &str = r#"while IFS= read -r path; do
    if [ -e "./$path" ]; then rm -rf "./$path"; fi
    if [ -e "./$path.set-aside" ]; then mv "./$path.set-aside" "./$path"; fi
done"#;

#[derive(Debug)]
pub struct Staging {
    pub test_files: Vec<File>,
    pub runner_files: Vec<SandboxFile>,
    /// The paths of the student's files that must be moved aside. They are sorted, so each folder
    /// comes before what it holds.
    pub displaced: Vec<String>,
}

impl Staging {
    /// Moves the student's files aside and writes the test files. It returns
    /// [`PlatformError::Refused`] if something of the student's cannot be moved.
    pub async fn install(
        &self,
        workspace: &mut Workspace,
        provided: &[File],
        limits: Limits,
    ) -> Result<(), PlatformError> {
        let line = format!("rm -rf {SCRATCH}; failed=$?\n{SET_ASIDE}");
        let paths = one_per_line(self.displaced.iter());
        let cleared =
            workspace.run(&line, paths.as_bytes(), housekeeping_limits(limits), None).await?;
        if let End::Exited(1..) = cleared.end {
            let said = String::from_utf8_lossy(&cleared.stderr);
            return Err(PlatformError::Refused(said.lines().next().unwrap_or_default().into()));
        }
        workspace.put(self.own_files(provided)).await
    }

    /// Removes the test files and puts the student's files back.
    pub async fn restore(
        &self,
        workspace: &mut Workspace,
        limits: Limits,
    ) -> Result<(), PlatformError> {
        let line = format!("rm -rf {SCRATCH}\n{PUT_BACK}");
        let paths = one_per_line(self.displaced.iter().rev());
        workspace.run(&line, paths.as_bytes(), housekeeping_limits(limits), None).await.map(drop)
    }

    /// Returns the files to write: the assignment's setup files that were moved aside, then the
    /// test files and the runner.
    fn own_files(&self, provided: &[File]) -> Vec<SandboxFile> {
        let was_set_aside = |file: &&File| {
            let mut places = folders_of(&file.name).chain([&*file.name]);
            places.any(|place| self.displaced.binary_search_by(|path| (**path).cmp(place)).is_ok())
        };
        // An `__init__.py` stays away, because it would turn a module's folder into a package.
        let makes_a_package = |file: &&File| file_name(&file.name) == "__init__.py";
        provided
            .iter()
            .filter(|file| was_set_aside(file) && !makes_a_package(file))
            .chain(&self.test_files)
            .map(SandboxFile::from)
            .chain(self.runner_files.iter().cloned())
            .collect()
    }
}

fn one_per_line<'a>(paths: impl Iterator<Item = &'a String>) -> String {
    String::from_iter(paths.flat_map(|path| [path, "\n"]))
}

/// Returns the limits for our own commands. The test's time limit does not apply to them, but its
/// memory limit is kept, because changing that is slow.
pub fn housekeeping_limits(limits: Limits) -> Limits {
    Limits { memory_mb: limits.memory_mb, ..Limits::default() }
}
