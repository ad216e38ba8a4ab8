//! Tests a plain `redis.url` whose server stops taking writes.

use reqwest::Method;
use serde_json::{Value, json};

use super::burst::Burst;
use super::host::{Host, until_logged};
use super::{ONE_ATTEMPT, until_ready, until_unready};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::gate::{Gate, GateState};
use crate::probes::redis::{OwnRedis, redis_cli};
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

const IS_REPLICA: &str = "Redis cannot be written: the server is a read-only replica";
const LACKS_REPLICAS: &str = "Redis cannot be written: too few replicas are in step with it";
/// Nothing listens on this port in the server's container, so the server keeps its data.
const DEMOTE: [&str; 3] = ["replicaof", "127.0.0.1", "1"];
const PROMOTE: [&str; 3] = ["replicaof", "no", "one"];

#[tokio::test]
async fn a_primary_that_is_a_replica_for_a_while_pauses_the_fleet_and_costs_no_attempt() {
    let redis = OwnRedis::start("", "").await;
    let settings = [("REDIS__URL", &*redis.url), ("DELIVERY__LEASE_S", "1"), ONE_ATTEMPT];
    let fleet = Fleet::start(&[ONE_AT_A_TIME, &settings].concat()).await;
    let from_worker = Gate::before(&redis.url, GateState::Open).await;
    let mut worker = fleet.worker(&[("REDIS__URL", &from_worker.url)]).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    fleet.post("/submissions", &submission("")).await;
    let mut trail = Events::of(&fleet, "").await;
    while trail.next().await.unwrap().1["step"] != "GradeStep" {}

    redis_cli(&redis.id, &DEMOTE).await;
    until_unready(&fleet, IS_REPLICA).await;
    worker.logs(&format!("taking no work: {IS_REPLICA}")).await;
    fleet.command(&["doctor", "redis"]).await.assert(1, &[IS_REPLICA, "point redis.url"]);
    let read = fleet.request(Method::GET, "/events").send().await.unwrap();
    assert_eq!(read.status(), 503, "a replica's data must not be served");
    Containers::of(&fleet).await.release().await;
    // Each try to store the result is a new connection, and this many outlast several leases.
    from_worker.await_connections(40).await;

    redis_cli(&redis.id, &PROMOTE).await;
    until_ready(&fleet).await;
    worker.logs("ready for work").await;
    let (_, last) = trail.rest().await.pop().unwrap();
    assert_eq!(json!([last["data"]["final_score"], last["attempt"]]), json!([100.0, 1]));
}

#[tokio::test]
async fn services_leave_a_demoted_primary_for_the_server_that_its_name_now_leads_to() {
    let mut host = Host::with_ports(2).await;
    let (old, old_url) = start_redis(&mut host, 0, "").await;
    let follow = format!("--replicaof 127.0.0.1 {}", host.ports[0]);
    let (new, new_url) = start_redis(&mut host, 1, &follow).await;
    until_logged(&new, "Finished with success", 1).await;
    // Like a DNS name, a link that is moved leaves the open connections where they are.
    let folder = tempfile::tempdir().unwrap();
    let [name, to_old, to_new] = ["name", "old", "new"].map(|file| folder.path().join(file));
    let _gates = [Gate::on_socket(&to_old, &old_url), Gate::on_socket(&to_new, &new_url)];
    std::os::unix::fs::symlink(&to_old, &name).unwrap();
    let url = format!("unix://{}", name.display());
    let mut burst = Burst::prepare(&[("REDIS__URL", &url)]).await;
    let _worker = burst.fleet.worker(&[]).await;
    let feed = format!("{}/events?only=finished", burst.fleet.api);
    let mut events = Events::at(&feed, "").await.unwrap();

    let ports = Vec::from_iter(host.ports.iter().map(u16::to_string));
    let switch = async {
        // This command holds writes back until the replica has them all, and then swaps the roles.
        assert_eq!(redis_cli(&old, &["-p", &ports[0], "failover"]).await, "OK");
        until_logged(&new, "MASTER MODE enabled", 1).await;
        // From here on the old server has only stale data, which no service may go on reading.
        let demote = [&["-p", &*ports[0]], &DEMOTE[..]].concat();
        retrying("the swap", async || (redis_cli(&old, &demote).await == "OK").then_some(())).await;
        std::fs::remove_file(&name).unwrap();
        std::os::unix::fs::symlink(&to_new, &name).unwrap();
    };
    burst.during(switch).await;
    burst.send(1).await;

    burst.audit(&new_url).await;
    while events.next().await.unwrap().1["request_id"] != burst.last_request_id() {}
}

#[tokio::test]
async fn a_primary_without_the_replicas_that_it_needs_is_not_ready() {
    let mut host = Host::with_ports(2).await;
    let (primary, url) = start_redis(&mut host, 0, "").await;
    let waiting = Fleet::start(&[("REDIS__URL", &url), ("REDIS__WAIT_FOR_REPLICAS", "1")]).await;
    until_unready(&waiting, LACKS_REPLICAS).await;
    let config = assignment(json!([prints("CMD", "")]), Value::Null);
    let (status, _) = answer(waiting.request(Method::POST, "/configs").json(&config)).await;
    assert_eq!(status, if waiting.has_database() { 200 } else { 503 });

    let port = host.ports[0].to_string();
    redis_cli(&primary, &["-p", &port, "config", "set", "min-replicas-to-write", "1"]).await;
    let plain = [("REDIS__WAIT_FOR_REPLICAS", "0")];
    waiting.command_with(&["doctor", "redis"], &plain).await.assert(1, &[LACKS_REPLICAS]);

    start_redis(&mut host, 1, &format!("--replicaof 127.0.0.1 {port}")).await;
    until_ready(&waiting).await;
}

/// Starts a Redis on the host's port of this index, and returns its container and its address.
async fn start_redis(host: &mut Host, index: usize, options: &str) -> (String, String) {
    let port = host.ports[index];
    (
        host.start_redis(&[], &format!("--port {port} {options}")).await,
        format!("redis://127.0.0.1:{port}"),
    )
}
