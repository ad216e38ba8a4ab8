//! Tests that the chart's containers make a working fleet.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use serde_json::{Value, json};

use super::node::{Node, Pod};
use super::{NAMESPACE, Rendered, items, text};
use crate::probes::certificates::Certificates;
use crate::probes::containers::{Containers, HOLD};
use crate::probes::deploy::{Api, http};
use crate::probes::mock_server::WEBHOOK_SECRET;
use crate::probes::{docker, docker_socket, retrying};
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, submission};

#[tokio::test]
async fn the_rendered_containers_grade_through_a_socket_and_through_mutual_tls() {
    // This fleet only lends its namespace, and keeps the fault tests from running meanwhile.
    let fleet = Fleet::start(&[]).await;
    let sandboxes = Containers::of(&fleet).await;
    let certificates = Certificates::new("DNS:docker-proxy").await;
    let chart = render(&fleet.namespace, &certificates).await;
    let mut node = Node::new(&chart, &fleet.namespace).await;

    // Without its servers a service is alive, so that it is not restarted, and gets no traffic.
    let dispatcher = node.start("Deployment", "dispatcher").await;
    let local = node.start("Deployment", "worker-local").await;
    for (pod, gate) in [(&dispatcher, "startupProbe"), (&local, "readinessProbe")] {
        pod.await_probe("livenessProbe").await;
        assert!(!pod.passes(gate).await);
    }
    let rabbitmq = node.start("StatefulSet", "rabbitmq").await;
    let redis = node.start("StatefulSet", "redis").await;
    let postgresql = node.start("StatefulSet", "postgresql").await;
    start_tls_proxy(&mut node, &certificates).await;
    let remote = node.start("Deployment", "worker-remote").await;
    for pod in [&redis, &postgresql, &local, &remote, &dispatcher, &rabbitmq] {
        pod.await_probe("startupProbe").await;
        pod.await_probe("readinessProbe").await;
    }
    let durability = ["exec", &redis.id, "redis-cli", "config", "get"];
    for (name, value) in [("appendfsync", "always"), ("maxmemory", "1073741824")] {
        assert_eq!(docker(&[&durability[..], &[name]].concat()).await, format!("{name}\n{value}"));
    }
    assert!(docker(&["logs", &rabbitmq.id]).await.contains("of 1024 MiB"), "it knows its limit");

    let api = Api {
        address: dispatcher.address("http").await,
        token: chart.secret("auth", "staff-tokens"),
    };
    let tests = json!([prints(&format!("{HOLD}; python main.py"), "42")]);
    api.post("/configs", &assignment(tests, json!({"limits": {"wall_s": 300}}))).await;
    let mut ids = Vec::new();
    for lane in ["interactive", "bulk", "bulk"] {
        let mut body = submission("print(42)");
        body["lane"] = lane.into();
        ids.push(api.post("/submissions", &body).await["id"].clone());
    }

    // Each pool runs one job, and another waits for the second pool.
    let running = async || Some(sandboxes.running().await).filter(|it| it.len() == 2);
    let held = retrying("two jobs", running).await;
    for (pool, jobs) in [("worker-local", 1), ("worker-remote", 2)] {
        let counted = async || count_as_keda_does(&chart, pool, &rabbitmq).await == Some(jobs);
        retrying("KEDA's count", async || counted().await.then_some(())).await;
    }

    // Scaling down: a worker that is told to stop stays alive until its job has a result.
    docker(&["kill", "--signal=TERM", &local.id]).await;
    retrying("a drain", async || (!local.passes("readinessProbe").await).then_some(())).await;
    assert!(local.passes("livenessProbe").await);
    for id in &held {
        sandboxes.release_in(id).await;
    }
    let next = async || sandboxes.running().await.into_iter().find(|id| !held.contains(id));
    sandboxes.release_in(&retrying("the waiting job", next).await).await;
    for id in ids {
        let path = format!("/submissions/{id}");
        let graded = async || Some(api.get(&path).await).filter(|it| !it["graded_at"].is_null());
        assert_eq!(retrying("a result", graded).await["final_score"], 100.0);
    }
    assert_eq!(docker(&["wait", &local.id]).await, "0");
    let list = api.get("/submissions").await;
    assert!(items(&list["submissions"]).iter().all(|it| it["attempt"] == 1), "{list}");

    alerts_name_real_series(&chart, &dispatcher, &remote).await;

    only_the_secret_says_who_may_manage(&chart, &rabbitmq).await;

    // PostgreSQL crashes, and then finds its folder as `fsGroup` can leave it.
    docker(&["exec", &postgresql.id, "chmod", "g+rwx", "/var/lib/postgresql/record"]).await;
    docker(&["kill", &postgresql.id]).await;
    docker(&["start", &postgresql.id]).await;
    postgresql.await_probe("readinessProbe").await;
    let count = format!(r#"SELECT count(*) FROM "{}".submissions"#, fleet.namespace);
    assert_eq!(docker(&["exec", &postgresql.id, "psql", "-Atc", &count]).await, "3");
}

async fn render(namespace: &str, certificates: &Certificates) -> Rendered {
    let values = json!({
        "settings": {
            "namespace": namespace,
            "sandbox": {"warm": 0},
            // No assignment here names this webhook, so it is never called.
            "webhooks": {"lms": {"url": "http://127.0.0.1:1/"}},
        },
        "dispatcher": {"extraEnv": [{"name": "GRADEFLEET_WEBHOOKS__LMS__SECRETS", "value": WEBHOOK_SECRET}]},
        "postgresql": {"mode": "bundled"},
        "worker": {"slots": 1},
        "workerPools": {
            "local": {"lanes": ["interactive"]},
            "remote": {"lanes": ["bulk"], "docker": {"host": "tcp://docker-proxy:2376", "tlsSecret": "tls"}},
        },
        "autoscaling": {"keda": {"enabled": true}},
        "monitoring": {"serviceMonitor": {"enabled": true}, "alerts": {"enabled": true}},
    });
    let mut chart = Rendered::with(&values.to_string()).await;
    chart.fill_secrets();
    let [ca, crt, key] = ["ca.crt", "client.crt", "client.key"]
        .map(|name| BASE64_STANDARD.encode(std::fs::read(certificates.path(name)).unwrap()));
    let data = json!({"ca.crt": ca, "tls.crt": crt, "tls.key": key});
    chart.0.push(json!({"kind": "Secret", "metadata": {"name": "tls"}, "data": data}));
    chart
}

/// KEDA's user changes nothing, and a restart replaces a password that the Secret does not have.
async fn only_the_secret_says_who_may_manage(chart: &Rendered, rabbitmq: &Pod<'_>) {
    let set_password = async |user: &str, key: &str| {
        let url = format!("http://{}/api/users/gradefleet", rabbitmq.address("management").await);
        let put = http().put(url).basic_auth(user, Some(chart.secret("rabbitmq", key)));
        let reply = put.json(&json!({"password": "another", "tags": "administrator"})).send().await;
        Some(reply.ok()?.status().as_u16())
    };
    assert_eq!(set_password("keda", "keda-password").await, Some(401));
    assert_eq!(set_password("gradefleet", "password").await, Some(204));
    assert_eq!(set_password("gradefleet", "password").await, Some(401));
    docker(&["restart", &rabbitmq.id]).await;
    rabbitmq.await_probe("readinessProbe").await;
    assert_eq!(
        retrying("RabbitMQ", async || set_password("gradefleet", "password").await).await,
        204
    );
}

/// Starts a TLS proxy to Docker. It is only on the node's network, and admits only clients of the
/// test's certificate authority.
async fn start_tls_proxy(node: &mut Node<'_>, certificates: &Certificates) {
    certificates.configure_docker_proxy();
    node.run(&[
        "--network-alias=docker-proxy".into(),
        format!("--volume={}:/tls:ro", certificates.path("").display()),
        format!("--volume={}:/docker.sock", docker_socket()),
        "--workdir=/tls".into(),
        "gradefleet/stunnel:latest".into(),
        "stunnel".into(),
        "stunnel.conf".into(),
    ])
    .await;
}

/// Asks the management API what KEDA's scaler asks for a pool's trigger, with its credentials.
async fn count_as_keda_does(chart: &Rendered, pool: &str, rabbitmq: &Pod<'_>) -> Option<u64> {
    let trigger = &chart.get("ScaledObject", pool)["spec"]["triggers"][0];
    let authentication =
        chart.get("TriggerAuthentication", text(&trigger["authenticationRef"]["name"]));
    let source = &authentication["spec"]["secretTargetRef"][0];
    assert_eq!(source["parameter"], "host");
    let host = Url::parse(&chart.secret(text(&source["name"]), text(&source["key"]))).unwrap();
    assert_eq!(host.username(), "keda");
    let service = host.domain().unwrap().strip_suffix(&format!(".{NAMESPACE}.svc")).unwrap();
    let ports = items(&chart.get("Service", service)["spec"]["ports"]);
    let port = ports.iter().find(|it| it["port"] == host.port().unwrap()).unwrap();

    let url = Url::parse_with_params(
        &format!("http://{}/api/queues/%2F", rabbitmq.address(text(&port["targetPort"])).await),
        [("page", "1"), ("use_regex", "true"), ("pagination", "false"), ("page_size", "100")]
            .into_iter()
            .chain([("name", text(&trigger["metadata"]["queueName"]))]),
    );
    let reply =
        http().get(url.unwrap()).basic_auth(host.username(), host.password()).send().await.ok()?;
    let page: Value = reply.error_for_status().unwrap().json().await.unwrap();
    items(&page["items"]).iter().map(|queue| queue["messages"].as_u64()).sum()
}

/// Every selector of ours must match a series of the job that it names, with the labels that its
/// rule groups by.
async fn alerts_name_real_series(chart: &Rendered, dispatcher: &Pod<'_>, worker: &Pod<'_>) {
    let path = text(&chart.get("ServiceMonitor", "metrics")["spec"]["endpoints"][0]["path"]);
    let scrape = async |pod: &Pod| {
        let url = format!("http://{}{path}", pod.address("telemetry").await);
        http().get(url).send().await.unwrap().text().await.unwrap()
    };
    let (of_dispatcher, of_worker) = (scrape(dispatcher).await, scrape(worker).await);
    let rules = &chart.get("PrometheusRule", "alerts")["spec"]["groups"][0]["rules"];
    for expression in items(rules).iter().map(|rule| text(&rule["expr"])) {
        for (at, _) in expression.match_indices("gradefleet_") {
            let (name, rest) = expression[at..].split_once('{').unwrap();
            let matchers = rest.split_once('}').unwrap().0;
            let grouping =
                expression[..at].rsplit_once("by (").unwrap().1.split_once(')').unwrap().0;
            let needed = Vec::from_iter(
                (matchers.split(", ").chain(grouping.split(", ")))
                    .filter(|it| !it.starts_with("namespace") && !it.starts_with("job"))
                    .map(|it| {
                        it.split_once("=~").map_or(it.replace("!=", "="), |(label, _)| label.into())
                    }),
            );
            let series = if matchers.contains("-worker-") { &of_worker } else { &of_dispatcher };
            let found = series.lines().any(|line| {
                line.split(['{', ' ']).next() == Some(name)
                    && needed.iter().all(|it| line.contains(it))
            });
            assert!(found, "there is no {name} with {needed:?} in\n{series}");
        }
    }
}
