//! Tests a fleet that finds Redis's primary through Sentinel.

use std::path::Path;

use super::burst::Burst;
use super::host::{Host, until_logged};
use super::{until_ready, until_unready};
use crate::probes::events::Events;
use crate::probes::gate::{Gate, GateState};
use crate::probes::redis::redis_cli;
use crate::probes::{docker, retrying};
use crate::support::fleet::Fleet;
use crate::support::server_variable;

#[tokio::test]
async fn every_job_ends_once_when_the_primary_is_killed_in_mid_burst() {
    lose_the_primary("kill").await;
}

#[tokio::test]
#[ignore = "slow: `make soak` runs it"]
async fn every_job_ends_once_when_the_primary_freezes_in_mid_burst() {
    lose_the_primary("pause").await;
}

/// Runs a primary, two replicas and three sentinels, and gives the primary this Docker command.
async fn lose_the_primary(command: &str) {
    let mut host = Host::with_ports(6).await;
    let ports = host.ports.clone();
    let options = |port| format!("--port {port} --requirepass data --masterauth data");
    let primary = host.start_redis(&[], &options(ports[0])).await;
    for &port in &ports[1..3] {
        let options = format!("{} --replicaof 127.0.0.1 {}", options(port), ports[0]);
        until_logged(&host.start_redis(&[], &options).await, "Finished with success", 1).await;
    }
    let mut sentinels = Vec::new();
    for port in &ports[3..] {
        let config = format!(
            "port {port}\nrequirepass watch\nsentinel monitor main 127.0.0.1 {} 2\n\
             sentinel auth-pass main data\nsentinel down-after-milliseconds main 2000\n\
             sentinel failover-timeout main 5000",
            ports[0]
        );
        sentinels.push(start_sentinel(&mut host, &[], &config).await);
    }
    for sentinel in &sentinels {
        until_logged(sentinel, "+slave ", 2).await;
        until_logged(sentinel, "+sentinel ", 2).await;
    }

    // The first sentinel in the list hangs, and the second is dead.
    let real = Vec::from_iter(ports[3..].iter().map(|port| format!("127.0.0.1:{port}")));
    let behind_gate = format!("redis://{}", real[0]);
    let hung = Gate::before(&behind_gate, GateState::Holding).await;
    let dead = Gate::before(&behind_gate, GateState::Closed).await;
    let hosts = format!("{},{},{}", hung.url, dead.url, real.join(",")).replace("redis://", "");
    let url = format!("redis+sentinel://:data@{hosts}/main/2?sentinel_password=watch");
    let mut burst =
        Burst::prepare(&[("REDIS__URL", &url), ("REDIS__WAIT_FOR_REPLICAS", "1")]).await;
    let _worker = burst.fleet.worker(&[]).await;
    let feed = format!("{}/events?only=finished", burst.fleet.api);
    let mut events = Events::at(&feed, "").await.unwrap();

    burst.during(async { drop(docker(&[command, &primary]).await) }).await;
    let moved = burst.fleet.dispatcher.logs("Redis's primary has moved to").await;
    burst.send(1).await;

    let address = moved["message"].as_str().unwrap().rsplit(' ').next().unwrap();
    burst.audit(&format!("redis://:data@{address}/2")).await;
    while events.next().await.unwrap().1["request_id"] != burst.last_request_id() {}
}

#[tokio::test]
async fn over_tls_services_leave_a_replaced_primary_that_still_works_and_outlive_the_sentinel() {
    let authority = server_variable("TEST_CA_FILE");
    let volume = format!("--volume={}:/tls:ro", Path::new(&authority).parent().unwrap().display());
    let mut host = Host::with_ports(3).await;
    let [old, new, port] = [0, 1, 2].map(|index| host.ports[index].to_string());
    let tls = |port: &str| {
        format!(
            "port 0\ntls-port {port}\ntls-auth-clients no\ntls-replication yes\n\
             tls-cert-file /tls/server.pem\ntls-key-file /tls/server.key\n\
             tls-ca-cert-file /tls/ca.pem"
        )
    };
    let mut servers = Vec::new();
    for port in [&old, &new] {
        let options = format!("--{}", tls(port).replace('\n', " --"));
        servers.push(host.start_redis(&[&volume], &options).await);
    }
    let sentinel = start_sentinel(&mut host, &[&volume], &tls(&port)).await;
    let ask = async |container: &str, port: &str, command: &str| {
        let arguments = format!("--tls --cacert /tls/ca.pem -p {port} {command}");
        redis_cli(container, &Vec::from_iter(arguments.split(' '))).await
    };
    let url = format!("rediss+sentinel://127.0.0.1:{port}/main");
    let mut fleet = Fleet::start(&[("REDIS__URL", &url), ("SSL_CERT_FILE", &authority)]).await;

    until_unready(&fleet, "Redis cannot be reached").await;
    fleet
        .command(&["doctor", "redis"])
        .await
        .assert(1, &["no sentinel leads to a primary named main"]);
    let without_scheme = [("REDIS__URL", &*format!("rediss://127.0.0.1:{port}"))];
    fleet.command_with(&["doctor", "redis"], &without_scheme).await.assert(1, &["is a sentinel"]);

    ask(&sentinel, &port, &format!("sentinel monitor main 127.0.0.1 {old} 1")).await;
    until_ready(&fleet).await;
    let _worker = fleet.worker(&[("SANDBOX__WARM", "0")]).await;
    ask(&sentinel, &port, "sentinel remove main").await;
    ask(&sentinel, &port, &format!("sentinel monitor main 127.0.0.1 {new} 1")).await;
    let workers = format!("zcard {}:workers", fleet.namespace);
    let has_moved = async || (ask(&servers[1], &new, &workers).await == "1").then_some(());
    retrying("the worker's report", has_moved).await;

    fleet.dispatcher.logs("Redis's primary has moved").await;
    docker(&["kill", &sentinel, &servers[0]]).await;
    fleet.dispatcher.logs("no sentinel leads to a primary").await;
    ask(&servers[1], &new, "client kill type normal").await;
    until_ready(&fleet).await;
}

async fn start_sentinel(host: &mut Host, options: &[&str], config: &str) -> String {
    let script =
        r#"echo "$0" >/tmp/sentinel.conf && exec redis-server /tmp/sentinel.conf --sentinel"#;
    let container = host.start(options, &["sh", "-c", script, config]).await;
    until_logged(&container, "Sentinel ID is", 1).await;
    container
}
