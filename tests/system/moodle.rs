//! Tests that in Moodle's worksheet each grade reaches the rows of those who earned it, and no
//! others.

use serde_json::json;

use crate::overview::imports_rubric;
use crate::probes::local::{CommandOutput, TestDir};

const HEADER: &str = "Identifier,Full name,Status,Group,Grade,Maximum Grade";

/// Saves the results of a download, from the name, the id and the score of each folder.
fn downloaded(folders: &[(&str, &str, u32)]) -> TestDir {
    let result = |(name, id, score): &(&str, &str, u32)| {
        json!({"external_assignment_id": "lab", "external_user_id": id, "username": name,
               "status": "completed", "final_score": score, "submission_metadata": {"lms": "moodle"}})
        .to_string()
    };
    let dir = TestDir::empty();
    dir.write("results.json", Vec::from_iter(folders.iter().map(result)).join("\n"));
    dir
}

/// Returns a worksheet in which the participants 1, 2 and so on are in these groups.
fn worksheet(header: &str, groups: &[&str]) -> String {
    let row = |(group, id)| format!("Participant {id},Student {id},Submitted,{group},,10\n");
    format!("{header}\n{}", String::from_iter(groups.iter().zip(1..).map(row)))
}

async fn fill(dir: &TestDir, worksheet: &str, options: &[&str]) -> CommandOutput {
    dir.write("sheet.csv", worksheet);
    let export = ["export", "--results=results.json", "--format=moodle", "--worksheet=sheet.csv"];
    dir.run(&[&export, options].concat(), &[]).await
}

fn grades(printed: &CommandOutput) -> Vec<&str> {
    printed.stdout.lines().skip(1).map(|row| row.rsplit(',').nth(1).unwrap()).collect()
}

#[tokio::test]
async fn every_member_of_a_downloaded_group_gets_its_grade() {
    let dir = TestDir::with(&imports_rubric("lab"));
    dir.zip(
        "class.zip",
        &[
            ("team 1_3_assignsubmission_file/main.py", b"print(1)"),
            ("Ramp;D_1_assignsubmission_file/main.py", b"import os"),
            ("Default group_assignsubmission_file/main.py", b"import os, sys"),
        ],
    );
    dir.write(
        "results.json",
        dir.grade(&[".", "--class", "class.zip", "--json"], &[]).await.stdout,
    );
    let groups = ["team_1", "R&D", "R&D", "Absent", "Default group", "team_1"];
    for (header, options) in [
        (HEADER, &[][..]),
        ("Tunniste,Koko nimi,Tila,Ryhmä,Arvosana,Maksimi", &["--column=Arvosana"]),
        (&HEADER.replace("Group", "Squad"), &[]),
        (&HEADER.replace("Status,Group", "Group,Squad"), &["--group-column=squad"]),
    ] {
        let filled = fill(&dir, &worksheet(header, &groups), options).await;
        filled.assert(0, &["Allow updating records that have been modified more recently"]);
        assert_eq!(grades(&filled), ["10.00", "5.00", "5.00", "", "0.00", "10.00"]);
    }
}

#[tokio::test]
async fn a_groups_id_is_never_taken_for_a_participants() {
    let dir = downloaded(&[("Red", "2", 100), ("Blue", "1", 0)]);
    for sheet in [
        "Identifier,Full name,Grade,Maximum Grade\nParticipant 1,Red Student,,10\nParticipant 2,B,,10",
        "Identifier,Status,Grade,Maximum Grade\nParticipant 1,Submitted,,10",
        "Identifier,Grade,Maximum Grade\nParticipant 1,,10",
        &worksheet(HEADER, &["Green", "Green"]),
    ] {
        let refused = fill(&dir, sheet, &[]).await;
        refused.assert(2, &["it has none of these students"]);
        assert_eq!(refused.stdout, "");
    }
    let alone = dir.run(&["export", "--results=results.json", "--format=moodle"], &[]).await;
    alone.assert(2, &["a group's id is no participant's"]);
    assert_eq!(alone.stdout, "");

    let mixed = downloaded(&[("Lab 3", "2", 100), ("Blue Whales", "1", 0)]);
    let alone = mixed.run(&["export", "--results=results.json", "--format=moodle"], &[]).await;
    alone.assert(2, &["a group's id is no participant's"]);
}

