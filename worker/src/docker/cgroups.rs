//! Checks that a Docker daemon enforces a sandbox's limits.
//!
//! Without the cgroup for it, Docker drops a limit on memory or processes and starts the container
//! all the same, so a program that should fail would pass.

use bollard::Docker;
use bollard::models::SystemInfo;

use super::{Unreachable, answered};

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
    #[error("Docker cannot limit {missing}, so it is not used for grading: {remedy}.")]
    NoLimit { missing: String, remedy: String },
}

/// What a daemon says of itself.
pub struct Daemon {
    pub info: SystemInfo,
    pub is_podman: bool,
}

/// Fails unless the daemon answers, and limits memory, processes and CPU.
pub async fn require_limits(docker: &Docker) -> Result<(), Unfit> {
    Daemon::of(docker).await?.require_limits()
}

impl Daemon {
    pub async fn of(docker: &Docker) -> Result<Self, Unreachable> {
        let (info, version) =
            answered(async { tokio::try_join!(docker.info(), docker.version()) }).await?;
        let is_podman = version.components.iter().flatten().any(|it| it.name.contains("Podman"));
        Ok(Self { info, is_podman })
    }

    pub fn require_limits(&self) -> Result<(), Unfit> {
        let info = &self.info;
        let is_rootless = info.security_options.iter().flatten().any(|it| it == "name=rootless");
        // Only systemd with cgroup v2 gives a user cgroups, whatever is reported of each controller.
        let driver = info.cgroup_driver.map(|driver| driver.to_string()).unwrap_or_default();
        let is_delegated = self.has_cgroup_v2() && driver == "systemd";
        let has_no_cgroups = is_rootless && !is_delegated || driver == "none";
        let controllers = [
            ("memory", "memory", info.memory_limit == Some(true)),
            ("pids", "processes", info.pids_limit == Some(true)),
            ("cpu", "CPU", info.cpu_cfs_quota == Some(true) || self.underreports()),
        ];
        let (names, limits): (Vec<_>, Vec<_>) = (controllers.into_iter())
            .filter(|&(_, _, works)| has_no_cgroups || !works)
            .map(|(name, limit, _)| (name, limit))
            .unzip();
        if names.is_empty() {
            return Ok(());
        }
        let remedy = if has_no_cgroups {
            "run it as root, or rootless under systemd with cgroup v2".to_owned()
        } else if is_rootless {
            "give its user those cgroups, with `Delegate=cpu memory pids` in systemd's user@.service"
                .to_owned()
        } else {
            let options = Vec::from_iter(names.iter().map(|name| format!("cgroup_enable={name}")));
            format!(
                "boot its machine with `{}`, or give those cgroups to the container that it runs in",
                options.join(" ")
            )
        };
        Err(Unfit::NoLimit { missing: limits.join(" or "), remedy })
    }

    /// A machine without swap needs no such limit, so its lack is no reason to refuse a daemon.
    pub fn limits_swap(&self) -> bool {
        self.info.swap_limit == Some(true) || self.underreports()
    }

    /// Podman looks for cgroup v1's files, so under v2 it denies limits on CPU and swap that work.
    fn underreports(&self) -> bool {
        self.is_podman && self.has_cgroup_v2()
    }

    fn has_cgroup_v2(&self) -> bool {
        self.info.cgroup_version.is_some_and(|version| version.to_string() == "2")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(is_podman: bool, differences: Value) -> Option<String> {
        let mut info = json!({
            "MemoryLimit": true, "PidsLimit": true, "CpuCfsQuota": true, "SwapLimit": true,
            "CgroupDriver": "systemd", "CgroupVersion": "2",
        });
        info.as_object_mut().unwrap().extend(differences.as_object().unwrap().clone());
        let daemon = Daemon { info: serde_json::from_value(info).unwrap(), is_podman };
        daemon.require_limits().err().map(|unfit| unfit.to_string())
    }

    #[test]
    fn a_daemon_that_enforces_the_limits_is_accepted() {
        for (is_podman, info) in [
            (false, json!({"SecurityOptions": ["name=rootless"]})),
            (false, json!({"CgroupVersion": "1", "SwapLimit": false})),
            (true, json!({"CpuCfsQuota": false, "SwapLimit": false})),
        ] {
            assert_eq!(refusal(is_podman, info), None);
        }
    }

    #[test]
    fn a_missing_limit_is_named_with_the_remedy_for_that_kind_of_daemon() {
        let (rootless, all) = (["name=rootless"], "memory or processes or CPU");
        for (is_podman, info, missing, remedy) in [
            (false, json!({"MemoryLimit": false}), "memory", "`cgroup_enable=memory`"),
            (false, json!({"PidsLimit": null}), "processes", "`cgroup_enable=pids`"),
            (false, json!({"CpuCfsQuota": false, "SecurityOptions": rootless}), "CPU", "Delegate="),
            (false, json!({"CgroupDriver": "none"}), all, "as root"),
            (true, json!({"CgroupVersion": "1", "SecurityOptions": rootless}), all, "cgroup v2"),
            (
                true,
                json!({"CgroupDriver": "cgroupfs", "SecurityOptions": rootless}),
                all,
                "systemd",
            ),
            (true, json!({"MemoryLimit": false}), "memory", "cgroup_enable"),
        ] {
            let said = refusal(is_podman, info).unwrap();
            assert!(said.contains(&format!("limit {missing},")) && said.contains(remedy), "{said}");
        }
    }
}
