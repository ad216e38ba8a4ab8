//! Tests that the images' tuning is in effect, and that programs build and behave as without it.
//!
//! Debian's own tools stay in `/usr/bin`, so each test can compare the two in one sandbox.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::sandbox::with;
use crate::support::{assignment, prints};

/// `same TOOL ARGUMENTS...` runs a tool both ways, and prints its exit status. It first shows any
/// difference in what the two have printed and built.
const SAME: &str = r#"
with() (
    cp -r /app "/tmp/$1" && cd "/tmp/$1" && shift || exit
    "$@" >stdout 2>stderr
    echo $? >status
)
same() {
    tool=$1 && shift && rm -rf /tmp/plain /tmp/tuned
    with plain "/usr/bin/$tool" "$@"
    with tuned "$tool" "$@"
    diff -r /tmp/plain /tmp/tuned
    cat /tmp/tuned/status
}
"#;

/// Runs each command beside the files, and expects its output.
async fn expect(language: &str, files: &[(&str, &str)], commands: &[(&str, &str)]) {
    let test = |(command, output): &(&str, &str)| prints(&format!("{SAME}{command}"), output);
    expect_full_marks(language, files, commands.iter().map(test).collect()).await;
}

async fn expect_full_marks(language: &str, files: &[(&str, &str)], tests: Value) {
    let mut config = assignment(tests, Value::Null);
    config["languages"] = json!([language]);
    let dir = TestDir::with(&config);
    dir.write_all("work", files);
    let printed = dir.grade(&["--json", ".", "work"], &[]).await;
    printed.assert(0, &[]);
    let result = &printed.results()[0];
    assert_eq!(result["final_score"], 100.0, "{}", result["feedback"].as_str().unwrap());
}

/// g++ takes its compiler proper from COMPILER_PATH, and with -H that marks a precompiled header
/// with `!`.
const SPY: &str = r#"#!/bin/sh
    exec /usr/lib/gcc/*/*/cc1plus -H "$@" 2>/tmp/log"#;

#[tokio::test]
async fn gxx_does_without_a_precompiled_header_in_little_memory() {
    let test = |memory_mb: u64, headers: &str| {
        let test =
            prints("COMPILER_PATH=/app g++ -c a.cpp && grep '^! ' /tmp/log | wc -l", headers);
        with(test, "limits", json!({"memory_mb": memory_mb}))
    };
    let files = [("a.cpp", "#include <iostream>"), ("cc1plus", SPY)];
    expect_full_marks("cpp", &files, json!([test(128, "0"), test(256, "1")])).await;
}

#[tokio::test]
async fn the_usual_flags_of_gxx_get_a_precompiled_header() {
    let makefile = "all:
\tfor file in all.cpp streams.cpp; do \\
\tfor flags in -Wall -O2 '-std=c++17 -O2 -DJUDGE' '-O2 -std=gnu++20'; do \\
\t$(CXX) $$flags -c $$file && grep -c '^! ' /tmp/log; done; done";
    let files = [
        ("all.cpp", "// A comment may come first.\n#include <bits/stdc++.h>\n"),
        ("streams.cpp", "#include <iostream>\n#include <iostream>\n"),
        ("cc1plus", SPY),
        ("Makefile", makefile),
    ];
    expect("cpp", &files, &[("COMPILER_PATH=/app make -s", &"1\n".repeat(8))]).await;
}

#[tokio::test]
async fn gxx_builds_the_same_program_and_prints_the_same_messages() {
    let sorts = "#include <bits/stdc++.h>
        int main() { std::vector<int> all{2, 1}; std::sort(all.begin(), all.end()); std::cout << all[0]; }";
    let files = [
        ("sorts.cpp", sorts),
        ("lacks.cpp", "#include <iostream>\nint main() { std::map<int, int> counts; }"),
        ("warns.cpp", "#include <iostream>\nint main() { int unused; }"),
        ("misuses.cpp", "#include <iostream>\nint main() { std::string text(1, 2, 3, 4, 5); }"),
        (
            "defines.cpp",
            "#define _GLIBCXX_USE_CXX11_ABI 0\n#include <iostream>
            static_assert(sizeof(std::string) == sizeof(char *)); int main() {}",
        ),
    ];
    let commands = [
        ("same g++ -O2 sorts.cpp", "0"),
        ("same g++ lacks.cpp; grep -c 'forget to.*<map>' /tmp/tuned/stderr", "1\n1"),
        ("same g++ -Wall warns.cpp; grep -c Wunused-variable /tmp/tuned/stderr", "0\n1"),
        ("same g++ -Wall -Werror warns.cpp", "1"),
        ("same g++ misuses.cpp", "1"),
        ("same g++ defines.cpp", "0"),
        ("same g++ -E warns.cpp", "0"),
    ];
    expect("cpp", &files, &commands).await;
}

const JAVA_PROGRAM: &str = r#"public class Main {
    public static void main(String[] arguments) {
        System.out.println(new java.util.Scanner("1").nextInt() + " " + arguments[0]);
        System.out.println(arguments[1]);
    }
}"#;

#[tokio::test]
async fn the_compiler_programs_and_junit_load_their_classes_from_archives() {
    let uses_junit = "class Asserts { public static void main(String[] arguments) {
        org.junit.jupiter.api.Assertions.assertEquals(1, 1); } }";
    let shared = |command: &str, class: &str| {
        format!("{command} | grep ' {class} source: shared objects file' | wc -l")
    };
    let compile = "javac -J-Xlog:class+load -cp '/opt/junit/*' *.java";
    let run_junit = "java -cp '/opt/junit/*:/tmp/lib/*:.' -Xlog:class+load Asserts";
    let commands = [
        (&*shared(compile, "com.sun.tools.javac.Main"), "1"),
        (&*shared("java -Xlog:class+load Main a b", "java.util.Scanner"), "1"),
        (
            &*shared("java -XX:SharedArchiveFile= -Xlog:class+load Main a b", "java.util.Scanner"),
            "0",
        ),
        (&*shared(run_junit, "org.junit.jupiter.api.Assertions"), "1"),
    ];
    expect("java", &[("Main.java", JAVA_PROGRAM), ("Asserts.java", uses_junit)], &commands).await;
}

#[tokio::test]
async fn java_builds_the_same_classes_prints_the_same_and_keeps_its_optimising_compiler() {
    let files = [("Main.java", JAVA_PROGRAM), ("Lacks.java", "class Lacks { Scanner in; }")];
    let commands = [
        ("same javac Lacks.java", "1"),
        ("same javac Main.java && cp /tmp/tuned/Main.class .", "0"),
        ("same java Main 'two words' '*'", "0"),
        ("same java -cp '/opt/junit/*:.' Main throws", "1"),
        ("same java Absent", "1"),
        ("java -XX:+PrintFlagsFinal Main a b | awk '/ TieredStopAtLevel / { print $4 }'", "4"),
    ];
    expect("java", &files, &commands).await;
}

/// The image is read-only, so a module without its bytecode would be compiled at every start.
#[tokio::test]
async fn python_and_pytest_start_from_bytecode() {
    let sources = "python3 -v -c 'import pytest, unittest.mock' 2>&1 | grep '^# code object from'";
    let commands = [
        (&*format!("{sources} | grep -v '[.]pyc' | wc -l"), "0"),
        (&*format!("{sources} | grep -c '/pytest/__pycache__/__init__'"), "1"),
    ];
    expect("python", &[("main.py", "")], &commands).await;
}
