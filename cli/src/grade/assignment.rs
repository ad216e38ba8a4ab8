//! An assignment on disk.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::json::Field;
use gradefleet_engine::limits::Ceilings;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

const NAMES: [&str; 3] = ["assignment.json", "assignment.yaml", "assignment.yml"];

pub struct AssignmentFile {
    pub parsed: Assignment,
    /// The body of `POST /configs`.
    pub json: String,
    pub folder: PathBuf,
}

impl AssignmentFile {
    pub fn read(path: &Path, ceilings: Ceilings) -> anyhow::Result<Self> {
        let file = if path.is_dir() { find_in(path)? } else { path.to_owned() };
        Self::read_file(&file, ceilings).with_context(|| file.display().to_string())
    }

    fn read_file(file: &Path, ceilings: Ceilings) -> anyhow::Result<Self> {
        ensure!(fs::metadata(file)?.len() <= MAX_REQUEST_BYTES as u64, "it is larger than 15 MiB");
        let bytes = fs::read(file)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!malformed, "it is not UTF-8 text: save it as UTF-8");
        let is_json = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let json = if is_json { text.into_owned() } else { yaml_to_json(&text)? };
        let parsed = Assignment::read(&Field::parse(json.as_bytes())?, &Rules::new(ceilings))?;
        let folder = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
        Ok(Self { parsed, json, folder })
    }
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
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        if let Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } = event
            && loses_its_spelling(&value)
        {
            bail!("line {}: YAML reads {value} as a number: put it in quotes", span.start.line());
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
}
