//! Tests grading whole classes, from folders and from the downloads of Canvas and Moodle.

use serde_json::{Value, json};

use crate::overview::imports_rubric;
use crate::probes::local::{TestDir, zipped};
use crate::support::{assignment, prints};

const CODE: &[u8] = b"print(1)\n";

fn dir() -> TestDir {
    let mut rubric = imports_rubric("task");
    rubric["setup_config"] = json!({"python": {"required_files": ["main.py"]}});
    TestDir::with(&rubric)
}

/// Grades a class, and returns each graded student's id, name and files.
async fn graded(dir: &TestDir, class: &str, status: i32, messages: &[&str]) -> Vec<String> {
    let printed = dir.grade(&[".", "--json", "--class", class], &[]).await;
    printed.assert(status, messages);
    dir.write("results.json", &printed.stdout);
    let brief = |it: &Value| {
        let files =
            Vec::from_iter(it["submission_files"].as_object().unwrap().keys().map(String::as_str));
        let [id, name] = ["external_user_id", "username"].map(|key| it[key].as_str().unwrap());
        format!("{id}|{name}|{}", files.join(" "))
    };
    printed.results().iter().filter(|it| it["refusal"].is_null()).map(brief).collect()
}

#[tokio::test]
async fn a_canvas_download_is_grouped_by_user_and_one_bad_upload_stops_no_other() {
    let dir = dir();
    let project = zipped(&[("lab/main.py", CODE), ("__MACOSX/lab/._main.py", b"x")]);
    let nested = (0..3).fold(project.clone(), |inner, _| zipped(&[("a.zip", &inner)]));
    dir.zip(
        "class.zip",
        &[
            ("all/again_LATE_1_10_main-1.py", b"old"),
            ("all/again_LATE_1_11_main-2.py", CODE),
            ("all/again_LATE_1_12_lab-1.py", CODE),
            ("all/again_2_13_main.py", CODE),
            ("all/again_2_14_backup.zip", b"never opened"),
            ("all/zipped_3_15_lab-1.zip", &zipped(&[("inner.zip", &project)])),
            ("all/zipped_3_16_notes.txt", b""),
            ("all/ac\u{327}a\u{303}o_4_17_main.py", CODE),
            ("all/broken_5_18_lab.zip", b"no zip"),
            ("all/typed_6_text.html", b""),
            ("all/rar_7_19_lab.rar", b""),
            ("all/bomb_8_20_lab.zip", &zipped(&[("main.py", &vec![0; 16 << 20])])),
            ("all/outside_9_21_lab.zip", &zipped(&[("main.py", CODE), ("../../escaped", b"")])),
            ("all/deep_10_22_lab.zip", &nested),
            ("all/grades.csv", b""),
            ("__MACOSX/all/._again_2_13_main.py", b""),
        ],
    );
    let messages = [
        "grades.csv is no student's",
        "broken: Not graded: lab.zip: invalid Zip",
        "typed: Not graded: it is only text",
        "rar: Not graded: lab.rar is not a zip or a tar archive",
        "larger than 15 MiB",
        "leaves the working directory",
        "nest more than 3 deep",
    ];
    assert_eq!(
        graded(&dir, "class.zip", 2, &messages).await,
        [
            "1|again|lab-1.py main-1.py main.py",
            "2|again|backup.zip main.py",
            "4|ação|main.py",
            "3|zipped|main.py notes.txt"
        ]
    );
    let exported = dir.run(&["export", "--results", "results.json"], &[]).await;
    exported.assert(2, &["7,rar,,", "rar has no score: lab.rar is not a zip"]);
    assert_eq!(exported.stdout.lines().count(), 11);
}

#[tokio::test]
async fn moodles_layouts_and_plain_folders_give_the_same_files_zipped_or_not() {
    let dir = dir();
    let project = zipped(&[("lab/main.py", CODE)]);
    let moodle: [(_, &[u8]); 5] = [
        ("Group A_1_assignsubmission_file/main.py", CODE),
        ("Group A_1_assignsubmission_onlinetext/onlinetext.html", b""),
        ("Group B_2_assignsubmission_file_/lab/main.py", CODE),
        ("Group C_3_assignsubmission_file_main.py", CODE),
        ("Group D_4_assignsubmission_file/lab.zip", &project),
    ];
    let plain: [(_, &[u8]); 5] = [
        ("w/a/main.py", CODE),
        ("w/b/lab/main.py", CODE),
        ("w/c.py", CODE),
        ("w/d.zip", &project),
        ("README.txt", b""),
    ];
    let alone: [(_, &[u8]); 2] = [("w/a/main.py", CODE), ("w/a/b.py", CODE)];
    let dated: [(_, &[u8]); 2] = [("a_2026_01_lab.py", CODE), ("b_2026_01_lab.py", CODE)];
    for (name, files, expected) in [
        (
            "moodle",
            &moodle[..],
            &["1|Group A|main.py", "2|Group B|main.py", "3|Group C|main.py", "4|Group D|main.py"][..],
        ),
        ("plain", &plain, &["a|a|main.py", "b|b|main.py", "c|c|main.py", "d|d|main.py"]),
        (
            "starter",
            &[("w/a/main.py", CODE), ("w/main.py", CODE)],
            &["a|a|main.py", "main|main|main.py"],
        ),
        ("alone", &alone, &["a|a|b.py main.py"]),
        (
            "dated",
            &dated,
            &["a_2026_01_lab|a_2026_01_lab|main.py", "b_2026_01_lab|b_2026_01_lab|main.py"],
        ),
    ] {
        dir.zip("class.zip", files);
        files.iter().for_each(|(file, content)| dir.write(&format!("{name}/{file}"), content));
        assert_eq!(graded(&dir, "class.zip", 0, &[]).await, expected);
        assert_eq!(graded(&dir, name, 0, &[]).await, expected);
    }
}

#[tokio::test]
async fn source_scores_the_same_however_its_editor_saved_it() {
    let dir = TestDir::with(&assignment(json!([prints("CMD", "ação")]), Value::Null));
    let utf16 = "\u{feff}print('ação')\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    dir.write("class/bom/main.py", "\u{feff}print('ação')\r\n");
    dir.write("class/declared/main.py", b"# coding: latin-1\nprint('a\xe7\xe3o')\n");
    dir.write("class/latin/main.py", b"# Intro to coding\r\nprint('a\xe7\xe3o')\r\n");
    dir.write("class/wide/main.py", Vec::from_iter(utf16));
    let rows = dir.grade(&[".", "--class", "class"], &[]).await.rows();
    assert_eq!(
        rows,
        ["bom", "declared", "latin", "wide"].map(|it| format!("{it} python 100.00 1/1"))
    );
}

#[tokio::test]
async fn a_students_only_folder_stays_where_no_file_is_required() {
    let dir = TestDir::with(&imports_rubric("task"));
    dir.write("class/a/calc/ops.py", CODE);
    dir.zip("class/b.zip", &[("calc/__init__.py", CODE)]);
    assert_eq!(graded(&dir, "class", 0, &[]).await, ["a|a|calc/ops.py", "b|b|calc/__init__.py"]);
}
