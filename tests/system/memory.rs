//! Tests that a dispatcher's memory stays bounded, however large, many or slow its requests are.
//!
//! A debug build reads JSON slowly, so the loads and the budget are a tenth of the real ones.

use axum::body::Bytes;
use futures::future::join_all;
use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::probes::retrying;
use crate::support::fleet::{Fleet, Overrides, answer};
use crate::support::{assignment, eventually, prints, submission};

const MIB: usize = 1 << 20;

const A_TENTH: Overrides = &[("HTTP__MEMORY_MB", "32"), ("HTTP__PATIENCE_S", "100")];

async fn start(overrides: Overrides<'_>) -> Fleet {
    let fleet = Fleet::start(overrides).await;
    fleet.post("/configs", &assignment(json!([prints("true", "")]), Value::Null)).await;
    fleet
}

/// Returns text that compresses no better than a student's binary file in base64.
fn noise(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let block = String::from_iter((0..bytes.min(4 * MIB)).map(|_| random.alphanumeric()));
    block.repeat(bytes.div_ceil(block.len()))[..bytes].to_owned()
}

#[track_caller]
fn assert_bounded(fleet: &Fleet, before: u64, load: &str) {
    let grown = (fleet.dispatcher.peak_bytes() - before) as usize / MIB;
    println!("{load}: the dispatcher grew by {grown} MiB");
    assert!(grown < 96, "{load}: {grown} MiB");
}

/// Sends the start of a request on a connection that takes next to nothing unless it is read.
async fn begin(fleet: &Fleet, line: &str, rest: &str) -> TcpStream {
    let address = fleet.api.split('/').nth(2).unwrap();
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(16 * 1024).unwrap();
    let mut connection = socket.connect(address.parse().unwrap()).await.unwrap();
    let start = format!("{line} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n{rest}");
    connection.write_all(start.as_bytes()).await.unwrap();
    connection
}

