//! Tests installing and upgrading the chart on a real API server.

use serde_json::{Value, json};

use super::api_server::ApiServer;
use super::{
    CHART, NAMESPACE, RELEASE, Rendered, database, docker, example, file_with, items, secrets,
    template, text, value_sets,
};
use crate::probes::deploy::printed;
use crate::support::fleet::Fleet;

#[tokio::test]
async fn kubernetes_takes_every_object_and_secrets_outlive_upgrades_and_reinstalls() {
    // This fleet only keeps the fault tests from running meanwhile.
    let _turn = Fleet::start(&[]).await;
    let server = ApiServer::start().await;
    server.accept_any("keda.sh", "v1alpha1", "ScaledObject").await;
    server.accept_any("keda.sh", "v1alpha1", "TriggerAuthentication").await;
    server.accept_any("monitoring.coreos.com", "v1", "ServiceMonitor").await;
    server.accept_any("monitoring.coreos.com", "v1", "PrometheusRule").await;

    for values in value_sets() {
        let manifests = template(&"longest-name-".repeat(5)[..53], &values).await.unwrap();
        server.apply(&manifests, &["--dry-run=server"]).await.unwrap();
    }
    upgrade_and_reinstall(&server).await;
    database::an_earlier_fleet_stays_on_redis_until_it_is_moved(&server).await;
    database::reused_values_can_name_an_external_database(&server).await;
    database::an_installation_that_may_have_data_is_not_taken_for_a_new_one(&server).await;
    docker::a_new_release_has_docker_on_its_nodes_and_an_earlier_one_keeps_its_sidecars(&server)
        .await;
    secrets::a_job_fills_secrets_once_however_often_the_chart_is_applied(&server).await;
    only_the_sidecar_needs_privilege(&server).await;
}

async fn upgrade_and_reinstall(server: &ApiServer) {
    let helm = async |verb: &str, values: &str| {
        let (mut helm, values) = (server.client("helm"), file_with(values));
        printed(helm.args([verb, RELEASE, CHART, "--values"]).arg(values.path())).await;
        let kinds = "secrets,configmaps,deployments,statefulsets";
        let list = server.kubectl(&["get", kinds, "--output=json"]).await;
        Rendered(items(&serde_json::from_str::<Value>(&list).unwrap()["items"]).to_vec())
    };
    let secrets = |live: &Rendered| {
        ["auth", "postgresql", "rabbitmq", "redis"]
            .map(|name| live.get("Secret", name)["data"].clone())
    };
    let generations = |live: &Rendered| {
        let workloads = live.all("Deployment").chain(live.all("StatefulSet"));
        Value::from_iter(workloads.map(|it| {
            (
                it["metadata"]["name"].as_str().unwrap().rsplit('-').next().unwrap(),
                it["metadata"]["generation"].clone(),
            )
        }))
    };

    let installed = helm("install", "").await;
    assert_eq!(generations(&helm("upgrade", "").await), generations(&installed));
    let changed = helm("upgrade", "settings: {retention: {files_days: 30}}").await;
    assert_eq!(
        generations(&changed),
        json!({"dispatcher": 2, "worker": 2, "postgresql": 1, "rabbitmq": 1, "redis": 1})
    );
    assert_eq!(secrets(&changed), secrets(&installed));
    // A pod from before the change can still restart with the settings that it had.
    let earlier = installed.settings();
    assert_eq!(
        changed.get("ConfigMap", text(&earlier["metadata"]["name"]))["data"],
        earlier["data"]
    );
    assert_ne!(changed.settings()["data"], earlier["data"]);

    // The test scales the workers as an autoscaler would, and an upgrade must keep that number.
    let scaled = "autoscaling: {keda: {enabled: true}}";
    helm("upgrade", scaled).await;
    server.kubectl(&["scale", "deployment/grader-gradefleet-worker", "--replicas=7"]).await;
    assert_eq!(helm("upgrade", scaled).await.get("Deployment", "worker")["spec"]["replicas"], 7);

    helm("upgrade", &example("production")).await;
    printed(server.client("helm").args(["uninstall", RELEASE])).await;
    assert_eq!(secrets(&helm("install", "").await), secrets(&installed));
}

async fn only_the_sidecar_needs_privilege(server: &ApiServer) {
    let standard = "pod-security.kubernetes.io/warn=restricted";
    server.kubectl(&["label", "namespace", NAMESPACE, standard]).await;
    let apply = async |values| {
        server.apply(&template("other", values).await.unwrap(), &["--dry-run=server"]).await
    };
    let refusal = apply("").await.unwrap_err();
    assert!(refusal.contains(r#"container "docker" must not set securityContext.privileged"#));
    let without_sidecar = "postgresql: {mode: bundled}\n\
        worker: {docker: {host: 'tcp://docker:2376', tlsSecret: tls}}";
    apply(without_sidecar).await.unwrap();
}
