//! Tests `deploy/compose.yaml`, with Debian's servers standing in for the official images.

use std::collections::BTreeMap;
use std::fs;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::probes::containers::{Containers, HOLD};
use crate::probes::deploy::{Api, image, in_checkout, outcome, printed, run_quietly, tool};
use crate::probes::{docker, retrying};
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

#[tokio::test]
async fn nothing_is_lost_to_scaling_a_cut_network_or_a_restart_of_everything() {
    // This fleet only lends its namespace, and keeps the fault tests from running meanwhile.
    let fleet = Fleet::start(&[]).await;
    let sandboxes = Containers::of(&fleet).await;
    let project = Project::new(&fleet.namespace).await;
    let mut books = Books::default();

    let api = project.up(1).await;
    assert!(api.address.starts_with("127.0.0.1:"));
    assert_eq!(answer(api.request(Method::GET, "/configs")).await.0, 401);
    let tests = json!([
        prints(&format!("if grep -q held main.py; then {HOLD}; fi; python main.py"), "42"),
        prints("! grep -q half main.py", ""),
    ]);
    api.post("/configs", &assignment(tests, json!({"limits": {"wall_s": 300}}))).await;

    // Each worker has one slot, so only a fleet of three can start the three held jobs.
    books.burst(&api).await;
    project.up(3).await;
    await_three_held(&sandboxes).await;

    let workers = project.run(&["ps", "--quiet", "worker"]).await;
    let (network, victim) = (format!("{}_default", fleet.namespace), workers.lines().next());
    docker(&["network", "disconnect", &network, victim.unwrap()]).await;
    books.settle(&api, &sandboxes).await;
    let taken_over = attempted_again(&api).await;
    assert!(taken_over > 0, "the cut interrupted no job");
    docker(&["network", "connect", &network, victim.unwrap()]).await;

    books.burst(&api).await;
    await_three_held(&sandboxes).await;
    project.run(&["kill"]).await;
    project.run(&["down"]).await;
    let api = project.up(2).await;
    books.settle(&api, &sandboxes).await;
    assert!(attempted_again(&api).await > taken_over, "the restart interrupted no job");

    let stream = format!("{}:results", fleet.namespace);
    let entries =
        project.exec("redis", &["redis-cli", "--json", "XRANGE", &stream, "-", "+"]).await;
    let entries: Vec<(String, Vec<String>)> = serde_json::from_str(&entries).unwrap();
    let mut results = Vec::from_iter(entries.iter().map(|(_, fields)| {
        let field = |name| &fields.chunks(2).find(|pair| pair[0] == name).unwrap()[1];
        let data: Value = serde_json::from_str(field("data")).unwrap();
        (field("submission_id").parse().unwrap(), data["final_score"].clone())
    }));
    results.sort_by_key(|(id, _)| *id);
    assert_eq!(results, Vec::from_iter(books.0));

    let nodes = project.exec("rabbitmq", &["sh", "-c", "ls -d ~/mnesia/*/quorum"]).await;
    assert_eq!(nodes.lines().count(), 1, "the new RabbitMQ did not take up the old one's data");
    let services = project.run(&["ps", "--quiet", "dispatcher", "worker"]).await;
    project.run(&["stop", "dispatcher", "worker"]).await;
    for id in services.lines() {
        assert_eq!(docker(&["inspect", "--format", "{{.State.ExitCode}}", id]).await, "0");
    }
}

async fn await_three_held(sandboxes: &Containers) {
    retrying("three jobs at once", async || (sandboxes.running().await.len() == 3).then_some(()))
        .await;
}

/// The score that each accepted submission should get, by its id.
#[derive(Default)]
struct Books(BTreeMap<u64, Value>);

impl Books {
    async fn burst(&mut self, api: &Api) {
        let held = [("print(42) # held", 100.0); 3];
        let others = [("print(42)", 100.0), ("print(41)", 50.0), ("print(41) # half", 0.0)];
        for (program, score) in [&held[..], &others.repeat(3)].concat() {
            let accepted = api.post("/submissions", &submission(program)).await;
            self.0.insert(accepted["id"].as_u64().unwrap(), json!(score));
        }
    }

    /// Lets held jobs go, and their later attempts too, until every submission has its result.
    async fn settle(&self, api: &Api, sandboxes: &Containers) {
        for (id, score) in &self.0 {
            let detail = retrying("a result", async || {
                let detail = api.get(&format!("/submissions/{id}")).await;
                if !detail["graded_at"].is_null() {
                    return Some(detail);
                }
                for sandbox in sandboxes.running().await {
                    // Errors are ignored, because the sandbox may have ended since it was listed.
                    let release = ["exec", &sandbox, "touch", "/tmp/released"];
                    let _ = outcome(Command::new("docker").args(release)).await;
                }
                None
            });
            assert_eq!(detail.await["final_score"], *score);
        }
    }
}

async fn attempted_again(api: &Api) -> usize {
    let list = api.get("/submissions").await;
    let attempts = list["submissions"].as_array().unwrap().iter().map(|it| &it["attempt"]);
    attempts.filter(|attempt| attempt.as_u64().unwrap() > 1).count()
}

/// A folder with a `.env` of its own. Dropping it removes the containers and their volumes.
struct Project {
    folder: tempfile::TempDir,
    token: String,
}

impl Project {
    async fn new(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(".env");
        printed(Command::new(in_checkout("deploy/scripts/write-compose-env")).arg(&file)).await;
        let written = fs::read_to_string(&file).unwrap();
        let token =
            written.lines().find_map(|it| it.strip_prefix("GRADEFLEET_AUTH__STAFF_TOKENS="));
        let ours = [
            &format!("COMPOSE_PROJECT_NAME={name}"),
            &format!("GRADEFLEET_NAMESPACE={name}"),
            &format!("IMAGE={}", image().await),
            "API_ADDRESS=127.0.0.1:0",
            "GRADEFLEET_SANDBOX__WARM=0",
            "GRADEFLEET_DELIVERY__LEASE_S=6",
            "GRADEFLEET_DELIVERY__RESCUE_AFTER_S=2",
        ];
        fs::write(file, written.clone() + &ours.join("\n")).unwrap();
        Self { folder, token: token.unwrap().into() }
    }

    fn compose(&self) -> Command {
        let mut compose = tool("docker-compose");
        compose.args([
            "--file",
            "deploy/compose.yaml",
            "--file",
            "deploy/compose.no-registry.yaml",
        ]);
        compose.arg("--project-directory").arg(self.folder.path());
        compose
    }

    async fn run(&self, arguments: &[&str]) -> String {
        printed(self.compose().args(arguments)).await
    }

    async fn exec(&self, service: &str, command: &[&str]) -> String {
        self.run(&[&["exec", "-T", service], command].concat()).await
    }

    /// Returns when every health check passes.
    async fn up(&self, workers: usize) -> Api {
        let scale = format!("worker={workers}");
        self.run(&["up", "--wait", "--wait-timeout", "240", "--scale", &scale]).await;
        let address = self.run(&["port", "dispatcher", "8000"]).await.trim().into();
        Api { address, token: self.token.clone() }
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = self.compose().args(["logs", "--tail", "30"]).as_std_mut().output();
            eprintln!("{}", String::from_utf8_lossy(&logs.map_or(Vec::new(), |it| it.stdout)));
        }
        run_quietly(self.compose().args(["down", "--volumes", "--timeout", "0"]));
    }
}
