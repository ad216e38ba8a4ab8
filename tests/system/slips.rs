//! Tests the slips that beginners and authors make, with the real compilers and interpreters.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

/// A hand-in's files, and the parts of its feedback. With no parts, it must score 100.
type Case<'a> = (&'a [(&'a str, &'a str)], &'a [&'a str]);

async fn assert_feedback(language: &str, build: Option<&str>, command: &str, cases: &[Case<'_>]) {
    let mut test = prints(command, "3");
    test["inputs"] = json!([1, 2]);
    let setup = json!({language: {"setup_commands": Vec::from_iter(build)}});
    let mut rubric = assignment(json!([test]), setup);
    rubric["languages"] = json!([language]);
    let dir = TestDir::with(&rubric);
    for (number, (files, _)) in cases.iter().enumerate() {
        dir.write_all(&format!("class/{number}"), files);
    }
    let results = dir.grade(&[".", "--json", "--class", "class"], &[]).await.results();
    assert_eq!(results.len(), cases.len());
    for (result, (_, parts)) in results.iter().zip(cases) {
        let feedback = result["feedback"].as_str().unwrap_or_else(|| panic!("{result}"));
        assert_eq!(result["final_score"], if parts.is_empty() { 100.0 } else { 0.0 }, "{feedback}");
        parts.iter().for_each(|part| assert!(feedback.contains(part), "no {part} in {feedback}"));
    }
}

#[tokio::test]
async fn pythons_errors_of_input_and_of_names_are_explained() {
    let cases: &[Case] = &[
        (&[("main.py", "input(); input(); input()")], &["more input than", "```text\n1\n2\n```"]),
        (
            &[("main.py", "import calc\ninput(); input()"), ("calc.py", "n = input()")],
            &["`calc.py` calls `input()` as soon as it is imported"],
        ),
        (&[("main.py", "import calc"), ("Calc.py", "")], &["you submitted `Calc.py`. Capital"]),
        (&[("main (1).py", "print(3)")], &["no file `main.py`, but you submitted `main (1).py`"]),
    ];
    assert_feedback("python", None, "CMD", cases).await;
}

#[tokio::test]
async fn javas_errors_of_packages_and_class_names_are_explained() {
    let scanners = "class Main { public static void main(String[] a) {\n\
                    for (int i : new int[2]) new java.util.Scanner(System.in).nextInt(); } }";
    let cases: &[Case] = &[
        (
            &[("Main.java", "package lab;\npublic class Main {}")],
            &["`package lab;` in `Main.java`"],
        ),
        (&[("Main.java", "public class Lab {}")], &["Rename the class to `Main`"]),
        (
            &[("Main.java", "class Main { Calc c; }"), ("Calc.java", "package a;\nclass Calc {}")],
            &["`package a;` in `Calc.java`"],
        ),
        (&[("Main.java", scanners)], &["only one `Scanner`"]),
    ];
    assert_feedback("java", Some("javac *.java"), "CMD", cases).await;
}

#[tokio::test]
async fn scripts_and_makefiles_from_windows_run_and_data_keeps_its_bytes() {
    let makefile = ("Makefile", "\u{feff}all:\r\n\tcc \\\r\n\t-o size size.c\r\n");
    let (source, data) = (("size.c", "int main(void) {}\r\n"), ("data.txt", "a\r\n"));
    let count = "./size\r\nif true; then\r\n  wc -c < data.txt\r\nfi\r\n";
    let marked = format!("\u{feff}#!/bin/sh\r\n{count}");
    let cases: &[Case] = &[
        (&[makefile, source, data, ("run.sh", count)], &[]),
        (&[makefile, source, data, ("run.sh", &marked)], &[]),
        (
            &[makefile, ("size.c", "#include \"Size.h\"\n"), ("size.h", "")],
            &["no file `Size.h`, but you submitted `size.h`"],
        ),
    ];
    assert_feedback("c", Some("make"), "sh run.sh >/dev/null && ./run.sh", cases).await;
}

#[tokio::test]
async fn yaml_warns_of_a_cut_text_and_long_integers_keep_their_digits() {
    let power = format!("1{}", "0".repeat(400));
    let dir = TestDir::empty();
    dir.write("right/main.py", "print(int(input()) * 10 ** 375)");
    let mut test = prints("CMD", "POWER");
    test["inputs"] = json!(["INPUT"]);
    let mut rubric = assignment(json!([test]), Value::Null);
    rubric["solutions"] = json!({"right": 100});
    let json = rubric.to_string().replace("\"POWER\"", &power).replace("\"INPUT\"", &power[..26]);
    for file in ["long.json", "long.yaml"] {
        dir.write(file, &json);
        dir.run(&["check", file], &[]).await.assert(0, &["✓ right"]);
    }

    dir.write(
        "cut.yaml",
        "external_assignment_id: task\ntemplate_name: IO\nlanguages: [python]\n\
         criteria_config:\n  base:\n    weight: 100  # all\n    tests:\n\
         \x20   - name: expect_output\n      program_command: CMD\n      expected_output: Row #4\n",
    );
    let warning = "cut.yaml, line 10: YAML takes '#4' as a comment, and keeps only 'Row'.";
    for arguments in [&["check", "cut.yaml"][..], &["grade", "cut.yaml", "right"]] {
        let printed = dir.run(arguments, &[]).await;
        printed.assert(0, &[warning, "in quotes"]);
        assert_eq!(printed.stderr.matches("Warning").count(), 1);
    }
}
