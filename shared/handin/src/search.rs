//! Finds the files of the work among a hand-in's entries, in folders and in archives.

use std::cell::Cell;
use std::collections::HashSet;

use anyhow::{Context, bail, ensure};

use crate::archive::is_archive;
use crate::files::Files;
use crate::item::Item;
use crate::layout::Layout;
use crate::listing::{self, UnknownFormat};
use crate::location::{Location, UnpackBudget};
use crate::notes::{Action, Notes, listed};
use crate::paths::{extension, folder_of, folders_around, is_source};
use crate::renamed::NumberedName;
use crate::{leftovers, work_folder};

const MAX_DEPTH: usize = 3;
const MAX_ARCHIVES: usize = 100;
const MAX_UNPACKED_MEBIBYTES: u64 = 1024;
/// A tar archive's mark is near the end of its first block.
const HEAD_BYTES: u64 = 512;

#[derive(Default)]
pub struct SearchResult {
    /// The files, links, folders and Node packages of the work, named as the submission will have
    /// them.
    pub inside: Vec<Item>,
    /// The other files, each named from the nearest folder that also holds the work.
    pub outside: Vec<Item>,
    /// What the data archives beside the work hold, in case the work expects them unpacked.
    pub packed: Vec<Item>,
    /// The origin of the work's folder.
    pub folder: String,
    pub notes: Notes,
    /// Whether it has all the required files or, if none are required, any source.
    pub is_work: bool,
}

pub struct Search<'a> {
    layout: &'a Layout<'a>,
    budget: UnpackBudget,
    archives: Cell<usize>,
}

