//! `gradefleet init` writes a small working assignment for an instructor to start from.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::anyhow;
use gradefleet_engine::language::{Language, Languages};
use rust_embed::Embed;
use serde_json::json;

use crate::report::as_argument;

const SUMS: [(&str, i64, i64); 4] = [
    ("shown/small", 2, 3),
    ("shown/zero", 4, 0),
    ("hidden/negative", -7, 7),
    ("hidden/large", 1 << 30, 0),
];

/// Each language's right solution, under the name of its main file. A language whose programs read
/// no input has an assignment of its own too, as `<name>.yaml`.
#[derive(Embed)]
#[folder = "starter"]
struct Starters;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to make. Its name becomes the external_assignment_id
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// python, java, node, cpp, c, go, rust, r, sql, shell, or one that the settings define
    #[arg(long, default_value = "python")]
    language: String,
}

pub fn run(Arguments { folder, language }: Arguments, known: Languages) -> anyhow::Result<()> {
    let language = known.find(&language).map_err(|reason| anyhow!("--language {reason}"))?;
    let mut files = files_for(language, &super::name_of(&folder)?);
    let source = language.main_file();
    let next = match starter(&source) {
        Some(right) => {
            files.insert(
                format!("solutions/subtracts/{source}"),
                right.replace("a + b", "a - b").into(),
            );
            files.insert(format!("solutions/right/{source}"), right.into());
            "Next:".into()
        }
        None => {
            format!("Next, write {source} in solutions/right and in solutions/subtracts. Then:")
        }
    };
    super::write_new(&folder, &files)?;
    let folder = as_argument(&folder.to_string_lossy());
    Ok(writeln!(
        io::stdout(),
        "Wrote an assignment with its tests. {next} gradefleet check {folder}"
    )?)
}

/// Returns the assignment and its tests.
fn files_for(language: Language, id: &str) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let assignment = starter(&format!("{language}.yaml")).unwrap_or_else(|| {
        for (name, a, b) in SUMS {
            files.insert(format!("tests/{name}.in"), format!("{a} {b}\n").into());
            files.insert(format!("tests/{name}.out"), format!("{}\n", a + b).into());
        }
        starter("sum.yaml").expect("it is embedded")
    });
    // Any other language is built without being told to.
    let build = language.definition().build.as_deref().filter(|_| language.is_core());
    let assignment = (assignment.replace("{language}", language.name()))
        .replace("{source}", &language.main_file())
        .replace("{compile}", build.unwrap_or_default())
        .replace("{id}", &json!(id).to_string());
    files.insert("assignment.yaml".to_owned(), assignment.into_bytes());
    files
}

fn starter(name: &str) -> Option<String> {
    Starters::get(name).map(|file| String::from_utf8_lossy(&file.data).into_owned())
}
