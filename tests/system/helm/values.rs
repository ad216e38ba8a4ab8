//! Tests what the chart makes of its values.

use std::time::Duration;

use gradefleet_engine::limits::Ceilings;
use gradefleet_fleet::settings::Settings;
use serde_json::{Value, json};

use super::{
    CHART, RELEASE, Rendered, example, file_with, items, selects, template, text, value_sets,
};
use crate::probes::deploy::{printed, tool};

#[tokio::test]
async fn every_example_passes_the_strict_linter_and_gives_usable_settings() {
    for values in value_sets() {
        let file = file_with(&values);
        printed(tool("helm").args(["lint", "--strict", CHART, "--values"]).arg(file.path())).await;
        settings(&Rendered::with(&values).await);
    }
}

#[tokio::test]
async fn the_default_image_is_this_version() {
    let chart = Rendered::with("").await;
    let container = &pod(&chart, "Deployment", "worker")["spec"]["containers"][0];
    assert_eq!(container["image"], concat!("gradefleet:", env!("CARGO_PKG_VERSION")));
}

#[tokio::test]
async fn settings_of_every_type_reach_the_binary_as_they_were_written() {
    let values = r#"settings:
      namespace: "007"
      retention: {events: 25000000}
      sandbox: {cpus: 0.5, runtime: null, allowed_images: [course/*]}
      languages: {ruby: {extensions: [rb], image: "ruby:3", run: ruby main.rb}}
      delivery: {retry_delays_s: [2, 1000000]}
      http: {allow_unauthenticated: true}
      ai: {model: "a \"b\" \\ <é>\n$(HOME) {{ x }}"}
      webhooks: {lms-2: {url: "https://lms.example.org/?a=1&b=2"}}"#;
    let settings = settings(&Rendered::with(values).await);

    assert_eq!(settings.namespace, "007");
    assert_eq!(settings.retention.events.get(), 25_000_000);
    assert_eq!((settings.sandbox.cpus, settings.sandbox.runtime), (0.5, None));
    assert!(settings.sandbox.allowed_images.allows("course/lab:1"));
    assert_eq!(settings.languages.find("ruby").unwrap().default_command(), "ruby main.rb");
    assert_eq!(settings.delivery.retry_delay(1), Duration::from_secs(1_000_000));
    assert!(settings.http.allow_unauthenticated);
    assert_eq!(settings.ai.model, "a \"b\" \\ <é>\n$(HOME) {{ x }}");
    assert_eq!(settings.webhooks["lms-2"].url.expose(), "https://lms.example.org/?a=1&b=2");
}

#[test]
fn the_chart_knows_the_name_of_every_setting() {
    let mut names = Settings::names();
    names.sort();
    let listed = include_str!("../../../helm/gradefleet/files/setting-names.txt");
    assert_eq!(Vec::from_iter(listed.lines()), names);
}

#[tokio::test]
async fn a_parent_chart_may_switch_it_on_and_rollouts_and_fallbacks_can_be_set() {
    let values = "
      enabled: true
      dispatcher: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
      worker: {strategy: {type: Recreate}}
      autoscaling: {keda: {enabled: true, fallback: {failureThreshold: 3, replicas: 4}}}";
    let chart = Rendered::with(values).await;
    let spec = |kind, name| &chart.get(kind, name)["spec"];
    assert_eq!(spec("Deployment", "dispatcher")["strategy"]["rollingUpdate"]["maxSurge"], 0);
    assert_eq!(spec("Deployment", "worker")["strategy"]["type"], "Recreate");
    assert_eq!(spec("ScaledObject", "worker")["fallback"]["replicas"], 4);
}

#[tokio::test]
async fn a_proxy_reaches_every_container_that_calls_out_and_has_none_of_its_own() {
    let values = "
      proxy: {url: 'http://proxy:3128', except: [lms.example.org]}
      workerPools: {usual: {}, own: {extraEnv: [{name: https_proxy, value: 'http://other:1'}]}}";
    let chart = Rendered::with(values).await;
    for name in ["dispatcher", "worker-usual"] {
        assert_eq!(listed(&chart, name, "env", "HTTPS_PROXY")["value"], "http://proxy:3128");
        assert!(
            text(&listed(&chart, name, "env", "no_proxy")["value"])
                .ends_with(".local,lms.example.org")
        );
    }
    assert!(listed(&chart, "worker-own", "env", "HTTPS_PROXY").is_null());
    let sidecar = &pod(&chart, "Deployment", "worker-own")["spec"]["initContainers"][0];
    assert!(
        items(&sidecar["env"])
            .contains(&json!({"name": "HTTPS_PROXY", "value": "http://proxy:3128"}))
    );
    for name in ["dispatcher", "worker"] {
        assert!(
            ports(items(&chart.get("NetworkPolicy", name)["spec"]["egress"]).iter())
                .contains(&3128)
        );
    }
}

#[tokio::test]
async fn values_that_would_break_the_fleet_are_refused_by_name() {
    let grace = |seconds| format!("worker: {{terminationGracePeriodSeconds: {seconds}}}");
    let least_grace = Ceilings::default().submission_s + 60;
    template(RELEASE, &grace(least_grace)).await.unwrap();
    for (values, named) in [
        (&*grace(least_grace - 1), "settings.limits.submission_s"),
        ("settings: {limits: {submission_s: 1200}}", "worker.terminationGracePeriodSeconds"),
        ("settings: {limits: {job_s: 1200}}", "settings.limits.job_s"),
        ("workerPools: {a: {terminationGracePeriodSeconds: 1800}}", "consumerTimeoutSeconds"),
        ("workerPools: {fast: {lanes: [interactive]}}", "no worker has bulk"),
        ("workerPools: {a: {slot: 2}}", "slot"),
        (
            "workerPools: {a: {keda: {minReplicas: 11}}}\nautoscaling: {keda: {enabled: true}}",
            "maxReplicas",
        ),
        ("worker: {maxUnavailable: 0}", "maxUnavailable"),
        ("worker: {docker: {host: 'tcp://docker:2375'}}", "tlsSecret"),
        ("worker: {docker: {sidecar: {privileged: false}}}", "runtimeClassName"),
        ("settings: {sandbox: {image_cache_mb: 20480}}", "sidecar.storageLimit"),
        ("assetStore: {existingClaim: a, existingSecret: b}", "is the asset store"),
        ("redis: {enabled: false}", "redis.existingSecret"),
        ("redis: {resources: {limits: null}}", "redis.resources.limits.memory"),
        ("redis: {appendfsync: everysec}", "only copy"),
        ("postgresql: {mode: external}", "postgresql.url or postgresql.existingSecret"),
        ("postgresql: {mode: external, url: a, existingSecret: b}", "either postgresql.url or"),
        ("postgresql: {url: 'postgres://db/grades'}", "postgresql.mode: external"),
        ("postgresql: {mode: bundled, caSecret: ca}", "postgresql.mode: external"),
        ("postgresql: {existingSecret: ours}", "bundled or external"),
        ("settings: {database: {url: a}}", "comes from the postgresql values"),
        ("worker: {extraEnv: [{name: GRADEFLEET_DATABASE__URL}]}", "out of extraEnv"),
        ("settings: {worker: {slots: 8}}", "comes from the value worker.slots"),
        ("settings: {webhooks: {lms: {secrets: [x]}}}", "webhooks.lms.secrets is a secret"),
        ("settings: {retention: {file_days: 30}}", "settings.retention.file_days is not a setting"),
        ("settings: {webhooks: {lms: {uri: a}}}", "settings.webhooks.lms.uri is not a setting"),
        ("worker: {resources: {limts: {memory: 1Gi}}}", "limts"),
        ("worker: {docker: {sidecar: {resources: {requests: {memroy: 1Gi}}}}}", "memroy"),
        ("autoscaling: {keda: {fallback: {replicas: 2}}}", "failureThreshold"),
        ("ingress: {enabled: true}", "ingress.host"),
        ("monitoring: {alerts: {enabled: true}}", "serviceMonitor.enabled"),
        (
            "monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true, disabled: [X]}}",
            "called X",
        ),
    ] {
        let refusal = template(RELEASE, values).await.expect_err(values);
        assert!(refusal.contains(named), "{values}: {refusal}");
    }
}

#[tokio::test]
async fn a_pool_overrides_the_shared_values_even_with_zero_or_false() {
    let values = "workerPools:
      plain: {}
      boxed: {replicas: 0, slots: 8, hostUsers: false, runtimeClassName: sysbox-runc}";
    let chart = Rendered::with(values).await;
    let summary = |name| {
        let spec = &chart.get("Deployment", name)["spec"];
        let pod = &spec["template"]["spec"];
        let sidecar = &pod["initContainers"][0];
        let memory = &sidecar["resources"]["requests"]["memory"];
        json!([
            spec["replicas"],
            pod["hostUsers"],
            sidecar["securityContext"]["privileged"],
            memory
        ])
    };
    assert_eq!(summary("worker-plain"), json!([1, null, true, "1664Mi"]));
    assert_eq!(summary("worker-boxed"), json!([0, false, false, "6656Mi"]));

    let chart = Rendered::with(&example("production")).await;
    let bulk = &chart.get("ScaledObject", "worker-bulk")["spec"];
    chart.get("Deployment", text(&bulk["scaleTargetRef"]["name"]));
    assert_eq!([&bulk["minReplicaCount"], &bulk["maxReplicaCount"]], [0, 10]);
    assert_eq!(bulk["triggers"][0]["metadata"]["value"], "200");
}

#[tokio::test]
async fn dispatchers_and_workers_share_an_asset_store_and_a_workers_cache_follows_the_settings() {
    let bucket = Rendered::with(&example("production")).await;
    for name in ["dispatcher", "worker-bulk"] {
        let key = listed(&bucket, name, "env", "GRADEFLEET_ASSETS__S3__SECRET_ACCESS_KEY");
        assert_eq!(key["valueFrom"]["secretKeyRef"]["name"], "grader-bucket");
    }

    let values = "
      assetStore: {existingClaim: ours}
      settings: {assets: {disk_cache_mb: 1000, max_mb: 100}}
      workerPools:
        usual: {slots: 3}
        own: {extraVolumeMounts: [{name: fast, mountPath: /var/cache}]}";
    let chart = Rendered::with(values).await;
    for (name, is_read_only) in [("dispatcher", false), ("worker-usual", true)] {
        let mount = listed(&chart, name, "volumeMounts", "asset-store");
        assert_eq!(mount["readOnly"], is_read_only);
        assert_eq!(
            listed(&chart, name, "env", "GRADEFLEET_ASSETS__DIR")["value"],
            mount["mountPath"]
        );
    }
    let cache = |name, list| listed(&chart, name, list, "asset-disk-cache");
    let folder = listed(&chart, "worker-usual", "env", "GRADEFLEET_ASSETS__DISK_CACHE_DIR");
    assert_eq!(text(&cache("worker-usual", "volumeMounts")["mountPath"]), text(&folder["value"]));
    assert_eq!(cache("worker-usual", "volumes")["emptyDir"]["sizeLimit"], "1300Mi");
    assert!(cache("worker-own", "volumeMounts").is_null());
}

#[tokio::test]
async fn a_worker_pulls_with_the_pull_secret_and_leaves_room_in_its_sidecar() {
    let values = "imagePullSecrets: [{name: of-nodes}]\nworkerPools:
      earlier: {docker: {sidecar: {pullSecret: login, storageLimit: 1.5Gi}}}
      remote: {docker: {host: 'tcp://docker:2376', tlsSecret: tls, pullSecret: login}}";
    let chart = Rendered::with(values).await;
    for (name, image_cache_mb) in [("worker-earlier", json!("768")), ("worker-remote", json!(null))]
    {
        let get = |list, item| listed(&chart, name, list, item);
        let sources = get("volumes", "docker-credentials")["projected"]["sources"].take();
        let file = |it: &Value| json!([it["secret"]["name"], it["secret"]["items"][0]["path"]]);
        assert_eq!(
            Value::from_iter(items(&sources).iter().map(file)),
            json!([["login", "config.json"], ["of-nodes", "logins/0.json"]])
        );
        let mount = get("volumeMounts", "docker-credentials");
        assert_eq!(text(&get("env", "DOCKER_CONFIG")["value"]), text(&mount["mountPath"]));
        assert_eq!(get("env", "GRADEFLEET_SANDBOX__IMAGE_CACHE_MB")["value"], image_cache_mb);
    }
}

#[tokio::test]
async fn network_policies_open_the_fleets_own_paths_and_the_ports_that_values_name() {
    let chart = Rendered::with("postgresql: {mode: bundled}").await;
    let workloads = [
        ("Deployment", "dispatcher"),
        ("Deployment", "worker"),
        ("StatefulSet", "rabbitmq"),
        ("StatefulSet", "redis"),
        ("StatefulSet", "postgresql"),
    ];
    let labels = |(kind, name)| &pod(&chart, kind, name)["metadata"]["labels"];
    // This returns the ports on which the policy of one pod names another as its peer.
    let between = |own, direction: &str, side: &str, other| {
        let policies = chart.all("NetworkPolicy").map(|policy| &policy["spec"]);
        let applied = policies.filter(|it| selects(&it["podSelector"]["matchLabels"], labels(own)));
        let rules = applied.flat_map(|policy| items(&policy[direction])).filter(|rule| {
            let mut peers = items(&rule[side]).iter().filter_map(|peer| peer.get("podSelector"));
            peers.any(|peer| selects(&peer["matchLabels"], labels(other)))
        });
        ports(rules)
    };
    for client in workloads {
        for (server, port, is_admitted) in [
            (workloads[2], 5672, client.0 == "Deployment"),
            (workloads[3], 6379, client.0 == "Deployment"),
            (workloads[4], 5432, client.1 == "dispatcher"),
        ] {
            let open = Vec::from_iter(is_admitted.then_some(port));
            assert_eq!(between(client, "egress", "to", server), open);
            assert_eq!(between(server, "ingress", "from", client), open);
        }
    }

    let open = |chart: &Rendered, name, direction: &str| {
        ports(items(&chart.get("NetworkPolicy", name)["spec"][direction]).iter())
    };
    assert_eq!(open(&chart, "worker", "egress"), [53, 53, 5672, 6379, 80, 443]);
    assert_eq!(open(&chart, "rabbitmq", "ingress"), [5672]);
    let values = "
      autoscaling: {keda: {enabled: true}}
      networkPolicy: {apiFrom: [], egressPorts: []}
      redis: {enabled: false, existingSecret: ours}
      postgresql: {mode: external, url: 'postgres://user:1234@db:6432?dbname=grades'}
      worker:
        docker: {host: 'tcp://docker:2376', tlsSecret: tls}
        extraEnv: [{name: HTTPS_PROXY, value: 'http://proxy:3128'}, {name: NO_PROXY, value: 'a:1'}]
      settings:
        ai: {base_url: 'http://model:8080/v1'}
        assets: {s3: {bucket: data, endpoint: 'http://s3:9000'}}
        languages: {ruby: {image: 'gems:5002/ruby:3'}}
        sandbox:
          allowed_images: ['python:3*', 'courses:5001/*']
          images: {c: 'gcc:14', python: 'registry:5000/python:3'}
        webhooks: {lms: {url: 'https://user:1234@lms:8443/at/12:30'}}";
    let chart = Rendered::with(values).await;
    assert_eq!(
        open(&chart, "worker", "egress"),
        [53, 53, 5672, 9000, 8080, 5001, 5000, 5002, 2376, 3128, 6379, 6380, 26379]
    );
    assert_eq!(
        open(&chart, "dispatcher", "egress"),
        [53, 53, 5672, 9000, 6432, 8443, 6379, 6380, 26379, 5432]
    );
    assert_eq!(open(&chart, "dispatcher", "ingress"), [9090]);
    assert_eq!(open(&chart, "rabbitmq", "ingress"), [5672, 15672]);
}

#[tokio::test]
async fn every_alert_fires_for_its_trouble_and_none_for_a_healthy_fleet() {
    let chart = Rendered::with(&example("production")).await;
    let rules = &chart.get("PrometheusRule", "alerts")["spec"];
    let folder = tempfile::tempdir().unwrap();
    let cases = include_str!("alerts.yaml");
    std::fs::write(folder.path().join("rules.json"), rules.to_string()).unwrap();
    std::fs::write(folder.path().join("cases.yaml"), cases).unwrap();
    for arguments in [["check", "rules", "rules.json"], ["test", "rules", "cases.yaml"]] {
        printed(tool("promtool").current_dir(&folder).args(arguments)).await;
    }
    for rule in items(&rules["groups"][0]["rules"]) {
        assert!(cases.contains(text(&rule["alert"])), "{} has no case", rule["alert"]);
    }

    // The operator names each job after a Service that the monitor selects.
    let monitor = &chart.get("ServiceMonitor", "metrics")["spec"];
    for name in ["dispatcher-metrics", "worker-metrics"] {
        let service = chart.get("Service", name);
        assert!(selects(&monitor["selector"]["matchLabels"], &service["metadata"]["labels"]));
        assert_eq!(service["spec"]["ports"][0]["name"], monitor["endpoints"][0]["port"]);
        assert!(cases.contains(&format!("job={}", service["metadata"]["name"])));
    }
}

fn settings(chart: &Rendered) -> Settings {
    let file = file_with(text(&chart.settings()["data"]["settings.toml"]));
    Settings::from_sources(Some(file.path()), []).unwrap()
}

fn pod<'a>(chart: &'a Rendered, kind: &str, name: &str) -> &'a Value {
    &chart.get(kind, name)["spec"]["template"]
}

/// Returns the item with this name in a list of a Deployment's pod or main container, or null.
fn listed(chart: &Rendered, deployment: &str, list: &str, name: &str) -> Value {
    let spec = &pod(chart, "Deployment", deployment)["spec"];
    let mut all = items(&spec[list]).iter().chain(items(&spec["containers"][0][list]));
    all.find(|item| item["name"] == name).cloned().unwrap_or_default()
}

fn ports<'a>(rules: impl Iterator<Item = &'a Value>) -> Vec<u64> {
    rules.flat_map(|rule| items(&rule["ports"])).map(|it| it["port"].as_u64().unwrap()).collect()
}
