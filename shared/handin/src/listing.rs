//! Lists the entries of a folder, a zip or a tar archive in one form.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, bail, ensure};
use gradefleet_engine::submission::MAX_REQUEST_BYTES;
use tar::EntryType;
use walkdir::WalkDir;
use zip::ZipArchive;

use crate::archive::{MAX_ENTRIES, composed, is_archive, is_litter};
use crate::layout::Layout;
use crate::location::{Location, PackageFiles, Source, UnpackBudget, scratch};
use crate::paths::{extension, folders_around, stem};
use crate::{compression, leftovers, node_packages};

const TAR_BLOCK: u64 = 512;
/// The tar library reads a long name or a pax header into memory, whatever size it claims.
const MAX_TAR_HEADER_BYTES: u64 = 8 << 20;
const MAX_NAME_BYTES: usize = 4096;
const CUT_SHORT: &str = "it is cut short, so it must be packed or uploaded again";

/// The entries by name. A folder's name ends in a slash.
pub type Entries = BTreeMap<String, Location>;

/// A file is no archive at all, or one of a kind that cannot be opened.
#[derive(Debug, thiserror::Error)]
#[error("it is not a zip or a tar archive: unpack it first")]
pub struct UnknownFormat;

/// Lists a folder. `keep` is asked about each file and folder, by its path within `folder`.
pub fn of_folder(
    folder: &Path,
    layout: &Layout,
    keep: impl Fn(&Path) -> bool,
) -> anyhow::Result<Entries> {
    let mut listing = Listing { entries: Entries::new(), layout };
    let mut walk = WalkDir::new(folder).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let (path, ending, location) = match &entry {
            Ok(found) if found.file_type().is_dir() => (found.path(), "/", Location::Folder),
            Ok(found) if found.file_type().is_file() => {
                (found.path(), "", Location::Disk(found.path().into()))
            }
            Ok(found) => (found.path(), "", Location::Link),
            // Opening the folder fails again later, and then for its own student alone.
            Err(error) => {
                let path = error.path().filter(|_| error.depth() > 0).context(error.to_string())?;
                (path, "/.", Location::Disk(path.into()))
            }
        };
        let within = path.strip_prefix(folder)?;
        let name = composed(&within.to_string_lossy()) + ending;
        if !keep(within) || !listing.admits(&name)? {
            if ending == "/" {
                walk.skip_current_dir();
            }
        } else if listing.node_package_around(&name) == Some(&name) {
            listing
                .entries
                .insert(name, Location::NodePackage(PackageFiles::InFolder(path.into())));
            walk.skip_current_dir();
        } else {
            listing.insert(name, location);
        }
    }
    Ok(listing.entries)
}

/// Lists files that came one by one, each with its path, as those of an upload do.
pub fn of_files(files: Vec<(String, Location)>, layout: &Layout) -> anyhow::Result<Entries> {
    let mut listing = Listing { entries: Entries::new(), layout };
    for (name, location) in files {
        let name = plain_name(&name);
        if listing.admits(&name)? {
            let is_second = listing.entries.get(&name).is_some_and(Location::is_file);
            ensure!(!is_second, "it has two files called {name}");
            listing.insert(name, location);
        }
    }
    Ok(listing.entries)
}

