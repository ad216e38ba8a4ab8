//! Compiles the agent as a static program, so that it runs in any image of this architecture.
//!
//! Stable Cargo cannot depend on a binary, or link one package of a build differently. So this
//! script runs a second Cargo, with a target folder of its own.

use std::env;
use std::process::Command;

/// These belong to the outer build, and would lint or instrument the agent.
const OUTER_VARIABLES: [&str; 3] =
    ["RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_BUILD_BUILD_DIR"];

fn main() {
    println!("cargo::rerun-if-changed=agent");
    // `rust-embed` cannot notice a new file.
    println!("cargo::rerun-if-changed=../deploy/images");
    let (target, out_dir) = (variable("TARGET"), variable("OUT_DIR"));
    let mut flags = vec!["-Ctarget-feature=+crt-static".to_owned()];
    flags.extend(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));

    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["build", "--locked", "--package=gradefleet-agent", "--profile=agent"]);
    cargo.args(["--target", &target, "--target-dir", &out_dir]);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    for name in OUTER_VARIABLES {
        cargo.env_remove(name);
    }
    let status = cargo.status().expect("cargo starts");
    assert!(status.success(), "the sandbox agent did not build: it needs Linux and a static libc");
    println!("cargo::rustc-env=AGENT_BINARY={out_dir}/{target}/agent/gradefleet-agent");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}
