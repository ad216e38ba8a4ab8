//! Says when the work that staff send on was handed in, so that it is not late for being sent on late.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_engine::assignment::schedule::Schedule;
use gradefleet_engine::input::time::{Time, Zone};
use serde_json::{Value, json};

use crate::assignment::read_text;
use crate::export::moodle_names::{GROUP_HEADINGS, cleaned, words};
use crate::handin::{Handin, Lms};
use crate::sheet::Sheet;

/// A submission's metadata has this as its `lms` if staff have said when it was handed in.
const STAFF: &str = "staff";
const TIME_HEADINGS: [&str; 2] = ["Last modified (submission)", "Última modificação (envio)"];
/// The first letters of each month in English and in Portuguese.
const MONTHS: [[&str; 2]; 12] = [
    ["jan", "jan"],
    ["feb", "fev"],
    ["mar", "mar"],
    ["apr", "abr"],
    ["may", "mai"],
    ["jun", "jun"],
    ["jul", "jul"],
    ["aug", "ago"],
    ["sep", "set"],
    ["oct", "out"],
    ["nov", "nov"],
    ["dec", "dez"],
];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// When the work reached you, if that is to count in place of now. It needs a staff token
    #[arg(long, value_name = "TIME", conflicts_with_all = ["worksheet", "since"])]
    handed_in_at: Option<String>,
    /// Moodle's grading worksheet, which has the time of each submission in its download
    #[arg(long, value_name = "FILE", requires = "class")]
    worksheet: Option<PathBuf>,
    /// The zone of those times, such as America/Sao_Paulo [default: the schedule's time_zone]
    #[arg(long, value_name = "ZONE", value_parser = Zone::named)]
    time_zone: Option<Zone>,
}

/// Adds to each hand-in's metadata what is known of its time.
pub fn add(
    options: Options,
    handins: &mut [Handin],
    schedule: Option<&Schedule>,
) -> anyhow::Result<()> {
    let zone = options.time_zone.as_ref().or(schedule.and_then(|it| it.time_zone.as_ref()));
    let is_from =
        |lms: Lms, it: &Handin| it.metadata.as_ref().is_some_and(|it| it["lms"] == lms.to_string());
    if let Some(text) = &options.handed_in_at {
        let time =
            Time::parse(text, zone).map_err(|error| anyhow::anyhow!("--handed-in-at {error}"))?;
        ensure!(time <= Time::now(), "--handed-in-at is in the future");
        handins.iter_mut().for_each(|handin| set(handin, "submitted_at", json!(time)));
    } else if let Some(file) = &options.worksheet {
        ensure!(
            handins.iter().all(|it| is_from(Lms::Moodle, it)),
            "--worksheet needs a download from Moodle"
        );
        let zone = zone.context("the worksheet's times name no zone: give --time-zone")?;
        let added = read_text(file).and_then(|text| add_from_worksheet(&text, handins, zone));
        added.with_context(|| file.display().to_string())?;
    } else if schedule.is_some_and(|schedule| schedule.terms.due_at.is_some())
        && handins.iter().any(|it| it.is_of_a_class() && !is_from(Lms::Canvas, it))
    {
        eprintln!(
            "Nothing says when this was handed in, so it is on time. See --worksheet and --handed-in-at."
        );
        handins.iter_mut().for_each(|handin| set(handin, "late", false.into()));
    }
    Ok(())
}

fn set(handin: &mut Handin, key: &str, value: Value) {
    handin.metadata.get_or_insert(json!({"lms": STAFF}))[key] = value;
}

fn add_from_worksheet(text: &str, handins: &mut [Handin], zone: &Zone) -> anyhow::Result<()> {
    let heading = TIME_HEADINGS.into_iter().find(|heading| Sheet::has_column(text, heading));
    let heading = heading.with_context(|| format!("it has no column {}", TIME_HEADINGS[0]))?;
    let sheet = Sheet::read(text, heading)?;
    let (times, groups) =
        (sheet.column(&[heading]).unwrap_or_default(), sheet.column(&GROUP_HEADINGS));
    let (mut by_id, mut by_group) = (HashMap::new(), HashMap::new());
    for row in (0..sheet.rows.len()).filter(|&row| !["", "-"].contains(&sheet.cell(row, times))) {
        by_id.insert(sheet.cell(row, 0).trim_start_matches(|it: char| !it.is_ascii_digit()), row);
        by_group.extend(groups.map(|column| (cleaned(sheet.cell(row, column)), row)));
    }
    for handin in handins {
        // A group's id may equal a participant's, so the name must agree too. Blind marking has no names.
        let name = words(&handin.name);
        let has_name = |&&row: &&usize| {
            sheet.rows[row]
                .iter()
                .take(2)
                .any(|cell| words(cell).iter().any(|word| name.contains(word)))
        };
        let row =
            by_group.get(&cleaned(&handin.name)).or(by_id.get(&*handin.user_id).filter(has_name));
        let row = row.with_context(|| {
            format!("it has no time for {}: is it of this assignment?", handin.name)
        })?;
        let written = sheet.cell(*row, times);
        let time = Time::parse(&in_iso_form(written).unwrap_or(written.into()), Some(zone));
        set(
            handin,
            "submitted_at",
            json!(time.map_err(|error| anyhow::anyhow!("{written} {error}"))?),
        );
    }
    Ok(())
}

/// Moodle writes a time for people, as in `Friday, 5 March 2027, 3:42 PM`, with the day or the month first.
fn in_iso_form(written: &str) -> Option<String> {
    let written = written.to_lowercase();
    let words = Vec::from_iter(
        written.split_once(',')?.1.split([',', '.']).flat_map(str::split_whitespace),
    );
    let month = MONTHS
        .iter()
        .position(|names| words.iter().any(|word| names.iter().any(|it| word.starts_with(it))))?;
    let [day, year] = Vec::from_iter(words.iter().filter_map(|word| word.parse::<u16>().ok()))[..]
    else {
        return None;
    };
    let (hour, minute) = words.iter().find_map(|word| word.split_once(':'))?;
    let hour = match (hour.parse::<u8>().ok()?, words.last()) {
        (hour, Some(&"am")) => hour % 12,
        (hour, Some(&"pm")) => hour % 12 + 12,
        (hour, _) => hour,
    };
    Some(format!("{year}-{:02}-{day:02} {hour:02}:{minute}", month + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moodles_times_are_read_in_both_orders_and_both_languages() {
        for (written, expected) in [
            ("Friday, 5 March 2027, 3:42 PM", Some("2027-03-05 15:42")),
            ("Friday, March 5, 2027, 12:02\u{202f}AM", Some("2027-03-05 00:02")),
            ("sexta-feira, 5 fev. 2027, 15:42", Some("2027-02-05 15:42")),
            ("sexta, 5 de fevereiro de 2027, 12:42", Some("2027-02-05 12:42")),
            ("05/03/2027 15:42", None),
        ] {
            assert_eq!(in_iso_form(written).as_deref(), expected, "{written}");
        }
    }
}
