//! Tests importing Kattis problem packages.

use serde_json::Value;

use crate::probes::local::TestDir;

const HALVES: &str = "print('Half', int(input()) / 2)";
const DATA: [(&str, &str); 6] = [
    ("data/sample/1.in", "2\n"),
    ("data/sample/1.ans", "HALF 1\n"),
    ("data/secret/even/1.in", "4\n"),
    ("data/secret/even/1.ans", "half 2\n"),
    ("data/secret/odd/1.in", "3\n"),
    ("data/secret/odd/1.ans", "half\n1.5001\n"),
];

async fn import(
    dir: &TestDir,
    package: &str,
    options: &[&str],
) -> crate::probes::local::CommandOutput {
    dir.run(&[&["import", package, "lab"], options].concat(), &[]).await
}

#[tokio::test]
async fn a_legacy_package_is_timed_and_its_solutions_get_the_verdicts_of_their_folders() {
    let dir = TestDir::empty();
    dir.write_all("half", &DATA);
    let java = r#"package a; public class Half { public static void main(String[] a) {
        System.out.println("half " + new java.util.Scanner(System.in).nextInt() / 2.0); } }"#;
    let cpp = "#include <cstdio>\n#include \"two.h\"\nint main() { int n; scanf(\"%d\", &n); printf(\"half %f\", n / TWO); }";
    dir.write_all(
        "half",
        &[
            (
                "problem.yaml",
                "name: Half\nvalidator_flags: float_tolerance 1e-3\nlimits: {time_multiplier: 2, memory: 256}",
            ),
            ("include/cpp/two.h", "#define TWO 2.0"),
            ("submissions/accepted/half.py", HALVES),
            ("submissions/accepted/Half.java", java),
            ("submissions/accepted/half.cc", cpp),
            ("submissions/accepted/two/util.py", ""),
            ("submissions/accepted/two/work.py", &format!("if __name__ == '__main__': {HALVES}")),
            ("submissions/accepted/half.hs", ""),
            (
                "submissions/wrong_answer/floor.js",
                "console.log('half', require('fs').readFileSync(0) >> 1)",
            ),
            (
                "submissions/time_limit_exceeded/odd.c",
                "#include <stdio.h>\nint main() { volatile int n = getchar(); while (n == '3'); }",
            ),
            ("submissions/run_time_error/stop.py", "exit(1)"),
            ("submissions/run_time_error/limit.c", "volatile char all[256 << 20];\nint main() { for (int at = 0; at < sizeof all; at += 4096) all[at] = 1; }"),
        ],
    );
    dir.shell("cd half/data/secret; ln -s ../sample/1.in again.in; ln -s ../sample/1.ans again.ans; touch .gitkeep");
    import(&dir, "half", &[])
        .await
        .assert(0, &["accepted/half.hs is left out", "The time limit is"]);
    let checked = dir.run(&["check", "lab", "--feedback"], &[]).await;
    checked.assert(0, &["with 4 tests", "floor.js some output limit or wrong answer 75.00"]);
    assert_eq!(
        (checked.stdout.matches('✓').count(), checked.stdout.contains("Warning")),
        (8, false)
    );
}

#[tokio::test]
async fn a_zipped_scoring_package_keeps_its_groups_and_its_validator() {
    let dir = TestDir::empty();
    let validator = "import sys\nsaid = sys.stdin.read().split()[-1]\nhalf = int(open(sys.argv[1]).read()) / int(sys.argv[4])\n\
                     sys.exit(42 if float(said) == half else 43)";
    let rest = [
        (
            "problem.yaml",
            "problem_format_version: 2025-09\ntype: [scoring]\nlimits: {time_limit: 1}\nlanguages: [python3]",
        ),
        ("output_validator/judge.py", validator),
        ("data/test_group.yaml", "output_validator_args: [2]"),
        ("data/secret/even/test_group.yaml", "max_score: 30"),
        ("data/secret/odd/test_group.yaml", "max_score: 70"),
        ("data/secret/odd/2.in", "6"),
        ("data/secret/odd/2.ans", ""),
        ("submissions/accepted/half.py", HALVES),
        ("submissions/wrong_answer/floor.py", "print(int(input()) // 2)"),
    ];
    let files = Vec::from_iter(
        DATA.iter().chain(&rest).map(|(name, it)| (format!("half/{name}"), it.as_bytes())),
    );
    dir.zip("half.kpp", &Vec::from_iter(files.iter().map(|(name, it)| (&**name, *it))));
    import(&dir, "half.kpp", &[]).await.assert(0, &[]);
    dir.run(&["check", "lab"], &[])
        .await
        .assert(0, &["only accepted 100.00", "30.00 wrong answer ×1"]);
}

