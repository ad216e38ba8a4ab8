//! Puts the test files in place of the student's for one test, and takes them away again.

use super::framework::SCRATCH;
use crate::input::files::{File, file_name, folders_of};
use crate::input::limits::Limits;
use crate::platform::{End, PlatformError, SandboxFile};
use crate::workspace::Workspace;

/// Both read one path a line. They leave the student's folder as it was, so that no later test
/// finds the test files.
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
    /// The student's files that must be out of the way, sorted: each folder before what it holds.
    pub displaced: Vec<String>,
}

impl Staging {
    /// Gives [`PlatformError::Refused`] if something of the student's cannot be moved.
    pub async fn put_in(
        &self,
        workspace: &mut Workspace,
        provided: &[File],
        limits: Limits,
    ) -> Result<(), PlatformError> {
        let line = format!("rm -rf {SCRATCH}; failed=$?\n{SET_ASIDE}");
        let paths = listed(self.displaced.iter());
        let cleared = workspace.run(&line, paths.as_bytes(), for_chores(limits), None).await?;
        if let End::Exited(1..) = cleared.end {
            let said = String::from_utf8_lossy(&cleared.stderr);
            return Err(PlatformError::Refused(said.lines().next().unwrap_or_default().into()));
        }
        workspace.put(self.own_files(provided)).await
    }

    pub async fn take_out(
        &self,
        workspace: &mut Workspace,
        limits: Limits,
    ) -> Result<(), PlatformError> {
        let line = format!("rm -rf {SCRATCH}\n{PUT_BACK}");
        let paths = listed(self.displaced.iter().rev());
        workspace.run(&line, paths.as_bytes(), for_chores(limits), None).await.map(drop)
    }

    /// The test files, after those of the assignment's setup that were set aside.
    fn own_files(&self, provided: &[File]) -> Vec<SandboxFile> {
        let was_set_aside = |file: &&File| {
            let mut places = folders_of(&file.name).chain([&*file.name]);
            places.any(|place| self.displaced.binary_search_by(|it| (**it).cmp(place)).is_ok())
        };
        // It was set aside to keep a module from being taken for a package.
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

fn listed<'a>(paths: impl Iterator<Item = &'a String>) -> String {
    String::from_iter(paths.flat_map(|path| [path, "\n"]))
}

/// A test's time limit is not for chores, and changing the memory limit is slow.
pub fn for_chores(limits: Limits) -> Limits {
    Limits { memory_mb: limits.memory_mb, ..Limits::default() }
}
