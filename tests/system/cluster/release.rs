//! Installs the chart on the node that `deploy/scripts/test-cluster` has started, and reaches its fleet.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::helm::file_with;
use crate::probes::deploy::{Api, in_checkout, outcome};
use crate::probes::local::TestDir;
use crate::support::server_variable;

/// This is the Service that serves the published images in the node.
pub const REGISTRY: &str = "registry.default:5000";
/// A node's first pods pull their images.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// The release `grader` in the namespace `grader`, as the manual names them.
pub struct Release {
    dir: TestDir,
}

impl Release {
    pub async fn new() -> Self {
        let this = Self { dir: TestDir::empty() };
        this.run(
            "kubectl delete namespace grader --ignore-not-found
            kubectl create namespace grader
            kubectl config set-context --current --namespace grader",
        )
        .await;
        this
    }

    /// Runs shell commands, in which `of COMPONENT` prints a flag that selects its objects.
    pub async fn run(&self, script: &str) -> String {
        let of = "of() { echo --selector=app.kubernetes.io/component=$1; }";
        let mut shell = Command::new("bash");
        shell.env("KUBECONFIG", server_variable("KUBECONFIG")).current_dir(&self.dir.0);
        let ran = outcome(shell.args(["-ec", &format!("{of}\n{script}")]).kill_on_drop(true));
        let ran =
            tokio::time::timeout(PATIENCE, ran).await.unwrap_or(Err("It did not end.".into()));
        ran.unwrap_or_else(|said| panic!("{script}\n{said}"))
    }

    /// Runs `helm VERB grader CHART`, with values that fit a node of two cores and then with `more`.
    pub async fn helm(&self, verb: &str, chart: &str, more: Value) -> String {
        let small = json!({"requests": {"cpu": "20m"}});
        let mut values = json!({
            "image": {"repository": "gradefleet", "tag": "on-node"},
            "dispatcher": {"service": {"type": "NodePort"}, "resources": small},
            "worker": {"resources": small, "docker": {"sidecar": {
                "requestsPerSlot": {"milliCpu": 50, "memoryMi": 200},
                "extraArgs": [format!("--insecure-registry={REGISTRY}")],
            }}},
            "rabbitmq": {"resources": small},
            "redis": {"resources": small},
        });
        let is_packed = chart == server_variable("TEST_CHART");
        if is_packed {
            (values["sandboxRegistry"], values["postgresql"]) =
                (REGISTRY.into(), json!({"resources": small}));
        }
        if let Ok(image) = std::env::var("TEST_STAND_IN") {
            values["worker"]["docker"]["sidecar"]["image"] = image.clone().into();
            for server in ["rabbitmq", "redis"].into_iter().chain(is_packed.then_some("postgresql"))
            {
                values[server]["image"] = image.clone().into();
            }
        }
        let files = [values, more].map(|values| file_with(&values.to_string()));
        let [usual, more] = files.each_ref().map(|file| file.path().display());
        let chart = in_checkout(chart);
        self.run(&format!("helm {verb} grader '{}' -f {usual} -f {more}", chart.display())).await
    }

    pub async fn settle(&self) {
        self.run("kubectl get statefulsets,daemonsets,deployments -o name | xargs -n 1 kubectl rollout status").await;
    }

    pub async fn scale_workers(&self, replicas: usize) {
        self.run(&format!("kubectl scale deployment $(of worker) --replicas {replicas}")).await;
    }

    pub async fn api(&self) -> Api {
        let get = async |object: &str, path: &str| {
            self.run(&format!("kubectl get {object} --output 'jsonpath={{{path}}}'")).await
        };
        let host = get("nodes", ".items[0].status.addresses[0].address").await;
        let port = get("service/grader-gradefleet-dispatcher", ".spec.ports[0].nodePort").await;
        let token = get("secret/grader-gradefleet-auth", ".data.staff-tokens").await;
        let token = String::from_utf8(BASE64_STANDARD.decode(token).unwrap()).unwrap();
        Api { address: format!("{host}:{port}"), token }
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let show = "kubectl get pods; kubectl events | tail -n 20
                kubectl logs --selector app.kubernetes.io/instance=grader --all-containers --prefix --tail 8";
            let _ = std::process::Command::new("sh").args(["-c", show]).status();
        }
    }
}
