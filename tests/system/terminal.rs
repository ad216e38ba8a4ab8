//! Tests `gradefleet status`, `watch` and `doctor`.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::overview::imports_rubric;
use crate::probes::gate::{Gate, GateState};
use crate::probes::redis::OwnRedis;
use crate::support::fleet::{Fleet, WITHOUT_DATABASE};
use crate::support::service::gradefleet;
use crate::support::{eventually, server_variable, submission};

#[tokio::test]
async fn status_shows_lanes_and_workers_and_says_what_is_wrong() {
    let fleet = Fleet::start(&[("WORKER__SLOTS", "3"), ("WORKER__LANES", "interactive")]).await;
    let _worker = fleet.worker(&[("WORKER__NAME", "first\u{1b}[2J")]).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    fleet.submit(&submission("")).await.result().await;
    let mut bulk = submission("");
    bulk["lane"] = "bulk".into();
    fleet.post("/submissions", &bulk).await;
    let is_idle = |worker: &Value| worker["state"] == "working" && worker["busy"] == 0;
    fleet.status_when(|it| is_idle(&it["workers"][0]) && it["lanes"][1]["waiting"] == 1).await;

    let rows = fleet.command(&["status"]).await.rows();

    assert_eq!(rows[0], "interactive 0 -");
    assert!(rows[1].starts_with("bulk 1 "), "{rows:?}");
    assert_eq!(rows[4], "first\u{fffd}[2J 0/3 1 interactive working nested");
    assert!(
        rows[6].starts_with("0 running. In the last 5 minutes 1 completed and 0 failed"),
        "{rows:?}"
    );
    assert_eq!(rows[7..], ["No worker takes bulk work."]);
    assert_eq!(fleet.command(&["status", "--json"]).await.results()[0]["workers"][0]["slots"], 3);
}

#[tokio::test]
async fn watch_misses_nothing_while_it_is_cut_off() {
    let fleet = Fleet::start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    let gate = Gate::before(&fleet.api, GateState::Open).await;
    let mut watch = gradefleet();
    watch.args(["watch", "--url", &gate.url]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut watch = watch.spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut notices = BufReader::new(watch.stderr.take().unwrap()).lines();
    assert!(notices.next_line().await.unwrap().unwrap().starts_with("Watching"));

    gate.set(GateState::Closed);
    let mut odd = submission("import os");
    odd["username"] = "stu\u{1b}dent".into();
    fleet.submit(&odd).await.result().await;
    gate.set(GateState::Open);

    for expected in [
        "1 queued stu\u{fffd}dent, task, interactive lane",
        "1 started attempt 1",
        "1 completed stu\u{fffd}dent, task: 50.00",
    ] {
        let line = eventually("a line", lines.next_line()).await.unwrap().unwrap();
        assert_eq!(Vec::from_iter(line.split_whitespace().skip(1)).join(" "), expected);
    }
    let one = fleet.command(&["watch", "1"]).await.stdout;
    assert!(
        one.contains("    ✗ os\n    ✓ sys\n") && one.ends_with("Submission 1 completed: 50.00.\n"),
        "{one}"
    );
    let entries = fleet.command(&["watch", "1", "--json"]).await.results();
    assert_eq!(
        json!([entries[0]["event"], entries.last().unwrap()["event"]]),
        json!(["queued", "finished"])
    );
    let absent = fleet.command(&["watch", "9"]).await;
    assert_eq!((absent.status, absent.stderr.contains("no such submission")), (2, true));
}

#[tokio::test]
async fn doctor_passes_a_sound_machine_and_gives_a_remedy_for_each_fault() {
    let fleet = Fleet::start(&[]).await;
    let sound = fleet.command(&["doctor"]).await;
    assert_eq!(
        (sound.status, sound.stdout.matches("runs a command in a sandbox").count()),
        (0, 9),
        "{}",
        sound.stdout
    );

    let (forgetful, no_docker) =
        (OwnRedis::start("", "--maxmemory 1").await, Gate::before_docker());
    no_docker.set(GateState::Closed);
    let (amqp, redis) =
        (server_variable("GRADEFLEET_AMQP__URL"), server_variable("GRADEFLEET_REDIS__URL"));
    let (no_broker, no_redis) = (
        Gate::before(&amqp, GateState::Closed).await,
        Gate::before(&redis, GateState::Closed).await,
    );
    for (part, setting, status, remedy) in [
        ("docker", ("DOCKER_HOST", &*no_docker.url), 1, "install and start it"),
        ("docker", ("SANDBOX__RUNTIME", "absent"), 1, "unset sandbox.runtime"),
        ("docker", ("SANDBOX__IMAGES__JAVA", "gradefleet/absent"), 0, "gradefleet images build"),
        ("rabbitmq", ("AMQP__URL", &no_broker.url), 1, "start it"),
        ("rabbitmq", ("AMQP__URL", &amqp.replace("//", "//guest:secret@")), 1, "password"),
        ("redis", ("REDIS__URL", &no_redis.url), 1, "start it"),
        ("redis", ("REDIS__URL", &forgetful.url), 1, "set `appendfsync always`"),
        ("redis", ("REDIS__URL", &forgetful.url), 1, "raise `maxmemory`"),
    ] {
        let printed = fleet.command_with(&["doctor", part], &[setting, WITHOUT_DATABASE]).await;
        assert_eq!(
            (printed.status, printed.stdout.contains(remedy)),
            (status, true),
            "{}",
            printed.stdout
        );
        assert!(!printed.stdout.contains("secret"));
    }
    let without_certificates = [
        ("DOCKER_HOST", &*no_broker.url.replace("amqp://", "tcp://")),
        ("DOCKER_TLS_VERIFY", "1"),
        ("DOCKER_CERT_PATH", "absent"),
    ];
    let printed = fleet.command_with(&["doctor", "docker"], &without_certificates).await;
    assert!(printed.stdout.contains("the certificates in DOCKER_CERT_PATH"), "{}", printed.stdout);
}
