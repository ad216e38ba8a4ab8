//! Collects the files of a submission, and refuses more than a request may hold.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Context, ensure};
use gradefleet_engine::submission::MAX_FILES;
use gradefleet_engine::submission::MAX_REQUEST_BYTES;

#[derive(Default)]
pub struct Files {
    pub by_name: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Files {
    pub fn add(&mut self, name: &str, source: impl Read) -> anyhow::Result<()> {
        let mut content = Vec::new();
        let budget = (MAX_REQUEST_BYTES - self.bytes + 1) as u64;
        self.bytes += source.take(budget).read_to_end(&mut content).context(name.to_owned())?;
        ensure!(self.bytes <= MAX_REQUEST_BYTES, "with {name}, its files are larger than 15 MiB");
        let is_new = self.by_name.get(name).is_none_or(|other| *other == content);
        ensure!(is_new, "it has two different files called {name}");
        self.by_name.insert(name.to_owned(), content);
        ensure!(self.by_name.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        Ok(())
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.bytes + bytes <= MAX_REQUEST_BYTES
    }
}
