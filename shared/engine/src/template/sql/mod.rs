//! Implements the template `sql`, which runs a student's SQL on SQLite and compares result sets.

mod rows;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use self::rows::{Difference, ResultSet, Row};
use crate::check::{Check, Context, Mark, Template, TestType, parameters};
use crate::input::files::File;
use crate::input::format::*;
use crate::input::json::{Kind, quote};
use crate::input::language::Language;
use crate::input::shell;
use crate::platform::{End, Execution};
use crate::syntax::decode;
use crate::text::locale::{Locale, text};
use crate::text::markdown::{code, labelled_excerpt};
use crate::verdict::{Failure, Verdict};
use crate::workspace::ending::{abnormal_end, how_it_ended};

const RUNNER: &str = include_str!("run_query.py");

pub static TEMPLATE: Template = Template {
    name: "sql",
    aliases: &[],
    title: "SQL",
    about: "Runs SQL on a new SQLite database for each test, and compares the rows that it gives.",
    needs_sandbox: true,
    tests: &[TestType {
        name: "expect_rows",
        about: "The last query of the SQL file gives the expected rows.",
        parameters: ExpectRows::PARAMETERS,
        read: |given, _| {
            let test = ExpectRows::keys().read(given)?;
            match (&test.expected_rows, &test.expected_query) {
                (None, None) => {
                    Err(given.missing("expected_query", "or expected_rows is required"))
                }
                (Some(_), Some(_)) => Err(given
                    .required("expected_rows")?
                    .invalid("has no effect beside expected_query")),
                _ => Ok(Box::new(test)),
            }
        },
    }],
};

parameters! {
    #[derive(Debug)]
    struct ExpectRows {
        /// SQL that creates and fills the tables. It runs after database_file is loaded.
        database: String = or_default(string()),
        /// The path in the sandbox of an SQLite database or a script of SQL, such as an asset.
        database_file: Option<String> = optional(string()),
        /// A right solution, whose rows are the expected ones.
        expected_query: Option<String> = optional(string()),
        /// The expected rows, each a list of values.
        expected_rows: Option<Vec<Row>> = optional(list(list(cell()))),
        /// A query to run after the solution, whose rows are compared in place of the solution's own.
        then: Option<String> = optional(string()),
        /// Whether the order of the rows counts. False by default.
        ordered: bool = or(boolean(), false),
        /// The names that the columns must have, in any letter case. By default any will do.
        columns: Option<Vec<String>> = optional(list(string())),
        /// Numbers are compared to this many decimal places. By default, to ten digits.
        decimals: Option<u64> = optional(integer(0, 15)),
    }
}

fn cell<'a>() -> Format<'a, serde_json::Value> {
    any().then(|value, field| match value.kind() {
        Kind::List | Kind::Object => Err(field.mistyped("a text, a number or null")),
        _ => value.typed("a text, a number or null"),
    })
}

/// What the runner prints.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// The assignment's database could not be made.
    Unusable(String),
    Error(String),
    /// This is `None` if no statement was a query.
    Result(Option<ResultSet>),
}

#[async_trait]
impl Check for ExpectRows {
    async fn run(&self, mut context: Context<'_>) -> Result<Mark, Failure> {
        let locale = context.locale;
        let Some(file) = solution_among(&context)? else {
            return Ok(Mark { report: text!(locale, "sql-no-file"), ..Mark::default() });
        };
        // The reference goes first, so that a fault of the assignment's is not taken for the student's.
        let expected = self.expected(&mut context).await?;
        let (run, reply) = self.query(&decode(&file.content), &mut context).await?;
        let (verdict, report) = match reply {
            Some(Reply::Result(Some(actual))) => self.judge(&expected, &actual, locale),
            Some(Reply::Result(None)) => (Verdict::WrongAnswer, text!(locale, "sql-no-query")),
            Some(Reply::Error(error) | Reply::Unusable(error)) => (
                Verdict::RuntimeError,
                labelled_excerpt(locale, &text!(locale, "sql-error"), &error),
            ),
            None => abnormal_end(&run, context.limits, locale),
        };
        Ok(Mark {
            score: verdict.score(),
            report,
            metadata: run.metadata(verdict),
            ..Mark::default()
        })
    }

    fn can_judge(&self, language: Language) -> bool {
        language.is_source("query.sql")
    }
}

