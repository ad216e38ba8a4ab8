//! Expands `from_file`, `from_folder` and `pairs`, which include the files beside an assignment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use super::large_data::LargeData;
use super::{folder_of, read_text, read_value};
use gradefleet_handin::archive::is_litter;

/// A fleet takes less, but one machine can grade with this much.
const MAX_INCLUDED_BYTES: u64 = 256 << 20;
/// Test data of up to this size always stands in the assignment.
const SMALL_BYTES: u64 = 1024;
/// The test types whose data may be in assets, and the keys that hold it.
const DATA_TESTS: [&str; 3] = ["expect_output", "expect_file_artifact", "dont_fail"];
const DATA_KEYS: [&str; 3] = ["stdin", "expected_output", "expected_content"];

/// The test data would make the assignment too large for a fleet.
#[derive(Debug, thiserror::Error)]
#[error("its test data is too large to include")]
pub struct TooLarge;

#[derive(Default)]
pub struct Includer {
    files: usize,
    bytes: u64,
    /// With this, test data becomes assets. Without it, too much of that is an error.
    pub large_data: Option<LargeData>,
}

#[derive(Default)]
struct Pair {
    input: Option<PathBuf>,
    answer: Option<PathBuf>,
}

impl Includer {
    pub fn keeping_data_apart() -> Self {
        Self { large_data: Some(LargeData::default()), ..Self::default() }
    }

    pub fn is_unused(&self) -> bool {
        self.files == 0
    }

    pub fn expand_document(&mut self, document: &mut Value, folder: &Path) -> anyhow::Result<()> {
        self.expand(document, folder)?;
        let templates = document.get_mut("templates").and_then(Value::as_array_mut);
        for template in templates.into_iter().flatten() {
            let Some(name) = template.as_str().map(str::to_owned) else { continue };
            let mut read = || {
                let file = folder.join(portable(&name));
                let (_, mut value) = read_value(&file)?;
                self.files += 1;
                self.expand(&mut value, &folder_of(&file)?).map(|()| value)
            };
            *template = read().context(name.clone())?;
        }
        Ok(())
    }

    fn expand(&mut self, value: &mut Value, folder: &Path) -> anyhow::Result<()> {
        if let Some(name) = reference(value, "from_file")? {
            *value = self.text(&folder.join(&name)).context(name)?.into();
        } else if let Some(name) = reference(value, "from_folder")? {
            *value = self.texts(&folder.join(&name)).context(name)?.into();
        } else if let Value::Array(items) = value {
            items.iter_mut().try_for_each(|item| self.expand(item, folder))?;
        } else if let Value::Object(members) = value {
            let takes_assets = takes_assets(members);
            for (_, member) in
                members.iter_mut().filter(|(key, _)| takes_assets && DATA_KEYS.contains(&&***key))
            {
                if let Some(name) = reference(member, "from_file")? {
                    *member = self.test_data(&folder.join(&name)).context(name)?;
                }
            }
            members.values_mut().try_for_each(|member| self.expand(member, folder))?;
            // Only a category or a subject has both.
            if members.contains_key("weight")
                && let Some(Value::Array(tests)) = members.get_mut("tests")
            {
                let expanded = tests.drain(..).map(|test| self.tests_of(test, folder));
                *tests =
                    expanded.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().collect();
            }
        }
        Ok(())
    }

    /// Expands an entry with `pairs` into one test for each pair of files. Any other entry is
    /// returned as it is.
    fn tests_of(&mut self, mut entry: Value, folder: &Path) -> anyhow::Result<Vec<Value>> {
        let Some(pairs) = entry.as_object_mut().and_then(|members| members.shift_remove("pairs"))
        else {
            return Ok(vec![entry]);
        };
        let name = portable(pairs.as_str().context("pairs must name a folder")?);
        let last_part = name.trim_end_matches('/').rsplit('/').next();
        let prefix = entry["name"].as_str().or(last_part).unwrap_or_default();
        let mut test = |(stem, pair): (String, Pair)| {
            let input = pair.input.with_context(|| format!("{stem} has no .in file"))?;
            let answer = pair.answer.with_context(|| format!("{stem}.in has no .out or .ans"))?;
            let mut test = json!({"type": "expect_output", "program_command": "CMD"});
            for (key, value) in entry.as_object().into_iter().flatten() {
                test[key] = value.clone();
            }
            let takes_assets = test.as_object().is_some_and(takes_assets);
            let mut text = |file: &Path| {
                let read = if takes_assets {
                    self.test_data(file)
                } else {
                    self.text(file).map(Value::from)
                };
                read.context(file.display().to_string())
            };
            let is_file = test["type"] == "expect_file_artifact";
            test[if is_file { "expected_content" } else { "expected_output" }] = text(&answer)?;
            test["stdin"] = text(&input)?;
            test["name"] = format!("{prefix}/{stem}").into();
            Ok(test)
        };
        let tests = find_pairs(&folder.join(&name))
            .and_then(|found| found.into_iter().map(&mut test).collect());
        tests.with_context(|| format!("the pairs in {name}"))
    }

