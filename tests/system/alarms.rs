//! Tests RabbitMQ's memory alarm. It blocks every publisher, so the test has a broker of its own.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::gate::{Gate, GateState};
use crate::probes::{docker, retrying};
use crate::support::fleet::Fleet;
use crate::support::{assignment, eventually, prints, submission};

/// A RabbitMQ server in a container, which is removed when this value is dropped.
struct RabbitMq {
    container: String,
}

impl RabbitMq {
    async fn start() -> Self {
        let mut run =
            Vec::from_iter("run --detach --publish 127.0.0.1::5672 --volume /data".split(' '));
        for variable in [
            "PATH=/usr/lib/rabbitmq/bin:/usr/bin:/bin",
            "HOME=/data",
            "RABBITMQ_MNESIA_BASE=/data",
            "RABBITMQ_LOGS=-",
            "RABBITMQ_NODENAME=rabbit@localhost",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none -rabbit loopback_users []",
        ] {
            run.extend(["--env", variable]);
        }
        run.extend(["gradefleet/servers:latest", "rabbitmq-server"]);
        let broker = Self { container: docker(&run).await };
        retrying("RabbitMQ to start", async || {
            docker(&["logs", &broker.container]).await.contains("startup complete").then_some(())
        })
        .await;
        broker
    }

    async fn url(&self) -> String {
        format!("amqp://{}/%2f", docker(&["port", &self.container, "5672"]).await)
    }

    async fn allow_memory(&self, share: &str) {
        docker(&["exec", &self.container, "rabbitmqctl", "set_vm_memory_high_watermark", share])
            .await;
    }
}

impl Drop for RabbitMq {
    fn drop(&mut self) {
        let remove = ["rm", "--force", "--volumes", &self.container];
        let _ = std::process::Command::new("docker").args(remove).output();
    }
}

#[tokio::test]
async fn an_alarm_is_reported_with_its_reason_and_all_work_ends_once_it_is_over() {
    let broker = RabbitMq::start().await;
    let url = broker.url().await;
    let gate = Gate::before(&url, GateState::Open).await;
    let mut fleet =
        Fleet::start(&[("AMQP__URL", &gate.url), ("DELIVERY__RESCUE_AFTER_S", "1")]).await;
    let direct = [("AMQP__URL", &*url)];
    fleet.command_with(&["doctor", "rabbitmq"], &direct).await.assert(0, &["takes messages"]);
    let config = assignment(json!([prints("CMD", "")]), Value::Null);
    fleet.post("/configs", &config).await;
    let mut upstream = Upstream::at(&url, &fleet).await;
    upstream.publish("interactive", request("early", submission(""), config)).await;

    broker.allow_memory("0").await;
    fleet.post("/submissions", &submission("")).await;
    fleet.dispatcher.logs("has an alarm, and takes no messages while it is low on memory").await;
    let status = fleet
        .status_when(|it| it["rabbitmq_alarm"] == "low on memory" && it["rabbitmq_up"] == true)
        .await;
    assert_eq!(status["dead_letters"]["count"], 0);
    let connections = gate.connections();
    let mut jobs = Vec::new();
    for _ in 0..3 {
        jobs.push(fleet.submit(&submission("")).await);
    }
    fleet.command(&["status"]).await.assert(0, &["RabbitMQ has an alarm: it is low on memory"]);
    fleet
        .command_with(&["doctor", "rabbitmq"], &direct)
        .await
        .assert(1, &["low on memory", "alarms"]);
    let metrics = reqwest::get(fleet.api.replace("/api/v1", "/metrics")).await.unwrap();
    assert!(metrics.text().await.unwrap().contains("gradefleet_rabbitmq_alarm 1"));
    assert_eq!(fleet.request(Method::GET, "/ready").send().await.unwrap().status(), 200);

    // A worker grades what the queue already holds. One that waits to reply can still be stopped.
    let mut worker = fleet.worker(&direct).await;
    worker.logs("has an alarm").await;
    let tells =
        |it: &Value| it["workers"][0]["reason"].as_str().is_some_and(|it| it.contains("alarm"));
    assert_eq!(fleet.status_when(tells).await["workers"][0]["state"], "working");
    worker.signal("TERM");
    assert!(eventually("its end", worker.process.wait()).await.unwrap().success());
    let mut worker = fleet.worker(&direct).await;
    worker.logs("has an alarm").await;

    broker.allow_memory("0.9").await;
    assert_eq!(upstream.reply().await["final_score"], 100.0);
    for mut job in jobs {
        let last = job.trail.until("finished").await.pop().unwrap();
        assert_eq!(json!([last["attempt"], last["data"]["final_score"]]), json!(["1", 100.0]));
    }
    let is_done = |it: &Value| it["rabbitmq_alarm"].is_null() && it["lanes"][0]["waiting"] == 0;
    assert_eq!(fleet.status_when(is_done).await["dead_letters"]["count"], 0);
    assert_eq!(gate.connections(), connections);
}
