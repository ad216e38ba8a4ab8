//! Tests data that is too large for a request.

use reqwest::Method;
use serde_json::json;

use super::{assert_graded, grade_each};
use crate::probes::local::TestDir;
use crate::support::fleet::{Fleet, answer};
use crate::support::service::Service;
use crate::support::{assignment, prints, server_variable, submission};

const MIB: u64 = 1 << 20;

#[tokio::test]
async fn hundreds_of_megabytes_are_stored_once_and_pass_through_the_services_in_pieces() {
    let counts = |name: &str| {
        json!({"name": name, "type": "expect_output", "program_command": "sh main.py",
               "stdin": {"from_file": "large.in"}, "expected_output": 200 * MIB})
    };
    let tests = json!([
        counts("once"),
        counts("again"),
        prints("wc -c </tmp/set.bin", &(150 * MIB).to_string())
    ]);
    let assets = json!([{"source": "set.bin", "target": "/set.bin"}]);
    let dir =
        TestDir::with(&assignment(tests, json!({"assets": assets, "limits": {"folder_mb": 200}})));
    dir.shell("yes 1234567 | head -c 200M >large.in; head -c 150M /dev/zero >set.bin");
    let [here] = grade_each(&dir, "main.py", ["wc -c"]).await;
    assert_graded(&here, 100.0, &[]);

    let cache = dir.0.path().join("cache").display().to_string();
    let fleet = Fleet::start(&[
        ("ASSETS__S3__ENDPOINT", &server_variable("TEST_S3_ENDPOINT")),
        ("ASSETS__S3__BUCKET", &uuid::Uuid::new_v4().to_string()),
        ("ASSETS__S3__ACCESS_KEY_ID", &server_variable("TEST_S3_KEY_ID")),
        ("ASSETS__S3__SECRET_ACCESS_KEY", &server_variable("TEST_S3_SECRET")),
        ("ASSETS__DISK_CACHE_DIR", &cache),
    ])
    .await;
    let worker = fleet.worker(&[]).await;
    let before = [&fleet.dispatcher, &worker].map(Service::peak_bytes);
    let push = async || fleet.command(&["push", dir.0.path().to_str().unwrap()]).await;
    push().await.assert(0, &["Sent 350.0 MiB", "version 1"]);
    let again = push().await;
    assert!(
        again.stdout.contains("unchanged") && !again.stderr.contains("Sent"),
        "{}",
        again.stderr
    );

    let (mut right, mut stops) =
        (fleet.submit(&submission("wc -c")).await, fleet.submit(&submission("head -n 1")).await);
    assert_graded(&right.result().await, 100.0, &[]);
    let stopped = stops.result().await;
    assert_eq!(
        stopped["score_vector"],
        json!({"base/once": 0.0, "base/again": 0.0, "base/test": 100.0})
    );
    assert!(stopped.to_string().len() < 100_000);
    assert_eq!(dir.shell("ls cache | wc -l").trim(), "2");
    for (service, before) in [&fleet.dispatcher, &worker].into_iter().zip(before) {
        let grown = service.peak_bytes() - before;
        println!("a service grew by {} MiB", grown / MIB);
        assert!(grown < 100 * MIB);
    }
}

#[tokio::test]
async fn an_asset_is_stored_only_under_its_own_hash_and_within_the_limit() {
    let store = TestDir::empty();
    let fleet =
        Fleet::start(&[("ASSETS__DIR", store.0.path().to_str().unwrap()), ("ASSETS__MAX_MB", "1")])
            .await;
    let put = async |fleet: &Fleet, named_for: &str, content: &str| {
        let path = format!("/assets/{}", gradefleet_fleet::digest::of_text(named_for));
        let stored = answer(fleet.request(Method::PUT, &path).body(content.to_owned())).await.0;
        (stored, answer(fleet.request(Method::GET, &path)).await.0)
    };
    let large = "x".repeat(MIB as usize + 1);
    assert_eq!(put(&fleet, "one", "another").await, (422, 404));
    assert_eq!(put(&fleet, &large[..], &large).await, (413, 404));
    assert_eq!(put(&fleet, "one", "one").await, (200, 200));
    assert_eq!(store.shell("find . -type f -exec cat {} +"), "one");
    drop(fleet);
    assert_eq!(put(&Fleet::start(&[]).await, "one", "one").await, (501, 501));
}

#[tokio::test]
async fn an_assignment_raises_the_size_of_the_writable_folders() {
    let fills = prints(
        "head -c 200M /dev/zero >a && rm a && head -c 200M /dev/zero >/tmp/a && echo ok",
        "ok",
    );
    for (limits, score) in [(json!({}), 0.0), (json!({"folder_mb": 256}), 100.0)] {
        let dir = TestDir::with(&assignment(json!([fills]), json!({"limits": limits})));
        assert_graded(&grade_each(&dir, "main.py", [""]).await[0], score, &[]);
    }
}

#[tokio::test]
async fn a_data_set_that_is_mapped_into_memory_is_not_the_programs_memory() {
    let setup = json!({"assets": [{"source": "set.bin", "target": "/set.bin"}], "limits": {"folder_mb": 320, "memory_mb": 64}});
    let dir = TestDir::with(&assignment(json!([prints("CMD", "-1")]), setup));
    dir.shell("truncate -s 300M set.bin");
    let maps = "import mmap, os\nprint(mmap.mmap(os.open('/tmp/set.bin', 0), 0, prot=mmap.PROT_READ).find(b'x'))";
    let [maps, reads] =
        grade_each(&dir, "main.py", [maps, "print(open('/tmp/set.bin', 'rb').read().find(b'x'))"])
            .await;
    assert_graded(&maps, 100.0, &[]);
    assert_graded(&reads, 0.0, &["emory"]);
}