    /// Returns a test's input or answer, or a reference to the asset that holds it.
    fn test_data(&mut self, file: &Path) -> anyhow::Result<Value> {
        let bytes = std::fs::metadata(file)?.len();
        match &mut self.large_data {
            Some(large_data) if bytes > SMALL_BYTES => {
                self.files += 1;
                Ok(large_data.add(file, &unix_text(file)?)?)
            }
            // Line ends or an encoding may halve it, and the caller measures the result.
            None if self.bytes + bytes > 2 * MAX_REQUEST_BYTES as u64 => Err(TooLarge.into()),
            _ => Ok(self.text(file)?.into()),
        }
    }

    fn text(&mut self, file: &Path) -> anyhow::Result<String> {
        self.files += 1;
        self.bytes += std::fs::metadata(file)?.len();
        ensure!(self.bytes <= MAX_INCLUDED_BYTES, "with it, the files are larger than 256 MiB");
        unix_text(file)
    }

    fn texts(&mut self, folder: &Path) -> anyhow::Result<Map<String, Value>> {
        let files = files_in(folder)?;
        ensure!(!files.is_empty(), "it has no files");
        let text = |(name, path): (String, PathBuf)| {
            Ok((name.clone(), self.text(&path).context(name)?.into()))
        };
        files.into_iter().map(text).collect()
    }
}

/// Reads a text file, and turns Windows line endings into Unix ones.
fn unix_text(file: &Path) -> anyhow::Result<String> {
    let text = read_text(file)?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n") } else { text })
}

/// Returns true if `test` is a test whose input and answer may be in assets.
fn takes_assets(test: &Map<String, Value>) -> bool {
    let test_type = test.get("type").or(test.get("name")).and_then(Value::as_str);
    test_type.is_some_and(|name| DATA_TESTS.contains(&name))
        && test.get("match_mode").is_none_or(|mode| mode != "regex")
}

fn reference(value: &Value, key: &str) -> anyhow::Result<Option<String>> {
    match value.as_object().and_then(|object| Some((object.get(key)?, object.len()))) {
        None => Ok(None),
        Some((Value::String(name), 1)) => Ok(Some(portable(name))),
        Some(_) => bail!("{key} takes one path, with no other key beside it"),
    }
}

pub(super) fn portable(path: &str) -> String {
    path.replace('\\', "/")
}

fn find_pairs(folder: &Path) -> anyhow::Result<BTreeMap<String, Pair>> {
    let mut pairs = BTreeMap::<_, Pair>::new();
    for (name, path) in files_in(folder)? {
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        let place = match extension.to_ascii_lowercase().as_str() {
            "in" => &mut pairs.entry(stem.to_owned()).or_default().input,
            "out" | "ans" => &mut pairs.entry(stem.to_owned()).or_default().answer,
            _ if [".in.txt", ".out.txt", ".ans.txt"]
                .iter()
                .any(|ending| name.ends_with(ending)) =>
            {
                bail!("{name} ends in .txt: rename it to {stem}")
            }
            _ => continue,
        };
        ensure!(place.replace(path).is_none(), "{name} is not the only one of its kind for {stem}");
    }
    ensure!(!pairs.is_empty(), "it has no .in file");
    Ok(pairs)
}

/// Lists the files under a folder, by their names relative to it.
fn files_in(folder: &Path) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    ensure!(folder.is_dir(), "there is no such folder");
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let mut files = BTreeMap::new();
    for entry in entries.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder)?.to_string_lossy().into_owned();
            files.insert(name, entry.into_path());
        }
    }
    Ok(files)
}
