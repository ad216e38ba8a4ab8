//! Tests recycled containers: one submission plants something, and the next looks for it.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

/// This program prints its container and user, and then whatever it finds that a new container
/// lacks.
const LOOK: &str = r#"
import getpass, os, socket
getpass.getuser()
print(socket.gethostname(), os.getuid())
found = [f"{d}/{n}" for d in ("/app", "/tmp", "/dev/shm", "/dev/mqueue") for n in os.listdir(d)]
found = [it for it in found if it not in ("/app/main.py", "/tmp/given")]
found += [p for p in os.listdir("/proc") if p.isdigit() and int(p) not in (1, os.getpid(), os.getppid())]
for table in ("sysvipc/shm", "sysvipc/msg", "sysvipc/sem", "net/unix", "net/tcp", "net/udp"):
    found += open(f"/proc/{table}").readlines()[1:]
app = os.stat("/app")
found += [it for it in os.listxattr("/app") if not it.startswith("security.")]
assert (app.st_mode, app.st_uid) == (0o40777, os.getuid()) and app.st_atime > 1e9, app
assert not found, found
socket.socket().bind(("127.0.0.1", 8000))
room = b"x" * (40 << 20)
open("/tmp/room", "wb").write(room)
"#;

/// Each entry is code that leaves something behind, and whether its container may be used again.
const PLANTS: [(&str, bool); 17] = [
    (
        "for d in ('/app', '/tmp', '/dev/shm'): os.makedirs(d + '/.a/b'); open(d + '/.a/b/c', 'w'); os.symlink('/', d + '/l'); os.mkfifo(d + '/p', 0)",
        true,
    ),
    ("open('/tmp/big', 'wb').write(b'x' * (30 << 20))", true),
    ("assert libc.mq_open(b'/q', os.O_CREAT | os.O_RDWR, 0o666, None) >= 0", true),
    ("os.system('setsid sh -c \"while :; do :; done\" >/dev/null 2>&1 &')", true),
    ("os.utime('/app', (7, 7)); os.chmod('/app', 0o1500)", true),
    (
        "s = socket.create_server(('127.0.0.1', 8000)); c = socket.create_connection(('127.0.0.1', 8000)); s.accept()[0].close(); c.recv(1); c.close()",
        true,
    ),
    ("os.makedirs('/tmp/a/b'); os.chmod('/tmp/a', 0)", false),
    ("assert libc.shmget(7, 4096, 0o1666) >= 0", false),
    ("assert libc.msgget(7, 0o1666) >= 0", false),
    ("assert libc.semget(7, 1, 0o1666) >= 0", false),
    (
        "os.setxattr('/app', 'system.posix_acl_default', struct.pack('<I' + 'HHi' * 3, 2, 1, 0, -1, 4, 0, -1, 32, 0, -1))",
        false,
    ),
    ("time.sleep(60)", false),
    ("b'x' * (200 << 20)", false),
    // Whether these are wiped or their container is replaced depends on the machine.
    ("for _ in range(3000): os.mkdir('d'); os.chdir('d')", true),
    ("for n in range(9000): open(f'/tmp/{n}', 'w')", true),
    (
        "a, b = socket.socketpair(); a.bind('\\0name'); socket.send_fds(a, [b'x'], [a.fileno(), b.fileno()])",
        true,
    ),
    (
        "s = socket.create_server(('127.0.0.1', 8000)); c = socket.create_connection(('127.0.0.1', 8000)); c.setblocking(False); c.send(b'x' * (9 << 20))",
        true,
    ),
];
const CERTAIN: usize = 13;

#[tokio::test]
async fn nothing_that_a_submission_plants_reaches_the_next() {
    let mut test = prints("CMD", "never");
    test["limits"] = json!({"wall_s": 8, "memory_mb": 128});
    let setup = json!({"assets": [{"source": "assignment.json", "target": "/given/asset"}]});
    let dir = TestDir::with(&assignment(json!([test]), setup));
    let start = "import ctypes, os, socket, struct, time\nlibc = ctypes.CDLL(None)\nprint(socket.gethostname(), os.getuid())\n";
    for (number, (plant, _)) in PLANTS.iter().enumerate() {
        dir.write(&format!("class/{number:02}-plants/main.py"), format!("{start}{plant}"));
        dir.write(&format!("class/{number:02}-seeks/main.py"), LOOK);
    }
    let settings =
        [("GRADEFLEET_SANDBOX__ISOLATION", "recycled"), ("GRADEFLEET_WORKER__SLOTS", "1")];
    let results = dir.grade(&["--json", ".", "--class", "class"], &settings).await.results();
    assert_eq!(results.len(), 2 * PLANTS.len());

    let place = |result: &Value| {
        let test = &result["result_tree"]["children"]["base"]["tests"][0];
        let printed =
            test["metadata"]["mismatch"]["actual"].as_str().and_then(|it| it.split_once(' '));
        let place =
            printed.map(|(container, user)| (container.to_owned(), user.parse::<u32>().unwrap()));
        place.ok_or_else(|| test["report"].as_str().unwrap_or("no report").to_owned())
    };
    for (number, ((plant, is_reused), pair)) in PLANTS.iter().zip(results.chunks(2)).enumerate() {
        let (container, user) =
            place(&pair[1]).unwrap_or_else(|report| panic!("after {plant}: {report}"));
        match place(&pair[0]) {
            Ok((earlier, earlier_user)) if earlier == container => {
                assert!(*is_reused && user == earlier_user + 1, "{plant}");
            }
            Ok(_) => assert!(!is_reused || number >= CERTAIN, "a new container after {plant}"),
            Err(report) => {
                assert!(report.contains("limit of") && user == 62_000, "{plant}: {report}")
            }
        }
    }
}

#[tokio::test]
async fn the_examples_get_the_same_scores_in_recycled_containers() {
    let settings =
        [("GRADEFLEET_SANDBOX__ISOLATION", "recycled"), ("GRADEFLEET_WORKER__SLOTS", "1")];
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples");
    for example in ["checker", "unit-tests"] {
        let checked =
            TestDir::empty().run(&["check", &format!("{examples}/{example}")], &settings).await;
        checked.assert(0, &["✓"]);
    }
    let (server, solution) =
        (format!("{examples}/server"), format!("{examples}/server/submissions/wrong-status"));
    let results = TestDir::empty()
        .grade(&["--json", &server, &solution, &solution], &settings)
        .await
        .results();
    assert_eq!([&results[0]["final_score"], &results[1]["final_score"]], [75.0, 75.0]);
}
