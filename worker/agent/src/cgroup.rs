//! Reads the kernel's counters for this container, under cgroup v2 or v1. A counter that the
//! runtime does not offer reads as zero.

use std::time::Duration;

use crate::kernel_files::CGROUP;

/// Returns how many processes the memory limit has killed. Other SIGKILLs do not count.
pub fn memory_kills() -> u64 {
    keyed("memory.events", "oom_kill")
        .or_else(|| keyed("memory/memory.oom_control", "oom_kill"))
        .unwrap_or(0)
}

/// Returns the memory that files in memory-backed folders take up, with the kernel's records of them.
pub fn stored_bytes() -> u64 {
    let contents = keyed("memory.stat", "shmem").or_else(|| keyed("memory/memory.stat", "shmem"));
    let v1_records = || read("memory/memory.kmem.usage_in_bytes")?.trim().parse().ok();
    contents.unwrap_or(0) + keyed("memory.stat", "slab").or_else(v1_records).unwrap_or(0)
}

/// Returns whether so little memory is left that programs crawl, as their code is evicted over and over.
pub fn is_memory_full() -> bool {
    const MARGIN_BYTES: u64 = 2 << 20;
    let limit = read("memory.max").or_else(|| read("memory/memory.limit_in_bytes"));
    let processes = keyed("memory.stat", "anon").or_else(|| keyed("memory/memory.stat", "rss"));
    let used = processes.unwrap_or(0) + stored_bytes();
    limit
        .and_then(|it| it.trim().parse::<u64>().ok())
        .is_some_and(|limit| used + MARGIN_BYTES > limit)
}

pub fn cpu_time() -> Duration {
    let v1 = || Some(Duration::from_nanos(read("cpuacct/cpuacct.usage")?.trim().parse().ok()?));
    keyed("cpu.stat", "usage_usec").map(Duration::from_micros).or_else(v1).unwrap_or_default()
}

fn read(file: &str) -> Option<String> {
    CGROUP.read(file)
}

fn keyed(file: &str, key: &str) -> Option<u64> {
    read(file)?.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
}
