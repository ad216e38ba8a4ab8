//! Takes the `cases` that a unit test leaves out from the sample solutions that score 100.
//!
//! The list is fixed before any student is graded, so no student's code can shorten it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use gradefleet_engine::assignment::written::WrittenTest;
use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::json::{Field, Invalid, quote};
use gradefleet_engine::results::{CaseStatus, TestResult};
use gradefleet_engine::template::LISTING_CASES;
use gradefleet_fleet::settings::Settings;
use serde::Deserialize;
use serde_json::{Value, json};

use super::local::Local;
use super::solutions;
use crate::assignment::Document;
use crate::handin::Handin;
use crate::report::{SubmissionView, many_lines, one_line};

/// A message names at most this many cases.
const NAMED_CASES: usize = 5;

/// A unit test without `cases`.
struct UnlistedTest {
    /// Its place among all tests, in the order of the result tree.
    position: usize,
    /// Where its closing brace stands in the assignment's JSON.
    end: usize,
    is_bonus: bool,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    status: CaseStatus,
}

/// The result of one test for one sample solution.
struct SolutionRun<'a> {
    solution: &'a str,
    result: &'a TestResult,
    cases: Vec<Case>,
}

/// Returns the document as it is unless a unit test in it lacks `cases`.
pub async fn fill_in(document: Document, settings: &Settings) -> anyhow::Result<Document> {
    if !document.json.contains("unit_tests") {
        return Ok(document);
    }
    // Errors are ignored here, because parsing the assignment reports them.
    let gaps = gaps_in(&document.json).unwrap_or_default();
    // A custom template may have a test type of the same name.
    if gaps.is_empty() || document.parse(settings).is_ok() {
        return Ok(document);
    }
    let in_file = || document.file.display().to_string();
    let results = grade_solutions(&document, &gaps, settings).await.with_context(in_file)?;
    let lists = gaps.iter().map(|gap| Ok((gap, json!(names_for(gap, &results)?))));
    let lists = lists.collect::<anyhow::Result<_>>().with_context(in_file)?;
    Ok(with_cases(&document, lists))
}

fn gaps_in(json: &str) -> Result<Vec<UnlistedTest>, Invalid> {
    let mut gaps = Vec::new();
    for (position, test) in WrittenTest::all_in(json)?.iter().enumerate() {
        if let Ok((test_type, parameters)) = test.type_and_parameters()
            && test_type == "unit_tests"
            && parameters.get("cases").is_none()
        {
            let text = test.field.raw().get();
            let end = text.as_ptr().addr() - json.as_ptr().addr() + text.len() - 1;
            gaps.push(UnlistedTest { position, end, is_bonus: test.category == "bonus" });
        }
    }
    Ok(gaps)
}

