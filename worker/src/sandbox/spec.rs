//! Builds the specification by which Docker confines a sandbox. The agent then gives up root for
//! each command.

use std::collections::HashMap;

use bollard::models::{ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig};
use gradefleet_agent::{STUDENT_ID, WORK_DIR};
use gradefleet_engine::limits::Limits;
use gradefleet_fleet::settings::{self, Isolation};

use super::layer::{AGENT_PATH, Layer};

const MIB: u64 = 1 << 20;
const FOLDER_BYTES: u64 = 128 * MIB;
const FOLDER_FILES: u64 = 50_000;
const PAGE_BYTES: u64 = 4096;
/// The kernel's own memory for one file, rounded up.
const RECORD_BYTES: u64 = 2048;
const SHARED_MEMORY_BYTES: u64 = 64 * MIB;
const MAX_PROCESSES: i64 = 128;
/// Room for files grows in steps, because each change of the limit is a call to Docker.
const STORAGE_STEP: u64 = 4 * MIB;

/// Estimates the memory that a file will take up, until the agent has measured it.
pub(super) fn stored_size(content: &[u8]) -> u64 {
    (content.len() as u64).next_multiple_of(PAGE_BYTES) + RECORD_BYTES
}

/// Returns the container's limit. The kernel counts files in memory-backed folders against it, so
/// the files that were there before a run are added to the program's own limit.
pub(super) fn memory_limit(memory_mb: u64, stored_bytes: u64) -> i64 {
    let stored = stored_bytes
        .clamp(1, 2 * (FOLDER_BYTES + FOLDER_FILES * RECORD_BYTES + SHARED_MEMORY_BYTES));
    (memory_mb * MIB + stored.next_multiple_of(STORAGE_STEP)) as i64
}

/// Returns whether a program has used the room that is meant for files. Under a small limit its resident
/// size cannot tell, since that counts libraries which all sandboxes share.
pub(super) fn is_beyond(memory_mb: u64, resident_kb: u64) -> bool {
    memory_mb >= 256 && resident_kb > memory_mb * 1024
}

pub(super) fn initial_memory_limit() -> i64 {
    memory_limit(Limits::default().memory_mb, 0)
}

pub(super) fn confined(layer: &Layer, settings: &settings::Sandbox) -> ContainerCreateBody {
    let strings = |items: &[&str]| Some(items.iter().map(ToString::to_string).collect());
    let mut host_config = HostConfig {
        auto_remove: Some(true),
        // The agent must be PID 1, whatever the daemon's default.
        init: Some(false),
        network_mode: Some("none".into()),
        readonly_rootfs: Some(true),
        tmpfs: Some(writable_folders(layer)),
        shm_size: Some(SHARED_MEMORY_BYTES as i64),
        // System V objects outlive their processes, so they must not be able to take all memory.
        sysctls: Some(HashMap::from([
            ("kernel.shmall".into(), (SHARED_MEMORY_BYTES / PAGE_BYTES).to_string()),
            ("kernel.msgmni".into(), "16".into()),
            ("kernel.sem".into(), "250 32000 32 128".into()),
        ])),
        cap_drop: strings(&["ALL"]),
        cap_add: strings(&["SETUID", "SETGID", "KILL"]),
        security_opt: strings(&["no-new-privileges"]),
        pids_limit: Some(MAX_PROCESSES),
        nano_cpus: Some((settings.cpus * 1e9) as i64),
        memory: Some(initial_memory_limit()),
        // A value that equals the memory limit means no swap.
        memory_swap: Some(initial_memory_limit()),
        // A log driver would copy every frame to the host's disk.
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        runtime: settings.runtime.clone(),
        ..Default::default()
    };
    let mut env = vec!["LANG=C.UTF-8", "LC_ALL=C.UTF-8", "HOME=/tmp"];
    if settings.isolation == Isolation::Recycled {
        // A recycled container's users have no entry in /etc/passwd.
        env.extend(["USER=nobody", "LOGNAME=nobody"]);
        host_config.cap_add.get_or_insert_default().push("CHOWN".into());
        // A connection that lingers would keep the next submission's server from its port.
        let sysctls = host_config.sysctls.get_or_insert_default();
        sysctls.insert("net.ipv4.tcp_max_tw_buckets".into(), "0".into());
    }
    ContainerCreateBody {
        image: Some(layer.image.clone()),
        entrypoint: strings(&[AGENT_PATH, &settings.cpus.to_string()]),
        user: Some("0:0".into()),
        // Docker would create a missing working directory, and its mode would outrank the mount's.
        working_dir: Some("/".into()),
        env: strings(&env),
        healthcheck: Some(HealthConfig { test: strings(&["NONE"]), ..Default::default() }),
        // Skipping Docker's network set-up halves the cost of a container.
        network_disabled: Some(layer.resolves_localhost),
        // The agent sees the end of its input as soon as the worker is gone.
        open_stdin: Some(true),
        stdin_once: Some(true),
        attach_stdin: Some(true),
        host_config: Some(host_config),
        ..Default::default()
    }
}

fn writable_folders(layer: &Layer) -> HashMap<String, String> {
    let capped = format!("rw,exec,nosuid,nodev,size={FOLDER_BYTES},nr_inodes={FOLDER_FILES}");
    // An image's volume would be a folder on the host's disk with no size limit.
    let covered = |volume: &String| (volume.trim_end_matches('/').to_owned(), "ro".to_owned());
    // gVisor ignores a mount's owner, hence the open mode.
    let ours = [
        (WORK_DIR.to_owned(), format!("{capped},mode=777,uid={STUDENT_ID},gid={STUDENT_ID}")),
        ("/tmp".to_owned(), format!("{capped},mode=1777")),
    ];
    layer.volumes.iter().map(covered).chain(ours).collect()
}
