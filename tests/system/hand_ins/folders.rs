//! Tests which folder of a hand-in is taken for the work.

use serde_json::{Value, json};

use super::{CODE, assert_cases, assert_read, outcomes, requiring};
use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

#[tokio::test]
async fn the_one_folder_with_the_required_files_is_the_work() {
    let dir = requiring(&["main.py", "calc.py"]);
    let video = vec![0; 16 << 20];
    let [main, calc] = [("a/src/main.py", CODE), ("a/src/calc.py", CODE)];
    let printed = assert_cases(
        &dir,
        &[
            (
                "beside",
                &[main, calc, ("demo.mp4", &video), ("a/tests/test.py", CODE)],
                "calc.py main.py",
            ),
            (
                "backup",
                &[main, calc, ("a/src/old/main.py", CODE), ("a/src/old/calc.py", CODE)],
                "calc.py main.py old/calc.py old/main.py",
            ),
            (
                "data",
                &[
                    ("a/src/main.py", b"open('data/in.txt')"),
                    calc,
                    ("a/data/in.txt", b""),
                    ("a/data/b.txt", b""),
                ],
                "calc.py data/in.txt main.py",
            ),
            (
                "joined",
                &[("a/src/main.py", b"Path('data') / 'in.txt'"), calc, ("a/data/in.txt", b"")],
                "calc.py data/in.txt main.py",
            ),
            (
                "joined-upwards",
                &[("a/src/main.py", b"join('..', 'data', 'in.txt')"), calc, ("a/data/in.txt", b"")],
                "no score: a/data/in.txt, which is outside its folder",
            ),
            ("unfinished", &[main, ("report.pdf", b"")], "main.py"),
            (
                "two",
                &[main, calc, ("b/main.py", CODE), ("b/calc.py", CODE)],
                "no score: which folder holds the work",
            ),
            ("split", &[main, ("a/lib/calc.py", CODE)], "no score: which folder holds the work"),
            ("misnamed", &[main, calc, ("Main.py", CODE)], "no score: whether the work is Main.py"),
            (
                "reaching",
                &[("a/src/main.py", b"import util"), calc, ("a/util.py", CODE)],
                "no score: a/util.py, which is outside its folder",
            ),
        ],
    )
    .await;
    printed.assert(2, &["beside: Took the work from: a/src/."]);
    let of = |name: &str| printed.results().into_iter().find(|it| it["username"] == name).unwrap();
    let notes =
        ["Took the work from: a/src/.", "Left out, as outside the work: a/tests/, demo.mp4."];
    let reading = json!({"version": 1, "folder": "a/src/", "notes": notes});
    assert_eq!(of("beside")["submission_metadata"], json!({"reading": reading}));
    assert!(!of("unfinished")["feedback"].as_str().unwrap().contains("main.py"));
}

