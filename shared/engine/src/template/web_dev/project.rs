//! Implements the web tests that read several files, or only the files' names.

use std::collections::HashSet;

use super::arguments::Arguments;
use super::javascript::Script;
use super::parsed::{Cache, Document, UnparsedFile};
use super::tally::{Tally, Violation};

const FRAMEWORK_MARKERS: [&str; 15] = [
    "react.js",
    "react.dom",
    "react.production",
    "react.development",
    "react-dom",
    "ReactDOM.render",
    "ReactDOM.createRoot",
    "vue.js",
    "vue.min.js",
    "vue.global",
    "new Vue",
    "Vue.createApp",
    "angular.js",
    "angular.min.js",
    "@angular/core",
];

pub struct Project<'a> {
    pub files: &'a [Document],
    pub cache: &'a mut Cache,
}

impl<'a> Project<'a> {
    /// Returns the file of that name, unless it is empty.
    fn with_content(&self, name: &str) -> Option<&'a Document> {
        self.files.iter().find(|file| file.name == name && !file.content.is_empty())
    }
}

pub fn check_project_structure(
    project: &mut Project,
    given: &Arguments,
) -> Result<Tally, UnparsedFile> {
    let name = given.text("expected_structure");
    Ok(Tally::any(project.files.iter().filter(|file| file.name == name)))
}

pub fn check_dir_exists(project: &mut Project, given: &Arguments) -> Result<Tally, UnparsedFile> {
    let folder = format!("{}/", given.text("dir_path").trim_end_matches('/'));
    Ok(Tally::any(project.files.iter().filter(|file| file.name.starts_with(&folder))))
}

pub fn has_no_js_framework(
    project: &mut Project,
    given: &Arguments,
) -> Result<Tally, UnparsedFile> {
    let mut violations = Vec::new();
    if let Some(file) = project.with_content(given.text("html_file")) {
        let (page, inline) = (project.cache.page(file)?, project.cache.inline_scripts(file)?);
        let loaded = page.named("script").filter(|script| {
            script.attribute("src").is_some_and(|address| markers(address).next().is_some())
        });
        let written = inline.iter().flat_map(|inline_script| {
            framework_signs(&inline_script.script, inline_script.first_line)
        });
        let all = loaded.map(|script| script.violation_showing("src")).chain(written);
        violations.extend(all.map(|violation| violation.within(&file.name)));
    }
    if let Some(file) = project.with_content(given.text("js_file")) {
        let script = project.cache.script(file)?;
        violations
            .extend(framework_signs(&script, 1).map(|violation| violation.within(&file.name)));
    }
    Ok(Tally::none(violations.into_iter()))
}

fn framework_signs(script: &Script, first_line: usize) -> impl Iterator<Item = Violation> {
    let marked = markers(&script.uncommented).map(|(at, marker)| (script.lines.at(at), marker));
    let imported = script.framework_imports.iter().map(|(line, name)| (*line as usize, &**name));
    marked.chain(imported).map(move |(line, text)| Violation::at(first_line + line - 1, text))
}

/// Returns each framework marker with its offset. A marker must start a word, so `triangular.js`
/// does not count as `angular.js`.
fn markers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let found = FRAMEWORK_MARKERS.into_iter().flat_map(|marker| text.match_indices(marker));
    found.filter(|&(offset, _)| !text[..offset].ends_with(char::is_alphanumeric))
}

pub fn count_unused_css_classes(
    project: &mut Project,
    given: &Arguments,
) -> Result<Tally, UnparsedFile> {
    let (html_name, css_name) = (given.text("html_file"), given.text("css_file"));
    let page = project.with_content(html_name).map(|file| project.cache.page(file)).transpose()?;
    let mut used = page.iter().flat_map(|page| page.classes());
    let Some(css_file) = project.with_content(css_name) else {
        return Ok(Tally::none(std::iter::empty())
            .zero_if(page.is_none(), "web-no-page-or-stylesheet")
            .zero_if(used.next().is_some(), "web-classes-without-stylesheet"));
    };
    let sheet = project.cache.stylesheet(css_file)?;
    // An unused class is added once it is reported, so that it counts once.
    let mut known: HashSet<&str> = used.collect();
    let unused = sheet.classes.iter().filter(|class| known.insert(&class.text));
    let tally = Tally::none(
        unused.map(|class| Violation::at(class.line, &format!(".{}", class.text)).within(css_name)),
    );
    let lacks_page = page.is_none() && tally.found > 0;
    Ok(tally.zero_if(lacks_page, "web-no-page"))
}
