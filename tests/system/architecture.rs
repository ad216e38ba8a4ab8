//! The rules of `docs/architecture.md`.

use std::process::Command;

fn dependencies(package: &str) -> Vec<String> {
    let tree = Command::new(env!("CARGO"))
        .args([
            "tree",
            "--locked",
            "--offline",
            "--edges=normal",
            "--prefix=none",
            "--package",
            package,
        ])
        .output()
        .unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let lines = String::from_utf8(tree.stdout).unwrap();
    lines.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
}

#[test]
fn each_crate_stays_free_of_what_it_must_not_know() {
    for (package, needed, forbidden) in [
        (
            "gradefleet-engine",
            "tree-sitter",
            &["lapin", "redis", "bollard", "axum", "git2", "gix"][..],
        ),
        ("gradefleet-fleet", "lapin", &["bollard", "axum"]),
        ("gradefleet-dispatcher", "axum", &["bollard"]),
    ] {
        let found = dependencies(package);
        assert!(found.iter().any(|name| name == needed));
        assert_eq!(found.iter().find(|name| forbidden.contains(&name.as_str())), None, "{package}");
    }
    assert_eq!(dependencies("gradefleet-agent"), ["gradefleet-agent"]);
}

/// The adapter runs the `git` program, which no list of dependencies would show.
#[test]
fn the_engine_starts_no_program() {
    let sources =
        walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/engine/src"));
    for file in sources.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
    {
        let code = std::fs::read_to_string(file.path()).unwrap();
        assert!(!code.contains("process::"), "{}", file.path().display());
    }
}
