//! Gives files back the names that Canvas took from them.
//!
//! Canvas keeps all of a student's uploads to a course in one folder. A name that is taken there
//! gets `-1` to `-7`, and after that a UUID, before its extensions. Students number files too, so a
//! name is restored only where the assignment or the work shows that the plain one is meant.

use std::collections::BTreeMap;

use gradefleet_engine::language::Language;

use crate::files::Files;
use crate::layout::Layout;
use crate::mentions::{Mentions, imported_modules};
use crate::paths::{extension, file_name, is_build_file, is_shell_script, is_source, split, stem};

const UUID_BYTES: usize = 36;

/// A name that may be a renamed upload.
#[derive(Debug, PartialEq)]
pub struct NumberedName {
    pub original: String,
    /// The file's name up to and with the hyphen, which the files of a series share.
    series: String,
    /// A later upload has a higher number.
    number: u32,
}

impl NumberedName {
    /// Older versions of Canvas put the suffix before the last extension, and newer ones before all.
    pub fn read(path: &str) -> Option<Self> {
        let (folder, name) = split(path);
        let mut ends = name.match_indices('.').map(|(dot, _)| dot).chain([name.len()]);
        ends.find_map(|end| {
            let (before, extensions) = name.split_at(end);
            let (stem, number) = without_uuid(before).or_else(|| without_number(before))?;
            let original = format!("{folder}{stem}{extensions}");
            (!stem.is_empty()).then(|| Self { original, series: format!("{stem}-"), number })
        })
    }

    /// Takes off one suffix after another. A student who downloads `calc-1.py` from Canvas and
    /// uploads it again gets `calc-1-1.py`.
    pub fn read_each(path: &str) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Self::read(path), |numbered| Self::read(&numbered.original))
    }
}

/// Code loses its suffixes up to the first name that anything uses. Data loses only one, since its
/// other numbers are likely the student's own.
fn likeliest_reading(name: &str, words: &Mentions, layout: &Layout) -> Option<NumberedName> {
    let is_final = |NumberedName { original, .. }: &NumberedName| {
        layout.names(original)
            || words.has_name(file_name(original))
            || words.has_name(stem(original))
            || layout.has_word(stem(original))
            || !is_source(original) && !is_shell_script(original) && original.contains('.')
    };
    NumberedName::read_each(name).find(is_final).or_else(|| NumberedName::read_each(name).last())
}

fn without_uuid(text: &str) -> Option<(&str, u32)> {
    let (before, uuid) = text.split_at_checked(text.len().checked_sub(UUID_BYTES)?)?;
    let is_uuid = uuid.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && uuid.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    before.strip_suffix('-').filter(|_| is_uuid).map(|stem| (stem, u32::MAX))
}

fn without_number(text: &str) -> Option<(&str, u32)> {
    let (stem, digits) = text.rsplit_once('-')?;
    let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit());
    Some((stem, digits.parse().ok().filter(|_| is_plain)?))
}

/// Returns each file that is to be renamed, with its new name. `words` are those of the work's code.
pub fn restorations(files: &Files, words: &Mentions, layout: &Layout) -> Vec<(String, String)> {
    let mut by_original = BTreeMap::<_, Vec<_>>::new();
    for name in files.by_name.keys().filter(|name| !layout.names(name)) {
        if let Some(numbered) = likeliest_reading(name, words, layout)
            .filter(|numbered| !files.by_name.contains_key(&numbered.original))
        {
            by_original.entry(numbered.original.clone()).or_default().push((
                numbered.number,
                name,
                numbered.series,
            ));
        }
    }
    if by_original.is_empty() {
        return Vec::new();
    }
    let (imported, is_complete) =
        (imported_modules(files), layout.is_complete(|name| files.by_name.contains_key(name)));
    let (mut sure, mut likely) = (Vec::new(), Vec::new());
    for (original, uploads) in by_original {
        let Some((number, latest, series)) = uploads.iter().max() else { continue };
        let restoration = (latest.to_string(), original.clone());
        // Canvas has no folders, so a numbered file in one got its name from the student.
        let is_upload = !original.contains('/');
        let is_module = Language::Python.is_source(&original) && imported.contains(stem(&original));
        let uses_numbered_name = words.has_name(series)
            || uploads
                .iter()
                .any(|(_, name, _)| words.has_name(name) || words.has_name(stem(name)));
        if layout.requires(&original) && !is_complete || is_upload && is_module {
            sure.push(restoration);
        } else if !is_upload || uses_numbered_name {
            continue;
        } else if is_meant(&original, words, layout) {
            sure.push(restoration);
        } else if uploads.len() == 1 && !is_source(&original) && !(100..u32::MAX).contains(number) {
            likely.push(restoration);
        }
    }
    // A program may put a data file's name together, so that it is written nowhere. If the code
    // was uploaded again, the data most likely was too.
    let was_uploaded_again = !sure.is_empty();
    sure.extend(likely.into_iter().filter(|_| was_uploaded_again));
    sure
}

/// Returns whether anything expects a file by the name `original`.
fn is_meant(original: &str, words: &Mentions, layout: &Layout) -> bool {
    let stem = stem(original);
    let is_named_without_extension = match &*extension(original) {
        // The name of a class cannot have a hyphen.
        "java" => true,
        "js" | "cjs" | "mjs" | "json" => words.has_path(stem) || layout.has_word(stem),
        "c" | "cc" | "cpp" | "cxx" => words.has_name(stem) || layout.has_word(stem),
        "py" => layout.has_word(stem),
        _ => is_build_file(original),
    };
    is_named_without_extension
        || layout.names(original)
        || words.has_name(file_name(original))
        || layout.is_unseen() && !layout.requires_any() && Layout::is_usual_entry_file(original)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_suffix_that_canvas_adds_is_taken_off() {
        for (name, expected) in [
            ("calc-1.py", Some("calc.py")),
            ("Makefile-2", Some("Makefile")),
            ("part-1-3.txt", Some("part-1.txt")),
            ("calc-1.test.js", Some("calc.test.js")),
            ("calc.test-1.js", Some("calc.test.js")),
            ("calc-0b0e4f0c-5d0a-4c7e-9a51-123456789012.py", Some("calc.py")),
            ("lab-1/calc.py", None),
            ("calc-a.py", None),
            ("calc-+1.py", None),
            ("-1.py", None),
        ] {
            assert_eq!(
                NumberedName::read(name).map(|numbered| numbered.original).as_deref(),
                expected,
                "{name}"
            );
        }
    }
}
