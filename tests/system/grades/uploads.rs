//! Tests that an upload is read as the command line reads a hand-in.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_refused, course_with};
use crate::probes::local::{TestDir, zipped};
use crate::support::fleet::answer;

type Files<'a> = &'a [(&'a str, &'a [u8])];

const UPLOADS: &str = "/assignments/a-task/uploads";

fn requiring_main() -> Value {
    json!({"languages": ["python", "c"], "setup_config": {"python": {"required_files": ["main.py"]}}})
}

#[tokio::test]
async fn an_untidy_archive_and_its_loose_files_give_what_the_command_line_sends() {
    let fleet = course_with(requiring_main()).await;
    let (_worker, student) = (fleet.worker(&[]).await, fleet.student("1"));
    let library = Vec::from_iter((0..20 << 20).map(|_| fastrand::u8(..)));
    let files: Files = &[
        ("lab (2)/src/main-1.py", b"\xff\xfep\0a\0s\0s\0"),
        ("lab (2)/src/ac\u{327}a\u{303}o.txt", b"data"),
        ("lab (2)/src/__pycache__/main.pyc", b"\0"),
        ("lab (2)/.venv/lib/big.so", &library),
        ("__MACOSX/._lab", b"\0"),
    ];
    let (dir, small) = (TestDir::empty(), [&files[..3], &files[4..]].concat());
    dir.zip("lab.zip", &small);
    let archive = dir.0.path().join("lab.zip");
    fleet
        .staff()
        .command(&["submit", "a-task", archive.to_str().unwrap(), "--user", "1"])
        .await
        .assert(0, &[]);
    let expected = student.get("/submissions/1").await;
    assert_eq!(expected["submission_files"], json!({"ação.txt": "data", "main.py": "pass"}));

    for upload in [&[("lab.zip", &*zipped(&small))], files] {
        let (status, accepted) =
            answer(student.upload(&format!("{UPLOADS}?locale=pt-BR"), upload)).await;
        assert_eq!(status, 200, "{accepted}");
        let result = student.result_of(&accepted).await;
        assert_eq!(result["submission_files"], expected["submission_files"]);
        assert_eq!(
            json!([result["final_score"], result["language"], result["locale"]]),
            json!([100.0, "python", "pt_br"])
        );
        assert!(result["submission_metadata"]["reading"]["notes"].to_string().contains("Renamed"));
    }
}

#[tokio::test]
async fn an_upload_that_cannot_be_read_says_why_and_costs_no_attempt() {
    let mut more = requiring_main();
    more["schedule"] = json!({"max_attempts": 1});
    let fleet = course_with(more).await;
    let student = fleet.student("1");
    let (archive, large) = (zipped(&[("main.py", b"pass")]), vec![b'#'; 16 << 20]);
    let cases: [(Files, &str); 8] = [
        (&[("main (1).py", b"pass")], "it lacks main.py, and has main (1).py"),
        (&[], "no file to grade"),
        (&[("lab.rar", b"Rar!")], "unpack it first"),
        (&[("lab.zip", &archive[..20])], "cannot be read"),
        (&[("main.py", b""), ("main.c", b"")], "the upload's language field"),
        (&[("main.py", b"1"), ("./main.py", b"2")], "two files called main.py"),
        (&[("main.py", b""), ("../up.py", b"")], "leaves the working directory"),
        (&[("main.py", &large)], "larger than 15 MiB"),
    ];
    for (files, cause) in cases {
        assert_refused(answer(student.upload(UPLOADS, files)).await, 422, cause);
    }
    let form = |body: Vec<u8>| answer(student.upload(UPLOADS, &[]).body(body));
    assert_refused(form(large).await, 422, "not a multipart form");
    assert_refused(form(b"--edge\r\n".into()).await, 422, "not a whole multipart form");
    assert_refused(form(vec![0; (64 << 20) + 1]).await, 413, "larger than 64 MiB");
    assert_refused(
        answer(student.request(Method::POST, UPLOADS).body("pass")).await,
        422,
        "multipart/form-data",
    );
    assert_refused(
        answer(student.upload(&format!("{UPLOADS}?user=2"), &[])).await,
        403,
        "its own user",
    );

    let both: Files = &[("main.py", b""), ("main.c", b"")];
    let send = |key| {
        answer(
            student.upload(&format!("{UPLOADS}?language=c"), both).header("Idempotency-Key", key),
        )
    };
    assert_eq!([send("k").await.1["id"].take(), send("k").await.1["id"].take()], [1, 1]);
    assert_refused(send("other").await, 409, "the limit is 1");
}
