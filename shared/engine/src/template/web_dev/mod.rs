//! Implements the template `webdev`, which reads pages, stylesheets and scripts and runs nothing.
//!
//! A file is parsed into a plain summary. A test is a query that tallies something in a summary,
//! and the tally gives both the score and the report.

mod arguments;
mod catalogue;
mod css;
mod html;
mod javascript;
mod lines;
mod parsed;
mod project;
mod report;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;

use self::arguments::Arguments;
use self::css::Stylesheet;
use self::html::Page;
use self::javascript::Script;
use self::parsed::{Cache, Document, SharedCache, UnparsedFile};
use self::project::Project;
use self::report::Reporter;
use self::tally::Tally;
use crate::check::{Check, Context, Mark, Parameter, Template, target_file};
use crate::input::files::File;
use crate::input::json::{Invalid, Object};
use crate::input::language::has_extension;
use crate::text::locale::Locale;
use crate::verdict::Failure;

pub static TEMPLATE: Template = Template {
    name: "webdev",
    aliases: &["web_dev"],
    title: "Web development",
    about: "Reads HTML, CSS and JavaScript files. Nothing is run.",
    needs_sandbox: false,
    tests: catalogue::TESTS,
};

/// The function that a test applies, by the kind of file that it reads. The function may block.
#[derive(Debug, Clone, Copy)]
enum Query {
    Html(fn(&Page, &Arguments) -> Tally),
    Css(fn(&Stylesheet, &Arguments) -> Tally),
    JavaScript(fn(&Script, &Arguments) -> Tally),
    Project(fn(&mut Project, &Arguments) -> Result<Tally, UnparsedFile>),
}

impl Query {
    /// Returns the extensions of the files that the query reads, or none if it reads them all.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Html(_) => &["html", "htm"],
            Self::Css(_) => &["css"],
            Self::JavaScript(_) => &["js", "mjs", "cjs"],
            Self::Project(_) => &[],
        }
    }
}

#[derive(Debug)]
struct WebTest {
    name: &'static str,
    query: Query,
    arguments: Arguments,
    /// The one file that the test names, or `None` if it sees all.
    target: Option<String>,
}

impl WebTest {
    fn read(
        name: &'static str,
        parameters: &[Parameter],
        query: Query,
        given: &Object,
    ) -> Result<Box<dyn Check>, Invalid> {
        let target = target_file(&given.whole.object()?)?;
        let arguments = Arguments::read(parameters, given)?;
        Ok(Box::new(Arc::new(Self { name, query, arguments, target })))
    }

    fn select(&self, files: &[File]) -> Vec<Document> {
        let extensions = self.query.extensions();
        if extensions.is_empty() || self.target.is_some() {
            return files.iter().map(Document::of).collect();
        }
        let first = files.iter().find(|file| has_extension(&file.name, extensions));
        Vec::from_iter(first.map(Document::of))
    }

    fn mark(&self, files: &[Document], cache: &mut Cache, locale: Locale) -> Result<Mark, Failure> {
        let reporter = Reporter { test: self, locale };
        let (score, report) =
            match files.first().map(|first| (first, self.tally(first, files, cache))) {
                None => (0, reporter.no_file()),
                Some((_, Err(unread))) => (0, reporter.unread(&unread)?),
                Some((first, Ok(tally))) => (tally.score(), reporter.tallied(&first.name, &tally)),
            };
        let parameters = catalogue::disclosed(self.name, self.arguments.values().clone());
        Ok(Mark { score: score.into(), report, parameters, ..Mark::default() })
    }

    fn tally(
        &self,
        first: &Document,
        files: &[Document],
        cache: &mut Cache,
    ) -> Result<Tally, UnparsedFile> {
        let given = &self.arguments;
        Ok(match self.query {
            Query::Html(query) => query(&*cache.page(first)?, given),
            Query::Css(query) => query(&*cache.stylesheet(first)?, given),
            Query::JavaScript(query) => query(&*cache.script(first)?, given),
            Query::Project(query) => query(&mut Project { files, cache }, given)?,
        })
    }
}

#[async_trait]
impl Check for Arc<WebTest> {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { files, cache, locale, .. } = context;
        let parsed = cache.get_or_insert_default::<SharedCache>().clone();
        let (test, files) = (self.clone(), self.select(files));
        tokio::task::spawn_blocking(move || test.mark(&files, &mut parsed.lock(), locale)).await?
    }
}
