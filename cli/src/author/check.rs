//! `gradefleet check` validates an assignment, and checks that its sample solutions get their
//! scores.

use std::io::{self, Write};
use std::path::PathBuf;

use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Settings;

use crate::grade::local::Local;
use crate::grade::{read_assignment, solutions};
use crate::handin::Handin;
use crate::report::{ExitStatus, SubmissionView, columns, many_lines, one_line, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    #[arg(default_value = ".")]
    assignment: PathBuf,
    /// Print the feedback of each solution that does not get what it should
    #[arg(long)]
    feedback: bool,
}

pub async fn run(arguments: Arguments, settings: Settings) -> anyhow::Result<ExitStatus> {
    let document = read_assignment(&arguments.assignment, &settings).await?;
    let local = Local::new(&document, settings)?;
    let solutions = solutions::of(&document)?;
    let assignment = &local.assignment.parsed;
    let tests = assignment.criteria.tests_in_tree_order().len();
    let plural = if tests == 1 { "" } else { "s" };
    writeln!(
        io::stdout(),
        "{} is valid, with {tests} test{plural}.",
        one_line(&assignment.external_id)
    )?;
    let mut warnings =
        Vec::from_iter(assignment.warnings.iter().map(|warning| one_line(&warning.message)));
    let too_large = "With its files it is larger than 15 MiB, so a fleet will not take it. Give large files as assets.";
    warnings.extend((document.json.len() > MAX_REQUEST_BYTES).then(|| too_large.into()));
    warnings.extend(
        solutions.is_empty().then(|| "It lists no `solutions`, so nothing was graded.".into()),
    );
    warnings.iter().try_for_each(|warning| writeln!(io::stdout(), "Warning: {warning}"))?;
    if solutions.is_empty() {
        return Ok(ExitStatus::Success);
    }

    let folder = document.folder()?;
    let handin = |(name, _): &(String, _)| Handin::at(folder.join(name), name.clone());
    let handins = Vec::from_iter(solutions.iter().map(handin));
    let (mut rows, mut remarks, mut exit_status) = (Vec::new(), Vec::new(), ExitStatus::Success);
    let judge = |handin: &Handin, detail: anyhow::Result<String>| {
        let expected = &solutions[rows.len()].1;
        let (status, score, notes) = match detail {
            Err(error) => (ExitStatus::Error, None, format!("Not graded: {error:#}")),
            Ok(detail) => {
                let view: SubmissionView = serde_json::from_str(&detail)?;
                let status = expected.judge(&view);
                let feedback = view
                    .feedback
                    .as_ref()
                    .filter(|_| arguments.feedback && status != ExitStatus::Success);
                let messages = feedback.into_iter().chain(&view.staff_message);
                remarks.extend(messages.map(|message| {
                    format!("==> {} <==\n\n{}", one_line(&handin.name), many_lines(message))
                }));
                (status, view.final_score, table::notes(&view))
            }
        };
        exit_status = exit_status.max(status);
        let name =
            format!("{} {}", if status == ExitStatus::Success { '✓' } else { '✗' }, handin.name);
        rows.push([name, expected.in_words(), table::score(score), notes]);
        Ok(())
    };
    local.grade(&local.reader(Default::default())?, &handins, judge).await?;
    remarks.push(columns(["Solution", "Expected", "Score", "Notes"], rows));
    remarks.iter().try_for_each(|remark| writeln!(io::stdout(), "\n{remark}"))?;
    Ok(exit_status)
}
