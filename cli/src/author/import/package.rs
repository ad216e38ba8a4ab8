//! Reads the files of a problem package from a folder or a zip, following its links.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};
use zip::ZipArchive;

use crate::assignment::MAX_INCLUDED_BYTES;
use crate::handin::archive::{self, MAX_ENTRIES, is_litter};

/// A link may point at a link, or at a folder with links.
const LINK_DEPTH: usize = 4;
/// This is the only hidden file that an import needs.
const TIME_LIMIT_FILE: &str = ".timelimit";

#[derive(Default)]
pub struct Package {
    files: BTreeMap<String, Vec<u8>>,
    bytes: u64,
}

impl Package {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut package = Self::default();
        if path.is_dir() {
            package.add_folder(path)?
        } else {
            package.add_zip(path)?
        }
        let roots = package.files.keys().filter_map(|name| name.strip_suffix("problem.yaml"));
        let roots = Vec::from_iter(roots.filter(|root| root.is_empty() || root.ends_with('/')));
        let root = match roots[..] {
            _ if roots.contains(&"") => String::new(),
            [only] => only.to_owned(),
            [] => bail!("it has no problem.yaml"),
            _ => bail!("it holds {} problems: import one at a time", roots.len()),
        };
        let inside =
            |(name, content): (String, _)| Some((name.strip_prefix(&root)?.into(), content));
        Ok(Self { files: package.files.into_iter().filter_map(inside).collect(), ..package })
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

    fn add_folder(&mut self, folder: &Path) -> anyhow::Result<()> {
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

    fn add_zip(&mut self, path: &Path) -> anyhow::Result<()> {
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

    fn add(&mut self, name: &str, source: impl Read) -> anyhow::Result<()> {
        let mut content = Vec::new();
        let mut source = source.take(MAX_INCLUDED_BYTES - self.bytes + 1);
        self.bytes += source.read_to_end(&mut content).context(name.to_owned())? as u64;
        ensure!(self.bytes <= MAX_INCLUDED_BYTES, "with {name}, it is larger than 256 MiB");
        self.files.insert(name.to_owned(), content);
        ensure!(self.files.len() <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} files");
        Ok(())
    }
}

/// The format counts hidden names as absent, and the problem setter's tools are not needed.
fn is_needed(name: &str) -> bool {
    let unused = ["input_validators", "input_format_validators", "answer_validators", "generators"];
    name == TIME_LIMIT_FILE
        || !name.starts_with(['.', '-']) && !is_litter(name) && !unused.contains(&name)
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
