//! Tests an `amqp.url` that names several nodes.

use serde_json::Value;

use super::burst::Burst;
use super::host::{Host, until_logged};
use crate::probes::docker;
use crate::probes::gate::{Gate, GateState};
use crate::support::server_variable;

const STARTED: &str = "Server startup complete";

#[tokio::test]
async fn a_hung_and_a_dead_node_are_passed_over_and_doctor_names_them() {
    let live = server_variable("GRADEFLEET_AMQP__URL");
    let hung = Gate::before(&live, GateState::Holding).await;
    let dead = Gate::before(&live, GateState::Closed).await;
    let nodes = [&hung.url, &dead.url, &live].map(|url| url.split('/').nth(2).unwrap());
    let url = live.replace(nodes[2], &nodes.join(","));
    let mut burst = Burst::prepare(&[("AMQP__URL", &url)]).await;
    let _worker = burst.fleet.worker(&[]).await;

    burst.send(2).await;

    burst.audit(&server_variable("GRADEFLEET_REDIS__URL")).await;
    let [hung, dead] = [nodes[0], nodes[1]].map(|node| format!("! at {node},"));
    burst.fleet.command(&["doctor", "rabbitmq"]).await.assert(0, &["✓ RabbitMQ", &hung, &dead]);
}

#[tokio::test]
#[ignore = "slow: `make soak` runs it"]
async fn every_job_ends_once_when_three_nodes_lose_their_leader_in_mid_burst() {
    let mut host = Host::with_ports(3).await;
    // The nodes find each other through this daemon, which must outlive each of them.
    host.run(&["epmd", "-daemon"]).await;
    let mut nodes = Vec::new();
    for index in 0..3 {
        nodes.push(start_node(&mut host, index).await);
    }
    let hosts = Vec::from_iter(host.ports.iter().map(|port| format!("127.0.0.1:{port}")));
    let mut burst =
        Burst::prepare(&[("AMQP__URL", &format!("amqp://{}/%2f", hosts.join(",")))]).await;
    let _workers = [burst.fleet.worker(&[]).await, burst.fleet.worker(&[]).await];
    let queue = format!("{}.interactive", burst.fleet.namespace);

    // Every service makes its first connection to the first node, so that node leads the queues.
    assert_eq!(leader(&nodes[1], &queue).await, 0);
    burst.during(async { drop(docker(&["kill", &nodes[0]]).await) }).await;
    burst.settle().await;

    docker(&["start", &nodes[0]]).await;
    until_logged(&nodes[0], STARTED, 2).await;
    let second = leader(&nodes[0], &queue).await;
    burst.during(async { drop(docker(&["pause", &nodes[second]]).await) }).await;

    burst.audit(&server_variable("GRADEFLEET_REDIS__URL")).await;
    assert_ne!(leader(&nodes[(second + 1) % 3], &queue).await, second);
}

/// Starts a node that joins the first one, and returns its container.
async fn start_node(host: &mut Host, index: usize) -> String {
    let config = format!(
        "listeners.tcp.default = {}\nloopback_users = none\n\
         cluster_formation.peer_discovery_backend = classic_config\n\
         cluster_formation.classic_config.nodes.1 = node0@localhost",
        host.ports[index]
    );
    let variables = [
        "PATH=/usr/lib/rabbitmq/bin:/usr/bin:/bin",
        "HOME=/data",
        "RABBITMQ_MNESIA_BASE=/data",
        "RABBITMQ_CONFIG_FILE=/data/rabbitmq.conf",
        "RABBITMQ_LOGS=-",
        &format!("RABBITMQ_NODENAME=node{index}@localhost"),
        &format!("RABBITMQ_DIST_PORT={}", 25672 + index),
        // Erlang's busy waiting would take the cores that programs are timed on.
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
    ];
    let mut options = vec!["--volume", "/data"];
    options.extend(variables.into_iter().flat_map(|variable| ["--env", variable]));
    let script = r#"umask 077 && cd /data && echo "$0" >rabbitmq.conf &&
        printf for-tests >.erlang.cookie && exec rabbitmq-server"#;
    let container = host.start(&options, &["sh", "-c", script, &config]).await;
    until_logged(&container, STARTED, 1).await;
    container
}

/// Asks a node for the index of the one that leads a queue, which must be on all three.
async fn leader(container: &str, queue: &str) -> usize {
    let list = "rabbitmqctl list_queues name leader members --formatter json";
    let listed = docker(&["exec", container, "sh", "-c", list]).await;
    let queues: Vec<Value> = serde_json::from_str(&listed).unwrap();
    let queue = queues.iter().find(|it| it["name"] == queue).unwrap();
    assert_eq!(queue["members"].as_array().unwrap().len(), 3, "{queue}");
    (0..3).find(|index| queue["leader"] == format!("node{index}@localhost")).expect(&listed)
}