#[tokio::test]
async fn work_that_names_its_own_folder_gets_its_data_there_or_no_score() {
    let main = |source: &'static [u8]| ("a/src/main.py", source);
    let [calc, data] = [("a/src/calc.py", CODE), ("a/src/in.txt", b"")];
    let (plain, copied) = ("calc.py main.py", "in.txt main.py src/in.txt");
    let no_package = "no score: imports from src";
    let no_folder = "no score: its folder has another name";
    let large = vec![b'1'; 8 << 20];
    let guarded = b"try:\n    import src.calc\nexcept ImportError:\n    import calc";
    let printed = assert_cases(
        &requiring(&["main.py"]),
        &[
            ("opened", &[main(b"open('src/in.txt')"), data], copied),
            ("joined", &[main(b"Path('src') / 'in.txt'"), data], copied),
            ("further", &[main(b"open('a/src/in.txt')"), data], "a/src/in.txt in.txt main.py"),
            ("beside", &[main(b"open('in.txt')"), data], "in.txt main.py"),
            ("added", &[main(b"open('src/' + 'in.txt')"), data], copied),
            ("word", &[main(b"src = open('in.txt')"), data], "in.txt main.py"),
            (
                "built",
                &[
                    ("lab/main.py", b"USAGE = 'lab/in.txt'"),
                    ("lab/in.txt", b""),
                    ("lab/Makefile", b"lab: main.py"),
                ],
                "Makefile in.txt main.py",
            ),
            ("back", &[main(b"open('../src/in.txt')"), data], no_folder),
            ("from", &[main(b"from src.calc import add"), calc], no_package),
            ("module", &[main(b"from src import calc"), calc], no_package),
            ("dotted", &[main(b"import os, a.src.calc as calc"), calc], no_package),
            (
                "package",
                &[main(b"from src import add"), ("a/src/__init__.py", b"def add(): pass")],
                no_package,
            ),
            (
                "indirect",
                &[main(b"import util"), calc, ("a/src/util.py", b"import src.calc")],
                no_package,
            ),
            ("project", &[main(b"import src.calc"), calc, ("a/src/src.iml", b"")], no_package),
            ("written", &[main(b"open('src/out.txt', 'w')")], "main.py src/.keep"),
            ("fallback", &[main(b"['in.txt', '../src/in.txt']"), data], "in.txt main.py"),
            (
                "large",
                &[main(b"['in.txt', 'src/in.txt']"), ("a/src/in.txt", &large)],
                "in.txt main.py src/.keep",
            ),
            (
                "unrun",
                &[
                    main(b"# Run ../src/main.py < src/in.txt\n'''\nimport src.main\n'''"),
                    data,
                    ("a/src/run.sh", b"python3 '../src/main.py'"),
                    ("a/src/test_main.py", b"import util; open('../src/in.txt')"),
                    ("a/src/util.py", b"import src.main"),
                ],
                "in.txt main.py run.sh test_main.py util.py",
            ),
            (
                "namesake",
                &[
                    ("statistics/main.py", b"from statistics import mean"),
                    ("statistics/__init__.py", b""),
                    ("statistics/mean.txt", b""),
                ],
                "__init__.py main.py mean.txt",
            ),
            ("guarded", &[main(guarded), calc], plain),
            ("comment", &[main(b"# src/main.py\nimport calc # not src.calc"), calc], plain),
            (
                "tested",
                &[main(b"import calc"), calc, ("a/src/test_calc.py", b"import src.calc")],
                "calc.py main.py test_calc.py",
            ),
            ("library", &[("math/main.py", b"import math, calc"), ("math/calc.py", CODE)], plain),
        ],
    )
    .await;
    printed.assert(2, &["opened: Copied to where the work looks for it: in.txt to src/in.txt."]);
}

#[tokio::test]
async fn code_that_a_script_or_a_java_import_needs_from_outside_gives_no_score() {
    let script = ("lab/scripts/run.sh", &b"python3 src/main.py"[..]);
    let outside = "no score: which is outside its folder";
    let main = |imports: &'static [u8]| ("lab/app/Main.java", imports);
    let stack = ("lab/util/Stack.java", &b""[..]);
    assert_cases(
        &requiring(&["run.sh"]),
        &[("script", &[script, ("lab/src/main.py", CODE)], outside)],
    )
    .await;
    assert_cases(
        &requiring(&["Main.java"]),
        &[
            ("class", &[main(b"import lab.util.Stack;"), stack], outside),
            ("package", &[main(b"import util.*; class Main { Stack s; }"), stack], outside),
            ("standard", &[main(b"import java.util.Stack;"), stack], "Main.java"),
        ],
    )
    .await;
}

#[tokio::test]
async fn where_no_file_is_required_the_assignments_commands_show_the_folder() {
    let dir = TestDir::with(&assignment(json!([prints("CMD", "1")]), Value::Null));
    let printed = assert_cases(
        &dir,
        &[
            ("deep", &[("lab/src/main.py", CODE), ("lab/README.md", b"")], "main.py"),
            ("two", &[("a/main.py", CODE), ("b/main.py", CODE)], "no score: which folder"),
            ("stray", &[("src/main.py", CODE), ("setup.py", CODE)], "main.py"),
            (
                "starter",
                &[("given/main.py", CODE), ("Main.py", CODE)],
                "no score: whether the work",
            ),
            ("page", &[("docs/index.js", CODE), ("sum.py", CODE)], "docs/index.js sum.py"),
        ],
    )
    .await;
    assert_eq!(printed.results()[0]["final_score"], 100.0);

    dir.shell("rm -r class");
    dir.zip("class/packed/lab.zip", &[("main.py", b"import calc")]);
    dir.zip("class/with-data/data.zip", &[("table.csv", b"1")]);
    dir.write_all("class", &[("packed/calc.py", "print(1)"), ("with-data/calc.py", "")]);
    assert_read(&dir, &[("packed", "calc.py main.py"), ("with-data", "calc.py data.zip")]).await;

    let dir =
        TestDir::with(&assignment(json!([prints("cd src && python3 main.py", "1")]), Value::Null));
    assert_cases(&dir, &[("own", &[("src/main.py", CODE), ("a.pdf", b"")], "a.pdf src/main.py")])
        .await;
}

