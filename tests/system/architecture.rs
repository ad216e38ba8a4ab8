//! Holds the code to the rules of `docs/contributor/architecture.md`.

mod imports;

use std::path::Path;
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
            &["lapin", "redis", "sqlx", "bollard", "axum", "git2", "gix"][..],
        ),
        ("gradefleet-handin", "zip", &["lapin", "redis", "sqlx", "bollard", "axum", "git2", "gix"]),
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

/// The engine could reach git by running its program, which no list of dependencies would show.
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

/// Returns the layers that the table in a crate's `lib.rs` lists, from the top down.
fn layers_in(lib: &str) -> Vec<&str> {
    lib.lines().filter_map(|line| line.strip_prefix("//! | `")?.split('`').next()).collect()
}

/// Returns a sentence for each way in which the crate in `source_folder` breaks its table of layers.
fn layering_errors(source_folder: &Path) -> Vec<String> {
    let lib = std::fs::read_to_string(source_folder.join("lib.rs")).unwrap();
    let layers = layers_in(&lib);
    let depth_of = |module: &str| layers.iter().position(|&layer| layer == module);
    let imports::Graph { modules, imports } = imports::read(source_folder);

    let mut errors = Vec::new();
    for module in modules.iter().filter(|module| depth_of(module).is_none()) {
        errors.push(format!("`{module}` has no layer"));
    }
    for layer in layers.iter().filter(|&layer| !modules.iter().any(|module| module == layer)) {
        errors.push(format!("the layer `{layer}` has no module"));
    }
    for imports::Import { file, from, to } in imports {
        match (depth_of(&from), depth_of(&to)) {
            (Some(user), Some(used)) if used < user => {
                errors.push(format!("{file} imports from `{to}`, which is above `{from}`"));
            }
            (_, None) => errors.push(format!("{file} imports `{to}`, which is not a layer")),
            _ => {}
        }
    }
    errors
}

#[test]
fn each_layer_of_the_engine_imports_only_from_those_below_it() {
    let sources = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/engine/src"));
    let errors = layering_errors(sources);
    assert!(errors.is_empty(), "see the table in the engine's lib.rs:\n{}", errors.join("\n"));
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let errors_with = |more_of_lib: &str, code: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("low")).unwrap();
        let lib = format!("//! | `high` |\n//! | `low` |\nmod high;\npub mod low;\n{more_of_lib}");
        for (name, content) in [
            ("lib.rs", lib.as_str()),
            ("high.rs", "use crate::low::Low;"),
            ("low/mod.rs", "mod inner;\n#[cfg(test)]\nmod tests;"),
            ("low/tests.rs", "use crate::high::High;"),
            ("low/inner.rs", code),
        ] {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        layering_errors(folder.path())
    };
    for code in [
        "use crate::high::High;",
        "pub(crate) use crate::{low::Low, high::{self, High}};",
        "use {std::fmt, crate::high};",
        "use super::super::high::High;",
        "use super::{Low, super::{high::High}};",
        "mod nested { use super::super::super::high::High; }",
        "fn f() { println!(\"{}\", crate::high::name()); }",
        "macro_rules! m { () => { $crate::high::name() } }",
        "#[cfg(test)] use std::fmt; use crate::high::High;",
        "#[cfg(test)] mod tests {} #[cfg(not(test))] use crate::high::High;",
        "struct S { #[cfg(test)] a: u8, b: crate::high::High }",
    ] {
        let expected = "low/inner.rs imports from `high`, which is above `low`";
        assert_eq!(errors_with("", code), [expected], "{code}");
    }
    for code in [
        "use super::{high, Low};",
        "mod nested { use super::super::high; }",
        "#[cfg(test)] mod tests { use crate::high::High; }",
        "#[cfg(test)] use crate::{high::High, low::Low};",
        "/// See [`crate::high`].\npub(super) const TEXT: &str = \"crate::high\";",
    ] {
        assert_eq!(errors_with("", code), [""; 0], "{code}");
    }
    // A path through one of the root's re-exports would hide the layer that it leads to.
    for (code, name) in
        [("use crate::High;", "High"), ("use crate::*;", "*"), ("use crate as root;", "crate")]
    {
        let expected = format!("low/inner.rs imports `{name}`, which is not a layer");
        assert_eq!(errors_with("pub use high::High;", code), [expected]);
    }
    assert_eq!(errors_with("mod extra {}", ""), ["`extra` has no layer"]);
    assert_eq!(errors_with("//! | `gone` |", ""), ["the layer `gone` has no module"]);
}
