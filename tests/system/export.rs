//! Tests the gradebooks and feedback files that `gradefleet export` writes.

use serde_json::{Value, json};

use crate::overview::imports_rubric;
use crate::probes::local::TestDir;

fn dir() -> TestDir {
    let result = |id: &str, name: &str, score: Value| {
        let (status, fault) = if score.is_null() {
            ("failed", json!("platform"))
        } else {
            ("completed", Value::Null)
        };
        json!({"external_assignment_id": "lab", "external_user_id": id, "username": name, "status": status, "fault": fault,
               "submitted_at": "2026-01-02T03:04:05.6", "final_score": score, "feedback": format!("For {id}."),
               "submission_metadata": {"lms": "moodle", "late": id == "2"}}).to_string()
    };
    let results = [
        result("1", "=cmd|x", json!(90.0)),
        result("1", "=cmd|x", json!(200.0 / 3.0)),
        result("2", "../b, \"ç\"", json!(0.0)),
        result("3", "c", json!(50.0)),
        result("3", "c", Value::Null),
    ];
    let dir = TestDir::empty();
    dir.write("results.json", results.join("\n"));
    dir
}

async fn export(dir: &TestDir, options: &str) -> crate::probes::local::CommandOutput {
    dir.run(
        &Vec::from_iter("export --results results.json".split(' ').chain(options.split(';'))),
        &[],
    )
    .await
}