#[tokio::test]
async fn a_build_tool_or_a_pattern_in_a_command_shows_the_folder_too() {
    let report = ("report.pdf", &b""[..]);
    for (command, entries, expected) in [
        (
            "make -v",
            &[("lab/Makefile", CODE), ("lab/src/a.py", CODE), report][..],
            "Makefile src/a.py",
        ),
        (
            "make; echo ./sum",
            &[("sum/Makefile", CODE), ("sum/a.py", CODE), report],
            "Makefile a.py",
        ),
        ("cat *.py", &[("lab/lab/a.py", CODE), report], "a.py"),
        ("cat *.py", &[("a/a.py", CODE), ("b/b.py", CODE)], "no score: which folder"),
        ("cat *.py", &[("src/a.py", CODE), ("Makefile", CODE)], "a.py"),
        ("cat *.py */*.py", &[("a/a.py", CODE), ("b/b.py", CODE)], "a/a.py b/b.py"),
        ("cat src/*.py", &[("lab/src/a.py", CODE), report], "src/a.py"),
    ] {
        let dir = TestDir::with(&assignment(
            json!([prints(&format!("echo {command}"), "")]),
            Value::Null,
        ));
        assert_cases(&dir, &[("a", entries, expected)]).await;
    }
}

#[tokio::test]
async fn without_sight_of_the_assignment_only_the_wrapping_of_an_archive_is_dropped() {
    let dir = TestDir::empty();
    dir.zip("report.zip", &[("lab/lab/main.py", CODE), ("report.pdf", b"")]);
    dir.zip("project.zip", &[("src/main.py", CODE), ("README.md", b"")]);
    dir.write("folder/week1/main.py", CODE);
    for (path, expected) in [
        ("report.zip", &["main.py"][..]),
        ("project.zip", &["README.md", "src/main.py"]),
        ("folder", &["week1/main.py"]),
    ] {
        let printed = dir.run(&["submit", "task", path, "--dry-run", "--user", "x"], &[]).await;
        let files = printed.results()[0]["files"].as_array().unwrap().clone();
        assert_eq!(Vec::from_iter(files.iter().map(|file| &file["filename"])), expected);
    }
}

#[tokio::test]
async fn source_is_decoded_without_class_and_data_is_not() {
    let dir = requiring(&["main.py"]);
    let wide = Vec::from_iter("\u{feff}print('é')\r\n".encode_utf16().flat_map(u16::to_be_bytes));
    dir.zip(
        "lab.zip",
        &[
            ("main.py", &wide),
            ("b.py", b"\xef\xbb\xbfb"),
            ("c.py", b"'\xe9'"),
            ("d.txt", b"\xe9"),
            ("run.sh", b"\xff\xfel\0s\0"),
            ("e.html", b"\xe9"),
        ],
    );
    let printed = dir.grade(&[".", "--json", "lab.zip"], &[]).await;
    printed.assert(0, &["lab.zip: Turned into plain UTF-8: b.py, c.py, main.py, run.sh."]);
    let files = json!({"b.py": "b", "c.py": "'é'", "d.txt": "6Q==", "e.html": "6Q==", "main.py": "print('é')\r\n", "run.sh": "ls"});
    assert_eq!(printed.results()[0]["submission_files"], files);
}

#[tokio::test]
async fn a_link_in_place_of_a_students_folder_is_named_and_not_followed() {
    let dir = requiring(&["main.py"]);
    dir.write("class/one/main.py", CODE);
    dir.write("class/two/main.py", CODE);
    dir.shell("ln -s one class/three");
    let printed = dir.grade(&[".", "--json", "--class", "class"], &[]).await;
    printed.assert(0, &["three is no student's, and is left out."]);
    assert_eq!(printed.results().len(), 2);
}

#[tokio::test]
async fn a_class_of_one_student_is_not_split_at_their_data_or_their_history() {
    let dir = requiring(&["main.py"]);
    dir.write_all("class/one", &[("main.py", ""), (".history/main.py", "")]);
    dir.zip("class/one/data.zip", &[("table.csv", b"1")]);
    let outcomes = outcomes(&dir.grade(&[".", "--json", "--class", "class"], &[]).await);
    assert_eq!(Vec::from_iter(outcomes), [("one".into(), "data.zip main.py".into())]);
}
