//! Reads the work that was found, and makes it what the student had on their own machine.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{Cursor, Read};

use anyhow::{Context, bail, ensure};

use crate::files::Files;
use crate::item::Item;
use crate::layout::Layout;
use crate::location::Location;
use crate::mentions::Mentions;
use crate::notes::{Action, Notes};
use crate::outside::OutsideNeeds;
use crate::paths::{extension, folder_of, is_build_file, is_shell_script, is_source};
use crate::products::{BuildEvidence, HEAD_BYTES, Product};
use crate::renamed::{self, NumberedName};
use crate::search::SearchResult;
use crate::{encoding, node_packages, own_folder};

/// A browser saves a link to a page as one of these.
const SHORTCUTS: [&str; 4] = ["url", "webloc", "lnk", "desktop"];

pub struct Work {
    pub files: Files,
    /// Where each file outside `node_modules` came from, by its name in the submission.
    pub sources: BTreeMap<String, Item>,
    /// The origin of the work's folder.
    pub folder: String,
    pub notes: Notes,
    /// The names of the files that belong to installed packages.
    pub libraries: BTreeSet<String>,
}

impl Work {
    pub fn read(found: SearchResult, layout: &Layout) -> anyhow::Result<Self> {
        let SearchResult { inside, outside, packed, folder, notes, .. } = found;
        let mut work = Self {
            files: Files::default(),
            sources: BTreeMap::new(),
            folder,
            notes,
            libraries: BTreeSet::new(),
        };
        let (mut products, mut links, mut folders) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut packages = Vec::new();
        for item in inside {
            match item.location {
                Location::Folder => drop(folders.insert(item.name)),
                Location::Link => links.push(item),
                Location::NodePackage(_) => packages.push(item),
                _ => {
                    products.extend(work.add_unless_product(&item)?.map(|product| (item, product)))
                }
            }
        }
        folders.extend(products.iter().map(|(item, _)| folder_of(&item.name).to_owned()));
        folders.remove("");
        work.decode_source(layout);
        let words = work.words();
        work.restore_names(&words, layout);
        work.add_needed_products(products, &words, layout)?;
        let wants = OutsideNeeds::of(&work.files, &words, layout);
        work.take_along(outside, packed, &wants)?;
        let additions = own_folder::additions(&work.folder, &work.files, layout)?;
        work.add_copies(additions.copies, &words)?;
        folders.extend(additions.folders);
        work.leave_links(&links, layout)?;

        let mut names = work.files.by_name.keys();
        if work.files.by_name.is_empty() {
            let notes =
                String::from_iter(work.notes.sentences().iter().map(|note| format!(". {note}")));
            bail!("it holds no file to grade{}", notes.trim_end_matches('.'));
        }
        let is_shortcut =
            |name: &String| SHORTCUTS.contains(&&*extension(name)) && !layout.names(name);
        ensure!(!names.all(is_shortcut), "it is only a link to work that is kept elsewhere");
        work.keep_folders(folders, &words, layout)?;
        work.libraries = node_packages::add_imported(&mut work.files, packages, &mut work.notes)?;
        Ok(work)
    }

    /// Adds a file to the work, unless its first bytes show it to be a build product. That is then
    /// returned.
    fn add_unless_product(&mut self, item: &Item) -> anyhow::Result<Option<Product>> {
        let mut outcome = Ok(());
        let product = item.location.read(|content| {
            let mut head = Vec::new();
            content.take(HEAD_BYTES).read_to_end(&mut head)?;
            let product = Product::recognise(&item.name, &head);
            if product.is_none() {
                outcome = self.add(item, Cursor::new(head).chain(content));
            }
            Ok(product)
        });
        outcome.and(product.with_context(|| item.origin.clone()))
    }

    fn add(&mut self, item: &Item, content: impl Read) -> anyhow::Result<()> {
        self.sources.insert(item.name.clone(), item.clone());
        self.files.add(&item.name, content)
    }

    /// Data files stay as they are, since a program may count their bytes.
    fn decode_source(&mut self, layout: &Layout) {
        for (name, content) in &mut self.files.by_name {
            // A shell or `make` takes any bytes, but not UTF-16.
            let is_marked = is_script_or_build_file(name) && encoding::has_byte_order_mark(content);
            if (layout.is_source(name) || is_marked)
                && let Some(decoded) = encoding::as_utf8(content)
            {
                *content = decoded;
                self.notes.add(Action::Decoded, name);
            }
        }
    }

    /// Collects the words of the source, the scripts and the build files.
    fn words(&self) -> Mentions {
        let mut words = Mentions::default();
        for (name, content) in &self.files.by_name {
            if is_source(name) || is_script_or_build_file(name) || content.starts_with(b"#!") {
                words.add(&String::from_utf8_lossy(content));
            }
        }
        words
    }

