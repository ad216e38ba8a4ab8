//! Tests `gradefleet grade`, as an instructor uses it.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

const HELLO: &[u8] = b"print('hello')";

fn dir() -> TestDir {
    let setup = json!({"python": {"required_files": ["main.py"]}});
    let dir = TestDir::with(&assignment(json!([prints("CMD", "hello")]), setup));
    dir.write("main.py", HELLO);
    dir
}

#[tokio::test]
async fn the_example_class_gets_the_table_in_the_readme() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/gcd");
    let class = std::fs::read_dir(format!("{example}/submissions")).unwrap();
    let mut class = Vec::from_iter(class.map(|entry| entry.unwrap().path().display().to_string()));
    class.sort();
    let arguments = Vec::from_iter([example].into_iter().chain(class.iter().map(String::as_str)));

    let printed = dir().grade(&arguments, &[]).await;
    let compiled = " c-crashing           c          80.00     4/5  runtime error ×1
 c-not-compiling      c           0.00       -  Compile failed with exit code 1.
 cpp-partly-right     cpp        80.00     4/5  wrong answer ×1
 java-right           java      100.00     5/5
";
    assert!(printed.status == 0 && printed.rows().len() == 7, "{}", printed.stderr);
    // `make run` leaves out the languages whose images take long to build.
    let of_make_run = printed.stdout.replace(compiled, "");
    assert!(include_str!("../../README.md").contains(&of_make_run), "{}", printed.stdout);
}

#[tokio::test]
async fn the_web_and_server_examples_get_the_scores_that_their_names_promise() {
    for (example, name, score) in [
        ("web", "complete", 100.0),
        ("web", "first-draft", 33.25),
        ("server", "wrong-status", 75.0),
    ] {
        let example = format!("{}/../docs/examples/{example}", env!("CARGO_MANIFEST_DIR"));
        let arguments = ["--json", &example, &format!("{example}/submissions/{name}")];
        assert_eq!(dir().grade(&arguments, &[]).await.results()[0]["final_score"], score);
    }
}

#[tokio::test]
async fn a_file_a_folder_and_zips_as_people_make_them_give_one_result() {
    let dir = dir();
    dir.write("folder/main.py", HELLO);
    dir.write("folder/.git/HEAD", "x");
    dir.zip("flat.ZIP", &[("./main.py", HELLO)]);
    dir.zip(
        "mac.zip",
        &[("hw 1/main.py", HELLO), ("__MACOSX/hw 1/._main.py", b"x"), (".DS_Store", b"x")],
    );
    dir.zip("windows.zip", &[("hw\\main.py", HELLO)]);
    dir.write("nested/hw1/main.py", HELLO);
    dir.zip("nested.zip", &[("nested/hw1/main.py", HELLO)]);
    let names = ["main.py", "folder", "nested", "nested.zip", "flat.ZIP", "mac.zip", "windows.zip"];

    let results = dir.grade(&[&["--json", "."], &names[..]].concat(), &[]).await.results();
    assert_eq!(Vec::from_iter(results.iter().map(|result| &result["username"])), names);
    for result in results {
        assert_eq!(result["submission_files"], json!({"main.py": "print('hello')"}));
        assert_eq!(result["final_score"], 100.0);
    }
}

#[tokio::test]
async fn an_unreadable_submission_gets_no_score_and_stops_no_other() {
    let dir = dir();
    dir.write("broken.zip", "no zip");
    dir.zip("huge.zip", &[("main.py", &vec![0; 16 << 20])]);
    dir.zip("escaping.zip", &[("main.py", HELLO), ("../x", b"")]);

    let names = [".", "absent", "broken.zip", "huge.zip", "escaping.zip", "main.py"];
    let printed = dir.grade(&names, &[]).await;
    let rows = printed.rows();
    assert_eq!(printed.status, 2);
    for (row, cause) in rows.iter().zip(["No such file", "Zip", "15 MiB", "leaves the working"]) {
        assert!(row.contains("- - - Not graded: ") && row.contains(cause), "{row}");
    }
    assert_eq!(rows[4], "main.py python 100.00 1/1");
}

#[tokio::test]
async fn assets_come_from_beside_the_assignment_and_feedback_speaks_the_locale() {
    let setup = json!({"assets": [{"source": "data/ação 100%.txt", "target": "/tmp/in.txt"}]});
    let dir = TestDir::with(&assignment(json!([prints("cat /tmp/in.txt", "42")]), setup));
    dir.write("data/ação 100%.txt", "42");
    dir.write("main.py", "");

    let printed =
        dir.grade(&["--feedback", "--locale", "pt-BR", "assignment.json", "main.py"], &[]).await;
    assert!(
        printed.stdout.contains("Nota final") && printed.stdout.contains("100.00"),
        "{}",
        printed.stdout
    );
}

#[tokio::test]
async fn what_stops_all_grading_is_said_in_one_line() {
    let dir = dir();
    dir.write(
        "bad.json",
        assignment(json!([{"name": "x", "weight": -1}]), Value::Null).to_string(),
    );
    let no_socket = format!("unix://{}/absent.sock", dir.0.path().display());
    for (assignment, variable, cause) in [
        ("bad.json", None, "bad.json: criteria_config.base.tests[0]."),
        ("absent.yaml", None, "absent.yaml: No such file"),
        (
            ".",
            Some(("DOCKER_HOST", no_socket.as_str())),
            "install and start it, or set DOCKER_HOST",
        ),
        (".", Some(("GRADEFLEET_SANDBOX__RUNTIME", "absent")), "Docker has no 'absent'"),
    ] {
        let printed = dir.grade(&[assignment, "main.py"], variable.as_slice()).await;
        assert!(printed.status == 2 && printed.stdout.is_empty());
        assert!(
            printed.stderr.contains(cause) && printed.stderr.lines().count() == 1,
            "{}",
            printed.stderr
        );
    }
}
