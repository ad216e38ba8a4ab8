//! Reads the files of a package from a folder or a zip, following its links.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};
use zip::ZipArchive;

use gradefleet_handin::archive::{self, MAX_ENTRIES, is_litter};

/// A link may point at a link, or at a folder with links.
const LINK_DEPTH: usize = 4;
/// A package is held in memory.
const MAX_BYTES: u64 = 2 << 30;

#[derive(Default)]
pub struct Package {
    files: BTreeMap<String, Vec<u8>>,
    bytes: u64,
}

impl Package {
    /// Leaves out each file and folder whose own name `is_needed` turns down.
    pub fn read(path: &Path, is_needed: fn(&str) -> bool) -> anyhow::Result<Self> {
        let mut package = Self::default();
        if path.is_dir() {
            package.add_folder(path, is_needed)?
        } else {
            package.add_zip(path, is_needed)?
        }
        Ok(package)
    }

    /// Returns the part of the package that is in the folder of the file `marker`, if there is one.
    pub fn around(self, marker: &str) -> anyhow::Result<Option<Self>> {
        let roots = self.names().filter_map(|name| name.strip_suffix(marker));
        let roots = Vec::from_iter(roots.filter(|root| root.is_empty() || root.ends_with('/')));
        let root = match roots[..] {
            _ if roots.contains(&"") => String::new(),
            [only] => only.to_owned(),
            [] => return Ok(None),
            _ => bail!("it has {marker} in {} folders: import one at a time", roots.len()),
        };
        Ok(Some(self.within(&root)))
    }

    /// `folder` is empty, or ends in a slash.
    pub fn within(self, folder: &str) -> Self {
        let inside =
            |(name, content): (String, _)| Some((name.strip_prefix(folder)?.into(), content));
        Self { files: self.files.into_iter().filter_map(inside).collect(), ..self }
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> + Clone {
        self.files.iter().map(|(name, content)| (&**name, &content[..]))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.files().map(|(name, _)| name)
    }

    /// Returns a file's text with LF line ends, however it was saved.
    pub fn text(&self, name: &str) -> Option<String> {
        self.file(name).map(|content| encoding_rs::UTF_8.decode(content).0.replace("\r\n", "\n"))
    }

    pub fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    /// Returns the files under a folder, with their names relative to it.
    pub fn under(&self, folder: &str) -> Vec<(&str, &[u8])> {
        let folder = format!("{folder}/");
        let from_there = self.files.range(folder.clone()..);
        from_there
            .map_while(|(name, content)| Some((name.strip_prefix(&folder)?, &content[..])))
            .collect()
    }

    /// Parses a YAML file, if the package has it. An empty file gives `null`.
    pub fn yaml(&self, name: &str) -> anyhow::Result<Option<Value>> {
        let parse =
            |text| serde_saphyr::from_slice::<Option<Value>>(text).map(Option::unwrap_or_default);
        self.file(name).map(parse).transpose().context(name.to_owned())
    }

    fn add_folder(&mut self, folder: &Path, is_needed: fn(&str) -> bool) -> anyhow::Result<()> {
        let root = folder.canonicalize()?;
        let is_wanted = |entry: &DirEntry| is_needed(&entry.file_name().to_string_lossy());
        for entry in
            WalkDir::new(&root).min_depth(1).follow_links(true).into_iter().filter_entry(is_wanted)
        {
            let entry = entry?;
            let name = entry.path().strip_prefix(&root)?.to_string_lossy();
            let is_inside =
                !entry.path_is_symlink() || entry.path().canonicalize()?.starts_with(&root);
            ensure!(is_inside, "the link {name} points outside the package");
            if entry.file_type().is_file() {
                self.add(&name, File::open(entry.path())?)?;
            }
        }
        Ok(())
    }

    fn add_zip(&mut self, path: &Path, is_needed: fn(&str) -> bool) -> anyhow::Result<()> {
        let zip = ZipArchive::new(BufReader::new(File::open(path)?));
        let mut zip = zip.context("a package must be a folder, a .zip or a .kpp")?;
        let mut links = Vec::new();
        for entry in archive::entries(&zip)? {
            let name = &entry.name;
            ensure!(
                resolved("", name).as_deref() == Some(name.trim_end_matches('/')),
                "{name} is no plain path"
            );
            if name.ends_with('/') || !name.split('/').all(is_needed) {
                continue;
            }
            let content = zip.by_index(entry.index).context(name.clone())?;
            if entry.is_link {
                let target = resolved(name, &std::io::read_to_string(content.take(4096))?);
                let target = target
                    .with_context(|| format!("the link {name} points outside the package"))?;
                links.push((entry.name, target));
            } else {
                self.add(name, content)?;
            }
        }
        for (name, target) in (0..LINK_DEPTH).flat_map(|_| &links) {
            let within = self
                .under(target)
                .into_iter()
                .map(|(inner, content)| (format!("{name}/{inner}"), content));
            let copies =
                self.file(target).map(|content| (name.clone(), content)).into_iter().chain(within);
            let new = copies.filter(|(name, _)| !self.files.contains_key(name));
            for (name, content) in
                Vec::from_iter(new.map(|(name, content)| (name, content.to_vec())))
            {
                self.add(&name, &content[..])?;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, name: &str, source: impl Read) -> anyhow::Result<()> {
        let mut content = Vec::new();
        let mut source = source.take(MAX_BYTES - self.bytes + 1);
        self.bytes += source.read_to_end(&mut content).context(name.to_owned())? as u64;
        ensure!(self.bytes <= MAX_BYTES, "with {name}, it is larger than 2 GiB");
        self.files.insert(name.to_owned(), content);
        ensure!(self.files.len() <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} files");
        Ok(())
    }
}

/// Returns false for what a tool keeps in a project's folder.
pub fn is_a_projects_own(name: &str) -> bool {
    !is_litter(name) && ![".git", ".venv", "__pycache__", "node_modules"].contains(&name)
}

/// Returns the path that a link points to, or `None` if that is outside the package.
fn resolved(link: &str, target: &str) -> Option<String> {
    let mut parts = Vec::from_iter(link.split('/'));
    parts.pop();
    for part in target.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." { parts.pop().map(drop)? } else { parts.push(part) }
    }
    (!target.starts_with('/')).then(|| parts.join("/"))
}
