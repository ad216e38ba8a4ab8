//! Tests that an assignment that cannot work gives no score, and that a student's own failure stays
//! a zero.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::sandbox::with;
use crate::support::{assignment, prints};

const C_PROGRAM: (&str, &str) = ("main.c", "int main(void) { return 0; }");
const PYTHON_PROGRAM: (&str, &str) = ("main.py", "print(1)");

async fn grade(config: Value, (name, content): (&str, &str)) -> Value {
    let dir = TestDir::with(&with(config, "languages", json!(["python", "c", "java"])));
    dir.write(name, content);
    dir.grade(&["--json", ".", name], &[]).await.results().remove(0)
}

#[track_caller]
fn assert_assignments_fault(result: &Value, words: &[&str]) {
    let outcome = (&result["final_score"], &result["fault"]);
    assert_eq!(outcome, (&Value::Null, &json!("assignment")), "{result}");
    for word in words {
        assert!(result["feedback"].as_str().unwrap().contains(word), "no {word} in {result}");
    }
}

fn running(command: &str, setup: Value) -> Value {
    assignment(json!([prints(command, "1")]), setup)
}

#[tokio::test]
async fn a_tool_that_the_image_lacks_is_named_wherever_the_assignment_runs_it() {
    let built_by = |command: &str| {
        let files = json!({"Makefile": "all:\n\tcmake .\n", "build.sh": "#!/bin/sh\nninja\n"});
        running("CMD", json!({"python": {"files": files, "setup_commands": [command]}}))
    };
    let service = json!({"service": {"command": "gunicorn app:app", "port": 8000}});
    let served = assignment(
        json!([{"name": "health_check", "endpoint": "/"}]),
        json!({"python": service, "c": service, "java": service}),
    );
    let checker = json!({"language": "python", "files": {"c.rb": ""}, "command": "ruby c.rb"});
    let checked = assignment(
        json!([with(prints("CMD", "1"), "checker", json!("c"))]),
        json!({"checkers": {"c": checker}}),
    );
    let template =
        json!({"name": "own", "tests": [{"name": "lint", "script": "#!/usr/bin/lua\n"}]});
    let scripted =
        with(assignment(json!([{"name": "lint"}]), Value::Null), "templates", json!([template]));
    for (config, tool) in [
        (built_by("gcc main.c"), "'gcc'"),
        (built_by("make"), "'cmake'"),
        (built_by("./build.sh"), "'ninja'"),
        (built_by("python3 -m flake8 main.py"), "'flake8'"),
        (running("timeout 5 valgrind python3 main.py 2>&1 | tail -n 1", Value::Null), "'valgrind'"),
        (running("python3 main.py | jq . 2>/dev/null", Value::Null), "'jq'"),
        (with(served, "template_name", json!("api")), "'gunicorn'"),
        (built_by("black - < main.py | cat > out.py"), "'black'"),
        (running("valgrind ./a.out | cat; echo 1", Value::Null), "'valgrind'"),
        (checked, "'ruby'"),
        (with(scripted, "template_name", json!("own")), "'/usr/bin/lua'"),
    ] {
        let result = grade(config, PYTHON_PROGRAM).await;
        assert_assignments_fault(&result, &[tool, "gradefleet/sandbox-python:latest"]);
    }
}

#[tokio::test]
async fn a_language_that_is_listed_but_never_built_gives_no_score() {
    let other_name = json!({"c": {"setup_commands": ["gcc -o sum main.c"]}});
    let java = ("Main.java", "class Main {}");
    for (config, program, words) in [
        (running("CMD", Value::Null), C_PROGRAM, ["'a.out'", "setup_commands for c"]),
        (running("CMD", other_name), C_PROGRAM, ["'a.out'", "setup_commands for c"]),
        (running("CMD", Value::Null), java, ["'Main.class'", "setup_commands for java"]),
        (running("python3 main.py", Value::Null), C_PROGRAM, ["'python3'", "sandbox-cpp"]),
    ] {
        assert_assignments_fault(&grade(config, program).await, &words);
    }
}

#[tokio::test]
async fn a_students_own_missing_command_stays_the_students() {
    let pretends = "import os, sys\nos.system('valgrind')\n\
        for name in 'python3', 'main.py': print(f'sh: 1: {name}: not found', file=sys.stderr)\n\
        sys.exit(127)";
    let set_up_by = |language: &str, command: &str| {
        running("CMD", json!({language: {"setup_commands": [command]}}))
    };
    let makefile = ("Makefile", "all:\n\tclang main.c\n");
    let exits = "#include <stdio.h>\nint main(void) { fputs(\"sh: 1: ./a.out: not found\", stderr); return 127; }";
    for (config, program, fault) in [
        (running("CMD", Value::Null), ("main.py", pretends), Value::Null),
        (running("pypy main.py || python3 main.py", Value::Null), ("main.py", ""), Value::Null),
        (running("./run.sh", Value::Null), ("run.sh", "#!/bin/sh\npypy main.py"), Value::Null),
        (set_up_by("c", "gcc main.c"), ("main.c", exits), Value::Null),
        (set_up_by("python", "make"), makefile, json!("student")),
    ] {
        let result = grade(config, program).await;
        assert_eq!((&result["final_score"], &result["fault"]), (&json!(0.0), &fault), "{result}");
    }
}
