//! Compiles the agent as a static program, so that it runs in any image of this architecture.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=agent/src");
    let out_dir = variable("OUT_DIR");
    rustc(&out_dir, &["--crate-type=rlib", "agent/src/protocol.rs"]);
    rustc(
        &out_dir,
        &[
            &format!("--extern=gradefleet_agent={out_dir}/libgradefleet_agent.rlib"),
            "-Cstrip=symbols",
            "-Clto",
            "agent/src/main.rs",
        ],
    );
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn rustc(out_dir: &str, arguments: &[&str]) {
    let status = Command::new(variable("RUSTC"))
        .args(["--edition=2024", "--crate-name=gradefleet_agent", "--out-dir", out_dir])
        .args(["-Copt-level=2", "-Cpanic=abort", "-Ctarget-feature=+crt-static"])
        .args(["--target", &variable("TARGET")])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(arguments)
        .status()
        .expect("rustc starts");
    assert!(status.success(), "the sandbox agent did not build: it needs Linux and a static libc");
}
