//! Tests programs that misbehave. Each gets its verdict, harms no later test or neighbour, and is
//! never mistaken for a fault of the platform.

use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::probes::containers::{Containers, HOLD};
use crate::probes::local::TestDir;
use crate::sandbox::{judge, python, with};
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, submission};

fn limited(command: &str, limits: Value) -> Value {
    with(prints(command, "never"), "limits", limits)
}

fn writes(command: &str) -> Value {
    json!({"name": "test", "type": "expect_file_artifact", "program_command": command,
           "artifact_path": "out", "match_mode": "contains"})
}

/// Follows each case with a test that shows that the sandbox is unharmed. That test needs processes
/// and memory, and must see no other process.
async fn judge_each_with_a_witness(cases: &[(Value, &str)]) {
    let others = "[p for p in os.listdir('/proc') if p.isdigit() and int(p) not in (1, os.getpid(), os.getppid())]";
    let witness =
        (python(&format!("import os; x = b'x' * (64 << 20); print({others})"), "[]"), "accepted");
    judge(&Vec::from_iter(cases.iter().flat_map(|case| [case.clone(), witness.clone()])), &[])
        .await;
}

#[tokio::test]
async fn programs_that_never_stop_or_leave_processes_behind() {
    let briefly = |command| limited(command, json!({"wall_s": 0.5}));
    judge_each_with_a_witness(&[
        (briefly("trap '' TERM INT; while :; do :; done"), "time_limit"),
        (briefly("exec >&- 2>&-; sleep 600"), "time_limit"),
        (briefly("kill -STOP $$"), "time_limit"),
        (prints("yes", ""), "output_limit"),
        (
            with(prints("yes >&2", ""), "limits", json!({"wall_s": 2, "output_kb": 1})),
            "output_limit",
        ),
        (
            briefly(
                "exec python3 -c 'import os\nwhile True:\n try: os.fork()\n except OSError: pass'",
            ),
            "time_limit",
        ),
        (prints("for i in $(seq 500); do sleep 600 & done", ""), "runtime_error"),
        (prints("setsid sh -c 'sleep 600 &' >/dev/null 2>&1", ""), "accepted"),
        (prints("sleep 600 & echo done", "done"), "accepted"),
        (
            prints(
                "for s in KILL STOP TERM CHLD; do kill -$s 1 || echo refused; done | uniq",
                "refused",
            ),
            "accepted",
        ),
        (prints("kill -KILL -1; echo x > /proc/1/fd/1 || echo refused", "refused"), "accepted"),
    ])
    .await;
}

#[tokio::test]
async fn programs_that_fill_memory_and_disk() {
    let tightly = |command| (limited(command, json!({"memory_mb": 8, "cpu_s": 2})), "memory_limit");
    let segments = "import ctypes; c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p\n\
        while (id := c.shmget(0, 8 << 20, 0o600)) >= 0: ctypes.memset(c.shmat(id, None, 0), 1, 8 << 20)";
    judge_each_with_a_witness(&[
        (python("x = []\nwhile True: x.append(b'x' * (1 << 20))", ""), "memory_limit"),
        tightly("cat /dev/zero > /app/a"),
        tightly("exec cat /dev/zero > /tmp/a"),
        tightly("while :; do echo xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx; done > b"),
        tightly("for i in $(seq 20); do cat /dev/zero > /dev/shm/$i & done; wait; exit 1"),
        (prints("cat /dev/zero > /app/c; cat /dev/zero > /tmp/c; cat /dev/zero > /dev/shm/c", ""), "runtime_error"),
        (prints("seq 60000 | xargs touch", ""), "runtime_error"),
        (python(segments, ""), "accepted"),
    ])
    .await;
}

/// When many small processes fill the memory, the kernel may kill the agent as the largest one.
#[tokio::test]
async fn a_program_that_brings_its_whole_sandbox_down() {
    let unmarked = "echo 0 > /proc/self/oom_score_adj; for i in $(seq 100); do cat /dev/zero > $i & done; wait; exit 1";
    let tests = json!([
        limited(unmarked, json!({"memory_mb": 32})),
        prints("cat built /tmp/a main.py", "xyz")
    ]);
    let setup = json!({"python": {"setup_commands": ["printf x > built"]}, "assets": [{"source": "a", "target": "/a"}]});
    let dir = TestDir::with(&assignment(tests, setup));
    dir.write("a", "y");
    dir.write("main.py", "z");
    assert_eq!(
        dir.grade(&[".", "main.py"], &[]).await.rows(),
        ["main.py python 50.00 1/2 memory limit ×1"]
    );
}

#[tokio::test]
async fn an_artifact_must_be_a_small_regular_file_of_the_programs_own() {
    judge_each_with_a_witness(&[
        (writes("ln -s /etc/passwd out"), "wrong_answer"),
        (writes("rm out; ln -s /proc/1/environ out"), "wrong_answer"),
        (writes("rm out; mkfifo out"), "wrong_answer"),
        (writes("rm out; mkdir out"), "wrong_answer"),
        (writes("rmdir out; truncate -s 1T out"), "wrong_answer"),
        (writes("rm out; echo x > out"), "accepted"),
    ])
    .await;
}

#[tokio::test]
async fn a_program_reaches_no_asset_listener_neighbour_or_predecessor() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let assets = tempfile::tempdir().unwrap();
    std::fs::write(assets.path().join("a"), "intact").unwrap();
    let fleet = Fleet::start(&[
        ("ASSETS__DIR", assets.path().to_str().unwrap()),
        ("WORKER__SLOTS", "2"),
        ("SANDBOX__WARM", "0"),
        ("SANDBOX__ISOLATION", &std::env::var("TEST_ISOLATION").unwrap_or("nested".into())),
    ])
    .await;
    let _worker = fleet.worker(&[]).await;
    let tests = json!([
        prints(
            "a=/tmp/d/a; echo x > $a; chmod 666 $a; rm -f $a; mv /tmp/d /tmp/e; cat $a",
            "intact"
        ),
        python(
            &format!(
                "import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})) != 0)"
            ),
            "True"
        ),
        prints(
            "find /app /tmp /dev/shm -name 'left*'; touch /app/left /tmp/left /dev/shm/left",
            ""
        ),
        prints("sh main.py", ""),
    ]);
    fleet
        .post(
            "/configs",
            &assignment(tests, json!({"assets": [{"source": "a", "target": "/d/a"}]})),
        )
        .await;

    let mut neighbour = fleet.submit(&submission(HOLD)).await;
    for _ in 0..3 {
        neighbour.trail.until("test_finished").await;
    }
    let containers = Containers::of(&fleet).await;
    let [held] = containers.running().await.try_into().unwrap();
    for vandal in ["kill -KILL -1; exit 1", "cat /dev/zero > /tmp/x; tail /dev/zero"] {
        let finished =
            fleet.submit(&submission(vandal)).await.trail.until("finished").await.pop().unwrap();
        assert_eq!(
            [&finished["attempt"], &finished["data"]["final_score"]],
            [&json!("1"), &json!(75.0)]
        );
    }
    containers.release_in(&held).await;
    assert_eq!(neighbour.result().await["final_score"], 100.0);
    assert!(futures::FutureExt::now_or_never(listener.accept()).is_none());
}
