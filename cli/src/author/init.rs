//! `gradefleet init` writes a small working assignment for an instructor to start from.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use gradefleet_engine::language::Language;
use serde_json::json;

use crate::report::as_argument;

const ASSIGNMENT: &str = include_str!("../../starter/assignment.yaml");
const SUMS: [(&str, i64, i64); 4] = [
    ("shown/small", 2, 3),
    ("shown/zero", 4, 0),
    ("hidden/negative", -7, 7),
    ("hidden/large", 1 << 30, 0),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to make. Its name becomes the external_assignment_id
    #[arg(default_value = ".")]
    folder: PathBuf,
    #[arg(long, default_value = "python")]
    language: Language,
}

pub fn run(Arguments { folder, language }: Arguments) -> anyhow::Result<()> {
    let (source, solution, compile) = match language {
        Language::Python => ("main.py", include_str!("../../starter/main.py"), ""),
        Language::Node => ("index.js", include_str!("../../starter/index.js"), ""),
        Language::Java => ("Main.java", include_str!("../../starter/Main.java"), "javac *.java"),
        Language::C => ("main.c", include_str!("../../starter/main.c"), "gcc -O2 *.c -lm"),
        Language::Cpp => ("main.cpp", include_str!("../../starter/main.cpp"), "g++ -O2 *.cpp"),
    };
    let assignment =
        (ASSIGNMENT.replace("{language}", language.name()).replace("{source}", source))
            .replace("{compile}", compile)
            .replace("{id}", &json!(super::name_of(&folder)?).to_string());
    let mut files = BTreeMap::from([
        ("assignment.yaml".to_owned(), assignment.into_bytes()),
        (format!("solutions/right/{source}"), solution.into()),
        (format!("solutions/subtracts/{source}"), solution.replace("a + b", "a - b").into()),
    ]);
    for (name, a, b) in SUMS {
        files.insert(format!("tests/{name}.in"), format!("{a} {b}\n").into());
        files.insert(format!("tests/{name}.out"), format!("{}\n", a + b).into());
    }
    super::write_new(&folder, &files)?;
    let folder = as_argument(&folder.to_string_lossy());
    Ok(writeln!(
        io::stdout(),
        "Wrote an assignment with its tests. Next: gradefleet check {folder}"
    )?)
}