impl<'a> Search<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self::within(UnpackBudget::of_mebibytes(MAX_UNPACKED_MEBIBYTES), layout)
    }

    pub fn within(budget: UnpackBudget, layout: &'a Layout) -> Self {
        Self { layout, budget, archives: Cell::new(0) }
    }

    pub fn among(&self, items: Vec<Item>) -> anyhow::Result<SearchResult> {
        self.find(items, 0, false)
    }

    /// Searches a hand-in that is one file, which may be an archive.
    pub fn in_file(&self, file: Item) -> anyhow::Result<SearchResult> {
        match is_archive(&file.name) && !self.is_wanted_whole(&file) {
            true => self.in_archive(&file, "", 0),
            false => self.among(vec![file]),
        }
    }

    fn in_archive(
        &self,
        archive: &Item,
        around: &str,
        depth: usize,
    ) -> anyhow::Result<SearchResult> {
        ensure!(depth <= MAX_DEPTH, "its archives nest more than {MAX_DEPTH} deep");
        self.archives.set(self.archives.get() + 1);
        ensure!(self.archives.get() <= MAX_ARCHIVES, "it has more than {MAX_ARCHIVES} archives");
        let entries =
            listing::of_archive(&archive.name, &archive.location, self.layout, &self.budget)?;
        self.find(entries.into_iter().map(|entry| Item::new(around, entry)).collect(), depth, true)
    }

    fn find(
        &self,
        items: Vec<Item>,
        depth: usize,
        is_packed: bool,
    ) -> anyhow::Result<SearchResult> {
        let (layout, mut notes) = (self.layout, Notes::default());
        let items = leftovers::remove(items, layout, &mut notes);
        let names = file_names(&items);
        let has_source = !layout.requires_any() && names.iter().any(|name| layout.is_source(name));
        let mut found = match work_folder::with_required_files(&names, layout)? {
            Some(folder) => self.beside_archives(&items, folder, depth, is_packed)?,
            None if has_source => self.among_sources(&items, depth, is_packed)?,
            None => self.in_archives(items, depth, is_packed)?,
        };
        found.notes.append(notes);
        Ok(found)
    }

    /// Where no file is required, loose source is the work, unless only an archive beside it has
    /// what the assignment's commands run.
    fn among_sources(
        &self,
        items: &[Item],
        depth: usize,
        is_packed: bool,
    ) -> anyhow::Result<SearchResult> {
        let (layout, names) = (self.layout, file_names(items));
        if names.iter().any(|name| is_archive(name))
            && work_folder::lacks_run_sources(&names, layout)
            && let Ok(found) = self.in_archives(items.to_vec(), depth, is_packed)
            && found.inside.iter().any(|item| layout.runs(&item.name))
        {
            return Ok(found);
        }
        let folder = work_folder::likeliest(&names, layout, is_packed)?;
        Ok(SearchResult { is_work: true, ..enter(items, folder, is_packed) })
    }

    /// An archive in the work's folder is data or a backup. One outside it may be another version.
    fn beside_archives(
        &self,
        items: &[Item],
        folder: &str,
        depth: usize,
        is_packed: bool,
    ) -> anyhow::Result<SearchResult> {
        let found = SearchResult { is_work: true, ..enter(items, folder, is_packed) };
        for archive in found
            .outside
            .iter()
            .filter(|item| is_archive(&item.name) && !self.is_wanted_whole(item))
        {
            let other = self.open(archive, depth)?;
            if other.is_work {
                ensure_agreement(&[(&found.folder, &found), (&archive.origin, &other)])?;
            }
        }
        Ok(found)
    }

    /// Puts the content of each archive in its place, unless it is data beside the work.
    fn in_archives(
        &self,
        items: Vec<Item>,
        depth: usize,
        is_packed: bool,
    ) -> anyhow::Result<SearchResult> {
        let (mut loose, mut opened, mut unknown) = (Vec::new(), Vec::new(), None);
        for item in items {
            if !item.location.is_file() || self.is_wanted_whole(&item) {
                loose.push(item);
            } else if is_archive(&item.name) {
                match self.open(&item, depth) {
                    Ok(content) => opened.push((item, content)),
                    Err(error) if error.is::<UnknownFormat>() => {
                        unknown.get_or_insert(format!(
                            "{} is not a zip or a tar archive",
                            item.origin
                        ));
                        loose.push(item);
                    }
                    Err(error) => return Err(error),
                }
            } else {
                let content = may_be_archive(&item).then(|| self.open(&item, depth).ok()).flatten();
                match content.filter(|content| content.is_work) {
                    Some(content) => opened.push((item, content)),
                    None => loose.push(item),
                }
            }
        }
        let holders = opened.iter().filter(|(_, content)| content.is_work);
        let holders =
            Vec::from_iter(holders.map(|(archive, content)| (archive.origin.as_str(), content)));
        ensure_agreement(&holders)?;
        let home = opened
            .iter()
            .find(|(_, found)| found.is_work)
            .map(|(archive, _)| folder_of(&archive.name).to_owned());

        let (mut all, mut merged, mut empty) = (Vec::new(), SearchResult::default(), None);
        let has_opened = !opened.is_empty();
        // A student's only upload is opened as a matter of course, which is not worth a note.
        let is_routine = opened.len() == 1 && loose.is_empty();
        for (archive, mut content) in opened {
            let folder = folder_of(&archive.name);
            content.inside.iter_mut().for_each(|item| item.name.insert_str(0, folder));
            let is_data = !content.inside.iter().any(|item| self.layout.is_code(&item.name));
            if content
                .inside
                .iter()
                .all(|item| matches!(item.location, Location::Folder | Location::NodePackage(_)))
            {
                empty.get_or_insert(archive.origin.clone());
            }
            if home.is_some() && !content.is_work && is_data {
                merged.packed.extend(content.inside);
                loose.push(archive);
                continue;
            }
            if !is_routine {
                merged.notes.add(Action::Opened, &archive.origin);
            }
            merged.notes.append(content.notes);
            merged.outside.extend(content.outside);
            merged.packed.extend(content.packed);
            all.extend(content.inside);
        }
        // A report or a README may be uploaded beside the archive as well as in it.
        let unpacked = HashSet::<_>::from_iter(all.iter().map(|item| item.name.clone()));
        for item in loose {
            let matters = self.layout.is_code(&item.name) || self.layout.names(&item.name);
            let is_second = unpacked.contains(&item.name) && !matters;
            if is_second { merged.outside.push(item) } else { all.push(item) }
        }

        let names = file_names(&all);
        let complete = work_folder::with_required_files(&names, self.layout)?;
        let is_work = complete.is_some() || home.is_some();
        if let (false, Some(unknown)) = (is_work, unknown) {
            bail!("{unknown}: unpack it first");
        } else if let (false, Some(empty)) = (is_work, empty) {
            bail!("{empty} holds no file to grade");
        }
        let folder = match complete.or(home.as_deref()) {
            Some(folder) => folder,
            None => work_folder::likeliest(&names, self.layout, is_packed)?,
        };
        let mut found = SearchResult {
            is_work,
            packed: merged.packed,
            ..enter(&all, folder, is_packed || has_opened)
        };
        found.outside.extend(merged.outside);
        found.notes.append(merged.notes);
        Ok(found)
    }

    fn open(&self, archive: &Item, depth: usize) -> anyhow::Result<SearchResult> {
        let around = format!("{}/", archive.origin);
        self.in_archive(archive, &around, depth + 1).with_context(|| archive.name.clone())
    }

    /// Returns whether the assignment asks for the archive itself.
    fn is_wanted_whole(&self, item: &Item) -> bool {
        let original = NumberedName::read(&item.name).map(|numbered| numbered.original);
        [Some(&item.name), original.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| folders_around(name).any(|folder| self.layout.names(&name[folder.len()..])))
    }
}

