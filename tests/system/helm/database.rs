//! Tests which database the chart gives a fleet, and that no upgrade parts a fleet from its data.

use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::process::Command;

use super::api_server::{ApiServer, Release};
use super::{CHART, RELEASED_CHART, Rendered, example, items, template, text};
use crate::probes::deploy::{in_checkout, outcome, printed};

const URL: &str = "GRADEFLEET_DATABASE__URL";

fn variable<'a>(deployment: &'a Value, name: &str) -> Option<&'a Value> {
    let variables = items(&deployment["spec"]["template"]["spec"]["containers"][0]["env"]);
    variables.iter().find(|it| it["name"] == name)
}

#[tokio::test]
async fn only_dispatchers_learn_of_the_database() {
    let address = "postgres://course:word@db.example.org:6432/grades";
    let by_url = format!("postgresql: {{mode: external, url: '{address}'}}");
    for values in [&example("production"), &example("external"), &by_url] {
        let chart = Rendered::with(values).await;
        let dispatcher = chart.get("Deployment", "dispatcher");
        assert!(variable(dispatcher, URL).is_some(), "{values}");
        let others = chart.all("Deployment").filter(|it| *it != dispatcher);
        for object in others.chain([chart.settings()]) {
            let written = object.to_string().to_lowercase();
            assert!(!written.contains("postgres") && !written.contains("database"), "{written}");
        }
    }

    let chart = Rendered::with(&by_url).await;
    assert_eq!(chart.secret("postgresql", "url"), address);
    assert!(!chart.0.iter().any(|object| object.to_string().contains(address)));

    let chart = Rendered::with(&example("external")).await;
    assert_eq!(chart.all("StatefulSet").count(), 0);
    let dispatcher = chart.get("Deployment", "dispatcher");
    assert_eq!(variable(dispatcher, "PGSSLMODE").unwrap()["value"], "verify-full");
    let pod = &dispatcher["spec"]["template"]["spec"];
    let is_authority = |it: &&Value| it["secret"]["secretName"] == "grader-postgresql-ca";
    let volume = items(&pod["volumes"]).iter().find(is_authority).unwrap();
    let mounts = items(&pod["containers"][0]["volumeMounts"]);
    let mount = mounts.iter().find(|it| it["name"] == volume["name"]).unwrap();
    let file =
        PathBuf::from_iter([&mount["mountPath"], &volume["secret"]["items"][0]["path"]].map(text));
    assert_eq!(variable(dispatcher, "PGSSLROOTCERT").unwrap()["value"], json!(file));
}

#[tokio::test]
async fn the_databases_volume_is_of_redis_class_unless_it_has_its_own() {
    for (own, class) in [("''", "fast"), ("large", "large")] {
        let values = format!(
            "redis: {{storage: {{className: fast}}}}\n\
             postgresql: {{mode: bundled, storage: {{className: {own}}}}}"
        );
        let chart = Rendered::with(&values).await;
        let claim = &chart.get("StatefulSet", "postgresql")["spec"]["volumeClaimTemplates"][0];
        assert_eq!(claim["spec"]["storageClassName"], class);
    }
}

#[tokio::test]
async fn released_values_rendered_without_a_cluster_stay_on_redis() {
    for file in ["values", "examples/external", "examples/production", "examples/sysbox"] {
        let mut tar = Command::new("tar");
        tar.arg("-xzOf").arg(in_checkout(RELEASED_CHART)).arg(format!("gradefleet/{file}.yaml"));
        let chart = Rendered::with(&printed(&mut tar).await).await;
        assert_eq!(variable(chart.get("Deployment", "dispatcher"), URL), None, "{file}");
        let is_database = |it: &Value| text(&it["metadata"]["name"]).ends_with("postgresql");
        assert!(!chart.0.iter().any(is_database), "{file}");
    }
}

impl Release<'_> {
    async fn has_database(&self) -> bool {
        variable(&self.get("deployment", "dispatcher").await, URL).is_some()
    }

    /// A kubelet starts no container that asks for a key which its ConfigMap lacks.
    async fn dispatchers_can_start(&self) -> bool {
        let dispatcher = self.get("deployment", "dispatcher").await;
        let source = &variable(&dispatcher, "RECORD").unwrap()["valueFrom"]["configMapKeyRef"];
        let record = self.get("configmap", "record").await;
        assert_eq!(source["name"], record["metadata"]["name"]);
        record["data"][text(&source["key"])].is_string()
    }
}

