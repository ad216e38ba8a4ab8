//! Tests a release's archive as someone who has nothing else would use it.

use tokio::process::Command;

use crate::probes::deploy::{in_checkout, printed};
use crate::probes::docker;
use crate::probes::local::TestDir;
use crate::support::fleet::Fleet;
use crate::support::service::isolated;

pub const NAME: &str = concat!("gradefleet-", env!("CARGO_PKG_VERSION"));

/// Packs the binary under test into the folder, and returns the archive's name without its endings.
async fn pack_into(dir: &TestDir) -> String {
    let mut script = Command::new(in_checkout("deploy/scripts/build-archive"));
    // Compressing a debug build properly would take half a minute.
    script.arg(env!("CARGO_BIN_EXE_gradefleet")).arg(dir.0.path()).env("GZIP", "-1");
    printed(&mut script).await;
    format!("{NAME}-{}-linux", std::env::consts::ARCH)
}

#[tokio::test]
async fn its_binary_manual_pages_and_scripts_work_where_it_is_unpacked() {
    // This fleet only lends its namespace, and keeps the fault tests from running meanwhile.
    let fleet = Fleet::start(&[]).await;
    let dir = TestDir::empty();
    let name = pack_into(&dir).await;
    dir.shell(&format!("sha256sum --check *.sha256; tar -xf {name}.tar.gz; mv {name} it"));
    assert!(dir.read("it/man/man1/gradefleet-images-build.1").contains(r"\-\-renew"));

    let image = format!("gradefleet-test/{}", fleet.namespace);
    let mut shell = isolated("sh");
    shell.current_dir(dir.0.path().join("it")).env("IMAGE", &image).args([
        "-ec",
        "deploy/scripts/require-docker; deploy/scripts/write-compose-env; deploy/scripts/build-image",
    ]);
    printed(&mut shell).await;
    assert!(dir.read("it/deploy/.env").contains("POSTGRES_PASSWORD="));
    let version = docker(&["run", "--rm", "--network=none", &image, "--version"]).await;
    docker(&["rmi", &image]).await;
    assert_eq!(version.replace(' ', "-"), NAME);

    let trial = "trap 'deploy/scripts/fleet stop' EXIT
        deploy/scripts/fleet start ./gradefleet >&2; . .local/fleet/env
        ./gradefleet push docs/examples/api/assignment.json";
    let mut shell = isolated("bash");
    shell.current_dir(dir.0.path().join("it")).args(["-ec", trial]).envs([
        ("GRADEFLEET_NAMESPACE", &*fleet.namespace),
        ("GRADEFLEET_HTTP__LISTEN", "127.0.0.1:0"),
    ]);
    assert!(printed(&mut shell).await.contains("as version 1"));
}

/// Otherwise `images build --renew` would build the images of `make run` a second time.
#[tokio::test]
async fn the_script_labels_an_image_as_the_binary_does() {
    let image = format!("gradefleet-test/labelled-{}", std::process::id());
    printed(Command::new(in_checkout("deploy/scripts/build-dockerfile")).args(["shell", &image]))
        .await;
    let label = r#"--format={{index .Config.Labels "gradefleet.dockerfile"}}"#;
    let labels = docker(&["inspect", label, &image, "gradefleet/sandbox-shell:latest"]).await;
    docker(&["rmi", &image]).await;
    assert!(
        matches!(Vec::from_iter(labels.lines())[..], [ours, theirs] if ours == theirs),
        "{labels}"
    );
}

#[tokio::test]
async fn a_shell_completes_commands_and_their_options() {
    let dir = TestDir::empty();
    dir.write("completions", dir.run(&["completions", "bash"], &[]).await.stdout);
    let completed = |words: &str| {
        let (before, last) = words.rsplit_once(' ').unwrap();
        dir.shell(&format!(
            "bash -c '. ./completions; COMP_WORDS=({words}); COMP_CWORD={}; _gradefleet gradefleet {last} {}; echo $COMPREPLY'",
            before.split(' ').count(),
            before.rsplit(' ').next().unwrap(),
        ))
    };
    assert_eq!(completed("gradefleet regr"), "regrade\n");
    assert_eq!(completed("gradefleet grade --fail"), "--fail-under\n");
    dir.run(&["completions", "csh"], &[]).await.assert(2, &["bash", "fish", "powershell", "zsh"]);
}