fn file_names(items: &[Item]) -> Vec<&str> {
    items.iter().filter(|item| item.location.is_file()).map(|item| item.name.as_str()).collect()
}

/// An editor may export a project as a jar, and `tar czf lab1 ...` writes a name with no ending.
fn may_be_archive(item: &Item) -> bool {
    let is_library = item.name.split('/').any(|part| ["lib", "libs", "wrapper"].contains(&part));
    // A pipe can be read only once.
    let is_pipe = matches!(&item.location, Location::Disk(path) if !path.is_file());
    !is_library
        && !is_pipe
        && ["", "jar"].contains(&&*extension(&item.name))
        && item.location.head(HEAD_BYTES).is_ok_and(|head| listing::starts_like_archive(&head))
}

/// Splits the items into those in `folder` and the rest.
fn enter(items: &[Item], folder: &str, is_packed: bool) -> SearchResult {
    let (mut found, mut packages_around) = (SearchResult::default(), Vec::new());
    for item in items {
        let shared = folders_around(folder).filter(|around| item.name.starts_with(around)).last();
        let shared = shared.unwrap_or_default();
        let renamed = Item { name: item.name[shared.len()..].to_owned(), ..item.clone() };
        if shared == folder {
            if found.inside.is_empty() {
                found.folder = item.origin_of(folder).to_owned();
            }
            found.inside.push(renamed);
        } else if item.location.is_file() {
            found.outside.push(renamed);
        } else if matches!(item.location, Location::NodePackage(_))
            && renamed.name.starts_with("node_modules/")
        {
            // Node also looks for packages in the folders around a program.
            packages_around.push(renamed);
        }
    }
    let own = HashSet::<_>::from_iter(found.inside.iter().map(|item| item.name.as_str()));
    packages_around.retain(|package| !own.contains(package.name.as_str()));
    found.inside.extend(packages_around);
    // Nearly every archive has one folder around its content, so that is not worth a note.
    let is_wrapping = is_packed && found.outside.is_empty() && folder.matches('/').count() == 1;
    if !folder.is_empty() && !is_wrapping {
        found.notes.add(Action::Entered, &found.folder);
    }
    found
}

/// Several places may hold the work, as long as no two have different code under one name.
fn ensure_agreement(holders: &[(&str, &SearchResult)]) -> anyhow::Result<()> {
    if holders.len() < 2 {
        return Ok(());
    }
    let mut files = Files::default();
    for item in holders.iter().flat_map(|(_, found)| &found.inside) {
        if item.location.is_file() && is_source(&item.name) {
            item.location.read(|content| files.add(&item.name, content)).with_context(|| {
                let places = listed(holders.iter().map(|(origin, _)| *origin));
                format!("it is not clear which holds the work, of {places}")
            })?;
        }
    }
    Ok(())
}
