//! Finds the file that a student meant by a name that is missing.

use crate::input::files::file_name;
use crate::input::language::has_extension;

const MAX_NEAR_MISSES: usize = 3;
/// Comparing two spellings takes the product of their lengths.
const MAX_SPELLED_BYTES: usize = 64;

/// How a file's name differs from the one that is wanted. The likeliest slip comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slip {
    /// `Main.py` for `main.py`.
    Case,
    /// `src/main.py`.
    Folder,
    /// `main.py.txt`.
    AddedExtension,
    /// `main (1).py`, `main-1.py` or `lab1_main.py`.
    AddedWords,
    /// `main.txt` or `main`.
    Extension,
    /// `mian.py`.
    Spelling,
    /// `solution.py`, which shares only its extension.
    OtherName,
}

/// Returns the likeliest slip among the names, and the first few names that have it.
pub(super) fn nearest<'a>(
    wanted: &str,
    names: impl Iterator<Item = &'a str>,
) -> Option<(Slip, Vec<&'a str>)> {
    let slips = Vec::from_iter(names.filter_map(|name| Some((slip(wanted, name)?, name))));
    let likeliest = slips.iter().map(|(slip, _)| *slip).min()?;
    let names = slips.into_iter().filter(|(slip, _)| *slip == likeliest).map(|(_, name)| name);
    Some((likeliest, names.take(MAX_NEAR_MISSES).collect()))
}

fn slip(wanted_path: &str, found_path: &str) -> Option<Slip> {
    let plain = |path: &str| path.replace('\\', "/").to_lowercase();
    let (wanted, found) = (plain(wanted_path), plain(found_path));
    if wanted == found && wanted_path.contains('\\') == found_path.contains('\\') {
        return Some(Slip::Case);
    }
    let (wanted, found) = (file_name(&wanted), file_name(&found));
    let ((stem, extension), (found_stem, found_extension)) = (split(wanted), split(found));
    let has_extension_somewhere =
        extension == found_extension || found.split('.').skip(1).any(|it| it == extension);
    let is_short = wanted.len().max(found.len()) <= MAX_SPELLED_BYTES;
    let allowed_typos = if stem.len() < 8 { 1 } else { 2 };
    Some(if wanted == found {
        Slip::Folder
    } else if found_stem == wanted {
        Slip::AddedExtension
    } else if is_header(wanted) != is_header(found) && is_c_code(wanted) && is_c_code(found) {
        // A header and its source file share a name, and neither stands for the other.
        return None;
    } else if has_extension_somewhere && has_word(found_stem, stem) {
        Slip::AddedWords
    } else if stem == found_stem {
        Slip::Extension
    } else if is_short && strsim::osa_distance(wanted, found) <= allowed_typos {
        Slip::Spelling
    } else if !extension.is_empty() && extension == found_extension {
        Slip::OtherName
    } else {
        return None;
    })
}

fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""))
}

/// Returns true if `word` stands in `text` with no letter on either side.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphabetic)
            && !text[at + word.len()..].starts_with(char::is_alphabetic)
    })
}

fn is_header(name: &str) -> bool {
    has_extension(name, &["h", "hpp", "hh", "hxx"])
}

fn is_c_code(name: &str) -> bool {
    is_header(name) || has_extension(name, &["c", "cpp", "cc", "cxx"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ordinary_slip_in_a_name_is_told_from_the_others() {
        for (wanted, found, expected) in [
            ("main.py", "Main.PY", Some(Slip::Case)),
            ("src/ação.py", "SRC/AÇÃO.py", Some(Slip::Case)),
            ("main.py", "lab/Main.py", Some(Slip::Folder)),
            ("src/main.py", "main.py", Some(Slip::Folder)),
            ("src/main.py", r"src\main.py", Some(Slip::Folder)),
            ("main.py", "main.py.txt", Some(Slip::AddedExtension)),
            ("main.py", "main.py.py", Some(Slip::AddedExtension)),
            ("Makefile", "Makefile.txt", Some(Slip::AddedExtension)),
            ("main.py", "main (1).py", Some(Slip::AddedWords)),
            ("main.py", "main-1.py", Some(Slip::AddedWords)),
            ("main.py", "Copy of main.py", Some(Slip::AddedWords)),
            ("main.py", "main (2).py.txt", Some(Slip::AddedWords)),
            ("Makefile", "Makefile (1)", Some(Slip::AddedWords)),
            ("main.py", "main.ipynb", Some(Slip::Extension)),
            ("main.c", "main.cpp", Some(Slip::Extension)),
            ("main.py", "main", Some(Slip::Extension)),
            ("main.py", "mian.py", Some(Slip::Spelling)),
            ("main.py", "main,py", Some(Slip::Spelling)),
            ("linked_list.c", "LinkdList.c", Some(Slip::Spelling)),
            ("main.py", "domain.py", Some(Slip::OtherName)),
            ("list.h", "list.c", None),
            ("main.py", "notes.txt", None),
            ("Makefile", "README", None),
        ] {
            assert_eq!(slip(wanted, found), expected, "{found}");
        }
    }

    #[test]
    fn only_the_names_with_the_likeliest_slip_are_kept() {
        let names = ["util.py", "main-1.py", "main.txt", "main-2.py"];
        let expected = (Slip::AddedWords, vec!["main-1.py", "main-2.py"]);
        assert_eq!(nearest("main.py", names.into_iter()), Some(expected));
    }
}
