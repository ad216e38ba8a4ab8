//! Runs the manual's steps for backing up a fleet with a database, and for restoring it.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::probes::broker::Upstream;
use crate::probes::deploy::outcome;
use crate::probes::events::Events;
use crate::probes::local::TestDir;
use crate::probes::manual::{BACKUP, commands};
use crate::probes::postgres::OwnPostgres;
use crate::probes::redis::OwnRedis;
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

struct Servers {
    postgres: OwnPostgres,
    redis: OwnRedis,
}

impl Servers {
    async fn start() -> Self {
        let (postgres, redis) = tokio::join!(OwnPostgres::start(""), OwnRedis::start("", ""));
        postgres.sql("CREATE ROLE gradefleet LOGIN").await;
        postgres.sql("CREATE DATABASE gradefleet OWNER gradefleet").await;
        Self { postgres, redis }
    }

    async fn fleet(&self, namespace: &str) -> Fleet {
        Fleet::start(&[
            ("NAMESPACE", namespace),
            ("DATABASE__URL", &self.postgres.url_of("gradefleet", "gradefleet")),
            ("REDIS__URL", &self.redis.url),
            ("DELIVERY__RESCUE_AFTER_S", "1"),
        ])
        .await
    }

    async fn follow(&self, heading: &str, dir: &TestDir) -> Result<String, String> {
        let (postgres, redis, steps) =
            (&self.postgres.id, &self.redis.id, commands(BACKUP, heading));
        let script = format!(
            r#"on_postgres() {{ docker exec -i -e PGUSER=gradefleet {postgres} "$@"; }}
            on_redis() {{ docker exec {redis} "$@"; }}
            {steps}"#
        );
        outcome(Command::new("bash").args(["-ec", &script]).current_dir(&dir.0)).await
    }
}

async fn graded(fleet: &Fleet, id: &Value) -> Value {
    let path = format!("/submissions/{id}");
    retrying("a result", async || {
        Some(fleet.get(&path).await).filter(|it| !it["graded_at"].is_null())
    })
    .await
}

/// Reads all that a client can of the assignment and of its first submission.
async fn read_back(fleet: &Fleet) -> Value {
    let trail = Events::of(fleet, "").await.rest().await;
    json!([fleet.get("/configs/task").await, fleet.get("/submissions/1").await, trail])
}

#[tokio::test]
async fn the_manuals_steps_restore_the_backup_and_give_out_no_id_again() {
    let (dir, namespace) = (TestDir::empty(), Fleet::new_namespace());
    let task = assignment(json!([prints("python main.py", "42")]), Value::Null);
    let named = |name: &str| {
        let mut other = task.clone();
        other["external_assignment_id"] = name.into();
        other
    };
    let lost = Servers::start().await;
    let old = lost.fleet(&namespace).await;
    old.post("/configs", &task).await;
    let mut worker = old.worker(ONE_AT_A_TIME).await;
    graded(&old, &old.post("/submissions", &submission("print(42)")).await["id"]).await;
    worker.signal("TERM");
    worker.process.wait().await.unwrap();
    let unfinished = old.post("/submissions", &submission("print(42) # waits")).await["id"].clone();
    let before = read_back(&old).await;
    lost.follow("Back up", &dir).await.unwrap();

    let mut worker = old.worker(ONE_AT_A_TIME).await;
    let later = old.post("/submissions", &submission("print(41)")).await["id"].clone();
    graded(&old, &later).await;
    worker.signal("TERM");
    worker.process.wait().await.unwrap();
    let later_assignment = old.post("/configs", &named("later")).await["id"].clone();
    let mut on_the_queue = submission("print(42) # only RabbitMQ keeps this");
    on_the_queue["external_user_id"] = "queued".into();
    let last = old.post("/submissions", &on_the_queue).await["id"].clone();
    let upstream = Upstream::of(&old).await;
    retrying("its message", async || (upstream.depth("interactive").await > 0).then_some(())).await;
    drop((old, lost));

    let servers = Servers::start().await;
    servers.follow("Restore", &dir).await.unwrap();
    let new = servers.fleet(&namespace).await;
    assert_eq!(read_back(&new).await, before);
    let _worker = new.worker(ONE_AT_A_TIME).await;
    assert_eq!(graded(&new, &unfinished).await["final_score"], 100.0);
    let first_of = async |path| Some(new.get(path).await[0]["id"].clone()).filter(Value::is_u64);
    let saved =
        retrying("the queued one", async || first_of("/submissions/user/queued").await).await;
    assert_eq!(graded(&new, &saved).await["final_score"], 100.0);

    let next = new.post("/submissions", &submission("")).await["id"].clone();
    assert!(next.as_u64() > last.as_u64() && saved.as_u64() > last.as_u64(), "{next} {saved}");
    assert!(new.post("/configs", &named("next")).await["id"].as_u64() > later_assignment.as_u64());
    for id in [later, last] {
        assert_eq!(answer(new.request(Method::GET, &format!("/submissions/{id}"))).await.0, 404);
    }

    let refusal = servers.follow("Restore", &dir).await.unwrap_err();
    assert!(refusal.contains("already exists"), "{refusal}");
    new.get(&format!("/submissions/{next}")).await;
}
