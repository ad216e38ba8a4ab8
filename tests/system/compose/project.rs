//! Runs `deploy/compose.yaml` as a project that one test has to itself.

use std::fs;
use std::path::PathBuf;

use tokio::process::Command;

use crate::probes::deploy::{Api, image, in_checkout, printed, run_quietly, tool};
use crate::probes::manual::{BACKUP, commands};

pub fn write_env() -> Command {
    Command::new(in_checkout("deploy/scripts/write-compose-env"))
}

/// A folder with a `.env` of its own. Dropping it removes the containers and their volumes.
pub struct Project {
    folder: tempfile::TempDir,
    token: String,
}

impl Project {
    pub async fn new(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // The Compose file mounts a script of the chart's, from beside its own folder.
        std::os::unix::fs::symlink(in_checkout("helm"), folder.path().join("helm")).unwrap();
        fs::create_dir(folder.path().join("deploy")).unwrap();
        let file = folder.path().join("deploy/.env");
        printed(write_env().arg(&file)).await;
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

    pub fn env_file(&self) -> PathBuf {
        self.folder.path().join("deploy/.env")
    }

    pub fn edit_env(&self, edit: impl FnOnce(String) -> String) {
        fs::write(self.env_file(), edit(fs::read_to_string(self.env_file()).unwrap())).unwrap();
    }

    /// Runs the commands under a heading of the manual's page about backups.
    pub async fn follow(&self, heading: &str) {
        let compose = self.compose();
        let script = [
            // The shell's arguments stand in for `docker compose`.
            r#"compose=("$@"); docker() { "${compose[@]}" "${@:2}"; }"#,
            commands(BACKUP, "Under Compose"),
            commands(BACKUP, heading),
        ];
        let mut bash = Command::new("bash");
        bash.args(["-ec", &script.join("\n"), "bash"]).current_dir(&self.folder);
        printed(bash.arg(compose.as_std().get_program()).args(compose.as_std().get_args())).await;
    }

    fn compose(&self) -> Command {
        let mut compose = tool("docker-compose");
        for file in ["deploy/compose.yaml", "deploy/compose.no-registry.yaml"] {
            compose.arg("--file").arg(in_checkout(file));
        }
        compose.arg("--project-directory").arg(self.folder.path().join("deploy"));
        compose
    }

    pub async fn run(&self, arguments: &[&str]) -> String {
        printed(self.compose().args(arguments)).await
    }

    pub async fn exec(&self, service: &str, command: &[&str]) -> String {
        self.run(&[&["exec", "-T", service], command].concat()).await
    }

    /// Returns when every health check passes.
    pub async fn up(&self, workers: usize) -> Api {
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