#[tokio::test]
async fn a_group_that_is_ambiguous_or_has_no_rows_is_named_and_stops_no_other() {
    let folders = [("Red", "7", 100), ("Red", "8", 0), ("A 1", "9", 0), ("Gone", "1", 0)];
    let dir = downloaded(&[&folders[..], &[("Blue", "2", 50)]].concat());
    let filled = fill(&dir, &worksheet(HEADER, &["Red", "Red", "A_1", "A 1", "Blue"]), &[]).await;
    filled.assert(
        2,
        &["Red (7) is left out", "Red (8) is", "A 1 is left out", "Gone is not in the worksheet"],
    );
    assert_eq!(grades(&filled), ["", "", "", "", "5.00"]);
}

#[tokio::test]
async fn students_own_folders_are_placed_by_their_ids() {
    let alone = "Identificador,Nome,Status,Nota,Nota máxima\n\
                 Participante 1,Student A,,,10\nParticipante 2,Student A,,,10\n\
                 Participante 3,Student C (suspenso),,,10\n";
    let in_groups = alone.replace("Status,", "Status,Grupo,").replace(",,,", ",,Red,,");
    for (sheet, [first, second, third]) in [
        (alone, ["Student A", "A, Student", "Student C"]),
        (alone, ["Participante"; 3]),
        (&in_groups, ["Red-Student A", "Red-Student A", "Red-Student C"]),
        (&in_groups, ["Red-Participante"; 3]),
    ] {
        let dir = downloaded(&[(first, "1", 100), (second, "2", 50), (third, "3", 0)]);
        let filled = fill(&dir, sheet, &["--column=Nota"]).await;
        filled.assert(0, &[]);
        assert_eq!(grades(&filled), ["10.00", "5.00", "0.00"]);
    }
}

#[tokio::test]
async fn a_scale_is_refused_and_a_row_that_moodle_will_skip_is_named() {
    let dir = downloaded(&[("Student A", "1", 100)]);
    let row = "Participant 1,Student A,";
    for heading in ["Scale", "Barème"] {
        let sheet = format!("Identifier,Name,Grade,{heading}\n{row},\"Fail\nPass\"\n");
        let refused = fill(&dir, &sheet, &["--points=10"]).await;
        refused.assert(2, &["its grade is a scale"]);
        assert_eq!(refused.stdout, "");
    }
    let sheet = format!("Identifier,Name,Grade,Maximum Grade,Grade can be changed\n{row},10,No\n");
    fill(&dir, &sheet, &["--points=20"]).await.assert(2, &["20 is above 10", "grade is locked"]);
}

#[tokio::test]
async fn lines_above_the_header_are_left_out() {
    let dir = downloaded(&[("Red", "9", 50)]);
    let table = worksheet(HEADER, &["Red"]);
    for (top, delimiter) in [
        ("sep=;\r\n", ";"),
        ("\u{feff}\"sep=|\"\n", "|"),
        ("Lab 1, week 2\n\nGrade\tpercent\n\t\t\t\n", "\t"),
        ("Lab 1; week 2,,,,,\n,,,,,\n", ","),
    ] {
        let filled = fill(&dir, &format!("{top}{}", table.replace(',', delimiter)), &[]).await;
        filled.assert(0, &["above the worksheet's header are left out"]);
        assert_eq!(filled.stdout, table.replace(",,", ",5.00,").replace(',', delimiter));
    }
    let twice = table.replace("Status", "Grade");
    fill(&dir, &twice, &[]).await.assert(2, &["it has 2 columns called Grade"]);
}
