//! Reads the `limits` of `problem.yaml`, above all those for compilers and validators.

use anyhow::{Context, ensure};
use gradefleet_engine::limits::{Ceilings, DEFAULT_FOLDER_MB};
use serde_json::{Value, json};

use crate::author::import::package::Package;

/// Kattis's usual limits, which a package relies on when it states none.
const USUAL_S: u64 = 60;
const USUAL_MEMORY_MB: u64 = 2048;
const USUAL_OUTPUT_MB: u64 = 8;

/// Returns the `limits` of the command that builds a submission.
pub fn for_compiling(limits: &Value, max: &Ceilings) -> anyhow::Result<Value> {
    let (usual_s, usual_mb) = usual(max);
    let cpu_s = stated(limits, "compilation_time", max.max_run_s)?.unwrap_or(usual_s);
    let memory_mb = stated(limits, "compilation_memory", max.max_memory_mb)?.unwrap_or(usual_mb);
    Ok(json!({"cpu_s": cpu_s, "wall_s": (2 * cpu_s).min(max.max_run_s), "memory_mb": memory_mb}))
}

/// Returns the checker's `limits`. The package's are the least that it must get, and its build
/// runs under them too, so a low one is raised to the usual one.
pub fn for_validating(limits: &Value, max: &Ceilings) -> anyhow::Result<Value> {
    let (usual_s, usual_mb) = usual(max);
    let at_least = |key, usual: u64, ceiling| {
        stated(limits, key, ceiling).map(|limit| limit.unwrap_or(0).max(usual))
    };
    let output_kb =
        1024 * at_least("validation_output", USUAL_OUTPUT_MB, max.max_output_kb / 1024)?;
    Ok(json!({
        "cpu_s": at_least("validation_time", usual_s, max.max_run_s)?,
        "memory_mb": at_least("validation_memory", usual_mb, max.max_memory_mb)?,
        "output_kb": output_kb.min(max.max_output_kb),
    }))
}

/// Returns the size that the checker's folder needs for the largest case, if the usual one will not do.
pub fn folder_for_cases(package: &Package) -> Option<u64> {
    const FOR_OTHER_FILES_MB: u64 = 32;
    let size = |(name, input): (&str, &[u8])| {
        let answer = package.file(&format!("data/{}.ans", name.strip_suffix(".in")?))?;
        Some((input.len() + answer.len()) as u64)
    };
    let largest = package.under("data").into_iter().filter_map(size).max()?;
    Some((largest >> 20) + FOR_OTHER_FILES_MB).filter(|&needed| needed > DEFAULT_FOLDER_MB)
}

/// Reads a limit that is a whole number, and refuses one that the operator does not allow.
pub fn stated(limits: &Value, key: &str, ceiling: u64) -> anyhow::Result<Option<u64>> {
    if limits[key].is_null() {
        return Ok(None);
    }
    let limit = limits[key].as_f64().filter(|&limit| limit > 0.0);
    let limit =
        limit.with_context(|| format!("limits.{key} must be a number above 0"))?.ceil() as u64;
    ensure!(limit <= ceiling, "limits.{key} is {limit}, and the `limits` settings allow {ceiling}");
    Ok(Some(limit))
}

fn usual(max: &Ceilings) -> (u64, u64) {
    (USUAL_S.min(max.max_run_s), USUAL_MEMORY_MB.min(max.max_memory_mb))
}