/// Lists an archive. Its content decides how it is read, and `name` only helps to say what is
/// wrong.
pub fn of_archive(
    name: &str,
    location: &Location,
    layout: &Layout,
    budget: &UnpackBudget,
) -> anyhow::Result<Entries> {
    let mut listing = Listing { entries: Entries::new(), layout };
    let mut source = location.open(budget)?;
    let (mut content, is_compressed) = compression::decoded(&mut source)?;
    let mut head = Vec::new();
    content.by_ref().take(TAR_BLOCK).read_to_end(&mut head).context("it is damaged")?;
    let mut content = Cursor::new(&head).chain(content);
    if is_tar(&head) {
        listing.add_tar(content, budget)?;
    } else if is_compressed {
        let mut copy = scratch();
        let size = io::copy(&mut content.by_ref().take(budget.left() + 1), &mut copy)?;
        budget.spend(size)?;
        let location = Location::Copied(Arc::new(Mutex::new(copy)), 0..size);
        listing.entries.insert(stem(name).to_owned(), location);
    } else {
        drop(content);
        let is_other_kind = head.starts_with(b"Rar!") || head.starts_with(b"7z\xbc\xaf");
        if !head.starts_with(b"PK") && (extension(name) != "zip" || is_other_kind) {
            bail!(UnknownFormat);
        }
        listing.add_zip(source)?;
    }
    Ok(listing.entries)
}

/// Returns whether a file that starts with `head` is worth trying as an archive.
pub fn starts_like_archive(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
        || is_tar(head)
        || compression::decoded(head).is_ok_and(|(_, is_compressed)| is_compressed)
}

/// The oldest tar format has no mark, so the header's checksum is what tells. An empty archive
/// starts with a block of zeros.
fn is_tar(head: &[u8]) -> bool {
    let Some(block) = head.get(..TAR_BLOCK as usize) else { return false };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    block[257..].starts_with(b"ustar")
        || stated == header.cksum().ok()
        || block.iter().all(|&byte| byte == 0)
}

struct Listing<'a> {
    entries: Entries,
    layout: &'a Layout<'a>,
}

