//! Finds the work inside what a student handed in: under folders, in zips, or renamed by an LMS.

use std::io::Cursor;

use anyhow::{Context, bail};
use gradefleet_engine::language::Language;

use super::archive::{composed, is_other_archive, is_zip};
use super::files::Files;
use crate::assignment::Written;

const MAX_ZIP_DEPTH: usize = 3;

/// What the assignment says of a submission's files, as far as the client may see it.
#[derive(Clone, Copy)]
pub struct Layout<'a>(pub Option<&'a Written>);

impl<'a> Layout<'a> {
    /// `was_zipped` allows for the folder that zipping one adds.
    pub fn arrange(self, files: Files, was_zipped: bool) -> anyhow::Result<Files> {
        let mut files = self.unwrapped(files, was_zipped)?;
        for depth in 0.. {
            self.restore_names(&mut files);
            let mut names = files.by_name.keys();
            if self.holds_the_work(&files) {
                break;
            } else if names.clone().any(|name| is_zip(name)) {
                anyhow::ensure!(
                    depth < MAX_ZIP_DEPTH,
                    "its zips nest more than {MAX_ZIP_DEPTH} deep"
                );
                files = self.unwrapped(self.unzipped(files)?, false)?;
            } else if let Some(name) = names.find(|name| is_other_archive(name)) {
                bail!("{name} is not a zip: unpack it first");
            } else {
                break;
            }
        }
        Ok(files)
    }

    /// Each language's, where it has any.
    pub fn required_files(self) -> impl Iterator<Item = &'a Vec<String>> + Clone {
        let blocks = self.0.into_iter().flat_map(|written| written.parsed.setup.blocks.values());
        blocks.map(|block| &block.required_files).filter(|names| !names.is_empty())
    }

    pub fn is_complete(self, has: impl Fn(&str) -> bool) -> bool {
        self.required_files().any(|names| names.iter().all(|name| has(name)))
    }

    /// If so, a zip beside it is data or a backup.
    fn holds_the_work(self, files: &Files) -> bool {
        match self.required_files().next() {
            Some(_) => self.is_complete(|name| files.by_name.contains_key(name)),
            None => files.by_name.keys().any(|name| is_source(name)),
        }
    }

    /// Drops the folders in which the required files are found, or else the one from zipping.
    fn unwrapped(self, files: Files, was_zipped: bool) -> anyhow::Result<Files> {
        let named =
            Vec::from_iter(files.by_name.into_iter().map(|(name, it)| (composed(&name), it)));
        let first = named.first().map_or("", |(name, _)| name);
        let folders = first.match_indices('/').map(|(end, _)| &first[..=end]);
        let holds_all = |folder: &&str| named.iter().all(|(name, _)| name.starts_with(folder));
        let around = Vec::from_iter([""].into_iter().chain(folders.take_while(holds_all)));
        let is_complete = |folder: &&&str| {
            self.is_complete(|wanted| named.iter().any(|(name, _)| name[folder.len()..] == *wanted))
        };
        let is_package =
            |folder: &str| named.iter().any(|(name, _)| &name[folder.len()..] == "__init__.py");
        let from_zipping = |folder: &&&str| {
            was_zipped && !is_package(folder) && !self.0.is_some_and(|it| it.mentions(folder))
        };
        let wrapping = around.iter().find(is_complete).or(around.get(1).filter(from_zipping));
        let mut inside = Files::default();
        for (name, content) in &named {
            inside.add(&name[wrapping.map_or(0, |it| it.len())..], &content[..])?;
        }
        Ok(inside)
    }

    /// Each zip is replaced by what it holds. They share one allowance, however many there are.
    fn unzipped(self, files: Files) -> anyhow::Result<Files> {
        let mut all = Files::default();
        for (name, content) in files.by_name {
            if !is_zip(&name) {
                all.add(&name, &content[..])?;
                continue;
            }
            let inner = Files::of_zip(Cursor::new(content)).context(name.clone())?;
            let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
            for (inner_name, content) in self.unwrapped(inner, true)?.by_name {
                all.add(&format!("{folder}{inner_name}"), &content[..])?;
            }
        }
        Ok(all)
    }

    /// Canvas adds `-1`, `-2` to a file that is uploaded again. The highest is the latest.
    fn restore_names(self, files: &mut Files) {
        if self.is_complete(|name| files.by_name.contains_key(name)) {
            return;
        }
        for wanted in self.required_files().flatten() {
            let (stem, extension) = wanted.split_at(wanted.rfind('.').unwrap_or(wanted.len()));
            let upload = |name: &String| {
                let number = name.strip_prefix(stem)?.strip_suffix(extension)?.strip_prefix('-')?;
                let is_plain = number.bytes().all(|byte| byte.is_ascii_digit());
                Some((number.parse::<u32>().ok().filter(|_| is_plain)?, name.clone()))
            };
            if !files.by_name.contains_key(wanted)
                && let Some((_, latest)) = files.by_name.keys().filter_map(upload).max()
                && let Some(content) = files.by_name.remove(&latest)
            {
                files.by_name.insert(wanted.clone(), content);
            }
        }
    }
}

pub fn is_source(name: &str) -> bool {
    Language::ALL.iter().any(|language| language.is_source_or_header(name))
        || [".html", ".css"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
}
