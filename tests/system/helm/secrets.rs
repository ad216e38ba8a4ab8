//! Tests the Secrets of a chart that is rendered without a cluster, as Argo CD renders it.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api_server::ApiServer;
use super::{NAMESPACE, RELEASE, Rendered, items, template, text};
use crate::probes::deploy::outcome;
use crate::support::service::gradefleet;

impl Rendered {
    /// Returns the argument that names each Secret's keys to the Job.
    fn keys_to_fill(&self) -> &str {
        let job = self.all("Job").next().unwrap();
        text(&job["spec"]["template"]["spec"]["containers"][0]["args"][1])
    }

    /// Does the Job's work where there is no API server.
    pub fn fill_secrets(&mut self) {
        let wanted: Value = serde_json::from_str(self.keys_to_fill()).unwrap();
        let random = |key: &str| format!("{key}-{}", "0".repeat(32));
        for secret in self.0.iter_mut().filter(|it| it["kind"] == "Secret") {
            let keys = wanted[text(&secret["metadata"]["name"])].as_object();
            for (key, given) in keys.into_iter().flatten() {
                let given = given
                    .as_str()
                    .map(|it| it.replace("{keda-password}", &random("keda-password")));
                secret["data"][key] = BASE64_STANDARD.encode(given.unwrap_or(random(key))).into();
            }
        }
    }
}

#[tokio::test]
async fn each_render_is_the_same_and_secrets_of_the_operators_own_need_no_job() {
    assert_eq!(template(RELEASE, "").await.unwrap(), template(RELEASE, "").await.unwrap());
    let own = "{auth: &own {existingSecret: ours}, redis: *own, rabbitmq: *own}";
    let chart = Rendered::with(own).await;
    assert_eq!(["Secret", "Job", "Role"].map(|kind| chart.all(kind).count()), [0; 3]);
}

pub async fn a_job_fills_secrets_once_however_often_the_chart_is_applied(server: &ApiServer) {
    let manifests = template("applied", "postgresql: {mode: bundled}").await.unwrap();
    let chart = Rendered(serde_saphyr::from_multiple(&manifests).unwrap());
    let account = tempfile::tempdir().unwrap();
    let fill = async |keys: &str| {
        let mut job = gradefleet();
        job.args(["fill-secrets", keys, "--account"]).arg(account.path());
        job.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
        outcome(job.env("KUBERNETES_SERVICE_PORT", server.port.to_string())).await
    };
    let deploy = async || {
        server.apply(&manifests, &[]).await.unwrap();
        let token = server.kubectl(&["create", "token", "applied-gradefleet-secrets"]).await;
        fs::write(account.path().join("token"), token).unwrap();
        fs::write(account.path().join("namespace"), NAMESPACE).unwrap();
        fs::copy(server.certificates.path("ca.crt"), account.path().join("ca.crt")).unwrap();
        fill(chart.keys_to_fill()).await.unwrap();
        let ours = "--selector=app.kubernetes.io/instance=applied";
        let list: Value =
            server.kubectl(&["get", "secrets", ours, "-ojson"]).await.parse().unwrap();
        Rendered(items(&list["items"]).to_vec())
    };

    let (first, broker) = (deploy().await, "applied-gradefleet-rabbitmq");
    let signing_secret = first.secret("applied-gradefleet-auth", "signing-secrets");
    assert_eq!(signing_secret.len(), 64);
    assert_ne!(first.secret("applied-gradefleet-postgresql", "password"), signing_secret);
    assert_eq!(deploy().await.0, first.0);

    let changed = json!({"stringData": {"keda-password": "another"}}).to_string();
    server.kubectl(&["patch", "secret", broker, "--patch", &changed]).await;
    let rotated = deploy().await;
    let address = format!("http://keda:another@{broker}.{NAMESPACE}.svc:15672");
    assert_eq!(rotated.secret(broker, "management-url"), address);
    assert_eq!(rotated.secret(broker, "password"), first.secret(broker, "password"));

    let refusal = fill(r#"{"grader-gradefleet-auth": {"staff-tokens": null}}"#).await.unwrap_err();
    assert!(refusal.contains("403"), "{refusal}");
}
