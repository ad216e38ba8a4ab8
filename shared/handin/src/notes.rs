//! Records what reading a hand-in changed or left out, for whoever runs the command or looks at the
//! result.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The key in a submission's metadata under which the `Summary` is kept.
pub const METADATA_KEY: &str = "reading";
const MAX_NAMES_SHOWN: usize = 8;

/// What was done with an entry. It is displayed as the start of the note's sentence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Action {
    #[strum(to_string = "Opened")]
    Opened,
    #[strum(to_string = "Took the work from")]
    Entered,
    #[strum(to_string = "Took along, since the work or the assignment names it")]
    TookAlong,
    #[strum(to_string = "Copied to where the work looks for it")]
    Copied,
    #[strum(to_string = "Renamed")]
    Renamed,
    #[strum(to_string = "Turned into plain UTF-8")]
    Decoded,
    #[strum(to_string = "Kept with an empty .keep file, since the code expects the folder")]
    KeptFolder,
    #[strum(to_string = "Left out, as outside the work")]
    LeftOutside,
    #[strum(to_string = "Left out, as a Python environment")]
    LeftEnvironment,
    #[strum(to_string = "Left out, as installed dependencies")]
    LeftDependencies,
    #[strum(to_string = "Kept among those, since the work imports them")]
    KeptPackages,
    #[strum(to_string = "Left out, as settings, history or backups")]
    LeftEditorFiles,
    #[strum(to_string = "Left out, as build products")]
    LeftBuildProducts,
    #[strum(to_string = "Left out, as links")]
    LeftLinks,
    #[strum(to_string = "Left out, as submodules that are not checked out")]
    LeftSubmodules,
}

#[derive(Default)]
pub struct Notes(BTreeMap<Action, BTreeSet<String>>);

impl Notes {
    pub fn add(&mut self, action: Action, name: impl Into<String>) {
        self.0.entry(action).or_default().insert(name.into());
    }

    pub fn append(&mut self, other: Self) {
        for (action, names) in other.0 {
            self.0.entry(action).or_default().extend(names);
        }
    }

    /// Returns one sentence for each kind of action.
    pub fn sentences(&self) -> Vec<String> {
        let sentence = |(action, names): (&Action, &BTreeSet<String>)| {
            format!("{action}: {}.", listed(names.iter().map(String::as_str)))
        };
        self.0.iter().map(sentence).collect()
    }
}

/// Joins the first few names, and counts the rest.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(MAX_NAMES_SHOWN)).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The form in which the notes are kept with a submission.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub version: u32,
    /// Where the work was in the hand-in. It is empty, or ends in a slash.
    pub folder: String,
    pub notes: Vec<String>,
}

impl Summary {
    /// Reads the summary from a submission's metadata. It is empty if reading changed nothing.
    pub fn within(metadata: &Value) -> Self {
        Self::deserialize(&metadata[METADATA_KEY]).unwrap_or_default()
    }
}
