//! Runs the tutorial word for word.

use std::path::Path;

use crate::probes::local::TestDir;
use crate::support::eventually;
use crate::support::fleet::Fleet;

#[tokio::test]
async fn the_tutorial_prints_what_it_says() {
    let fleet = Fleet::start(&[("AUTH__STAFF_TOKENS", "staff")]).await;
    let _worker = fleet.worker(&[]).await;
    let dir = TestDir::empty();
    dir.shell(concat!("ln -s '", env!("CARGO_MANIFEST_DIR"), "/../docs' docs"));
    let binaries = Path::new(env!("CARGO_BIN_EXE_gradefleet")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());

    let blocks = include_str!("../../docs/instructor/tutorial.md").split("```console\n").skip(1);
    let steps =
        Vec::from_iter(blocks.flat_map(|it| it.split("```").next().unwrap().split("$ ").skip(1)));
    assert!(steps.len() >= 10);
    for (command, expected) in steps.iter().map(|step| step.split_once('\n').unwrap()) {
        let mut shell = tokio::process::Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&dir.0).env("PATH", &path);
        shell.envs(fleet.environment(&[("URL", &fleet.api), ("TOKEN", "staff")]));
        let printed = eventually(command, shell.kill_on_drop(true).output()).await.unwrap();
        assert_eq!(String::from_utf8(printed.stdout).unwrap(), expected, "{command}");
    }
    assert!(dir.read("feedback/third_103.md").contains("Final score: 75.00"));
}