    fn restore_names(&mut self, words: &Mentions, layout: &Layout) {
        for (name, original) in renamed::restorations(&self.files, words, layout) {
            self.notes.add(Action::Renamed, format!("{name} to {original}"));
            let (content, source) = (self.files.by_name.remove(&name), self.sources.remove(&name));
            self.files.by_name.extend(content.map(|content| (original.clone(), content)));
            self.sources.extend(source.map(|source| (original, source)));
        }
    }

    fn add_needed_products(
        &mut self,
        products: Vec<(Item, Product)>,
        words: &Mentions,
        layout: &Layout,
    ) -> anyhow::Result<()> {
        if products.is_empty() {
            return Ok(());
        }
        let sources = BuildEvidence::of(&self.files, words, layout);
        for (item, product) in products {
            let original = NumberedName::read(&item.name).map(|numbered| numbered.original);
            let names = [Some(item.name.clone()), original].into_iter().flatten();
            let is_free = |name: &String| !self.files.by_name.contains_key(name);
            match names.filter(is_free).find(|name| sources.need(name, product)) {
                Some(name) => {
                    let item = Item { name, ..item };
                    item.location.read(|content| self.add(&item, content))?;
                }
                None => self.notes.add(Action::LeftBuildProducts, item.origin),
            }
        }
        Ok(())
    }

    fn take_along(
        &mut self,
        outside: Vec<Item>,
        packed: Vec<Item>,
        wants: &OutsideNeeds,
    ) -> anyhow::Result<()> {
        let loose = outside.into_iter().map(|item| (item, true));
        for (item, is_loose) in loose.chain(packed.into_iter().map(|item| (item, false))) {
            if wants.takes_along(&item.name) && !self.files.by_name.contains_key(&item.name) {
                let product = self.add_unless_product(&item)?;
                if product == Some(Product::Jar) {
                    item.location.read(|content| self.add(&item, content))?;
                }
                if product.is_none_or(|product| product == Product::Jar) {
                    self.notes.add(Action::TookAlong, item.origin);
                    continue;
                }
            }
            wants.ensure_unused(&item)?;
            if is_loose {
                // A whole folder is named once.
                let top = item.name.split_inclusive('/').next().unwrap_or_default();
                self.notes.add(Action::LeftOutside, item.origin_of(top));
            }
        }
        Ok(())
    }

    fn add_copies(
        &mut self,
        copies: Vec<(String, String)>,
        words: &Mentions,
    ) -> anyhow::Result<()> {
        for (name, path) in copies {
            let content = self.files.by_name[&name].clone();
            // A program that tries both paths can do without a copy that would pass the limit.
            let tries_both = words.has_path(&name) && words.has_path(&path);
            if tries_both && !self.files.has_room_for(content.len()) {
                continue;
            }
            let item = Item { name: path.clone(), ..self.sources[&name].clone() };
            self.add(&item, Cursor::new(content))?;
            self.notes.add(Action::Copied, format!("{name} to {path}"));
        }
        Ok(())
    }

    /// A submission holds only files, but a makefile may write to an `obj` folder that it expects
    /// to be there. An empty file keeps each such folder, unless the code makes its own.
    fn keep_folders(
        &mut self,
        folders: BTreeSet<String>,
        words: &Mentions,
        layout: &Layout,
    ) -> anyhow::Result<()> {
        let makes_folders = |word| words.has_name(word) || layout.has_command_word(word);
        if folders.is_empty() || ["mkdir", "os.mkdir"].into_iter().any(makes_folders) {
            return Ok(());
        }
        let paths = words.paths().chain(layout.command_words());
        let named = HashSet::<_>::from_iter(paths.flat_map(|path| path.split('/')));
        for folder in folders
            .iter()
            .filter(|folder| folder.split_terminator('/').all(|part| named.contains(part)))
        {
            let next = self.files.by_name.range(folder.clone()..).next();
            if !next.is_some_and(|(name, _)| name.starts_with(folder)) {
                self.files.add(&format!("{folder}.keep"), std::io::empty())?;
                self.notes.add(Action::KeptFolder, folder);
            }
        }
        Ok(())
    }

    fn leave_links(&mut self, links: &[Item], layout: &Layout) -> anyhow::Result<()> {
        let is_complete = layout.is_complete(|name| self.files.by_name.contains_key(name));
        for Item { name, origin, .. } in links {
            let is_needed = !is_complete && layout.names(name) && layout.is_code(name);
            ensure!(!is_needed, "{origin} is only a link: the file itself must be handed in");
            self.notes.add(Action::LeftLinks, origin);
        }
        Ok(())
    }
}

/// Canvas may have renamed a `Makefile` to `Makefile-1`.
fn is_script_or_build_file(name: &str) -> bool {
    is_shell_script(name)
        || is_build_file(name)
        || NumberedName::read_each(name).any(|numbered| is_build_file(&numbered.original))
}
