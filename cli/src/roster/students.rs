//! Reads the names and the teams of a class list's users.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, bail, ensure};
use gradefleet_engine::grades::Student;
use gradefleet_engine::json::quote;
use gradefleet_handin::archive::composed;

use super::ClassList;

const NAME_HEADINGS: [&str; 6] =
    ["Student", "Full name", "Student name", "Nome completo", "Aluno", "Estudante"];
/// Without a column of family names, one of these has the whole name.
const GIVEN_NAME_HEADINGS: [&str; 5] = ["First name", "FirstName", "Given name", "Name", "Nome"];
const FAMILY_NAME_HEADINGS: [&str; 5] =
    ["Last name", "LastName", "Surname", "Family name", "Sobrenome"];
const TEAM_HEADINGS: [&str; 7] =
    ["Team", "group_name", "Group", "Groups", "Equipe", "Grupo", "Grupos"];
/// Moodle, spreadsheets and people write one of these, or only a dash, for a student who is in no team.
const NO_TEAM: [&str; 13] = [
    "no groups",
    "no group",
    "no team",
    "default group",
    "none",
    "null",
    "n/a",
    "#n/a",
    "#n/d",
    "tbd",
    "grupo padrão",
    "nenhum grupo",
    "sem grupo",
];
/// Canvas adds this user to a course once a teacher has looked at it as a student.
const CANVAS_TEST_STUDENT: &str = "Student, Test";

/// The headings that the user has named.
#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Headings {
    /// The heading of the names [default: Name, or one like it]
    #[arg(long, value_name = "HEADING", requires = "file")]
    name_column: Option<String>,
    /// The heading of the teams [default: Team, Group, or one like them]
    #[arg(long, value_name = "HEADING", requires = "file")]
    team_column: Option<String>,
    /// Read no teams
    #[arg(long, requires = "file", conflicts_with = "team_column")]
    no_teams: bool,
}

impl ClassList {
    pub fn students(&self, headings: &Headings) -> anyhow::Result<Vec<Student>> {
        let sheet = &self.sheet;
        let column = |given: &Option<String>, usual: &[&str]| match given {
            Some(it) => {
                sheet.column(&[it]).map(Some).with_context(|| format!("it has no column {it}"))
            }
            None => Ok(usual.iter().find_map(|heading| sheet.column(&[heading]))),
        };
        let name_columns = match column(&headings.name_column, &NAME_HEADINGS)? {
            Some(whole) => [Some(whole), None],
            None => [sheet.column(&GIVEN_NAME_HEADINGS), sheet.column(&FAMILY_NAME_HEADINGS)],
        };
        let team_column =
            column(&headings.team_column, &TEAM_HEADINGS)?.filter(|_| !headings.no_teams);

        let (mut students, mut places) = (Vec::<Student>::new(), HashMap::new());
        for (row, id) in &self.users {
            let text = |columns: &[Option<usize>]| {
                let words = columns
                    .iter()
                    .flatten()
                    .flat_map(|&at| sheet.cell(*row, at).split_whitespace());
                composed(&Vec::from_iter(words).join(" "))
            };
            let name = Some(text(&name_columns)).filter(|name| !name.is_empty());
            let team = Some(text(&[team_column])).filter(|team| is_a_team(team));
            let student = Student { external_user_id: id.clone(), name, team };
            match places.entry(id) {
                _ if student.name.as_deref() == Some(CANVAS_TEST_STUDENT) => {}
                Entry::Vacant(place) => {
                    place.insert(students.len());
                    students.push(student);
                }
                Entry::Occupied(place) => {
                    ensure!(
                        students[*place.get()] == student,
                        "it has two rows for the id {id}, and they differ"
                    );
                }
            }
        }
        check_teams(&students).map(|()| students)
    }
}

fn is_a_team(name: &str) -> bool {
    !name.chars().all(|it| "-–—?".contains(it)) && !NO_TEAM.contains(&&*name.to_lowercase())
}

/// Refuses two teams that may be meant as one, since their members would not share their work.
fn check_teams(students: &[Student]) -> anyhow::Result<()> {
    let mut spellings = HashMap::new();
    for team in students.iter().filter_map(|student| student.team.as_deref()) {
        // Moodle lists all of a student's groups in one cell.
        for part in team.split(", ") {
            let other = *spellings.entry(part.to_lowercase()).or_insert(team);
            if other != team {
                bail!(
                    "it is not clear whether {} and {} are one team: give each student one team, spelt \
                     alike, or use --no-teams",
                    quote(other),
                    quote(team)
                );
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<String>, String> {
        let students =
            ClassList::read(text, None).and_then(|list| list.students(&Headings::default()));
        let line = |it: Student| {
            [Some(it.external_user_id), it.name, it.team].map(Option::unwrap_or_default).join("|")
        };
        Ok(students.map_err(|error| error.to_string())?.into_iter().map(line).collect())
    }

    #[test]
    fn names_and_teams_are_found_whoever_wrote_the_list() {
        for text in [
            "name,canvas_user_id,user_id,login_id,sections,group_name\nA Ação,7,x,y,1,red\nC D,8,z,w,1,\n",
            "Student,ID,Section,Team\n  Points Possible,,,\nA Ação,7,1,red\nC D,8,1,\n\"Student, Test\",9,1,\n",
            "First name,Last name,ID number,Email address,Groups\nA,Ação,7,a,red\nC,D,8,c,No groups\n",
            "Identifier,Full name,Status,Group\nParticipant 7,A Ação,,red\nParticipant 8,C D,,Default group\n",
            "ID,Name,Surname,Team\n7,A,Ação,red\n8,C,D,#N/A\n",
            "Aluno,ID,Grupo\nA Ação,7,red\nC D,8,–\n",
            "Nome;ID;Equipe\r\nA\u{a0} Ac\u{327}a\u{303}o ;7; red\r\nC D;8\r\nC D;8;\r\n",
        ] {
            assert_eq!(read(text).unwrap(), ["7|A Ação|red", "8|C D|"], "{text}");
        }
    }

    #[test]
    fn a_list_that_can_be_read_in_two_ways_says_why() {
        for (text, cause) in [
            ("ID,Name\n7,A B\n7,C D\n", "two rows for the id 7"),
            ("ID,Team\n7,Red\n8,red\n", "'Red' and 'red'"),
            ("ID,Groups\n7,\"Monday, red\"\n8,\"Friday, red\"\n", "--no-teams"),
        ] {
            assert!(read(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
