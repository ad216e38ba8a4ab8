//! Parses each file once for a submission, within limits on size and time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::css::Stylesheet;
use super::html::Page;
use super::javascript::Script;
use crate::input::files::File;
use crate::syntax::{MAX_SOURCE_BYTES, TIME_BUDGET, Unparsed, decode};

/// This is more than scripts get, because pages and stylesheets embed images and need no syntax
/// tree.
pub const MAX_MARKUP_BYTES: usize = 4 << 20;

/// The cache that one submission's tests share. A file is parsed when a test first reads it.
#[derive(Default, Clone)]
pub struct SharedCache(Arc<Mutex<Cache>>);

impl SharedCache {
    pub(super) fn lock(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The part of a [`File`] that is worth copying to another thread.
pub struct Document {
    pub name: String,
    pub content: Bytes,
}

impl Document {
    pub fn of(file: &File) -> Self {
        Self { name: file.name.clone(), content: file.content.clone() }
    }
}

/// A file that is beyond the parser's limits. It could hide anything, so it passes no test.
pub struct UnparsedFile {
    pub file: String,
    pub cause: Unparsed,
    pub max_bytes: usize,
}

#[derive(Default)]
pub struct Cache {
    pages: ParseResults<Page>,
    stylesheets: ParseResults<Stylesheet>,
    scripts: ParseResults<Script>,
    inline_scripts: ParseResults<Vec<InlineScript>>,
    /// All of a submission's JavaScript shares one budget, since only its parser can be slow.
    pub time_on_scripts: Duration,
}

pub struct InlineScript {
    pub first_line: usize,
    pub script: Script,
}

impl Cache {
    pub fn page(&mut self, file: &Document) -> Result<Arc<Page>, UnparsedFile> {
        self.pages.get(file, MAX_MARKUP_BYTES, || Ok(Page::parse(&markup(file)?)))
    }

    pub fn stylesheet(&mut self, file: &Document) -> Result<Arc<Stylesheet>, UnparsedFile> {
        self.stylesheets.get(file, MAX_MARKUP_BYTES, || Ok(Stylesheet::parse(markup(file)?)))
    }

    pub fn script(&mut self, file: &Document) -> Result<Arc<Script>, UnparsedFile> {
        let parse = || timed(&mut self.time_on_scripts, |end| Script::parse(&file.content, end));
        self.scripts.get(file, MAX_SOURCE_BYTES, parse)
    }

    pub fn inline_scripts(
        &mut self,
        file: &Document,
    ) -> Result<Arc<Vec<InlineScript>>, UnparsedFile> {
        let page = self.page(file)?;
        let parse_all = |deadline| {
            if page.scripts.iter().map(|(_, code)| code.len()).sum::<usize>() > MAX_SOURCE_BYTES {
                return Err(Unparsed::TooLarge);
            }
            let parse = |(line, code): &(usize, String)| {
                Ok(InlineScript {
                    first_line: *line,
                    script: Script::parse(code.as_bytes(), deadline)?,
                })
            };
            page.scripts.iter().map(parse).collect()
        };
        self.inline_scripts
            .get(file, MAX_SOURCE_BYTES, || timed(&mut self.time_on_scripts, parse_all))
    }
}

fn markup(file: &Document) -> Result<String, Unparsed> {
    (file.content.len() <= MAX_MARKUP_BYTES)
        .then(|| decode(&file.content))
        .ok_or(Unparsed::TooLarge)
}

fn timed<T>(spent: &mut Duration, work_until: impl FnOnce(Instant) -> T) -> T {
    let start = Instant::now();
    let result = work_until(start + TIME_BUDGET.saturating_sub(*spent));
    *spent += start.elapsed();
    result
}

/// The results of one parser by file name, failures included.
struct ParseResults<T>(HashMap<String, Result<Arc<T>, Unparsed>>);

impl<T> Default for ParseResults<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> ParseResults<T> {
    fn get(
        &mut self,
        file: &Document,
        max_bytes: usize,
        parse: impl FnOnce() -> Result<T, Unparsed>,
    ) -> Result<Arc<T>, UnparsedFile> {
        let parsed = self.0.entry(file.name.clone()).or_insert_with(|| parse().map(Arc::new));
        parsed.clone().map_err(|cause| UnparsedFile { file: file.name.clone(), cause, max_bytes })
    }
}
