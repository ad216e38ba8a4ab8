//! Importing Kattis problem packages.

use crate::probes::local::Desk;

const HALVES: &str = "print('Half', int(input()) / 2)";
const DATA: [(&str, &str); 6] = [
    ("data/sample/1.in", "2\n"),
    ("data/sample/1.ans", "HALF 1\n"),
    ("data/secret/even/1.in", "4\n"),
    ("data/secret/even/1.ans", "half 2\n"),
    ("data/secret/odd/1.in", "3\n"),
    ("data/secret/odd/1.ans", "half\n1.5001\n"),
];

async fn import(desk: &Desk, package: &str, options: &[&str]) -> crate::probes::local::Printed {
    desk.run(&[&["import", package, "lab"], options].concat(), &[]).await
}

#[tokio::test]
async fn a_legacy_package_is_timed_and_its_solutions_get_the_verdicts_of_their_folders() {
    let desk = Desk::empty();
    desk.write_all("half", &DATA);
    let java = r#"package a; public class Half { public static void main(String[] a) {
        System.out.println("half " + new java.util.Scanner(System.in).nextInt() / 2.0); } }"#;
    let cpp = "#include <cstdio>\n#include \"two.h\"\nint main() { int n; scanf(\"%d\", &n); printf(\"half %f\", n / TWO); }";
    desk.write_all(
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
    desk.shell("cd half/data/secret; ln -s ../sample/1.in again.in; ln -s ../sample/1.ans again.ans; touch .gitkeep");
    import(&desk, "half", &[])
        .await
        .assert(0, &["accepted/half.hs is left out", "The time limit is"]);
    let checked = desk.run(&["check", "lab", "--feedback"], &[]).await;
    checked.assert(0, &["with 4 tests", "floor.js some output limit or wrong answer 75.00"]);
    assert_eq!(
        (checked.stdout.matches('✓').count(), checked.stdout.contains("Warning")),
        (8, false)
    );
}

#[tokio::test]
async fn a_zipped_scoring_package_keeps_its_groups_and_its_validator() {
    let desk = Desk::empty();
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
    desk.zip("half.kpp", &Vec::from_iter(files.iter().map(|(name, it)| (&**name, *it))));
    import(&desk, "half.kpp", &[]).await.assert(0, &[]);
    desk.run(&["check", "lab"], &[])
        .await
        .assert(0, &["only accepted 100.00", "30.00 wrong answer ×1"]);
}

#[tokio::test]
async fn what_cannot_be_imported_is_refused_by_name_and_nothing_is_written() {
    let later = |rest| format!("problem_format_version: 2025-09\n{rest}");
    for (problem, script, refusal) in [
        (later("type: interactive"), "", "type 'interactive'"),
        (later("type: [scoring, multi-pass]"), "", "type 'multi-pass'"),
        (later("type: submit-answer"), "", "type 'submit-answer'"),
        (
            later("type: scoring"),
            "echo 'require_pass: sample' > data/secret/test_group.yaml",
            "'require_pass'",
        ),
        ("validation: custom interactive".into(), "", "validation 'interactive'"),
        ("validation: custom".into(), "", "output_validators/ has none"),
        ("type: scoring".into(), "echo 'grading: custom' > data/testdata.yaml", "custom graders"),
        ("validator_flags: loose".into(), "", "no flag 'loose'"),
        ("problem_format_version: 2099-01".into(), "", "'2099-01' is not supported"),
        (String::new(), "rm data/sample/1.ans", "data/sample/1.ans is missing"),
        (String::new(), "echo 1 > ../own; ln -s ../../own data/2.in", "points outside the package"),
        (String::new(), "", "give --time-limit"),
    ] {
        let desk = Desk::empty();
        desk.write_all("half", &DATA);
        desk.write("half/problem.yaml", problem);
        desk.shell(&format!("cd half; {script}"));
        import(&desk, "half", &[]).await.assert(2, &[refusal]);
        assert_eq!(desk.shell("ls -d lab 2>/dev/null || true"), "");
    }
    let desk = Desk::empty();
    desk.zip("out.zip", &[("problem.yaml", b""), ("statement/../../escaped", b"")]);
    import(&desk, "out.zip", &["--time-limit", "1"]).await.assert(2, &["is no plain path"]);
}
