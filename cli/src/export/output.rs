//! Writes an export to files or to standard output.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, bail};

use gradefleet_engine::grades::Grade;

const MAX_FILE_NAME_BYTES: usize = 180;

pub(super) fn write_file(output: Option<&Path>, content: &[u8]) -> anyhow::Result<()> {
    match output {
        Some(file) => fs::write(file, content).with_context(|| file.display().to_string()),
        None => Ok(io::stdout().write_all(content)?),
    }
}

/// Writes a file for each student. If there is only one student and no folder, it goes to standard
/// output.
pub(super) fn write_each(
    folder: Option<&Path>,
    grades: &[Grade],
    suffix: &str,
    content: impl Fn(&Grade) -> Option<String>,
) -> anyhow::Result<()> {
    let folder = match (folder, grades) {
        (Some(folder), _) => folder,
        (None, [only]) => return write_file(None, content(only).unwrap_or_default().as_bytes()),
        (None, _) => bail!("name a folder for the students' files with --output"),
    };
    let mut uses = HashMap::<_, usize>::new();
    for grade in grades {
        let mut name = file_name(grade);
        let count = uses.entry(name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
        name.extend((*count > 1).then(|| format!(" ({count})")));
        let Some(content) = content(grade) else { continue };
        let file = folder.join(name + suffix);
        fs::create_dir_all(file.parent().unwrap_or(folder))
            .context(folder.display().to_string())?;
        write_file(Some(&file), content.as_bytes())?;
    }
    Ok(())
}

/// Returns a name that is safe on any file system, whatever the student is called.
fn file_name(grade: &Grade) -> String {
    let (name, id) = (&grade.name, &grade.external_user_id);
    let whole = if name == id { name.clone() } else { format!("{name}_{id}") };
    let safe =
        whole.replace(|letter: char| !letter.is_alphanumeric() && !" -_.@".contains(letter), "_");
    let safe = safe[..safe.floor_char_boundary(MAX_FILE_NAME_BYTES)].trim_matches([' ', '.', '-']);
    if safe.is_empty() { "_".into() } else { safe.into() }
}
