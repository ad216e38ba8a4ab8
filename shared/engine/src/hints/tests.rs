//! Tests which hints a failed run gets, and that correct work gets none.

use serde_json::{Value, json};

use super::*;
use crate::platform::End;
use crate::testing::*;

type Files<'a> = &'a [(&'a str, &'a str)];

fn hints(files: Files, command: &str, stderr: &str, locale: Locale) -> String {
    let file = |&(name, text): &(&str, &str)| File::new(name, text.to_owned());
    let submitted = Vec::from_iter(files.iter().map(file));
    let files = GradingFiles { submitted: &submitted, ..GradingFiles::default() };
    files.hints(command, b"", stderr.as_bytes(), locale).join("\n")
}

const NO_MAIN: &str = "Error: Could not find or load main class Main\n\
                       Caused by: java.lang.ClassNotFoundException: Main\n";
const NO_SYMBOL: &str = "Driver.java:3: error: cannot find symbol\n    new Calc();\n        ^\n  \
                         symbol:   class Calc\n  location: class Driver\n";
const NO_INPUT: &str = "Traceback (most recent call last):\n  \
                        File \"/app/main.py\", line 2, in <module>\n    input()\n\
                        EOFError: EOF when reading a line\n";

#[test]
fn a_common_slip_gets_one_hint_that_names_its_file_in_both_locales() {
    let misnamed = "Main.java:1: error: class Lab is public, should be declared in a file named";
    let at_import = "Traceback (most recent call last):\n  \
                     File \"<string>\", line 1, in <module>\n  \
                     File \"/app/calc.py\", line 9, in <module>\n    main()\n  \
                     File \"/app/calc.py\", line 2, in main\n    n = int(input())\nValueError: x";
    let scanner = "java.util.NoSuchElementException\n\tat java.base/java.util.Scanner.throwFor";
    let cases: &[(Files, &str, &str, &[&str])] = &[
        (
            &[("Main.java", "\u{feff}package lab.one;\r\npublic class Main {}")],
            "java Main",
            NO_MAIN,
            &["`package lab.one;`", "`Main.java`", "`Main`"],
        ),
        (
            &[("Main.java", "// package lab;\nclass Main {}")],
            "java lab.Main",
            &NO_MAIN.replace("Main\n", "lab.Main\n"),
            &["`Main`", "`package lab;`", "`Main.java`"],
        ),
        (&[("Calc.java", "package a;\nclass Calc {}")], "javac", NO_SYMBOL, &["`package a;`"]),
        (
            &[("Lab.java", "class Lab { public static void main() {} }")],
            "java Main",
            NO_MAIN,
            &["`Main`", "`Lab.java`", "`Main.java`"],
        ),
        (&[("calc.java", "class Calc {}")], "javac", NO_SYMBOL, &["`Calc.java`", "`calc.java`"]),
        (
            &[("calc.py", "def go():\n  f(input())\ntry:\n  go()")],
            "python3 -c 'import calc'",
            "",
            &["`calc.py`"],
        ),
        (&[], "javac *.java", misnamed, &["`Main.java`", "`Lab`", "`Main`"]),
        (&[], "javac *.java", &misnamed.replace("Main", "lab"), &["`lab.java`", "`Lab.java`"]),
        (&[("calc.py", "")], "python3 -c", at_import, &["`calc.py`", "__main__"]),
        (
            &[("main.py", "from calc import f\ninput()"), ("calc.py", "n = input()")],
            "python3 main.py",
            NO_INPUT,
            &["`calc.py`", "__main__"],
        ),
        (&[("calc.py", "input()")], "python3 -c 'import calc'", "", &["`calc.py`", "__main__"]),
        (&[("main.py", "input()")], "python3 main.py", NO_INPUT, &[]),
        (&[], "java Main", scanner, &["`Scanner`"]),
        (&[("run", "cd src\r\n")], "sh run", "run: 1: cd: can't cd", &["`run`", "CRLF"]),
        (
            &[("index.js", "read('n.txt')\r\n"), ("n.txt", "1\r\n")],
            "node index.js",
            "Error: unknown key '1\\r'",
            &["`n.txt`", "CRLF"],
        ),
        (
            &[("main.py", ""), ("Util.py", "")],
            "python3 main.py",
            "ModuleNotFoundError: No module named 'util'",
            &["`util.py`", "`Util.py`"],
        ),
        (
            &[("lab.py", "")],
            "python3 main.py",
            "python3: can't open file '/app/main.py': [Errno 2] No such file or directory",
            &["`main.py`", "`lab.py`"],
        ),
        (
            &[("data.txt", "")],
            "python3 main.py",
            r"FileNotFoundError: [Errno 2] No such file or directory: 'C:\\lab\\data.txt'",
            &["C:", "`data.txt`"],
        ),
        (
            &[("src/list.h", ""), ("src/list.c", "")],
            "make",
            "src/main.c:1:10: fatal error: List.h: No such file or directory",
            &["`List.h`", "`src/list.h`"],
        ),
        (
            &[("main.c.txt", "")],
            "gcc *.c",
            "cc1: fatal error: *.c: No such file or directory",
            &["`*.c`", "`main.c.txt`"],
        ),
        (&[("util.js", "")], "node .", "Cannot find module './Util'", &["`Util.js`", "`util.js`"]),
        (&[("Run.sh", "")], "./run.sh", "/bin/sh: 1: ./run.sh: not found", &["`Run.sh`"]),
        (&[("Makefile.txt", "")], "make", "and no makefile found.", &["`Makefile.txt`"]),
    ];
    for (files, command, stderr, parts) in cases {
        for (locale, label) in [(Locale::En, "**Hint:** "), (Locale::PtBr, "**Dica:** ")] {
            let hints = hints(files, command, stderr, locale);
            assert_eq!(hints.matches(label).count(), 1, "{stderr}\n{hints}");
            assert_in_order(&hints, parts);
        }
    }
}