async fn status_line(connection: &mut TcpStream) -> String {
    let mut start = [0; 12];
    eventually("a status", connection.read_exact(&mut start)).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[tokio::test]
async fn many_large_uploads_and_downloads_take_turns_and_small_requests_go_on() {
    let fleet = start(A_TENTH).await;
    let before = fleet.dispatcher.peak_bytes();
    let body = Bytes::from(submission(&noise(14 * MIB / 10)).to_string());
    let until_served = async |method: Method, path: &str, body: Bytes| {
        loop {
            let mut reply =
                fleet.request(method.clone(), path).body(body.clone()).send().await.unwrap();
            let mut bytes = 0;
            while let Some(piece) = reply.chunk().await.unwrap() {
                bytes += piece.len();
            }
            match reply.status().as_u16() {
                503 => assert!(reply.headers().contains_key("retry-after")),
                status => return (status, bytes / MIB),
            }
        }
    };
    let uploads =
        join_all((0..32).map(|_| until_served(Method::POST, "/submissions", body.clone())));
    let small = async {
        retrying("an upload", async || {
            fleet.get("/submissions").await["submissions"].get(0).map(drop)
        })
        .await;
        fleet.post("/submissions", &submission("")).await["id"].as_u64().unwrap()
    };
    let (uploaded, small_id) = tokio::join!(uploads, small);
    assert!(uploaded == [(200, 0); 32] && small_id < 33, "{uploaded:?} {small_id}");
    assert_bounded(&fleet, before, "32 uploads");

    let downloads = (0..32).map(|_| until_served(Method::GET, "/submissions/1", Bytes::new()));
    assert_eq!(join_all(downloads).await, [(200, 1); 32]);
    assert_bounded(&fleet, before, "32 downloads");
}

#[tokio::test]
async fn a_client_that_stops_sending_or_reading_is_cut_off_and_its_memory_goes_to_the_next() {
    let fleet = start(&[("HTTP__MEMORY_MB", "16"), ("HTTP__PATIENCE_S", "2")]).await;
    let large = submission(&noise(12 * MIB));
    let start_of_body = format!("Content-Length: {}\r\n\r\n{}", 12 * MIB, " ".repeat(MIB));
    let mut without_headers = begin(&fleet, "GET /api/v1/health", "").await;
    let mut stalled = begin(&fleet, "POST /api/v1/submissions", &start_of_body).await;
    fleet.post("/submissions", &submission("")).await;
    assert_eq!(status_line(&mut stalled).await, "408");
    let id = retrying("an upload", async || {
        answer(fleet.request(Method::POST, "/submissions").json(&large)).await.1["id"].as_u64()
    })
    .await;

    let mut deaf = begin(&fleet, &format!("GET /api/v1/submissions/{id}"), "\r\n").await;
    assert_eq!(status_line(&mut deaf).await, "200");
    fleet.get("/submissions/1").await;
    // The deaf client holds the whole pool, so this is served only once that has been cut off.
    let read = async || answer(fleet.request(Method::GET, &format!("/submissions/{id}"))).await;
    retrying("a download", async || (read().await.0 == 200).then_some(())).await;
    let mut received = Vec::new();
    drop(deaf.read_to_end(&mut received).await);
    assert!(received.len() < 12 * MIB);
    drop(eventually("the end of a connection", without_headers.read_to_end(&mut received)).await);
}

fn external(feedback: &str) -> Value {
    json!({"grading_config_id": 1, "external_user_id": "1", "username": "student", "language": "python",
           "status": "completed", "final_score": 70, "execution_time_ms": 1, "feedback": feedback})
}

#[tokio::test]
async fn pages_of_large_results_are_sent_in_parts_and_hold_each_submission_once() {
    let fleet = start(A_TENTH).await;
    let before = fleet.dispatcher.peak_bytes();
    let result = external(&"feedback ".repeat(10_000));
    for _ in 0..40 {
        fleet.post("/submissions/external-results", &result).await;
    }
    let ids = async |query: &str| {
        let page = fleet.get(&format!("/submissions/user/1?{query}")).await;
        Vec::from_iter(page.as_array().unwrap().iter().map(|it| it["id"].as_u64().unwrap()))
    };
    for (query, oldest, newest) in [
        ("limit=16&offset=3", 22, 37),
        ("limit=9", 32, 40),
        ("offset=24", 1, 16),
        ("offset=40", 1, 0),
    ] {
        assert_eq!(ids(query).await, Vec::from_iter((oldest..=newest).rev()), "{query}");
    }
    let mut unread =
        join_all((0..32).map(|_| begin(&fleet, "GET /api/v1/submissions/user/1", "\r\n"))).await;
    assert_eq!(status_line(&mut unread[0]).await.len(), 3);
    let read = unread
        .iter_mut()
        .map(async |it| tokio::io::copy(it, &mut tokio::io::sink()).await.unwrap());
    assert!(join_all(read).await.iter().all(|&bytes| bytes > 3 * MIB as u64));
    assert_bounded(&fleet, before, "32 pages");
}

#[tokio::test]
async fn hundreds_of_clients_follow_trails_to_their_large_results() {
    let fleet = start(A_TENTH).await;
    let before = fleet.dispatcher.peak_bytes();
    let mut bulky = submission("");
    bulky["metadata"] = json!({"notes": "note ".repeat(40_000)});
    for _ in 0..10 {
        fleet.submit(&bulky).await;
    }
    let follow = async |index: usize| {
        let mut connection =
            begin(&fleet, &format!("GET /api/v1/submissions/{}/events", 1 + index % 10), "\r\n")
                .await;
        assert_eq!(status_line(&mut connection).await, "200");
        connection
    };
    let followers: Vec<_> = stream::iter(0..500).map(follow).buffer_unordered(50).collect().await;
    fleet.post("/submissions/cancel", &json!({"external_user_id": "1"})).await;
    let read = followers
        .into_iter()
        .map(async |mut it| tokio::io::copy(&mut it, &mut tokio::io::sink()).await.unwrap());
    assert!(join_all(read).await.iter().all(|&bytes| bytes > 200_000));
    assert_bounded(&fleet, before, "500 followers");
}
