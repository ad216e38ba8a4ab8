//! Tests what only a fleet with a database promises. The rest of the suite runs on such a fleet
//! too.

mod history;
mod outage;
mod redis_loss;
mod referrals;
mod schema;
mod statements;

use redis::AsyncCommands;
use serde_json::{Value, json};

use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{Fleet, Overrides, postgres_url, redis};
use crate::support::{assignment, prints};

/// A program whose result differs each time that it is graded.
const UNREPEATABLE: &str = "import uuid\nprint(uuid.uuid4())";

/// Starts a fleet with a database, whose assignment `task` runs `command` and expects `1`.
async fn fleet_running(command: &str, overrides: Overrides<'_>) -> Fleet {
    let own = [("DATABASE__URL", &*postgres_url()), ("DELIVERY__RESCUE_AFTER_S", "1")];
    let fleet = Fleet::start(&[ONE_AT_A_TIME, &own, overrides].concat()).await;
    let mut test = prints(command, "1");
    test["limits"] = json!({"wall_s": 600});
    fleet.post("/configs", &assignment(json!([test]), Value::Null)).await;
    fleet
}

async fn is_in_redis(fleet: &Fleet, key: &str) -> bool {
    redis().await.unwrap().exists(format!("{}:{key}", fleet.namespace)).await.unwrap()
}

async fn await_removal(fleet: &Fleet, key: &str) {
    retrying(key, async || (!is_in_redis(fleet, key).await).then_some(())).await;
}

/// Waits until a submission has its result, and returns it.
async fn result_of(fleet: &Fleet, id: u64) -> Value {
    let path = format!("/submissions/{id}");
    let finished = async || Some(fleet.get(&path).await).filter(|it| it["graded_at"].is_string());
    retrying("a result", finished).await
}