pub async fn an_earlier_fleet_stays_on_redis_until_it_is_moved(server: &ApiServer) {
    let old = Release { server, name: "old" };
    old.helm("install", RELEASED_CHART, "").await.unwrap();
    let redis = old.get("statefulset", "redis").await["spec"].clone();
    for command in ["upgrade --reuse-values", "upgrade --reset-values"] {
        let notes = old.helm(command, CHART, "").await.unwrap();
        assert!(notes.contains("has no database"), "{notes}");
        assert!(!old.has_database().await && old.dispatchers_can_start().await);
    }

    let refusal = old.helm("upgrade", CHART, "postgresql: {mode: bundled}").await.unwrap_err();
    assert!(refusal.contains("set dispatcher.replicas to 0"), "{refusal}");
    for redis in [
        "{appendfsync: everysec}",
        "{resources: {limits: {memory: 256Mi}}}",
        "{maxmemoryPercent: 5}",
    ] {
        let values =
            format!("postgresql: {{mode: bundled}}\ndispatcher: {{replicas: 0}}\nredis: {redis}");
        let refusal = old.helm("upgrade", CHART, &values).await.expect_err(redis);
        assert!(refusal.contains("only copy until the data has moved"), "{refusal}");
    }
    let stopped = "{postgresql: {mode: bundled}, dispatcher: {replicas: 0}}";
    old.helm("upgrade", CHART, stopped).await.unwrap();
    // Even values that do not mention the database keep it now.
    old.helm("upgrade --reset-values", CHART, "").await.unwrap();
    assert!(old.has_database().await && old.dispatchers_can_start().await);
    assert_eq!(old.get("statefulset", "redis").await["spec"], redis, "Redis has the only copy");

    for values in [
        "postgresql: {mode: none}",
        "postgresql: {mode: external, existingSecret: other}",
        "settings: {namespace: other}",
    ] {
        let refusal = old.helm("upgrade", CHART, values).await.expect_err(values);
        assert!(refusal.contains("would leave it behind"), "{refusal}");
    }

    // These two run no check of the chart's, so the cluster has to stop them.
    let rendered = template(old.name, "").await.unwrap();
    let refusal = server.apply(&rendered, &["--force-conflicts"]).await.unwrap_err();
    assert!(refusal.contains("immutable"), "{refusal}");
    assert!(!old.dispatchers_can_start().await);
    old.helm("upgrade --force-conflicts", CHART, "").await.unwrap();
    assert!(old.has_database().await && old.dispatchers_can_start().await);
    let rollback = outcome(server.client("helm").args(["rollback", old.name, "3"])).await;
    assert!(rollback.unwrap_err().contains("immutable"));
    assert!(old.has_database().await || !old.dispatchers_can_start().await);
}

pub async fn reused_values_can_name_an_external_database(server: &ApiServer) {
    let reused = Release { server, name: "reused" };
    reused.helm("install", RELEASED_CHART, "dispatcher: {replicas: 0}").await.unwrap();
    let upgrade = async |values| reused.helm("upgrade --reuse-values", CHART, values).await;
    let refusal = upgrade("postgresql: {mode: bundled}").await.unwrap_err();
    assert!(refusal.contains("--reset-then-reuse-values"), "{refusal}");
    upgrade("postgresql: {mode: external, url: 'postgres://db/grades'}").await.unwrap();
    assert!(reused.has_database().await && reused.dispatchers_can_start().await);

    let refusal = reused.helm("upgrade --reset-values", CHART, "").await.unwrap_err();
    assert!(refusal.contains("postgresql.url or postgresql.existingSecret"), "{refusal}");
}

pub async fn an_installation_that_may_have_data_is_not_taken_for_a_new_one(server: &ApiServer) {
    let again = Release { server, name: "again" };
    again.helm("install", RELEASED_CHART, "").await.unwrap();
    again.uninstall().await;
    again.helm("install", CHART, "").await.unwrap();
    assert!(!again.has_database().await);

    let external = Release { server, name: "external" };
    external.helm("install", CHART, "redis: {enabled: false, existingSecret: ours}").await.unwrap();
    assert!(!external.has_database().await);
}
