//! An assignment as an instructor wrote it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::json::Field;
use gradefleet_engine::limits::Ceilings;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

const NAMES: [&str; 3] = ["assignment.json", "assignment.yaml", "assignment.yml"];
/// What is typed to a program or expected of it, where `null` or `#1` is meant as text.
const TEXT_KEYS: [&str; 7] =
    ["expected_output", "expected_content", "stdin", "inputs", "input", "user_input", "value"];

pub struct Written {
    pub parsed: Assignment,
    /// The body of `POST /configs`.
    json: String,
}

impl Written {
    pub fn parse(json: String, ceilings: Ceilings) -> anyhow::Result<Self> {
        let parsed = Assignment::read(&Field::parse(json.as_bytes())?, &Rules::new(ceilings))?;
        Ok(Self { parsed, json })
    }

    /// Also gives the folder that the file is in.
    pub fn read(path: &Path, ceilings: Ceilings) -> anyhow::Result<(Self, PathBuf)> {
        let file = if path.is_dir() { find_in(path)? } else { path.to_owned() };
        let read = || {
            ensure!(
                fs::metadata(&file)?.len() <= MAX_REQUEST_BYTES as u64,
                "it is larger than 15 MiB"
            );
            let text = read_text(&file)?;
            let is_json = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
            Self::parse(if is_json { text } else { yaml_to_json(&text)? }, ceilings)
        };
        let assignment = read().with_context(|| file.display().to_string())?;
        let folder = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
        Ok((assignment, folder))
    }

    /// Whether a path in the assignment starts with `folder`.
    pub fn mentions(&self, folder: &str) -> bool {
        mentions(&self.json, folder)
    }
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(file)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "it is not UTF-8 text: save it as UTF-8");
    Ok(text.into_owned())
}

fn mentions(text: &str, folder: &str) -> bool {
    let starts_path = |before: &str| before.trim_end_matches("./").ends_with(['"', ' ']);
    text.match_indices(folder).any(|(at, _)| starts_path(&text[..at]))
}

fn find_in(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut found = NAMES.iter().map(|name| folder.join(name)).filter(|file| file.exists());
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(one), Some(other)) => bail!("name {} or {}", one.display(), other.display()),
        (None, _) => bail!("{} has no assignment.json or assignment.yaml", folder.display()),
    }
}

/// `yes` and `007` are things that programs print, so they stay text.
fn yaml_to_json(yaml: &str) -> anyhow::Result<String> {
    let mut follows_text_key = false;
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        let is_text = std::mem::take(&mut follows_text_key);
        let Event::Scalar { value, style, .. } = event else { continue };
        follows_text_key = !is_text && TEXT_KEYS.contains(&&*value);
        let (line, is_plain) = (span.start.line(), matches!(style, ScalarStyle::Plain { .. }));
        if is_plain && loses_its_spelling(&value) {
            bail!("line {line}: YAML reads {value} as a number: put it in quotes");
        } else if is_plain && is_text && ["", "~", "null"].contains(&&*value.to_lowercase()) {
            bail!("line {line}: YAML reads this as no value: put the text in quotes");
        }
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    Ok(serde_saphyr::from_str_with_options::<serde_json::Value>(yaml, options)?.to_string())
}

fn loses_its_spelling(scalar: &str) -> bool {
    let unsigned = scalar.trim_start_matches(['+', '-']).to_ascii_lowercase();
    let in_base = |(prefix, radix)| {
        unsigned.strip_prefix(prefix).is_some_and(|it| u128::from_str_radix(it, radix).is_ok())
    };
    let signed_for_nothing =
        scalar == "-0" || scalar.starts_with('+') && scalar.parse::<u128>().is_ok();
    signed_for_nothing || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_base)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_keeps_what_a_program_would_print_as_it_was_typed() {
        let json = yaml_to_json(
            "a: [yes, no, 007, 1_000, 12:30, 2026-01-02, -5, true]\r\nb: |\r\n  x\r\n",
        );
        let expected = r#"{"a":["yes","no","007","1_000","12:30","2026-01-02",-5,true],"b":"x\n"}"#;
        assert_eq!(json.unwrap(), expected);
    }

    #[test]
    fn a_number_whose_spelling_would_be_lost_is_refused_with_its_line() {
        for number in ["0x1F", "-0b101", "0o17", "+5", "-0"] {
            let refusal = yaml_to_json(&format!("a: '{number}'\nb: {number}")).unwrap_err();
            assert!(refusal.to_string().starts_with(&format!("line 2: YAML reads {number} ")));
        }
    }

    #[test]
    fn only_a_path_that_starts_with_a_folder_mentions_it() {
        assert!(mentions(r#"{"program_command": "python3 ./src/main.py"}"#, "src/"));
        assert!(mentions(r#"{"required_files": ["src/main.py"]}"#, "src/"));
        assert!(!mentions(r#"{"source": "data/x.csv", "target": "/tmp/a/x"}"#, "a/"));
    }

    #[test]
    fn an_expected_text_that_yaml_reads_as_nothing_is_refused() {
        for text in ["NULL", "null", "~", "#1"] {
            let refusal = yaml_to_json(&format!("expected_output: {text}\n")).unwrap_err();
            assert!(refusal.to_string().contains("put the text in quotes"), "{text}");
            assert!(yaml_to_json(&format!("expected_output: '{text}'\nbonus: {text}\n")).is_ok());
        }
    }
}
