//! Rebuilds the binary when `starter` gains a file, which `rust-embed` cannot notice.

fn main() {
    println!("cargo::rerun-if-changed=starter");
}
