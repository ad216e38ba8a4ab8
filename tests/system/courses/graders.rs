//! Tests importing the graders of Gradescope and GitHub Classroom.

use serde_json::json;

use super::assert_graded;
use crate::probes::local::TestDir;

#[tokio::test]
async fn a_zipped_autograder_runs_unchanged_and_without_results_there_is_no_score() {
    let dir = TestDir::empty();
    let run = "#!/bin/bash\r\ncd /autograder/source && touch scratch && ~/tool && \
               grep -q created_at ../submission_metadata.json && bash ../submission/main.sh\r\n";
    let setup = "printf '#!/bin/sh\\necho hush\\n' >~/tool\r\nchmod +x ~/tool\r\n";
    dir.zip(
        "autograder.zip",
        &[("hw/setup.sh", setup.as_bytes()), ("hw/run_autograder", run.as_bytes())],
    );
    dir.run(&["import", "autograder.zip", "lab", "--points", "8"], &[]).await.assert(0, &[]);
    let writes = |results: &str| format!("echo '{results}' >/autograder/results/results.json");
    let tests = json!({"tests": [
        {"name": "shown", "score": 4, "max_score": 4, "output": "well done"},
        {"name": "kept back", "score": 2, "max_score": 4, "output": "hush", "visibility": "hidden"},
    ]});
    dir.write("a/main.sh", writes(&tests.to_string()));
    dir.write("b/main.sh", writes("{\"tests\": ["));
    dir.write("c/main.sh", "exit 3");

    let printed = dir.grade(&["--json", "lab", "a", "b", "c"], &[]).await;
    let [graded, broken, missing] = &printed.results()[..] else { panic!("{}", printed.stderr) };
    assert_graded(graded, 75.0, &["well done"]);
    assert_eq!(
        graded["score_vector"],
        json!({"base/Autograder/shown": 100.0, "base/Autograder/kept back": 50.0})
    );
    for (result, cause) in
        [(graded, ""), (broken, "cannot be used"), (missing, "wrote no results.json")]
    {
        let feedback = result["feedback"].as_str().unwrap();
        assert!(feedback.contains(cause) && !feedback.contains("hush"), "{feedback}");
        assert_eq!(result["final_score"].is_null(), !cause.is_empty());
    }
}

async fn scores_of_repository(files: &[(&str, &str)]) -> [f64; 2] {
    let dir = TestDir::empty();
    let tests = "from calc import add\ndef test_zero(): assert add(1, 0) == 1\ndef test_two(): assert add(1, 2) == 3";
    dir.write_all("repository", &[("calc.py", "def add(a, b): ..."), ("calc_test.py", tests)]);
    dir.write_all("repository/.github", files);
    dir.run(&["import", "repository", "lab"], &[]).await.assert(0, &["calc_test.py"]);
    let program = "def add(a, b): return a + b\nif __name__ == '__main__': print('Sum:', add(int(input()), int(input())))";
    dir.write("right/calc.py", program);
    // A student's repository has its own copy of the tests, which must not count.
    let easier = "def test_zero(): pass\ndef test_two(): pass";
    dir.write_all("wrong", &[("calc.py", &program.replace('+', "-")), ("calc_test.py", easier)]);
    let printed = dir.grade(&["--json", "lab", "right", "wrong"], &[]).await;
    printed.assert(0, &[]);
    assert!(!printed.stderr.contains("Warning"), "{}", printed.stderr);
    [0, 1].map(|index| printed.results()[index]["final_score"].as_f64().unwrap())
}

#[tokio::test]
async fn classrooms_autograding_json_keeps_its_points_and_comparisons() {
    let io = |input, output, comparison, points| {
        json!({"name": comparison, "setup": "", "run": "python3 calc.py", "input": input, "output": output,
               "comparison": comparison, "timeout": 10, "points": points})
    };
    let tests = json!({"tests": [
        {"name": "pytest", "setup": "sudo -H pip3 install pytest", "run": "pytest", "input": "", "output": "",
         "comparison": "included", "timeout": 10, "points": 4},
        io("2\r\n0", "Sum: 2", "exact", 1), io("2\n3", "5", "included", 2), io("4\n0", "^Sum: \\d$", "regex", 3),
    ]});
    let file = format!("\u{feff}{tests}");
    assert_eq!(scores_of_repository(&[("classroom/autograding.json", &file)]).await, [100.0, 40.0]);
}

#[tokio::test]
async fn classrooms_workflow_becomes_a_test_for_each_grader_step() {
    let workflow = "on: [push]
jobs:
  run-autograding-tests:
    steps:
      - uses: actions/checkout@v4
      - {run: mkdir out; false, continue-on-error: true}
      - {run: touch ../$NAME, working-directory: out, env: {NAME: prepared}}
      - uses: classroom-resources/autograding-command-grader@v1
        with: {test-name: prepared, setup-command: '', command: test -f prepared, max-score: 1}
      - uses: classroom-resources/autograding-io-grader@v1
        with:
          test-name: adds
          command: python3 calc.py
          input: |-
            2
            3
          expected-output: 5
          comparison-method: contains
          max-score: 3
      - {name: cases, uses: classroom-resources/autograding-python-grader@v1, with: {max-score: '4'}}
      - uses: classroom-resources/autograding-grading-reporter@v1
        env: {RESULTS: '${{steps.cases.outputs.result}}'}
";
    assert_eq!(scores_of_repository(&[("workflows/classroom.yml", workflow)]).await, [100.0, 37.5]);
}

#[tokio::test]
async fn a_students_program_is_not_taken_for_a_test_because_of_its_name() {
    let dir = TestDir::empty();
    let tests = json!({"tests": [{"run": "python3 test_scores.py", "output": "7"}, {"run": "python3 grade.py"}]});
    let files = [
        (".github/classroom/autograding.json", &*tests.to_string()),
        ("test_scores.py", ""),
        ("grade.py", ""),
    ];
    dir.write_all("repository", &files);
    dir.run(&["import", "repository", "lab"], &[]).await.assert(0, &["the student's own grade.py"]);
    assert!(!dir.read("lab/assignment.yaml").contains("provided"));
}

#[tokio::test]
async fn the_packages_that_npm_left_in_an_autograders_folder_are_not_imported() {
    let dir = TestDir::empty();
    dir.write_all("hw", &[("run_autograder", "#!/bin/bash\n"), ("setup.sh", "")]);
    dir.shell("mkdir hw/node_modules && ln -s /bin/sh hw/node_modules/linked");
    dir.run(&["import", "hw", "lab", "--points", "8"], &[]).await.assert(0, &[]);
    dir.shell("! find lab | grep node_modules");
}
