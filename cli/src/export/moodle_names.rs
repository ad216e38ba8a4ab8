//! Compares the names in Moodle's download with those in its worksheet.
//!
//! A folder of the download is `NAME_ID` both for a student and for a group, and only a student's
//! id is one of the worksheet's. So the names have to show which kind of id it is.

use icu_normalizer::ComposingNormalizerBorrowed;

use crate::handin::Lms;
use gradefleet_engine::grades::Grade;

pub const GROUP_HEADINGS: [&str; 6] = ["Group", "Grupo", "Gruppe", "Groupe", "Groep", "Gruppo"];
/// Words that groups' names have, in some of Moodle's languages, and people's names do not.
const GROUP_WORDS: [&str; 18] = [
    "group", "team", "pair", "grupo", "equipe", "equipo", "dupla", "gruppe", "groupe", "équipe",
    "groep", "gruppo", "squad", "lab", "table", "section", "project", "projeto",
];

/// Returns what is left of a name once Moodle has made a folder's name of it. Moodle escapes it
/// for HTML, and then drops the `&` with the other characters that a file's name may not have.
pub fn cleaned(name: &str) -> String {
    let name = ComposingNormalizerBorrowed::new_nfc().normalize(name);
    let name =
        name.replace(|letter: char| letter.is_control() || "&<>\"`|':\\/".contains(letter), "");
    let name = ["amp;", "lt;", "gt;"].iter().fold(name, |name, escape| name.replace(escape, ""));
    Vec::from_iter(name.replace(['_', '*', '?'], " ").split_whitespace()).join(" ")
}

/// Returns the words of a name in one order, since a site may put the family name first.
pub fn words(name: &str) -> Vec<String> {
    split(&cleaned(name))
}

fn split(name: &str) -> Vec<String> {
    let name = name.to_lowercase();
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut words = Vec::from_iter(words.map(str::to_owned));
    words.sort();
    words
}

/// A roster may have a participant under a group's id, and that name would hide which of them is meant.
pub fn take_name_from_download(grade: &mut Grade) {
    if let Some(name) = grade.name_in_moodle() {
        grade.name = name.to_owned();
    }
}

/// Only the default group has a folder without an id.
fn has_default_group(grades: &[Grade]) -> bool {
    let has_id = |grade: &Grade| grade.external_user_id.bytes().all(|byte| byte.is_ascii_digit());
    grades.iter().any(|grade| Lms::Moodle.is_source_of(grade) && !has_id(grade))
}

/// Guesses whether the grades are of groups, for when no worksheet has names to compare.
pub fn look_like_groups(grades: &[Grade]) -> bool {
    let downloaded = grades.iter().filter(|grade| Lms::Moodle.is_source_of(grade));
    let names = Vec::from_iter(downloaded.map(|grade| split(&grade.name)));
    // With blind marking, everybody is called "Participant" in the site's language.
    let is_blind =
        |word: &str| word.starts_with("participant") || names.len() > 1 && names[0] == names[1];
    let is_a_group = |name: &&Vec<String>| match &name[..] {
        // Moodle gives each person two names, but some scripts put no space between them.
        [only] => {
            only.contains(|letter: char| letter.is_lowercase() || letter.is_numeric())
                && !is_blind(only)
        }
        words => words.iter().any(|word| GROUP_WORDS.contains(&word.as_str())),
    };
    // Many groups choose names that could be a person's, so a third of them is enough.
    has_default_group(grades) || 3 * names.iter().filter(is_a_group).count() > names.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_groups_name_and_its_folders_are_cleaned_alike() {
        for (group, folder) in [
            ("team_3", "team 3"),
            ("R&D", "Ramp;D"),
            ("R&D", "RD"),
            ("Lab 1: \"A/B\" <3", "Lab 1 AB lt;3"),
            ("Why?", "Why_"),
            ("Ac\u{327}a\u{303}o", "Ação"),
        ] {
            assert_eq!(cleaned(group), cleaned(folder));
        }
        assert_ne!(cleaned("C++"), cleaned("C#"));
        assert_ne!(cleaned("red"), cleaned("Red"));
    }
}
