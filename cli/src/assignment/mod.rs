//! Reads an assignment from the JSON or YAML file that an instructor wrote.

#[cfg(target_os = "linux")]
mod building;
mod includes;
mod integers;
mod large_data;
pub mod recipes;
mod yaml;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::input::warnings::Warning;
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Languages;
use gradefleet_engine::limits::Ceilings;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Settings;
use serde_json::Value;

use self::includes::{Includer, TooLarge};
use self::large_data::LargeData;
use self::recipes::Recipe;
use crate::report::one_line;

const NAMES: [&str; 3] = ["assignment.json", "assignment.yaml", "assignment.yml"];
/// The keys of what is typed to a program, or expected of it.
const TEXT_KEYS: [&str; 6] =
    ["expected_output", "expected_content", "stdin", "inputs", "input", "user_input"];

/// An assignment's file as JSON, with the files that it refers to included.
#[derive(Clone)]
pub struct Document {
    pub file: PathBuf,
    pub json: String,
    /// The author's sample solutions, which no fleet is told of.
    pub solutions: Option<Value>,
    pub large_data: Arc<LargeData>,
    /// The images that its folder describes. The JSON has each one's `image` where it is used.
    pub recipes: Vec<Recipe>,
}

/// A valid assignment, together with the JSON that it was parsed from.
pub struct ParsedAssignment {
    pub parsed: Assignment,
    /// The body of `POST /configs`.
    pub json: String,
}

impl Document {
    /// Reads an assignment from its file, or from the folder that holds the file.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let file = if path.is_dir() { find_in(path)? } else { path.to_owned() };
        let read = || {
            let (text, value) = read_value(&file)?;
            let expand = |includer| Self::expand(&file, &text, value.clone(), includer);
            // An assignment that fits into a request stays whole, and so needs no asset store.
            match expand(Includer::default()) {
                Ok(whole) if whole.json.len() <= MAX_REQUEST_BYTES => Ok(whole),
                Err(error) if !error.is::<TooLarge>() => Err(error),
                _ => expand(Includer::keeping_data_apart()),
            }
        };
        read().with_context(|| file.display().to_string())
    }

    fn expand(
        file: &Path,
        text: &str,
        mut value: Value,
        mut includer: Includer,
    ) -> anyhow::Result<Self> {
        let solutions = value.as_object_mut().and_then(|members| members.shift_remove("solutions"));
        let folder = folder_of(file)?;
        includer.expand_document(&mut value, &folder)?;
        let recipes = recipes::take_from(&mut value, &folder)?;
        // JSON that needs no change is passed on as it was, with its spelling of numbers.
        let is_as_written = is_json(file)
            && includer.is_unused()
            && serde_json::from_str::<Value>(text).is_ok_and(|written| written == value);
        let json = if is_as_written { text.to_owned() } else { integers::to_json(value) };
        let large_data = includer.large_data.unwrap_or_default().into();
        Ok(Self { file: file.to_owned(), json, solutions, large_data, recipes })
    }

    pub fn folder(&self) -> std::io::Result<PathBuf> {
        folder_of(&self.file)
    }

    pub fn parse(&self, settings: &Settings) -> anyhow::Result<ParsedAssignment> {
        ParsedAssignment::parse(self.json.clone(), settings.limits, settings.languages)
            .with_context(|| self.file.display().to_string())
    }
}

impl ParsedAssignment {
    pub fn parse(json: String, ceilings: Ceilings, languages: Languages) -> anyhow::Result<Self> {
        let body = Field::parse(json.as_bytes())?.knowing(languages);
        let parsed = Assignment::read(&body, &Rules::new(ceilings))?;
        Ok(Self { parsed, json })
    }
}

/// Prints warnings to standard error, so that standard output holds only the command's result.
pub fn print_warnings(warnings: &[Warning]) {
    warnings.iter().for_each(|warning| eprintln!("Warning: {}", one_line(&warning.message)));
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(file)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "it is not UTF-8 text: save it as UTF-8");
    Ok(text.into_owned())
}

/// Returns the text of a JSON or YAML file, and what it stands for. Every command reads such files
/// here, so this is where it warns of texts that YAML changed.
fn read_value(file: &Path) -> anyhow::Result<(String, Value)> {
    ensure!(fs::metadata(file)?.len() <= MAX_REQUEST_BYTES as u64, "it is larger than 15 MiB");
    let text = read_text(file)?;
    if is_json(file) {
        let marked = integers::marked(&text, &integers::in_json(&text));
        let value = serde_json::from_str(&marked).context("the document is not valid JSON")?;
        return Ok((text, value));
    }
    let (value, warnings) = yaml::parse(&text)?;
    for warning in warnings {
        eprintln!("Warning: {}", one_line(&format!("{}, {warning}", file.display())));
    }
    Ok((text, value))
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn folder_of(file: &Path) -> std::io::Result<PathBuf> {
    Ok(std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default())
}

fn find_in(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut found = NAMES.iter().map(|name| folder.join(name)).filter(|file| file.exists());
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(one), Some(other)) => bail!("name {} or {}", one.display(), other.display()),
        (None, _) => bail!("{} has no assignment.json or assignment.yaml", folder.display()),
    }
}
