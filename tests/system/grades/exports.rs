//! Tests that every export has the fleet's grades, and that a class's download goes by the LMS's times.

use reqwest::Method;
use serde_json::json;

use super::{HALF, RIGHT, TASK, course_with, penalties, task};
use crate::probes::local::TestDir;
use crate::probes::workbook;

#[tokio::test]
async fn a_download_that_is_sent_after_the_close_is_late_only_where_the_lms_says_so() {
    let schedule = json!({
        "due_at": "2020-03-06 23:59", "closes_at": "2020-03-09 23:59", "time_zone": "America/Sao_Paulo",
        "late_penalties": penalties(),
    });
    let fleet = course_with(json!({"schedule": schedule})).await;
    let (_worker, staff, dir) = (fleet.worker(&[]).await, fleet.staff(), TestDir::empty());
    dir.write_all(
        "canvas",
        &[("first_101_901_main.py", RIGHT), ("second_LATE_102_902_main.py", RIGHT)],
    );
    let in_moodle = |name| format!("moodle/{name}_assignsubmission_file/main.py");
    ["A One_201", "B Two_202", "C Three_203"]
        .iter()
        .for_each(|name| dir.write(&in_moodle(name), RIGHT));
    dir.write_all("plain", &[("301/main.py", RIGHT), ("302/main.py", HALF)]);
    let rows = "Identifier,Full name,Grade,Last modified (submission)\n\
        Participant 201,A One,,\"Friday, 6 March 2020, 11:58 PM\"\n\
        Participant 202,B Two,,\"Saturday, 7 March 2020, 12:01 AM\"\n";
    dir.write("short.csv", rows);
    dir.write(
        "sheet.csv",
        format!("{rows}Participant 203,C Three,,\"Sunday, 8 March 2020, 9:00 AM\"\n"),
    );
    let variables = [("GRADEFLEET_URL", &*fleet.api), ("GRADEFLEET_TOKEN", &staff.token)];
    let submit =
        async |rest: &[&str]| dir.run(&[&["submit", "a-task"], rest].concat(), &variables).await;

    submit(&["--class", "canvas"]).await.assert(0, &[]);
    submit(&["--class", "moodle", "--worksheet", "short.csv"])
        .await
        .assert(2, &["no time for C Three"]);
    submit(&["--class", "moodle", "--worksheet", "sheet.csv"]).await.assert(0, &[]);
    submit(&["--class", "moodle", "--worksheet", "sheet.csv"]).await.assert(0, &[]);
    assert_eq!(staff.grade_of("201").await["attempts_used"], 1);
    submit(&["plain/301", "--handed-in-at", "2098-03-07 08:00"])
        .await
        .assert(2, &["in the future"]);
    submit(&["--class", "plain"]).await.assert(0, &["so it is on time"]);
    submit(&["plain/301", "--user", "401", "--handed-in-at", "2020-03-07 08:00"])
        .await
        .assert(0, &[]);
    submit(&["plain/301", "--user", "402"]).await.assert(0, &[]);
    let expected = json!({
        "101": 100.0, "102": 90.0, "201": 100.0, "202": 90.0, "203": 50.0, "301": 100.0, "302": 50.0, "401": 90.0, "402": 50.0,
    });
    assert_eq!(fleet.grades().await, expected);
    let plain = staff.command(&["export", "a-task"]).await;
    plain.assert(0, &["203,C Three,50,2020-03-08 12:00:00,\"late, 50% off\""]);
    staff
        .command(&["export", "a-task", "--format", "canvas", "--points", "20"])
        .await
        .assert(0, &["second,102,,18"]);
    staff
        .command(&["export", "a-task", "--format", "moodle"])
        .await
        .assert(0, &["Participant 202,B Two,90,"]);
    let download = staff.request(Method::GET, &format!("{TASK}/gradebook")).send().await.unwrap();
    assert_eq!(download.text().await.unwrap(), plain.stdout);
}

#[tokio::test]
async fn a_roster_does_not_make_a_moodle_groups_id_pass_for_a_participants() {
    let fleet = course_with(json!({})).await;
    let (_worker, staff, dir) = (fleet.worker(&[]).await, fleet.staff(), TestDir::empty());
    dir.write("moodle/Team Red_7_assignsubmission_file/main.py", RIGHT);
    dir.write("moodle/Team Blue_8_assignsubmission_file/main.py", HALF);
    let rows = "Participant 7,A One,Team Blue,\nParticipant 8,B Two,Team Red,\nParticipant 9,C Three,Team Red,\n";
    dir.write("sheet.csv", format!("Identifier,Full name,Group,Grade\n{rows}"));
    let variables = [("GRADEFLEET_URL", &*fleet.api), ("GRADEFLEET_TOKEN", &staff.token)];
    let run = async |line: &str| dir.run(&Vec::from_iter(line.split(' ')), &variables).await;

    run("roster a sheet.csv").await.assert(0, &[]);
    run("submit a-task --class moodle").await.assert(0, &[]);
    let filled = ["A One,Team Blue,50", "B Two,Team Red,100", "C Three,Team Red,100"];
    run("export a-task --format moodle --worksheet sheet.csv --points 100")
        .await
        .assert(0, &filled);
    run("export a-task --format moodle").await.assert(2, &["submissions of groups"]);
    run("grades a-task").await.assert(0, &["Moodle has this id for Team Red"]);
}

#[tokio::test]
async fn a_courses_workbook_has_a_column_for_each_assignment_and_text_that_stays_text() {
    let fleet = course_with(json!({})).await;
    let (_worker, staff, dir) = (fleet.worker(&[]).await, fleet.staff(), TestDir::empty());
    staff.call("POST /configs", &task(json!({"external_assignment_id": "=quiz"}))).await;
    let students = json!([
        {"external_user_id": "007", "name": "=1+1 <ação>", "team": "red"}, {"external_user_id": "8", "name": "second"},
    ]);
    staff.call("PUT /courses/a/roster", &json!({"students": students})).await;
    staff.graded("007", HALF).await;
    staff
        .call("PUT /assignments/=quiz/adjustments/8", &json!({"score": 0, "reason": "copied"}))
        .await;
    staff.call("PUT /configs/2", &json!({"is_active": false})).await;

    let file = dir.0.path().join("all.xlsx");
    staff.command(&["export", "--course", "a", "-o", file.to_str().unwrap()]).await.assert(0, &[]);
    let expected = json!([
        ["User ID", "Name", "Team", "a-task", "=quiz", "Notes"],
        ["007", "=1+1 <ação>", "red", 50.0, null, "=quiz: not handed in"],
        [
            "8",
            "second",
            null,
            null,
            0.0,
            "a-task: not handed in | =quiz: not handed in; adjusted (set to 0): copied"
        ],
    ]);
    assert_eq!(workbook::rows(&std::fs::read(file).unwrap()), expected);
    let download =
        staff.request(Method::GET, "/courses/a/gradebook?format=xlsx").send().await.unwrap();
    assert_eq!(workbook::rows(&download.bytes().await.unwrap()), expected);
    staff
        .command(&["export", "--course", "a"])
        .await
        .assert(0, &["a-task,'=quiz,Notes 007,'=1+1 <ação>,red,50,,"]);
    staff
        .command(&["export", "--course", "b"])
        .await
        .assert(2, &["no assignment in the course 'b'"]);
}