#[tokio::test]
async fn a_drafts_groups_share_the_remainder_and_submissions_yaml_says_what_each_solution_gets() {
    let dir = TestDir::empty();
    // Each case's input is its answer, and each solution gets some of them wrong.
    let cases = [
        "sample/0",
        "secret/a/1",
        "secret/b/2",
        "secret/b/3",
        "secret/c/4",
        "secret/c/d/5",
        "secret/c/d/6",
    ];
    for (number, case) in cases.iter().enumerate() {
        for extension in ["in", "ans"] {
            dir.write(&format!("echo/data/{case}.{extension}"), number.to_string());
        }
    }
    for (name, missed) in [("1", "1"), ("2", "2"), ("4", "4"), ("56", "56"), ("sample", "0")] {
        let program = format!("n = input()\nprint('no' if n in '{missed}' else n)");
        dir.write(&format!("echo/submissions/partial/{name}.py"), program);
    }
    // Of 200 points, `a` states 80, so `b` and `c` get 60 each. Half of `c` is its group `d`.
    let expectations = "partial: {permitted: [AC, WA], required: [WA]}
partial/1.py: {score: 120}
partial/2.py: {score: 140, message: close}
partial/{4,56}.py: {score: 170}
'*/sample.py': {score: 200}
accepted/old.py: {language: python2}
accepted/slow.py: {use_for_time_limit: false}
wrong_answer: {permitted: [RTE, WA], required: [RTE]}";
    dir.write_all(
        "echo",
        &[
            ("problem.yaml", "problem_format_version: 2023-07-draft\ntype: scoring\nlimits: {time_multipliers: {ac_to_time_limit: 1}}"),
            ("data/secret/testdata.yaml", "scoring: {score: 200}"),
            ("data/secret/a/testdata.yaml", "scoring: {score: 80}\nfull_feedback: true"),
            ("data/secret/c/testdata.yaml", "scoring: {aggregation: sum}"),
            ("submissions/submissions.yaml", expectations),
            ("submissions/accepted/echo.py", "print(input())"),
            ("submissions/accepted/old.py", "print raw_input()"),
            ("submissions/accepted/slow.py", "import time\nn = input()\nwhile n == '0' and time.process_time() < 2: pass\nprint(n)"),
            ("submissions/wrong_answer/crash.py", "exit(1)"),
        ],
    );
    import(&dir, "echo", &[]).await.assert(
        0,
        &[
            "data/secret/b states no score, so it gets its share of the remainder: 60.00 points",
            "accepted/old.py is left out",
            "partial/2.py is not held to 'message'",
            "The time limit is 1 s",
        ],
    );
    let checked = dir.run(&["check", "lab"], &[]).await;
    checked.assert(1, &["✗ solutions/accepted/slow.py", "1.py 60.00", "2.py 70.00", "56.py 85.00"]);
    assert_eq!([checked.stdout.matches('✓').count(), checked.stdout.matches('✗').count()], [7, 1]);
    let graded = dir.grade(&["--json", "lab", "lab/solutions/partial/1.py"], &[]).await;
    let feedback = graded.results()[0]["feedback"].as_str().unwrap().to_owned();
    assert!(feedback.contains("secret/a/1"), "{feedback}");
}

#[tokio::test]
async fn a_draft_that_has_the_legacy_scoring_keys_is_scored_by_them() {
    let dir = TestDir::empty();
    dir.write_all("half", &DATA);
    dir.write_all(
        "half",
        &[
            ("problem.yaml", "problem_format_version: 2023-07-draft\ntype: scoring"),
            ("data/testdata.yaml", "grader_flags: ignore_sample"),
            ("data/secret/even/testdata.yaml", "accept_score: 20"),
            ("data/secret/odd/testdata.yaml", "accept_score: 60"),
            ("submissions/partially_accepted/floor.py", "print('half', int(input()) // 2)"),
        ],
    );
    import(&dir, "half", &["--time-limit", "1"]).await.assert(0, &["Every case counts"]);
    dir.run(&["check", "lab"], &[]).await.assert(0, &["25.00 wrong answer ×1"]);
}

#[tokio::test]
async fn a_validator_and_a_compiler_get_the_limits_that_the_package_states() {
    let dir = TestDir::empty();
    dir.write_all("half", &DATA[..2]);
    let limits =
        "time_limit: 1, validation_memory: 3000, compilation_time: 90, compilation_memory: 16";
    dir.write_all(
        "half",
        &[
            ("problem.yaml", &format!("problem_format_version: 2025-09\nlimits: {{{limits}}}")),
            ("output_validator/judge.py", "table = b'x' * (600 << 20)\nexit(42)"),
            ("submissions/accepted/half.py", HALVES),
        ],
    );
    import(&dir, "half", &[]).await.assert(0, &[]);
    let written: Value = serde_saphyr::from_str(&dir.read("lab/assignment.yaml")).unwrap();
    let setup = &written["setup_config"];
    assert_eq!(setup["cpp"]["setup_commands"][0]["limits"]["cpu_s"], 90);
    assert_eq!(setup["checkers"]["validator"]["limits"]["memory_mb"], 3000);

    dir.write("large.cpp", "#include <bits/stdc++.h>\nint main() {}");
    let graded =
        dir.grade(&["--json", "lab", "lab/solutions/accepted/half.py", "large.cpp"], &[]).await;
    let [right, large] = &graded.results()[..] else { panic!("{}", graded.stderr) };
    assert_eq!(right["final_score"], 100.0, "{right}");
    assert!(large["feedback"].as_str().unwrap().contains("16 MiB"), "{large}");
}

