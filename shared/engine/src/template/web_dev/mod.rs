//! Tests that read pages, stylesheets and scripts, and run nothing.

use super::Template;

pub static TEMPLATE: Template = Template {
    name: "webdev",
    aliases: &["web_dev"],
    title: "Web development",
    about: "Reads HTML, CSS and JavaScript files. Nothing is run.",
    needs_sandbox: false,
    setup: &[],
    tests: &[],
};

/// One submission's files, each parsed when a test first reads it.
#[derive(Default)]
pub struct Parsed {}
