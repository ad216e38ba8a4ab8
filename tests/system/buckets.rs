//! Tests that a refusal from S3 is explained and not retried.

use axum::http::StatusCode;
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::probes::local::TestDir;
use crate::probes::mock_server::{Call, MockServer};
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, server_variable, submission};

fn config() -> Value {
    let setup = json!({"assets": [{"source": "numbers.txt", "target": "/numbers.txt"}]});
    assignment(json!([prints("cat /tmp/numbers.txt", "4")]), setup)
}

fn refuse(call: Call, status: u16, code: &str) {
    let body = format!("<Error><Code>{code}</Code><Message>internal words</Message></Error>");
    call.answer((StatusCode::from_u16(status).unwrap(), body));
}

/// The test server has no regions, so Amazon's answers are played here.
#[tokio::test]
async fn a_refusal_ends_the_first_attempt_and_a_wrong_setting_leaves_a_dead_letter() {
    let mut s3 = MockServer::start().await;
    let fleet = Fleet::start(&[
        ("ASSETS__S3__ENDPOINT", &s3.url),
        ("ASSETS__S3__BUCKET", "course"),
        ("ASSETS__S3__ACCESS_KEY_ID", "id"),
        ("ASSETS__S3__SECRET_ACCESS_KEY", "hush"),
    ])
    .await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    fleet.post("/configs", &config()).await;
    for (status, code, fault, remedy) in [
        (301, "PermanentRedirect", "platform", "assets.s3.region"),
        (400, "AuthorizationHeaderMalformed", "platform", "assets.s3.region"),
        (403, "AccessDenied", "assignment", "s3:ListBucket"),
    ] {
        let mut job = fleet.submit(&submission("")).await;
        refuse(s3.next().await, status, code);
        let last = job.trail.until("finished").await.pop().unwrap();
        let (attempt, result) = (&last["attempt"], &last["data"]);
        assert_eq!(
            json!([attempt, result["fault"], result["final_score"]]),
            json!(["1", fault, null])
        );
        let feedback = result["feedback"].as_str().unwrap();
        assert!(feedback.contains(remedy) && !feedback.contains("internal words"), "{feedback}");
        assert!(s3.calls.is_empty());
    }
    fleet.status_when(|it| it["dead_letters"]["count"] == 2).await;

    let mut job = fleet.submit(&submission("")).await;
    refuse(s3.next().await, 403, "RequestTimeTooSkewed");
    assert!(job.trail.until("retrying").await.pop().unwrap().to_string().contains("clock"));
}

#[tokio::test]
async fn wrong_credentials_and_a_missing_bucket_name_their_setting() {
    let [endpoint, key_id, secret] =
        ["TEST_S3_ENDPOINT", "TEST_S3_KEY_ID", "TEST_S3_SECRET"].map(server_variable);
    let name = uuid::Uuid::new_v4().to_string();
    let bucket = AmazonS3Builder::new().with_endpoint(&endpoint).with_allow_http(true);
    let bucket = bucket.with_access_key_id(&key_id).with_secret_access_key(&secret);
    let bucket = bucket.with_bucket_name(&name).build().unwrap();
    bucket.put(&"numbers.txt".into(), "4".into()).await.unwrap();
    let dir = TestDir::with(&config());
    dir.write("main.py", "");
    for (wrong, named) in [
        ("GRADEFLEET_ASSETS__S3__BUCKET", "assets.s3.bucket"),
        ("GRADEFLEET_ASSETS__S3__ACCESS_KEY_ID", "assets.s3.access_key_id"),
        ("GRADEFLEET_ASSETS__S3__SECRET_ACCESS_KEY", "assets.s3.secret_access_key"),
    ] {
        let variables = [
            ("GRADEFLEET_ASSETS__S3__ENDPOINT", &*endpoint),
            ("GRADEFLEET_ASSETS__S3__BUCKET", &name),
            ("GRADEFLEET_ASSETS__S3__ACCESS_KEY_ID", &key_id),
            ("GRADEFLEET_ASSETS__S3__SECRET_ACCESS_KEY", &secret),
            (wrong, "mistyped"),
        ];
        let printed = dir.grade(&["--json", ".", "main.py"], &variables).await;
        printed.assert(2, &[named]);
        let result = &printed.results()[0];
        assert_eq!(json!([result["fault"], result["final_score"]]), json!(["platform", null]));
    }
}
