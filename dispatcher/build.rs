//! Rebuilds the dispatcher when the dashboard gains a file, which `rust-embed` cannot notice.

fn main() {
    println!("cargo::rerun-if-changed=dashboard");
}
