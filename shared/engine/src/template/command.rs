//! Reads `program_command`, which says how a test starts the student's program.

use std::collections::BTreeMap;

use crate::input::format::*;
use crate::input::language::Language;
use crate::input::{shell, warnings};

pub type CommandByLanguage = BTreeMap<Language, String>;

/// Returns the format of `program_command`. Only the entries for `languages` are read.
pub fn commands<'a>(languages: &'a [Language]) -> Format<'a, CommandByLanguage> {
    let for_all = move |line: String| {
        BTreeMap::from_iter(languages.iter().map(|&language| (language, line.clone())))
    };
    let commands = string_or_object(
        "a command line, or an object of them by language",
        shell::command().map(for_all),
        Language::keys(languages, shell::command()).into_format(),
    );
    commands.shown_as(Shape::TextOrNamedTexts).then(move |mut commands, field| {
        for language in languages {
            match commands.get_mut(language) {
                Some(line) if *line == "CMD" => *line = language.default_command().to_owned(),
                Some(_) => {}
                None => {
                    let effect = format!("every {language} submission scores 0 on this test");
                    warnings::warn(
                        field,
                        &format!("There is no command for {language}, so {effect}."),
                    );
                }
            }
        }
        Ok(commands)
    })
}

/// Returns true if the language's command is its usual one, with or without arguments.
pub fn runs_default(commands: &CommandByLanguage, language: Language) -> bool {
    let rest =
        commands.get(&language).and_then(|line| line.strip_prefix(language.default_command()));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}
