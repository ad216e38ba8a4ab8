//! The rules of `docs/contributor/architecture.md`.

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
        ("gradefleet-agent", "rustix", &["tokio", "serde", "gradefleet-engine"]),
        ("gradefleet-dispatcher", "axum", &["bollard"]),
    ] {
        let found = dependencies(package);
        assert!(found.iter().any(|name| name == needed));
        assert_eq!(found.iter().find(|name| forbidden.contains(&name.as_str())), None, "{package}");
    }
}

/// Every sandbox holds a copy of the agent, in an image that may have no C library.
#[test]
fn the_agent_is_small_and_static() {
    let agent = gradefleet_worker::sandbox::AGENT;
    assert!(agent.len() < 2 << 20, "it has {} bytes", agent.len());
    let number = |at: usize, length: usize| {
        agent[at..at + length].iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
    };
    // In an ELF file, a program header of type 3 names the loader of shared libraries.
    let (table, entry_bytes, entries) = (number(32, 8), number(54, 2), number(56, 2));
    let types = Vec::from_iter((0..entries).map(|index| number(table + index * entry_bytes, 4)));
    assert!(types.contains(&1) && !types.contains(&3), "{types:?}");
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
