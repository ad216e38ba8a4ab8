//! Takes commands from the manual, so that a test runs what a reader would.

use std::path::Path;

use super::local::TestDir;
use crate::support::eventually;

pub const BACKUP: &str = include_str!("../../../docs/operator/backup.md");
pub const KUBERNETES: &str = include_str!("../../../docs/operator/kubernetes.md");

pub fn example(path: &str) -> String {
    format!("{}/../docs/examples/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Returns the first block of shell commands after a heading.
pub fn commands<'a>(page: &'a str, heading: &str) -> &'a str {
    let section = page.split_once(&format!("# {heading}\n")).expect(heading).1;
    section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0
}

/// A reader's shell, in a folder of its own that has the manual in `docs`.
pub struct Shell {
    pub dir: TestDir,
    environment: Vec<(String, String)>,
    exports: String,
}

impl Shell {
    pub fn new(environment: &[(String, String)]) -> Self {
        let dir = TestDir::empty();
        dir.shell(concat!("ln -s '", env!("CARGO_MANIFEST_DIR"), "/../docs' docs"));
        let binaries = Path::new(env!("CARGO_BIN_EXE_gradefleet")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        Self {
            dir,
            environment: [environment, &[("PATH".into(), path)]].concat(),
            exports: String::new(),
        }
    }

    /// Runs each command of a text's `console` blocks, and compares what it prints. An `export` holds for the
    /// commands after it. Returns their number.
    pub async fn run_console_blocks(&mut self, text: &str) -> usize {
        let blocks = text.split("```console\n").skip(1);
        let steps = Vec::from_iter(
            blocks.flat_map(|it| it.split("```").next().unwrap().split("$ ").skip(1)),
        );
        for (command, expected) in steps.iter().map(|step| step.split_once('\n').unwrap()) {
            let mut shell = tokio::process::Command::new("sh");
            shell
                .args(["-c", &format!("exec 2>&1; {}{command}", self.exports)])
                .current_dir(&self.dir.0);
            shell.envs(self.environment.iter().cloned());
            let printed = eventually(command, shell.kill_on_drop(true).output()).await.unwrap();
            let printed = String::from_utf8(printed.stdout).unwrap();
            assert!(printed == expected, "{command}\nprinted:\n{printed}\nand not:\n{expected}");
            self.exports.extend(command.starts_with("export ").then(|| format!("{command}\n")));
        }
        steps.len()
    }
}

/// Runs a whole page. Returns the folder that its commands ran in, and their number.
pub async fn run_console_blocks(page: &str, environment: &[(String, String)]) -> (TestDir, usize) {
    let mut shell = Shell::new(environment);
    let steps = shell.run_console_blocks(page).await;
    (shell.dir, steps)
}