/// The text is edited in place, because integers of any length must stay as they are.
fn with_cases(document: &Document, mut lists: Vec<(&UnlistedTest, Value)>) -> Document {
    let mut json = document.json.clone();
    lists.sort_by_key(|(gap, _)| Reverse(gap.end));
    lists.iter().for_each(|(gap, list)| json.insert_str(gap.end, &format!(r#","cases":{list}"#)));
    Document { json, ..document.clone() }
}

/// Grades the solutions that should score 100, with tests that list every case that they find.
async fn grade_solutions(
    document: &Document,
    gaps: &[UnlistedTest],
    settings: &Settings,
) -> anyhow::Result<Vec<(String, Vec<TestResult>)>> {
    let mut rules = Rules::new(settings.limits);
    rules.templates.push(&LISTING_CASES);
    let body = Field::parse(document.json.as_bytes())?.knowing(settings.languages);
    let mut listing = Assignment::read(&body, &rules)?;
    listing.webhooks.clear();

    let folder = document.folder()?;
    let full =
        solutions::of(document)?.into_iter().filter(|(_, expected)| expected.is_full_score());
    let handins = Vec::from_iter(full.map(|(name, _)| Handin::at(folder.join(&name), name)));
    let first = listing.criteria.tests_in_tree_order()[gaps[0].position];
    ensure!(
        !handins.is_empty(),
        "the test {} has no `cases`: list them, or add a right solution under `solutions` with the \
         score 100, from which they are then taken",
        quote(&first.name)
    );

    // Only a complete assignment can be opened, so each gap holds a name until it is replaced.
    let complete = with_cases(document, gaps.iter().map(|gap| (gap, json!(["any"]))).collect());
    let mut local = Local::new(&complete, settings.clone())?;
    local.assignment.parsed = listing;

    let mut results = Vec::new();
    let keep = |handin: &Handin, detail: anyhow::Result<String>| {
        let unusable = || format!("`cases` cannot be taken from {}", one_line(&handin.name));
        let view: SubmissionView = serde_json::from_str(&detail.with_context(unusable)?)?;
        let Some(tree) = &view.result_tree else {
            let said = view.staff_message.as_ref().or(view.feedback.as_ref());
            let said = many_lines(said.map_or("", String::as_str));
            bail!("{}: {}\n\n{said}", unusable(), one_line(view.failure()));
        };
        results.push((handin.name.clone(), tree.tests().into_iter().cloned().collect()));
        Ok(())
    };
    local.grade(&local.reader(Default::default())?, &handins, keep).await?;
    Ok(results)
}

fn names_for(
    gap: &UnlistedTest,
    results: &[(String, Vec<TestResult>)],
) -> anyhow::Result<Vec<String>> {
    let trials = results.iter().map(|(name, tests)| SolutionRun::of(name, &tests[gap.position]));
    let (right, wrong): (Vec<_>, Vec<_>) = trials.partition(|trial| trial.complaint().is_none());
    // A solution can score 100 without the bonus.
    let is_excused = gap.is_bonus && !right.is_empty();
    if let Some(trial) = wrong.first().filter(|_| !is_excused) {
        bail!(
            "the `cases` of the test {} cannot be taken from {}, which {}:\n\n{}",
            quote(&trial.result.name),
            one_line(trial.solution),
            trial.complaint().unwrap_or_default(),
            many_lines(&trial.result.report)
        );
    }
    let first = &right[0];
    let (test, names) = (quote(&first.result.name), first.named(CaseStatus::Passed));
    for other in &right[1..] {
        let [one, two] =
            [first, other].map(|trial| BTreeSet::from_iter(trial.named(CaseStatus::Passed)));
        ensure!(
            one == two,
            "{} and {} do not pass the same cases of the test {test}, so list its `cases`: only one \
             passes {}",
            one_line(first.solution),
            one_line(other.solution),
            some_of(&Vec::from_iter(one.symmetric_difference(&two).copied()))
        );
    }
    let skipped = first.named(CaseStatus::Skipped);
    if !skipped.is_empty() {
        eprintln!(
            "Warning: The test {test} skips these, so they do not count: {}.",
            some_of(&skipped)
        );
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

impl<'a> SolutionRun<'a> {
    fn of(solution: &'a str, result: &'a TestResult) -> Self {
        let cases =
            result.metadata.get(CaseStatus::KEY).and_then(|cases| Vec::deserialize(cases).ok());
        Self { solution, result, cases: cases.unwrap_or_default() }
    }

    fn named(&self, status: CaseStatus) -> Vec<&str> {
        self.cases
            .iter()
            .filter(|case| case.status == status)
            .map(|case| case.name.as_str())
            .collect()
    }

    /// Continues a sentence about the solution, if its cases will not do as the list.
    fn complaint(&self) -> Option<String> {
        let failed = [self.named(CaseStatus::Failed), self.named(CaseStatus::Missing)].concat();
        if !failed.is_empty() {
            Some(format!("does not pass {}", some_of(&failed)))
        } else {
            self.named(CaseStatus::Passed).is_empty().then(|| "passes no case".to_owned())
        }
    }
}

fn some_of(names: &[&str]) -> String {
    let shown = Vec::from_iter(names.iter().take(NAMED_CASES).map(|name| quote(name))).join(", ");
    match names.len().saturating_sub(NAMED_CASES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
