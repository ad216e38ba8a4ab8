//! Decides which rows of Moodle's worksheet each grade belongs on.
//!
//! A student's grade goes to the row with that participant's id, and a group's to every row that
//! has its name in the group column. A grade that could be somebody else's goes nowhere.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, bail, ensure};

use super::moodle_names::{GROUP_HEADINGS, cleaned, look_like_groups, words};
use crate::handin::Lms;
use crate::sheet::Sheet;
use gradefleet_engine::grades::Grade;

/// The positions of the worksheet's columns.
#[derive(Clone, Copy)]
pub struct Columns {
    pub id: usize,
    /// This is `None` for a worksheet in another language, where any cell of a row may hold the
    /// name.
    name: Option<usize>,
    pub grade: usize,
    pub group: Option<usize>,
}

#[derive(Default)]
pub struct Placement<'a> {
    /// Each row that gets a grade, in the order of the grades.
    pub rows: Vec<(usize, &'a Grade)>,
    /// A sentence for each grade that has no row.
    pub problems: Vec<String>,
    /// True if ids were trusted, because the worksheet has no names to check them with.
    pub is_unchecked: bool,
}

/// The worksheet's rows, indexed by participant id and by group name.
struct Roster<'a> {
    sheet: &'a Sheet,
    columns: Columns,
    by_id: HashMap<&'a str, Vec<usize>>,
    by_group: HashMap<String, Vec<usize>>,
}

impl Columns {
    pub fn find(
        sheet: &Sheet,
        grades: &[Grade],
        grade_heading: &str,
        group_heading: Option<&str>,
    ) -> anyhow::Result<Self> {
        let grade = sheet.column(&[grade_heading]).context("it has no column of grades")?;
        // In another language the columns are where Moodle puts them.
        let first = sheet.header.iter().position(|heading| !heading.trim().is_empty());
        let id = sheet.column(&["Identifier"]).or(first).unwrap_or_default();
        let names = HashSet::<_>::from_iter(grades.iter().map(|grade| cleaned(&grade.name)));
        let has_groups = |&column: &usize| {
            (0..sheet.rows.len()).any(|row| names.contains(&cleaned(sheet.cell(row, column))))
        };
        let name = sheet.column(&["Full name"]);
        // Moodle puts groups just before the grades or the markers, and full names after the ids.
        let before_grades = (grade.saturating_sub(2).max(id + 2)..grade).rev();
        let mut likely = before_grades.filter(|&column| Some(column) != name);
        let group = match group_heading {
            Some(heading) => Some(
                sheet.column(&[heading]).with_context(|| format!("it has no column {heading}"))?,
            ),
            None => sheet.column(&GROUP_HEADINGS).or_else(|| likely.find(has_groups)),
        };
        Ok(Self { id, name, grade, group })
    }
}

pub fn place<'a>(
    sheet: &Sheet,
    columns: Columns,
    grades: &'a [Grade],
) -> anyhow::Result<Placement<'a>> {
    let roster = Roster::new(sheet, columns);
    let downloaded = Vec::from_iter(grades.iter().filter(|grade| Lms::Moodle.is_source_of(grade)));
    let named = downloaded.iter().filter(|grade| roster.has_id_and_name_of(grade)).count();
    let is_of_students = 2 * named > downloaded.len();
    // Moodle always has a column between these two, so this sheet was cut down by hand.
    let is_bare = columns.grade == columns.id + 1 && columns.group.is_none();
    let is_unchecked = is_bare && named < downloaded.len() && !look_like_groups(grades);

    let mut placement = Placement { is_unchecked, ..Placement::default() };
    let mut claims = Vec::new();
    for grade in grades {
        let is_own_id = !Lms::Moodle.is_source_of(grade)
            || is_unchecked
            || roster.has_id_and_name_of(grade)
            || is_of_students && roster.has_id_and_part_of_name_of(grade);
        match roster.rows_of(grade, is_own_id) {
            Ok(rows) => claims.push((grade, rows)),
            Err(problem) => placement.problems.push(format!("{} {problem}.", grade.name)),
        }
    }
    if claims.is_empty() && !downloaded.is_empty() && columns.group.is_none() {
        bail!(
            "it has none of these students: is it of this assignment? If they are groups, it \
             needs its column of groups, which --group-column names"
        );
    }
    let is_related = grades.iter().any(|grade| roster.group_of(grade).is_some());
    ensure!(
        is_related || !claims.is_empty(),
        "it has none of these students or groups: is it of this assignment?"
    );

    let mut claimants = HashMap::<usize, usize>::new();
    for &row in claims.iter().flat_map(|(_, rows)| *rows) {
        *claimants.entry(row).or_default() += 1;
    }
    for (grade, rows) in claims {
        if rows.iter().all(|row| claimants[row] == 1) {
            placement.rows.extend(rows.iter().map(|&row| (row, grade)));
        } else {
            placement.problems.push(format!(
                "{} ({}) is left out: another submission fits the same rows, as when two groups \
                 have one name.",
                grade.name, grade.external_user_id
            ));
        }
    }
    Ok(placement)
}

