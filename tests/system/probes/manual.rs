//! Takes commands from the manual, so that a test runs what a reader would.

pub const BACKUP: &str = include_str!("../../../docs/operator/backup.md");

pub fn example(path: &str) -> String {
    format!("{}/../docs/examples/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Returns the first block of shell commands after a heading.
pub fn commands<'a>(page: &'a str, heading: &str) -> &'a str {
    let section = page.split_once(&format!("# {heading}\n")).expect(heading).1;
    section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0
}
