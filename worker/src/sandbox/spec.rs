//! Builds the specification by which Docker confines a sandbox. The agent then gives up root for
//! each command.

use std::collections::HashMap;

use bollard::models::{ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig};
use gradefleet_agent::confinement::{self, FOLDER_FILES, HOME, IPC_LIMITS, SHARED_MEMORY_BYTES};
use gradefleet_agent::{NESTED, WORK_DIR};
use gradefleet_engine::limits::{DEFAULT_FOLDER_MB, Limits};
use gradefleet_fleet::status::IsolationMode;

use super::Host;
use super::layer::{AGENT_PATH, Layer};
use super::podman;

const MIB: u64 = 1 << 20;
const PAGE_BYTES: u64 = 4096;
/// The kernel's own memory for one file, rounded up.
const RECORD_BYTES: u64 = 2048;
const MAX_PROCESSES: i64 = 128;
/// Room for files grows in steps, because each change of the limit is a call to Docker.
const STORAGE_STEP: u64 = 4 * MIB;
const APPARMOR_PROFILE: &str = "docker-default";

/// Estimates the memory that a file will take up, until the agent has measured it.
pub(super) fn stored_size(bytes: u64) -> u64 {
    bytes.next_multiple_of(PAGE_BYTES) + RECORD_BYTES
}

/// Returns the container's limit. The kernel counts files in memory-backed folders against it, so
/// the files that were there before a run are added to the program's own limit.
/// So is the room by which an assignment has raised its folders, for a program that fills them.
pub(super) fn memory_limit(memory_mb: u64, folder_mb: u64, stored_bytes: u64) -> i64 {
    let most = 2 * (folder_mb * MIB + FOLDER_FILES * RECORD_BYTES + SHARED_MEMORY_BYTES);
    let raised_by = folder_mb.saturating_sub(DEFAULT_FOLDER_MB) * MIB;
    let for_files = stored_bytes.clamp(1, most).max(raised_by);
    (memory_mb * MIB + for_files.next_multiple_of(STORAGE_STEP)) as i64
}

/// Returns whether a program has used the room that is meant for files. Under a small limit its resident
/// size cannot tell exactly, since that counts libraries which all sandboxes share.
pub(super) fn is_beyond(memory_mb: u64, folder_mb: u64, resident_kb: u64) -> bool {
    const SMALL_MB: u64 = 256;
    let is_checked = memory_mb >= SMALL_MB || folder_mb > DEFAULT_FOLDER_MB;
    is_checked && resident_kb > memory_mb.max(SMALL_MB) * 1024
}

pub(super) fn initial_memory_limit(folder_mb: u64) -> i64 {
    memory_limit(Limits::default().memory_mb, folder_mb, 0)
}

pub(super) fn confined(
    host: &Host,
    layer: &Layer,
    folder_mb: u64,
    mode: IsolationMode,
) -> ContainerCreateBody {
    let settings = &host.settings;
    let strings = |items: &[&str]| Some(items.iter().map(ToString::to_string).collect());
    let mut host_config = HostConfig {
        auto_remove: Some(true),
        // The agent must be PID 1, whatever the daemon's default.
        init: Some(false),
        network_mode: Some("none".into()),
        readonly_rootfs: Some(true),
        tmpfs: Some(writable_folders(layer, folder_mb)),
        shm_size: Some(SHARED_MEMORY_BYTES as i64),
        sysctls: Some(IPC_LIMITS.map(|(name, value)| (name.into(), value.into())).into()),
        cap_drop: strings(&["ALL"]),
        cap_add: strings(&["SETUID", "SETGID", "KILL"]),
        pids_limit: Some(MAX_PROCESSES),
        nano_cpus: Some((settings.cpus * 1e9) as i64),
        memory: Some(initial_memory_limit(folder_mb)),
        // A value that equals the memory limit means no swap.
        memory_swap: Some(initial_memory_limit(folder_mb)),
        // A log driver would copy every frame to the host's disk.
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        runtime: settings.runtime.clone(),
        ..Default::default()
    };
    let mut entrypoint = vec![AGENT_PATH.to_owned(), settings.cpus.to_string()];
    if mode == IsolationMode::Nested {
        entrypoint.extend([NESTED.into(), folder_mb.to_string()]);
        // These make namespaces and mounts, enter the new root, start the loopback interface and
        // empty the bounding set. The agent gives them up before it reads a request.
        let for_nesting = ["SYS_ADMIN", "SYS_CHROOT", "NET_ADMIN", "SETPCAP"];
        host_config.cap_add.get_or_insert_default().extend(for_nesting.map(String::from));
        // The supervisor is one more process.
        host_config.pids_limit = Some(MAX_PROCESSES + 1);
        if host.has_apparmor {
            // The profile forbids mounting, so each sandbox enters it after its mounts are made.
            host_config.security_opt = strings(&["apparmor=unconfined"]);
            entrypoint.push(APPARMOR_PROFILE.into());
        }
    }
    let mut spec = ContainerCreateBody {
        image: Some(layer.image.clone()),
        entrypoint: Some(entrypoint),
        user: Some("0:0".into()),
        // Docker would create a missing working directory, and its mode would outrank the mount's.
        working_dir: Some("/".into()),
        env: strings(&[
            "LANG=C.UTF-8",
            "LC_ALL=C.UTF-8",
            "USER=nobody",
            &format!("HOME={HOME}"),
            &format!("PWD={WORK_DIR}"),
        ]),
        healthcheck: Some(HealthConfig { test: strings(&["NONE"]), ..Default::default() }),
        // Skipping Docker's network set-up halves the cost of a container.
        network_disabled: Some(layer.resolves_localhost),
        // The agent sees the end of its input as soon as the worker is gone.
        open_stdin: Some(true),
        stdin_once: Some(true),
        attach_stdin: Some(true),
        host_config: Some(host_config),
        ..Default::default()
    };
    if host.is_podman {
        podman::adapt(&mut spec);
    }
    spec
}

fn writable_folders(layer: &Layer, folder_mb: u64) -> HashMap<String, String> {
    // An image's volume would be a folder on the host's disk with no size limit.
    let covered = |volume: &String| (volume.trim_end_matches('/').to_owned(), "ro".to_owned());
    let ours = confinement::writable_folders(folder_mb)
        .map(|(folder, options)| (folder.to_owned(), format!("rw,exec,nosuid,nodev,{options}")));
    layer.volumes.iter().map(covered).chain(ours).collect()
}
