//! Keeps a new roster from changing, unnoticed, whose work counts for whom.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::ensure;
use gradefleet_engine::grades::Student;
use gradefleet_fleet::grades::{GradeList, Roster};
use gradefleet_handin::notes::listed;

use crate::client::Client;

/// Refuses a roster that would change the team of a student who has work in an assignment for teams.
pub async fn check(client: &Client, course: &str, new: &[Student]) -> anyhow::Result<()> {
    let Roster { students: old } = client.read(&["courses", course, "roster"], &[]).await?;
    let moved = with_other_partners(&old, new);
    if moved.is_empty() {
        return Ok(());
    }
    for outline in client.outlines(course).await?.iter().filter(|outline| outline.per_team) {
        let assignment = &outline.external_assignment_id;
        let GradeList { grades } = client.read(&["assignments", assignment, "grades"], &[]).await?;
        let affected =
            grades.iter().filter(|it| it.has_handed_in() && moved.contains(&*it.external_user_id));
        let names = Vec::from_iter(affected.map(|grade| &*grade.name));
        ensure!(
            names.is_empty(),
            "this changes the teams, and so perhaps the grades in {assignment}, of {}: export those grades, and add --regroup",
            listed(names)
        );
    }
    Ok(())
}

/// A team that has only been renamed keeps its work.
fn with_other_partners<'a>(old: &'a [Student], new: &'a [Student]) -> HashSet<&'a str> {
    let (old, new) = (teams(old), teams(new));
    old.symmetric_difference(&new).flatten().copied().collect()
}

fn teams(students: &[Student]) -> HashSet<BTreeSet<&str>> {
    let mut by_name = HashMap::<_, BTreeSet<_>>::new();
    for Student { external_user_id, team, .. } in students.iter().filter(|it| it.team.is_some()) {
        by_name.entry(team).or_default().insert(external_user_id.as_str());
    }
    by_name.into_values().filter(|members| members.len() > 1).collect()
}