#[tokio::test]
async fn a_gradebook_has_no_formula_and_no_score_where_the_fault_is_ours() {
    let dir = dir();
    let plain = export(&dir, "--format=csv").await;
    plain.assert(2, &["c has no score: grading failed"]);
    assert_eq!(
        plain.stdout,
        r#"User ID,Name,Score,Submitted (UTC),Notes
2,"../b, ""ç""",0,2026-01-02 03:04:05,late
1,'=cmd|x,66.67,2026-01-02 03:04:05,
3,c,,2026-01-02 03:04:05,"grading failed, by no fault of theirs"
"#
    );
    let best = export(&dir, "--format=canvas;--attempt=best;--points=20;--column=Lab 3 (55)").await;
    best.assert(
        2,
        &[
            "c also has an attempt without a score",
            "Student,ID,Section,Lab 3 (55) Points Possible,,,20",
            "'=cmd|x,1,,18 c,3,,10",
        ],
    );
    export(&dir, "--format=canvas;--column=Final Score").await.assert(2, &["Canvas ignores"]);
    let latest = export(&dir, "--format=canvas;--points=20;--column=Lab 3 (55)").await;
    latest.assert(2, &["c has no score", "Students with no score are left out"]);
    assert_eq!(
        Vec::from_iter(latest.stdout.lines().skip(2)),
        [r#""../b, ""ç""",2,,0"#, "'=cmd|x,1,,13.33"]
    );
    let unscaled = export(&dir, "--format=canvas;--column=Lab 3 (55)").await;
    unscaled.assert(2, &["give --points what Lab 3 (55) is worth"]);
    assert_eq!(unscaled.stdout, "");
    export(&dir, "--format=moodle")
        .await
        .assert(2, &["Participant 1,'=cmd|x,66.67, Participant 3,c,,"]);
}

#[tokio::test]
async fn a_worksheet_is_filled_to_its_maximum_and_keeps_its_other_cells() {
    let dir = dir();
    dir.write(
        "en.csv",
        "\u{feff}Identifier,Grade,\"Maximum Grade\",\"Last modified (grade)\",Feedback comments\r\n\
         Participant 1,,30.00,-,\"a,\r\nb\"\r\nParticipant 3,4.00,30.00,-,\r\nParticipant 11,,30.00,-,\r\n",
    );
    let filled = export(&dir, "--format=moodle;--worksheet=en.csv").await;
    filled.assert(2, &["is not in the worksheet"]);
    assert_eq!(
        filled.stdout,
        "Identifier,Grade,Maximum Grade,Last modified (grade),Feedback comments\n\
         Participant 1,20.00,30.00,-,\"a,\r\nb\"\nParticipant 3,4.00,30.00,-,\nParticipant 11,,30.00,-,\n"
    );
    dir.write("odd.csv", "Identifier,Grade,Maximum Grade\nParticipant 1,,NaN\n");
    export(&dir, "--format=moodle;--worksheet=odd.csv").await.assert(2, &["has no maximum grade"]);
    dir.write("pt.csv", "Identificador;Nota;Nota máxima\nParticipante1;;10,00\n");
    export(&dir, "--format=moodle;--worksheet=pt.csv").await.assert(2, &["name it with --column"]);
    export(&dir, "--format=moodle;--worksheet=pt.csv;--column=Nota")
        .await
        .assert(2, &["Participante1;6,67;10,00"]);
}

#[tokio::test]
async fn each_students_file_stays_in_the_folder_and_gradescope_gets_no_false_zero() {
    let dir = dir();
    export(&dir, "--format=feedback;-o;out").await.assert(2, &[]);
    export(&dir, "--format=gradescope;-o;out").await.assert(2, &[]);
    let written = dir.shell("find out -type f | LC_ALL=C sort");
    let expected = [
        "_b_ _ç__2.md",
        "_b_ _ç__2/results.json",
        "_cmd_x_1.md",
        "_cmd_x_1/results.json",
        "c_3.md",
    ];
    assert_eq!(Vec::from_iter(written.lines()), expected.map(|name| format!("out/{name}")));
}

#[tokio::test]
async fn gradescopes_tests_add_up_to_its_score_and_a_hidden_one_shows_no_output() {
    let mut rubric = imports_rubric("task");
    let criteria = &mut rubric["criteria_config"];
    criteria["base"]["tests"][0]["hidden"] = true.into();
    criteria["penalty"] = json!({"weight": 10, "tests": [criteria["base"]["tests"][0]]});
    let dir = TestDir::with(&rubric);
    dir.write("main.py", "import os");
    dir.write("results.json", dir.grade(&["--json", ".", "main.py"], &[]).await.stdout);

    let results: Value =
        export(&dir, "--format=gradescope;--points=10").await.stdout.parse().unwrap();
    let brief = |it: &Value| {
        json!([it["name"], it["score"], it["max_score"], it["status"], it["output"] == ""])
    };
    assert_eq!(results["score"], 4.0);
    assert_eq!(
        results["tests"].as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([
            ["os", 0.0, 5.0, "failed", true],
            ["sys", 5.0, 5.0, "passed", false],
            ["penalty / os", -1.0, 0.0, "failed", true]
        ])
    );
}

#[tokio::test]
async fn an_unread_hand_in_says_why_and_an_odd_id_is_kept_from_canvas() {
    let dir = TestDir::empty();
    let scored = |id| {
        json!({"external_assignment_id": "lab", "external_user_id": id, "username": id, "status": "completed",
               "final_score": 50, "submission_metadata": {"lms": "canvas"}})
    };
    let unread = json!({"external_user_id": "9", "username": "d", "status": "failed", "refusal": "a.rar is broken"});
    dir.write("results.json", format!("{}\n{}\n{unread}", scored("12aBc"), scored("31415")));
    let canvas = export(&dir, "--format=canvas").await;
    canvas.assert(2, &["d has no score: a.rar is broken", "anonymous", "give them with --points"]);
    assert_eq!(Vec::from_iter(canvas.stdout.lines().skip(2)), ["12aBc,,,50", "31415,,,50"]);
    export(&dir, "--format=feedback;-o;out").await.assert(2, &[]);
    assert!(dir.read("out/d_9.md").contains("a.rar is broken"));
}

#[tokio::test]
async fn a_canvas_group_whose_name_ends_in_a_number_gets_its_users_row() {
    let dir = TestDir::with(&imports_rubric("lab"));
    let names = ["red_1_510_7200_a.py", "blue_1_LATE_530_7300_a.py", "one_550_7400_1_a.py"];
    dir.zip("class.zip", &names.map(|name| (name, &b"print(1)"[..])));
    dir.write(
        "results.json",
        dir.grade(&[".", "--class", "class.zip", "--json"], &[]).await.stdout,
    );
    let rows = "blue_1,530,,5 one,550,,5 red_1,510,,5";
    export(&dir, "--format=canvas;--points=5").await.assert(0, &[rows]);

    dir.zip("unclear.zip", &[("cs_101_5100_72000_a.py", b"print(1)")]);
    let unclear = dir.grade(&[".", "--class", "unclear.zip"], &[]).await;
    unclear.assert(2, &["Not graded", "may be of the Canvas user 101 or 5100"]);
}