impl<'a> Roster<'a> {
    fn new(sheet: &'a Sheet, columns: Columns) -> Self {
        let mut roster = Self { sheet, columns, by_id: HashMap::new(), by_group: HashMap::new() };
        for row in 0..sheet.rows.len() {
            let id = sheet
                .cell(row, columns.id)
                .trim_start_matches(|letter: char| !letter.is_ascii_digit());
            if id.is_empty() {
                continue;
            }
            roster.by_id.entry(id).or_default().push(row);
            let group = columns.group.map(|at| sheet.cell(row, at)).filter(|cell| !cell.is_empty());
            if let Some(group) = group {
                roster.by_group.entry(cleaned(group)).or_default().push(row);
            }
        }
        roster
    }

    /// Returns the grade's rows, or the rest of a sentence on why it has none.
    fn rows_of(&self, grade: &Grade, is_own_id: bool) -> Result<&[usize], String> {
        let id = &grade.external_user_id;
        let members = self.group_of(grade);
        let group = |&row: &usize| self.columns.group.map(|at| self.sheet.cell(row, at));
        match (members, self.by_id.get(id.as_str())) {
            (Some(rows), _) if rows.iter().any(|row| group(row) != group(&rows[0])) => {
                Err("is left out: Moodle gives that name to the folders of two groups".into())
            }
            (Some(rows), Some(own)) if !Lms::Moodle.is_source_of(grade) && rows != own => {
                Err(format!("is left out: it may be a group, or the participant {id}"))
            }
            (Some(rows), _) => Ok(rows),
            (None, Some(rows)) if is_own_id => Ok(rows),
            (None, Some(_)) => Err(format!(
                "is not in the worksheet: no group has that name, and the participant {id} has \
                 another"
            )),
            (None, None) => Err("is not in the worksheet".into()),
        }
    }

    fn group_of(&self, grade: &Grade) -> Option<&Vec<usize>> {
        self.by_group.get(&cleaned(&grade.name))
    }

    /// Returns the ways in which a download may name the participant who has the grade's id.
    fn names_at_id_of(&self, grade: &Grade) -> Vec<Vec<String>> {
        let Some(&[row, ..]) =
            self.by_id.get(grade.external_user_id.as_str()).map(|rows| &rows[..])
        else {
            return Vec::new();
        };
        let cell = |column| self.sheet.cell(row, column);
        // With blind marking, the name is the identifier without its number.
        let blind = cell(self.columns.id).trim_end_matches(|letter: char| letter.is_ascii_digit());
        let Columns { id, name, .. } = self.columns;
        let may_be_name =
            |&column: &usize| column != id && name.is_none_or(|name_at| name_at == column);
        let cells = (0..self.sheet.header.len()).filter(may_be_name).map(cell);
        let names = Vec::from_iter(cells.filter(|name| !name.is_empty()).chain([blind]));
        // An older Moodle gives each member of a group a folder of their own: `GROUP-NAME_ID`.
        let groups = (0..self.columns.grade).map(cell);
        let groups = groups
            .filter(|cell| !cell.is_empty() && cleaned(&grade.name).starts_with(&cleaned(cell)));
        let in_groups =
            groups.flat_map(|group| names.iter().map(move |name| format!("{group}-{name}")));
        names.iter().map(|name| words(name)).chain(in_groups.map(|name| words(&name))).collect()
    }

    fn has_id_and_name_of(&self, grade: &Grade) -> bool {
        self.names_at_id_of(grade).contains(&words(&grade.name))
    }

    /// A student may have changed their name, or Moodle may have added a remark to it.
    fn has_id_and_part_of_name_of(&self, grade: &Grade) -> bool {
        let own = words(&grade.name);
        self.names_at_id_of(grade).iter().flatten().any(|word| own.contains(word))
    }
}
