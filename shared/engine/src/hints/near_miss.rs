//! Finds the file that a student meant by a name that is missing.

use crate::input::files::file_name;
use crate::input::language::has_extension;

const MAX_NEAR_MISSES: usize = 3;
/// Comparing two spellings takes the product of their lengths.
const MAX_SPELLED_BYTES: usize = 64;

/// How a file's name differs from the one that is wanted. The likeliest mistake comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NameMistake {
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

/// Returns the likeliest mistake among the names, and the first few names that have it.
pub(super) fn nearest<'a>(
    wanted: &str,
    names: impl Iterator<Item = &'a str>,
) -> Option<(NameMistake, Vec<&'a str>)> {
    let mistakes =
        Vec::from_iter(names.filter_map(|name| Some((mistake_between(wanted, name)?, name))));
    let likeliest = mistakes.iter().map(|(mistake, _)| *mistake).min()?;
    let names =
        mistakes.into_iter().filter(|(mistake, _)| *mistake == likeliest).map(|(_, name)| name);
    Some((likeliest, names.take(MAX_NEAR_MISSES).collect()))
}

fn mistake_between(wanted_path: &str, found_path: &str) -> Option<NameMistake> {
    let plain = |path: &str| path.replace('\\', "/").to_lowercase();
    let (wanted, found) = (plain(wanted_path), plain(found_path));
    if wanted == found && wanted_path.contains('\\') == found_path.contains('\\') {
        return Some(NameMistake::Case);
    }
    let (wanted, found) = (file_name(&wanted), file_name(&found));
    let ((stem, extension), (found_stem, found_extension)) = (split(wanted), split(found));
    let has_extension_somewhere =
        extension == found_extension || found.split('.').skip(1).any(|part| part == extension);
    let is_short = wanted.len().max(found.len()) <= MAX_SPELLED_BYTES;
    let allowed_typos = if stem.len() < 8 { 1 } else { 2 };
    Some(if wanted == found {
        NameMistake::Folder
    } else if found_stem == wanted {
        NameMistake::AddedExtension
    } else if is_header(wanted) != is_header(found) && is_c_code(wanted) && is_c_code(found) {
        // A header and its source file share a name, and neither stands for the other.
        return None;
    } else if has_extension_somewhere && has_word(found_stem, stem) {
        NameMistake::AddedWords
    } else if stem == found_stem {
        NameMistake::Extension
    } else if is_short && strsim::osa_distance(wanted, found) <= allowed_typos {
        NameMistake::Spelling
    } else if !extension.is_empty() && extension == found_extension {
        NameMistake::OtherName
    } else {
        return None;
    })
}

/// Returns a file name's stem and extension.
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
    fn each_ordinary_mistake_in_a_name_is_told_from_the_others() {
        for (wanted, found, expected) in [
            ("main.py", "Main.PY", Some(NameMistake::Case)),
            ("src/ação.py", "SRC/AÇÃO.py", Some(NameMistake::Case)),
            ("main.py", "lab/Main.py", Some(NameMistake::Folder)),
            ("src/main.py", "main.py", Some(NameMistake::Folder)),
            ("src/main.py", r"src\main.py", Some(NameMistake::Folder)),
            ("main.py", "main.py.txt", Some(NameMistake::AddedExtension)),
            ("main.py", "main.py.py", Some(NameMistake::AddedExtension)),
            ("Makefile", "Makefile.txt", Some(NameMistake::AddedExtension)),
            ("main.py", "main (1).py", Some(NameMistake::AddedWords)),
            ("main.py", "main-1.py", Some(NameMistake::AddedWords)),
            ("main.py", "Copy of main.py", Some(NameMistake::AddedWords)),
            ("main.py", "main (2).py.txt", Some(NameMistake::AddedWords)),
            ("Makefile", "Makefile (1)", Some(NameMistake::AddedWords)),
            ("main.py", "main.ipynb", Some(NameMistake::Extension)),
            ("main.c", "main.cpp", Some(NameMistake::Extension)),
            ("main.py", "main", Some(NameMistake::Extension)),
            ("main.py", "mian.py", Some(NameMistake::Spelling)),
            ("main.py", "main,py", Some(NameMistake::Spelling)),
            ("linked_list.c", "LinkdList.c", Some(NameMistake::Spelling)),
            ("main.py", "domain.py", Some(NameMistake::OtherName)),
            ("list.h", "list.c", None),
            ("main.py", "notes.txt", None),
            ("Makefile", "README", None),
        ] {
            assert_eq!(mistake_between(wanted, found), expected, "{found}");
        }
    }

    #[test]
    fn only_the_names_with_the_likeliest_mistake_are_kept() {
        let names = ["util.py", "main-1.py", "main.txt", "main-2.py"];
        let expected = (NameMistake::AddedWords, vec!["main-1.py", "main-2.py"]);
        assert_eq!(nearest("main.py", names.into_iter()), Some(expected));
    }
}
