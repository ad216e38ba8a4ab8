//! `gradefleet check`: validates an assignment, and holds its sample solutions to their scores.

use std::io::{self, Write};
use std::path::PathBuf;

use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Settings;

use crate::assignment::{Document, unknown_keys};
use crate::grade::local::Local;
use crate::grade::{cases, solutions};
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

pub async fn run(arguments: Arguments, settings: Settings) -> anyhow::Result<Ending> {
    let document = cases::fill_in(Document::read(&arguments.assignment)?, &settings).await?;
    let local = Local::new(&document, settings)?;
    let solutions = solutions::of(&document)?;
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