impl Listing<'_> {
    /// Returns false for litter and for installed packages that the work cannot need. A folder of
    /// packages is recorded as one entry, so its files count against no limit.
    fn admits(&mut self, name: &str) -> anyhow::Result<bool> {
        ensure!(self.entries.len() < MAX_ENTRIES, "it has more than {MAX_ENTRIES} entries");
        ensure!(name.len() <= MAX_NAME_BYTES, "it has a name of more than {MAX_NAME_BYTES} bytes");
        let packages =
            folders_around(name).find(|folder| leftovers::holds_packages(folder, self.layout));
        if name.is_empty() || packages.unwrap_or(name).split('/').any(is_silently_dropped) {
            return Ok(false);
        }
        if self.node_package_around(name).is_some() {
            return Ok(!name.split('/').any(is_litter));
        } else if let Some(folder) = packages {
            self.entries.insert(folder.to_owned(), Location::Packages);
        }
        Ok(packages.is_none())
    }

    /// Returns the folder of the Node package that `name` is in, if the work may need it.
    fn node_package_around<'n>(&self, name: &'n str) -> Option<&'n str> {
        let folder =
            folders_around(name).find(|folder| leftovers::holds_packages(folder, self.layout))?;
        (self.layout.may_run_node() && node_packages::name_of(folder).is_some()).then_some(folder)
    }

    fn insert(&mut self, name: String, location: Location) {
        let Some(folder) = self.node_package_around(&name) else {
            self.entries.insert(name, location);
            return;
        };
        let empty = || Location::NodePackage(PackageFiles::Listed(Arc::default()));
        let package = self.entries.entry(folder.to_owned()).or_insert_with(empty);
        if let Location::NodePackage(PackageFiles::Listed(files)) = package
            && location.is_file()
        {
            Arc::make_mut(files).push((name[folder.len()..].to_owned(), location));
        }
    }

    fn add_zip(&mut self, source: Source) -> anyhow::Result<()> {
        let shared = Arc::new(Mutex::new(ZipArchive::new(source)?));
        let zip = shared.lock().unwrap_or_else(PoisonError::into_inner);
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index)?;
            let name = plain_name(&entry.name()?);
            if self.admits(&name)? {
                let location = match (name.ends_with('/'), entry.is_symlink()) {
                    (true, _) => Location::Folder,
                    (_, true) => Location::Link,
                    _ => Location::Zipped(shared.clone(), index),
                };
                self.insert(name, location);
            }
        }
        Ok(())
    }

    fn add_tar(&mut self, content: impl Read, budget: &UnpackBudget) -> anyhow::Result<()> {
        let meter = Meter { left: Cell::new(MAX_TAR_HEADER_BYTES), has_ended: Cell::new(false) };
        let mut archive = tar::Archive::new(Metered(content, &meter));
        let shared = Arc::new(Mutex::new(scratch()));
        let (mut copy, mut end) = (shared.lock().unwrap_or_else(PoisonError::into_inner), 0);
        let explain = |error: io::Error| {
            let is_cut_short =
                meter.has_ended.get() || error.kind() == io::ErrorKind::UnexpectedEof;
            match is_cut_short {
                true => anyhow::anyhow!(CUT_SHORT),
                false => anyhow::Error::new(error).context("it is damaged"),
            }
        };
        for entry in archive.entries()? {
            let mut entry = entry.map_err(explain)?;
            let header_bytes = MAX_TAR_HEADER_BYTES - meter.left.replace(entry.size());
            budget.spend(header_bytes.saturating_add(entry.size()))?;
            let mut name = plain_name(&String::from_utf8_lossy(&entry.path_bytes()));
            let kind = entry.header().entry_type();
            if kind.is_dir() && !name.is_empty() && !name.ends_with('/') {
                name.push('/');
            }
            if !kind.is_pax_global_extensions() && self.admits(&name)? {
                let location = match kind {
                    _ if name.ends_with('/') => Location::Folder,
                    EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                        // One byte past the limit is enough to refuse a file that is too large.
                        let wanted = match is_archive(&name) {
                            true => u64::MAX,
                            false => MAX_REQUEST_BYTES as u64 + 1,
                        };
                        let start = end;
                        end += io::copy(&mut entry.by_ref().take(wanted), &mut *copy)
                            .map_err(explain)?;
                        Location::Copied(shared.clone(), start..end)
                    }
                    // A hard link is a second name for an earlier file of the same archive.
                    EntryType::Link => {
                        let target = entry.link_name_bytes().unwrap_or_default();
                        let target =
                            self.entries.get(&plain_name(&String::from_utf8_lossy(&target)));
                        target
                            .filter(|location| location.is_file())
                            .cloned()
                            .unwrap_or(Location::Link)
                    }
                    _ => Location::Link,
                };
                self.insert(name, location);
            }
            io::copy(&mut entry, &mut io::sink()).map_err(explain)?;
            meter.left.set(MAX_TAR_HEADER_BYTES);
        }
        ensure!(!meter.has_ended.get(), CUT_SHORT);
        // The checksum of the compression is checked only at its very end.
        let mut rest = archive.into_inner().0.take(MAX_TAR_HEADER_BYTES);
        io::copy(&mut rest, &mut io::sink()).map(drop).map_err(explain)
    }
}

/// An environment is worth a note, which the rest of the litter is not.
fn is_silently_dropped(name: &str) -> bool {
    is_litter(name) && name != ".venv"
}

/// Drops `./` and a leading slash, and replaces the separator that some Windows tools write.
fn plain_name(name: &str) -> String {
    let parts = name.split_inclusive(['/', '\\']).map(|part| part.replace('\\', "/"));
    composed(&String::from_iter(parts.filter(|part| !["/", "./", "."].contains(&part.as_str()))))
}

struct Meter {
    /// How many bytes the tar library may read before it hands over the next entry.
    left: Cell<u64>,
    /// Whether the stream ended, which a whole archive does only after its closing block.
    has_ended: Cell<bool>,
}

struct Metered<'a, R>(R, &'a Meter);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(source, meter) = self;
        if buffer.is_empty() {
            return Ok(0);
        } else if meter.left.get() == 0 {
            return Err(io::Error::other("a header is too large"));
        }
        let count = source.by_ref().take(meter.left.get()).read(buffer)?;
        meter.left.set(meter.left.get() - count as u64);
        meter.has_ended.set(count == 0);
        Ok(count)
    }
}
