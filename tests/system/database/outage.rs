//! PostgreSQL is away for a while.

use futures::FutureExt;
use reqwest::Method;
use serde_json::{Value, json};

use super::{await_removal, fleet_running, is_in_redis, result_of};
use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::gate::{Gate, GateState};
use crate::probes::label;
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::support::fleet::{answer, postgres_url};
use crate::support::{assignment, prints, submission};

#[tokio::test]
async fn accepted_work_finishes_and_is_neither_shown_nor_trimmed_until_it_is_safe() {
    let gate = Gate::before(&postgres_url().replace("postgres@", ""), GateState::Open).await;
    let mut lms = MockServer::start().await;
    let settings = [
        ("DATABASE__URL", &*gate.url.replace("//", "//postgres@")),
        ("RETENTION__HISTORY_MB", "0"),
        ("WEBHOOKS__LMS__URL", &lms.url),
        ("WEBHOOKS__LMS__SECRETS", WEBHOOK_SECRET),
    ];
    let fleet = fleet_running("CMD", &settings).await;
    let mut worker = fleet.worker(&[]).await;
    let mut held = assignment(json!([prints(&format!("{HOLD}; echo 1"), "1")]), Value::Null);
    held["criteria_config"]["base"]["tests"][0]["limits"] = json!({"wall_s": 600});
    held["webhooks"] = json!(["lms"]);
    let mut upstream = Upstream::of(&fleet).await;
    upstream.publish("interactive", request("held", submission(""), held)).await;
    let mut raw_trail = fleet.stream("trail:held").await;
    raw_trail.until("GradeStep running").await;
    let mut waiting = fleet.submit(&submission("print(1)")).await;
    let mut viewer = Events::of(&fleet, "").await;

    gate.set(GateState::Closed);
    let refused = fleet.request(Method::POST, "/submissions").json(&submission(""));
    let (refused, ready) =
        tokio::join!(answer(refused), answer(fleet.request(Method::GET, "/ready")));
    assert_eq!((refused.0, ready.0), (503, 503));
    Containers::of(&fleet).await.release().await;
    let committed = raw_trail.until("finished").await.pop().unwrap();
    worker.logs("the job is postponed").await;
    waiting.trail.until("finished").await;

    fleet
        .status_when(|it| it["database"]["up"] == false && it["database"]["unrecorded"] == 2)
        .await;
    assert!(is_in_redis(&fleet, "trail:held").await);
    while label(&viewer.next().await.unwrap().1) != "FeedbackStep success" {}
    while let Some(Some((_, entry))) = viewer.next().now_or_never() {
        assert_ne!(entry["event"], "finished");
    }
    assert!(upstream.reply().now_or_never().is_none() && lms.calls.is_empty());

    gate.set(GateState::Open);
    assert_eq!(upstream.reply().await, committed["data"]);
    assert_eq!(lms.next().await.json()["data"], committed["data"]);
    assert_eq!(viewer.rest().await.pop().unwrap().1["data"], committed["data"]);
    assert_eq!(result_of(&fleet, 2).await["final_score"], 100.0);
    fleet.submit(&submission("")).await.result().await;
    await_removal(&fleet, "trail:held").await;
}