#[tokio::test]
async fn an_interactive_problem_gives_each_solution_the_verdict_of_whichever_side_erred_first() {
    let dir = TestDir::empty();
    let interactor = "import sys\nn = int(open(sys.argv[1]).read())\nprint(n, flush=True)\n\
                      sys.exit(42 if sys.stdin.readline().strip() == str(2 * n) else 43)";
    let unflushed = "#include <stdio.h>\nint main() { int n; scanf(\"%d\", &n); printf(\"%d\\n\", 2 * n); getchar(); getchar(); }";
    // It would know the number without asking, if the input were anywhere in its sandbox.
    let seeks =
        "import os\nprint(2 * int(os.popen('grep -rhs ^7070 /app /tmp /dev/shm').read() or 0))";
    dir.write_all(
        "twice",
        &[
            ("problem.yaml", "validation: custom interactive"),
            ("data/secret/1.in", "707021"),
            ("data/secret/1.ans", ""),
            ("output_validators/host/host.py", interactor),
            ("submissions/accepted/twice.py", "print(2 * int(input()))"),
            ("submissions/wrong_answer/seeks.py", seeks),
            ("submissions/wrong_answer/then_loops.py", "print(1, flush=True)\nwhile True: pass"),
            ("submissions/wrong_answer/silent.py", ""),
            ("submissions/run_time_error/late.py", "print(2 * int(input()), flush=True)\nexit(3)"),
            ("submissions/run_time_error/early.py", "exit(3)"),
            ("submissions/time_limit_exceeded/unflushed.c", unflushed),
        ],
    );
    import(&dir, "twice", &["--time-limit", "1"]).await.assert(0, &[]);
    let checked = dir.run(&["check", "lab", "--feedback"], &[]).await;
    checked.assert(0, &[]);
    assert_eq!(checked.stdout.matches('✓').count(), 7);
}

#[tokio::test]
async fn what_cannot_be_imported_is_refused_by_name_and_nothing_is_written() {
    let later = |rest| format!("problem_format_version: 2025-09\n{rest}");
    for (problem, script, refusal) in [
        (later("type: interactive"), "", "no output validator to talk to"),
        (later("type: [scoring, multi-pass]"), "", "type 'multi-pass'"),
        (later("type: submit-answer"), "", "type 'submit-answer'"),
        (
            later("type: scoring"),
            "echo 'require_pass: sample' > data/secret/test_group.yaml",
            "'require_pass'",
        ),
        (
            "problem_format_version: 2023-07-draft\ntype: scoring".into(),
            "echo 'scoring: {require-pass: sample}' > data/secret/odd/testdata.yaml",
            "data/secret/odd/testdata.yaml: 'require-pass'",
        ),
        (later(""), "mkdir static_validator; touch static_validator/a.py", "static validators"),
        (
            later(""),
            "echo 'static_validation_score: 0' > data/secret/test_group.yaml",
            "'static_validation_score'",
        ),
        (
            later("type: scoring"),
            "echo '{accept_score: 3, score_aggregation: min}' > data/secret/test_group.yaml",
            "'score_aggregation'",
        ),
        ("type: scoring".into(), "echo 'max_score: 3' > data/secret/testdata.yaml", "'max_score'"),
        (
            later("type: scoring"),
            "echo 'max_score: 101' > data/secret/odd/test_group.yaml",
            "no remainder",
        ),
        (later("limits: {validation_memory: 99999}"), "", "limits.validation_memory is 99999"),
        (later("limits: {compilation_time: long}"), "", "limits.compilation_time must be"),
        (
            later(""),
            "mkdir -p submissions/accepted; cd submissions; touch accepted/a.py; echo 'accepted/*: {required: [WA]}' > submissions.yaml",
            "accepted/a.py: its 'permitted' and 'required' verdicts contradict",
        ),
        ("validation: custom interactive".into(), "", "output"),
        ("validation: custom".into(), "", "output_validators/ has none"),
        ("type: scoring".into(), "echo 'grading: custom' > data/testdata.yaml", "custom graders"),
        ("validator_flags: loose".into(), "", "no flag 'loose'"),
        ("problem_format_version: 2099-01".into(), "", "'2099-01' is not supported"),
        (String::new(), "rm data/sample/1.ans", "data/sample/1.ans is missing"),
        (String::new(), "echo 1 > ../own; ln -s ../../own data/2.in", "points outside the package"),
        (String::new(), "", "give --time-limit"),
    ] {
        let dir = TestDir::empty();
        dir.write_all("half", &DATA);
        dir.write("half/problem.yaml", problem);
        dir.shell(&format!("cd half; {script}"));
        import(&dir, "half", &[]).await.assert(2, &[refusal]);
        assert_eq!(dir.shell("ls -d lab 2>/dev/null || true"), "");
    }
    let dir = TestDir::empty();
    dir.zip("out.zip", &[("problem.yaml", b""), ("statement/../../escaped", b"")]);
    import(&dir, "out.zip", &["--time-limit", "1"]).await.assert(2, &["is no plain path"]);
}
