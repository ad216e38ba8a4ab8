//! Keeps the test data that is too large for an assignment's JSON. Each file becomes an asset that is
//! named for its hash.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gradefleet_fleet::{assets, digest};
use serde_json::{Value, json};
use tempfile::TempDir;

#[derive(Default)]
pub struct LargeData {
    /// The file that holds each asset, by the asset's key.
    pub files: BTreeMap<String, PathBuf>,
    /// It holds a copy of each file whose text differs from its bytes, as one with CRLF does.
    copies: Option<TempDir>,
}

impl LargeData {
    /// Returns what stands for `text`, which was read from `file`, in the assignment.
    pub fn add(&mut self, file: &Path, text: &str) -> std::io::Result<Value> {
        let hash = digest::of_text(text);
        let mut holder = std::path::absolute(file)?;
        if fs::read(file)? != text.as_bytes() {
            let copies = self.copies.take().map_or_else(tempfile::tempdir, Ok)?;
            holder = self.copies.insert(copies).path().join(&hash);
            fs::write(&holder, text)?;
        }
        let key = assets::pushed_key(&hash);
        self.files.insert(key.clone(), holder);
        Ok(json!({"asset": key}))
    }
}
