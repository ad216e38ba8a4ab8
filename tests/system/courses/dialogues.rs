//! Tests the template `dialogue` with programs as beginners write them.

use serde_json::json;

use super::{assert_graded, assignment_in, grade_each};
use crate::probes::local::TestDir;

const SCREEN: &str = "Name? Zoë\nAge? 19\nZoë will be 20";

fn course(language: &str, build: &str) -> TestDir {
    let steps = json!([{"expect": "Name", "type": "Zoë"}, {"expect": "Age", "type": 19}, {"expect": "Zoë"}, {"expect": 20}]);
    let test = json!({"name": "dialogue", "steps": steps, "patience_s": 1, "limits": {"cpu_s": 3}});
    let mut config = assignment_in(
        language,
        "dialogue",
        json!([test]),
        json!({language: {"setup_commands": [build]}}),
    );
    config["feedback_config"] = json!({"general": {"show_passed_tests": true}});
    TestDir::with(&config)
}

#[tokio::test]
async fn each_languages_usual_way_to_prompt_shows_the_same_terminal() {
    let c = r#"#include <stdio.h>
        int main() { char name[99]; int age; printf("Name? "); scanf("%s", name);
            printf("Age? "); scanf("%d", &age); printf("%s will be %d", name, age + 1); }"#;
    let java = r#"public class Main { public static void main(String[] a) { var in = new java.util.Scanner(System.in);
        System.out.print("Name? "); var name = in.nextLine(); System.out.print("Age? ");
        int age = in.nextInt(); System.out.println(name + " will be " + (age + 1)); } }"#;
    let node = "const io = require('readline').createInterface({input: process.stdin, output: process.stdout});
        io.question('Name? ', name => io.question('Age? ', age => { console.log(name, 'will be', +age + 1); io.close(); }));";
    let go = r#"package main
        import "fmt"
        func main() { var name string; var age int; fmt.Print("Name? "); fmt.Scan(&name)
            fmt.Print("Age? "); fmt.Scan(&age); fmt.Println(name, "will be", age+1) }"#;
    for (language, build, file, program) in [
        ("python", "true", "main.py", "print(input('Name? '), 'will be', int(input('Age? ')) + 1)"),
        ("c", "gcc main.c", "main.c", c),
        ("java", "javac Main.java", "Main.java", java),
        ("node", "true", "index.js", node),
        ("go", "go build -o a.out main.go", "main.go", go),
        (
            "shell",
            "true",
            "main.sh",
            "read -p 'Name? ' n; read -p 'Age? ' a; echo $n will be $((a + 1))",
        ),
    ] {
        let [result] = grade_each(&course(language, build), file, [program]).await;
        assert_graded(&result, 100.0, &[SCREEN]);
    }
}

#[tokio::test]
async fn the_report_says_where_the_conversation_went_astray() {
    let asks = "name = input('Name? '); age = int(input('Age? '))";
    let results = grade_each(&course("python", "true"), "main.py", [
        &format!("import time; time.sleep(0.5); print('\\033[1mHello\\033[0m'); {asks}; time.sleep(0.5); print(name, age + 1)"),
        &format!("{asks}; print(name, 120)"),
        &format!("{asks}; print(name, age + 1); input('Again? ')"),
        &format!("{asks}; print(name + age)"),
        "input('Age? ')",
        "print('Name? Age? Zoë 20')",
        "while True: pass",
    ]).await;
    let expected = [
        (100.0, "Hello\nName? Zoë\n"),
        (0.0, "should have printed `20` next, but it ended"),
        (0.0, "should have ended"),
        (0.0, "TypeError"),
        (0.0, "should have printed `Name` next, but it stopped and waited"),
        (0.0, "ended before `Zoë` could be typed"),
        (0.0, "Timeout"),
    ];
    results
        .iter()
        .zip(expected)
        .for_each(|(result, (score, part))| assert_graded(result, score, &[part]));
}

#[tokio::test]
async fn an_interactors_time_and_output_are_not_the_programs_but_its_own_sleep_is() {
    let host = "import time\nprint('x' * (30 << 20), flush=True)\n\
                for _ in range(4): input(); time.sleep(0.8); print(flush=True)\nexit(42)";
    let checkers = json!({"host": {"language": "python", "files": {"host.py": host}, "command": "python3 host.py"}});
    let test = json!({"name": "expect_output", "program_command": "CMD", "checker": "host", "interactive": true,
                      "limits": {"wall_s": 2.5, "memory_mb": 24}});
    let dir =
        TestDir::with(&assignment_in("python", "IO", json!([test]), json!({"checkers": checkers})));
    let program = |pause| {
        format!(
            "import os, time\ntime.sleep(0.5)\nwhile b'\\n' not in os.read(0, 65536): pass\n\
         for _ in range(4): time.sleep({pause}); print(flush=True); input()"
        )
    };
    let [prompt, dawdles, deaf] =
        grade_each(&dir, "main.py", [&program(0.0), &program(1.5), "import time; time.sleep(999)"])
            .await;
    assert_graded(&prompt, 100.0, &[]);
    assert_graded(&dawdles, 0.0, &["Timeout"]);
    assert_graded(&deaf, 0.0, &["Timeout"]);
}
