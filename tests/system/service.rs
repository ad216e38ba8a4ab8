//! Tests requests to a student's server in a real sandbox.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

/// Answers each path with exactly the bytes that it is meant to show.
const SERVER: &str = r#"
import os, socket, sys, threading, time
OK = b"HTTP/1.1 200 OK\r\n"
def answer(peer):
    stream = peer.makefile("rb")
    path = stream.readline().split()[1].decode()
    headers = dict(line.decode().strip().split(": ") for line in iter(stream.readline, b"\r\n"))
    body = stream.read(int(headers["Content-Length"]))
    if path == "/length": peer.sendall(OK + b'\r\n{"n": %d}' % len(body))
    if path == "/chunks": peer.sendall(OK + b'Transfer-Encoding: chunked\r\n\r\n3\r\n{"n\r\n5\r\n": 1}\r\n0\r\n\r\n')
    if path == "/old": peer.sendall(b"HTTP/1.0 200 OK\n\n")
    if path == "/full": peer.sendall(OK + b"\r\n" + b"x" * 2**20)
    if path == "/large": peer.sendall(OK + b"\r\n" + b"x" * (2**20 + 1))
    if path == "/short": peer.sendall(OK + b"Content-Length: 9\r\n\r\nx")
    if path == "/words": peer.sendall(b"hello\r\n\r\n")
    if path == "/kept": peer.sendall(OK + b"Content-Length: 0\r\n\r\n"); time.sleep(600)
    if path == "/loud": print("x" * 2**24); print("x" * 2**24, file=sys.stderr); peer.sendall(OK + b"\r\n")
    if path == "/exit": print("last words", file=sys.stderr, flush=True); os._exit(3)
    if path == "/memory": b"x" * 2**30
    if path in ("/endless", "/drip"): peer.sendall(OK + b"\r\n")
    while path == "/endless": peer.sendall(b"x" * 65536)
    while path == "/drip": peer.sendall(b"x"); time.sleep(0.1)
    peer.shutdown(socket.SHUT_RDWR)
threading.excepthook = lambda _: None
listener = socket.create_server(("localhost", int(os.environ["PORT"])))
while True: threading.Thread(target=answer, args=[listener.accept()[0]]).start()
"#;

fn up(endpoint: &str) -> Value {
    json!({"name": endpoint, "type": "health_check", "endpoint": endpoint, "timeout_s": 60})
}

fn with(mut test: Value, changes: Value) -> Value {
    test.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    test
}

/// Each test comes with its score and some words of its report.
async fn check(service: Value, cases: &[(Value, u8, &str)]) {
    check_in("python", ("main.py", SERVER), service, cases).await;
}

async fn check_in(
    language: &str,
    (file, program): (&str, &str),
    service: Value,
    cases: &[(Value, u8, &str)],
) {
    let usual = json!({"command": "python3 main.py", "port": 8000, "ready_timeout_s": 60});
    let setup = json!({language: {"service": with(usual, service)}, "limits": {"memory_mb": 256}});
    let tests = cases.iter().map(|(test, ..)| test.clone()).collect();
    let head = json!({"template_name": "api,IO", "languages": [language]});
    let dir = TestDir::with(&with(assignment(tests, setup), head));
    dir.write(file, program);
    let result = dir.grade(&["--json", ".", file], &[]).await.results().remove(0);
    assert_eq!(result["status"], "completed", "{result}");
    for (index, (_, score, words)) in cases.iter().enumerate() {
        let test = &result["result_tree"]["children"]["base"]["tests"][index];
        assert!(
            test["score"] == f64::from(*score) && test["report"].as_str().unwrap().contains(words),
            "{test}"
        );
    }
}

#[tokio::test]
async fn any_valid_reply_is_read_and_a_bad_one_costs_only_its_own_test() {
    let counts =
        |n| json!({"type": "check_response_json", "expected_key": "n", "expected_value": n});
    let upload = json!({"method": "POST", "body": "é".repeat(2 << 20)});
    let cases = [
        (with(with(up("/length"), counts(4 << 20)), upload), 100, ""),
        (with(up("/chunks"), counts(1)), 100, ""),
        (up("/large"), 0, "larger than 1 MiB"),
        (up("/full"), 100, ""),
        (up("/endless"), 0, "larger than 1 MiB"),
        (up("/old"), 100, ""),
        (up("/short"), 0, "closed the connection"),
        (up("/nothing"), 0, "closed the connection"),
        (up("/words"), 0, "not valid HTTP"),
        (with(up("/drip"), json!({"timeout_s": 1})), 0, "within 1 s"),
        (up("/kept"), 100, ""),
        (up("/loud"), 100, ""),
    ];
    check(json!({}), &cases).await;
}

#[tokio::test]
async fn commands_run_beside_the_server_and_neither_ends_the_other() {
    let fetch = "python3 -c \"import urllib.request as u; print(u.urlopen('http://localhost:8000/old', b'').status)\"";
    let cases = [
        (up("/old"), 100, ""),
        (prints(fetch, "200"), 100, ""),
        (prints("setsid sleep 600 & echo left", "left"), 100, ""),
        (prints("cat /proc/[0-9]*/comm | grep -c sleep || true", "0"), 100, ""),
        (with(prints("while :; do :; done", ""), json!({"limits": {"cpu_s": 0.2}})), 0, "0.2 s"),
        (up("/old"), 100, ""),
        (up("/exit"), 0, ""),
        (prints("echo still", "still"), 100, ""),
        (up("/old"), 0, "last words"),
    ];
    check(json!({}), &cases).await;
}

#[tokio::test]
async fn a_server_that_fills_memory_fails_its_tests_and_not_the_submission() {
    let cases =
        [(up("/memory"), 0, ""), (prints("echo still", "still"), 100, ""), (up("/old"), 0, "256")];
    check(json!({}), &cases).await;
}

#[tokio::test]
async fn a_server_that_is_never_ready_is_explained() {
    for (command, patience, words) in [
        ("echo oops >&2; exit 7", 60, "exit code 7"),
        ("PORT=9000 python3 main.py", 1, "127.0.0.1:8000 within 1 s"),
    ] {
        let cases = [
            (up("/old"), 0, words),
            (prints("echo still", "still"), 100, ""),
            (up("/old"), 0, words),
        ];
        check(json!({"command": command, "ready_timeout_s": patience}), &cases).await;
    }
}

#[tokio::test]
async fn localhost_will_do_whichever_address_it_stands_for() {
    let server =
        "require('http').createServer((_, reply) => reply.end()).listen(8000, 'localhost')";
    let cases = [(up("/a"), 100, ""), (up("/b"), 100, "")];
    check_in("node", ("app.js", server), json!({"command": "node app.js"}), &cases).await;
}

#[tokio::test]
async fn a_hand_written_server_sees_no_connection_without_a_request() {
    for reading in ["peer.recv(4096).split()[1]", "pass"] {
        let server = format!(
            r#"
import socket
listener = socket.create_server(("", 8000))
while True:
    with listener.accept()[0] as peer:
        {reading}
        peer.send(b"HTTP/1.0 200 OK\r\n\r\n")
"#
        );
        let cases = [(up("/a"), 100, ""), (up("/b"), 100, "")];
        check_in("python", ("main.py", &server), json!({}), &cases).await;
    }
}