#[test]
fn an_error_that_no_slip_explains_gets_no_hint() {
    let guarded = "def ask(): return input()\nif __name__ == '__main__':\n    input()\n";
    let cases: &[(Files, &str, &str)] = &[
        (&[("Main.java", "class Main { void main() {} }")], "java Main", NO_MAIN),
        (
            &[("Driver.java", "package b;"), ("Calc.java", "package a;\nclass Calc {}")],
            "javac",
            NO_SYMBOL,
        ),
        (&[("main.py", "import calc"), ("calc.py", guarded)], "python3 main.py", ""),
        (&[("main.py", "input()"), ("try.py", "import main")], "python3 main.py", ""),
        (&[("main.py", "1/0\r\n"), ("a.txt", "\r\n")], "python3 main.py", "ZeroDivisionError"),
        (&[("run.sh", "false\r\n")], "sh run.sh", ""),
        (&[("main.py", "")], "python3 main.py", "No module named 'numpy'"),
        (&[("main.c", "")], "./main", "/bin/sh: 1: ./main: not found"),
        (&[("list.c", "")], "make", "a.c:1:1: fatal error: list.h: No such file or directory"),
    ];
    for (files, command, stderr) in cases {
        assert_eq!(hints(files, command, stderr, Locale::En), "");
    }
}

fn handed_in(names: &[&str]) -> Value {
    let file = |name| json!({"filename": name, "content": ""});
    json!({"files": Vec::from_iter(names.iter().map(file))})
}

#[test]
fn a_missing_file_names_its_near_miss_but_never_another_required_file() {
    let config = json!({"setup_config": {"python": {"required_files": ["a1.py", "a2.py"]}}});
    let feedback = |names| graded(config.clone(), handed_in(names)).feedback.unwrap();
    assert_in_order(
        &feedback(&["A1.py", "a2.py.txt"]),
        &["- `a2.py`", "submitted `A1.py`. Capital", "submitted `a2.py.txt`.", "extra ending"],
    );
    assert!(!feedback(&["a1.py", "notes.txt"]).contains("Hint"));
}

#[test]
fn a_failed_setup_command_has_its_hint_before_its_output() {
    let config = json!({"setup_config": {"python": {"setup_commands": ["gcc main.c"]}}});
    let stderr = "cc1: fatal error: main.c: No such file or directory";
    let script = Script::running([ended(End::Exited(1), "", stderr)]);
    let (outcome, _) = script.grade(config, handed_in(&["Main.c"]));
    assert_eq!(outcome.final_score, Some(0.0));
    assert_in_order(&outcome.feedback.unwrap(), &["you submitted `Main.c`", stderr]);
}
