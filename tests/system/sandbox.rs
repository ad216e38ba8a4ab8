//! Tests what a program finds in its sandbox, and how its end is judged.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

/// Runs each test in one sandbox, and expects its verdict.
pub async fn judge(cases: &[(Value, &str)], variables: &[(&str, &str)]) -> Vec<Value> {
    let tests = Value::from_iter(cases.iter().map(|(test, _)| test.clone()));
    let dir = TestDir::with(&assignment(tests, Value::Null));
    dir.write("work/bytes.bin", [0, 255, 13, 10, 128]);
    let printed = dir.grade(&["--json", ".", "work"], variables).await;
    assert!(printed.status == 0, "{}{}", printed.stdout, printed.stderr);

    let results = printed.results()[0]["result_tree"]["children"]["base"]["tests"].clone();
    let results: Vec<Value> = serde_json::from_value(results).unwrap();
    for ((test, verdict), result) in cases.iter().zip(&results) {
        assert_eq!(result["metadata"]["verdict"], *verdict, "{test}\n{result}");
    }
    results
}

pub fn with(mut test: Value, key: &str, value: Value) -> Value {
    test[key] = value;
    test
}

pub fn python(code: &str, expected: &str) -> Value {
    prints(&format!("python3 -c \"{code}\""), expected)
}

#[tokio::test]
async fn a_verdict_follows_the_measured_cause_and_the_next_test_still_runs() {
    let limited = |test, limits| with(test, "limits", limits);
    let hog = || python("x = b'x' * (100 << 20)", "");
    let cases = [
        (limited(prints("while :; do :; done", ""), json!({"cpu_s": 0.2})), "time_limit"),
        (limited(prints("sleep 600", ""), json!({"wall_s": 0.2})), "time_limit"),
        (limited(prints("sleep 0.5", ""), json!({"cpu_s": 0.2})), "accepted"),
        (limited(hog(), json!({"memory_mb": 32})), "memory_limit"),
        (hog(), "accepted"),
        (limited(prints("yes", ""), json!({"output_kb": 1})), "output_limit"),
        (prints("kill -KILL $$", ""), "runtime_error"),
        (prints("echo MemoryError timeout >&2; exit 137", ""), "runtime_error"),
        (prints("echo no", "yes"), "wrong_answer"),
    ];
    let results = judge(&cases, &[]).await;
    assert!(results[0]["metadata"]["cpu_ms"].as_u64().unwrap() >= 200);
    assert!(results[4]["metadata"]["memory_kb"].as_u64().unwrap() >= 100 << 10);
}

#[tokio::test]
async fn a_program_is_confined_but_has_what_ordinary_programs_need() {
    let tests = [
        prints("id -u; pwd; ulimit -s", "65534\n/app\n65536"),
        prints("ls /sys/class/net | grep -v '^tunl\\|^sit\\|^ip6\\|^bond'", "lo"),
        prints("tail -n +2 /proc/net/route", ""),
        prints("touch /var/tmp/x 2>/dev/null || echo read-only", "read-only"),
        prints("grep -c 'NoNewPrivs:.1\\|CapEff:.0*$' /proc/self/status", "2"),
        prints("sleep 600 & echo $! > left-behind", ""),
        prints("test -e /proc/$(cat left-behind) || echo gone", "gone"),
        prints("od -An -tu1 bytes.bin | xargs", "0 255 13 10 128"),
        with(prints("wc -c < /dev/stdin", "4"), "stdin", json!("1\r\n2")),
        python("import socket; print(socket.gethostbyname('localhost'))", "127.0.0.1"),
        python("import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))", "[1]"),
    ];
    judge(&tests.map(|test| (test, "accepted")), &[]).await;
}

#[tokio::test]
async fn files_from_earlier_runs_do_not_count_as_a_programs_memory() {
    let small = with(python("x = b'x' * (8 << 20)", ""), "limits", json!({"memory_mb": 32}));
    let fill = prints("head -c 60M /dev/zero > big; seq 45000 | xargs touch", "");
    judge(&[(fill, "accepted"), (small, "accepted")], &[]).await;
}

#[tokio::test]
async fn java_and_node_can_use_most_of_the_memory_and_the_stack() {
    let java = "class Main {
        static int deep(int n) { return n == 0 ? 0 : 1 + deep(n - 1); }
        public static void main(String[] args) { System.out.println(new int[80_000_000].length + deep(100_000)); }
    }";
    let node = "const deep = (n) => n && 1 + deep(n - 1);
        const rows = Array.from({length: 4000}, () => new Array(10_000).fill(1));
        console.log(rows.length * 20_000 + deep(100_000));";
    let tests = json!([prints(
        "if [ -e Main.java ]; then java Main.java; else node index.js; fi",
        "80100000"
    )]);
    let dir =
        TestDir::with(&with(assignment(tests, Value::Null), "languages", json!(["java", "node"])));
    dir.write("Main.java", java);
    dir.write("index.js", node);

    let printed = dir.grade(&[".", "Main.java", "index.js"], &[]).await;
    assert_eq!(printed.rows(), ["Main.java java 100.00 1/1", "index.js node 100.00 1/1"]);
}

