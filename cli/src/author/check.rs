//! `gradefleet check`: validates an assignment, and holds its sample solutions to their scores.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use gradefleet_engine::json::{Field, Invalid, Kind};
use gradefleet_engine::results::Verdict;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Settings;

use crate::assignment::{Document, unknown_keys};
use crate::grade::local::Local;
use crate::handin::Handin;
use crate::report::{Ending, Shown, columns, many_lines, one_line, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    #[arg(default_value = ".")]
    assignment: PathBuf,
    /// Print the feedback of each solution that does not get what it should
    #[arg(long)]
    feedback: bool,
}

/// What a solution should get.
#[derive(Default)]
struct Expected {
    score: Option<f64>,
    below: Option<f64>,
    /// Verdicts of which at least one test must have one.
    some: Vec<String>,
    /// Verdicts beyond which no test may have any.
    only: Vec<String>,
}

pub async fn run(arguments: Arguments, settings: Settings) -> anyhow::Result<Ending> {
    let document = Document::read(&arguments.assignment)?;
    let local = Local::new(&document, settings)?;
    let solutions =
        read_solutions(&document).with_context(|| document.file.display().to_string())?;
    let assignment = &local.written.parsed;
    let tests = assignment.criteria.tests_in_tree_order().len();
    let plural = if tests == 1 { "" } else { "s" };
    writeln!(
        io::stdout(),
        "{} is valid, with {tests} test{plural}.",
        one_line(&assignment.external_id)
    )?;
    let mut warnings = unknown_keys::warnings(&local.written);
    let too_large = "With its files it is larger than 15 MiB, so a fleet will not take it.";
    warnings.extend((document.json.len() > MAX_REQUEST_BYTES).then(|| too_large.into()));
    warnings.extend(
        solutions.is_empty().then(|| "It lists no `solutions`, so nothing was graded.".into()),
    );
    warnings.iter().try_for_each(|warning| writeln!(io::stdout(), "Warning: {warning}"))?;
    if solutions.is_empty() {
        return Ok(Ending::Fine);
    }

    let folder = document.folder()?;
    let handin = |(name, _): &(String, _)| Handin::at(folder.join(name), name.clone());
    let handins = Vec::from_iter(solutions.iter().map(handin));
    let (mut rows, mut remarks, mut ending) = (Vec::new(), Vec::new(), Ending::Fine);
    let judge = |handin: &Handin, detail: anyhow::Result<String>| {
        let expected = &solutions[rows.len()].1;
        let (fared, score, notes) = match detail {
            Err(error) => (Ending::Trouble, None, format!("Not graded: {error:#}")),
            Ok(detail) => {
                let shown: Shown = serde_json::from_str(&detail)?;
                let fared = expected.judge(&shown);
                let feedback =
                    shown.feedback.as_ref().filter(|_| arguments.feedback && fared != Ending::Fine);
                let said = feedback.into_iter().chain(&shown.staff_message);
                remarks.extend(
                    said.map(|it| {
                        format!("==> {} <==\n\n{}", one_line(&handin.name), many_lines(it))
                    }),
                );
                (fared, shown.final_score, table::notes(&shown))
            }
        };
        ending = ending.max(fared);
        let name = format!("{} {}", if fared == Ending::Fine { '✓' } else { '✗' }, handin.name);
        rows.push([name, expected.in_words(), table::score(score), notes]);
        Ok(())
    };
    local.grade(&local.reader(Default::default())?, &handins, judge).await?;
    remarks.push(columns(["Solution", "Expected", "Score", "Notes"], rows));
    remarks.iter().try_for_each(|remark| writeln!(io::stdout(), "\n{remark}"))?;
    Ok(ending)
}

fn read_solutions(document: &Document) -> Result<Vec<(String, Expected)>, Invalid> {
    let text = serde_json::json!({"solutions": document.solutions}).to_string();
    let listed = Field::parse(text.as_bytes())?.object()?.optional("solutions", Field::object)?;
    let members = listed.into_iter().flat_map(|solutions| solutions.members);
    members.map(|(path, field)| Ok((path, Expected::read(&field)?))).collect()
}

impl Expected {
    fn read(field: &Field) -> Result<Self, Invalid> {
        let score = |field: &Field| field.number(0.0, 100.0);
        if field.kind() != Kind::Object {
            return Ok(Self { score: Some(score(field)?), ..Self::default() });
        }
        let names = Verdict::ALL.map(Verdict::name);
        let verdict = |field: &Field| match field.string()? {
            name if names.contains(&&*name) => Ok(name),
            _ => Err(field.mistyped(&format!("one of {}", names.join(", ")))),
        };
        let stated = field.object()?;
        let is_known = |key: &str| ["score", "below", "some", "only"].contains(&key);
        if stated.members.is_empty() || !stated.members.keys().all(|key| is_known(key)) {
            return Err(
                field.invalid("must have some of score, below, some and only, and nothing else")
            );
        }
        Ok(Self {
            score: stated.optional("score", score)?,
            below: stated.optional("below", score)?,
            some: stated.list("some", verdict)?,
            only: stated.list("only", verdict)?,
        })
    }

    fn judge(&self, shown: &Shown) -> Ending {
        let Some(score) = shown.final_score else { return Ending::Trouble };
        let tests = shown.result_tree.iter().flat_map(|tree| tree.tests());
        let verdicts = Vec::from_iter(tests.filter_map(|test| test.verdict().map(str::to_owned)));
        let is_met = self.score.is_none_or(|it| table::score(Some(it)) == table::score(Some(score)))
            && self.below.is_none_or(|limit| score < limit)
            && (self.some.is_empty() || verdicts.iter().any(|it| self.some.contains(it)))
            && (self.only.is_empty() || verdicts.iter().all(|it| self.only.contains(it)))
            // Only a score can say that a solution should not compile.
            && (shown.result_tree.is_some() || self.score.is_some());
        if is_met { Ending::Fine } else { Ending::BelowThreshold }
    }

    fn in_words(&self) -> String {
        let verdicts = |word, names: &[String]| {
            (!names.is_empty()).then(|| format!("{word} {}", names.join(" or ").replace('_', " ")))
        };
        let parts = [
            self.score.map(|score| table::score(Some(score))),
            self.below.map(|limit| format!("below {limit}")),
            verdicts("some", &self.some).or(verdicts("only", &self.only)),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }
}