/// Students hand in the course's own schema too, so each rule in turn narrows the choice.
fn solution_among<'a>(context: &Context<'a>) -> Result<Option<&'a File>, Failure> {
    let Context { language, grading_files, .. } = context;
    let mut files = Vec::from_iter(context.files.iter().filter(|it| language.is_source(&it.name)));
    let rules: [&dyn Fn(&File) -> bool; 3] = [
        &|file| grading_files.required.contains(&file.name),
        &|file| file.name.eq_ignore_ascii_case(&language.main_file()),
        &|file| !decode(&file.content).to_lowercase().contains("create table"),
    ];
    for rule in rules {
        if files.iter().any(|file| rule(file)) {
            files.retain(|file| rule(file));
        }
    }
    match files[..] {
        [one, other, ..] => Err(Failure::of_assignment(format!(
            "it does not say whether to run {} or {}: name one in required_files, or as the test's `file`",
            quote(&one.name),
            quote(&other.name)
        ))),
        _ => Ok(files.pop()),
    }
}

impl ExpectRows {
    /// The reference runs in the student's sandbox, but in a process of its own and only in memory. No
    /// code of the student's runs meanwhile.
    async fn expected(&self, context: &mut Context<'_>) -> Result<ResultSet, Failure> {
        let listed = || ResultSet {
            columns: Vec::new(),
            rows: self.expected_rows.clone().unwrap_or_default(),
        };
        let Some(reference) = &self.expected_query else { return Ok(listed()) };
        let broken = |how: &str| Failure::of_assignment(format!("a test's expected_query {how}"));
        match self.query(reference, context).await? {
            (_, Some(Reply::Result(Some(result)))) => Ok(result),
            (_, Some(Reply::Error(error))) => Err(broken("failed").with_output(error.as_bytes())),
            (_, Some(_)) => Err(broken("has no query, and the test has no `then`")),
            // The student's own query will then find no time left either.
            (run, None) if run.end == End::Cutoff => Ok(listed()),
            (run, None) => Err(broken(&how_it_ended(run.end)).with_output(&run.stderr)),
        }
    }

    /// Returns no reply if the run did not end well.
    async fn query(
        &self,
        script: &str,
        context: &mut Context<'_>,
    ) -> Result<(Execution, Option<Reply>), Failure> {
        let Self { database, database_file, then, .. } = self;
        let request = json!({"database": database, "database_file": database_file, "script": script, "then": then});
        let line = format!("python3 -I -c {}", shell::word(RUNNER));
        let run = context
            .workspace
            .run(&line, request.to_string().as_bytes(), context.limits, None)
            .await?;
        if run.end != End::Exited(0) {
            context.workspace.require_tools("python3", &run).await?;
            return Ok((run, None));
        }
        // Megabytes of rows must not hold up the threads that renew leases.
        match tokio::task::spawn_blocking(|| (serde_json::from_slice(&run.stdout), run)).await? {
            (Ok(Reply::Unusable(error)), _) => {
                Err(Failure::of_assignment("a test's database could not be made")
                    .with_output(error.as_bytes()))
            }
            (reply, run) => Ok((run, reply.ok())),
        }
    }

    fn judge(&self, expected: &ResultSet, actual: &ResultSet, locale: Locale) -> (Verdict, String) {
        let shown = |label: &str, columns: &[String], rows: &[&Row]| {
            let (mut table, left_out) = rows::table(columns, rows);
            table.extend(
                (left_out > 0)
                    .then(|| format!("\n{}", text!(locale, "more-findings", count = left_out))),
            );
            (!rows.is_empty()).then(|| labelled_excerpt(locale, &text!(locale, label), &table))
        };
        let whole = |label, set: &ResultSet| shown(label, &set.columns, &Vec::from_iter(&set.rows));
        let lower = |names: &[String]| Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
        let width = expected.rows.first().map_or(expected.columns.len(), Vec::len);
        let Difference { missing, unexpected, is_in_order } =
            rows::compare(&expected.rows, &actual.rows, self.decimals);

        let parts = if let Some(names) =
            self.columns.as_ref().filter(|it| lower(it) != lower(&actual.columns))
        {
            let (expected, actual) = (code(&names.join(", ")), code(&actual.columns.join(", ")));
            vec![Some(text!(locale, "sql-column-names", expected = expected, actual = actual))]
        } else if width > 0 && width != actual.columns.len() {
            let count =
                text!(locale, "sql-column-count", expected = width, actual = actual.columns.len());
            vec![Some(count), whole("label-expected", expected), whole("label-actual", actual)]
        } else if !missing.is_empty() || !unexpected.is_empty() {
            vec![
                Some(text!(
                    locale,
                    "sql-wrong-rows",
                    expected = expected.rows.len(),
                    actual = actual.rows.len()
                )),
                shown("sql-missing", &actual.columns, &missing),
                shown("sql-unexpected", &actual.columns, &unexpected),
            ]
        } else if self.ordered && !is_in_order {
            vec![
                Some(text!(locale, "sql-wrong-order")),
                whole("label-expected", expected),
                whole("label-actual", actual),
            ]
        } else {
            return (Verdict::Accepted, text!(locale, "sql-right"));
        };
        (Verdict::WrongAnswer, Vec::from_iter(parts.into_iter().flatten()).join("\n\n"))
    }
}