#[tokio::test]
async fn a_full_java_or_node_heap_is_a_memory_limit_and_its_message_alone_is_not() {
    let java = r#"class Main {
        public static void main(String[] args) {
            var all = new java.util.LinkedList<long[]>();
            while (args[0].equals("fills")) all.add(new long[1000]);
            if (args[0].equals("asks")) all.add(new long[1 << 30]);
            System.err.println("java.lang.OutOfMemoryError: Java heap space");
            System.exit(1);
        }
    }"#;
    let node = r#"const all = [];
        while (process.argv[2] === "fills") all.push(new Array(1000).fill(1));
        if (process.argv[2] === "asks") new Array(30_000_000).fill(0.5);
        console.error("FATAL ERROR: JavaScript heap out of memory");
        process.exit(1);"#;
    let tests = Value::from_iter(["fills", "asks", "pretends"].map(|how| {
        let commands =
            json!({"java": format!("java Main {how}"), "node": format!("node index.js {how}")});
        with(prints("", ""), "program_command", commands)
    }));
    let setup =
        json!({"limits": {"memory_mb": 192}, "java": {"setup_commands": ["javac Main.java"]}});
    let dir = TestDir::with(&with(assignment(tests, setup), "languages", json!(["java", "node"])));
    dir.write("Main.java", java);
    dir.write("index.js", node);

    let results = dir.grade(&["--json", ".", "Main.java", "index.js"], &[]).await.results();
    assert_eq!(results.len(), 2);
    for result in results {
        let tests = result["result_tree"]["children"]["base"]["tests"].as_array().unwrap();
        let verdicts = Vec::from_iter(tests.iter().map(|test| &test["metadata"]["verdict"]));
        assert_eq!(verdicts, ["memory_limit", "memory_limit", "runtime_error"], "{result}");
    }
}

#[tokio::test]
async fn tests_that_the_submissions_time_does_not_reach_are_time_limits() {
    let cases = [(prints("sleep 600", ""), "time_limit"), (prints("true", ""), "time_limit")];
    judge(&cases, &[("GRADEFLEET_LIMITS__SUBMISSION_S", "1")]).await;
}

#[tokio::test]
async fn an_operator_can_map_a_language_to_a_plain_image() {
    let tests = [
        prints("command -v python3 || echo none", "none"),
        prints("getent ahosts localhost | grep -om1 127.0.0.1", "127.0.0.1"),
    ];
    let plain = [("GRADEFLEET_SANDBOX__IMAGES__PYTHON", "gradefleet/debian:bookworm")];
    judge(&tests.map(|test| (test, "accepted")), &plain).await;
}

/// The agent starts a plain command without a shell. With a semicolon after it, it needs one.
#[tokio::test]
async fn a_command_does_the_same_with_and_without_a_shell() {
    let programs = [
        (
            "environment",
            "import os; print(sorted(os.environ.items()), os.listdir('/proc/self/fd'))",
        ),
        (
            "signals",
            "print([line for line in open('/proc/self/status') if line[:4] in 'SigISigB'])",
        ),
        ("session", "import os; os.setsid()"),
        ("group", "import os; os.setpgid(0, 0)"),
        ("crash", "import os; os.kill(os.getpid(), 11)"),
        ("pipe", "import os, signal; signal.signal(13, signal.SIG_DFL); os.kill(os.getpid(), 13)"),
        ("group-kill", "import os; os.kill(0, 0)"),
    ];
    let others =
        ["./no-such-program", "./environment.py", "./script.sh a", "/usr", "cd /", "exit 3"];
    let lines = programs.map(|(name, _)| format!("python3 {name}.py")).into_iter();
    let lines = Vec::from_iter(lines.chain(others.map(String::from)));
    let both = |line: &String| [prints(line, "never"), prints(&format!("{line};"), "never")];
    let dir = TestDir::with(&assignment(lines.iter().flat_map(both).collect(), Value::Null));
    programs.iter().for_each(|(name, code)| dir.write(&format!("work/{name}.py"), code));
    dir.write("work/script.sh", "echo $0 $1");

    let result = dir.grade(&["--json", ".", "work"], &[]).await.results().remove(0);
    let tests = result["result_tree"]["children"]["base"]["tests"].as_array().unwrap();
    assert_eq!(tests.len(), 2 * lines.len(), "{result}");
    for (line, pair) in lines.iter().zip(tests.chunks(2)) {
        let with_shell = pair[1]["report"].as_str().unwrap().replace(&format!("{line};"), line);
        assert_eq!(pair[0]["report"], with_shell, "{line}");
    }
    assert!(tests[8]["report"].as_str().unwrap().contains("Segmentation fault"), "{}", tests[8]);
}
