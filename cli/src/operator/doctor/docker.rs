//! Checks Docker, its cgroups and the sandbox images.

use std::collections::BTreeMap;

use bollard::Docker;
use bollard::models::SystemInfo;
use gradefleet_engine::language::Language;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{Command, End, Sandboxes};
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::docker::{Daemon, Endpoint};
use gradefleet_worker::sandbox::Pool;
use gradefleet_worker::{docker, images};

use super::Finding;

pub(super) async fn examine(settings: &Settings) -> Vec<Finding> {
    let connected = async {
        let endpoint = Endpoint::find()?;
        let docker = docker::connect_to(&endpoint).await?;
        anyhow::Ok((endpoint, Daemon::of(&docker).await?, docker))
    };
    let (endpoint, daemon, docker) = match connected.await {
        Ok(connected) => connected,
        Err(error) => return vec![Finding::failure(error)],
    };
    let mut findings = check_host(&endpoint, &daemon, settings);
    // If the host is unfit, trying each image would only repeat the same failure.
    let mut host_is_fit = !findings.iter().any(|finding| matches!(finding, Finding::Failure(_)));
    let python = images::for_language(&settings.sandbox, Language::Python);
    if host_is_fit && images::exists(&docker, python).await.unwrap_or(false) {
        let finding = check_isolation(&docker, settings).await;
        host_is_fit = !matches!(finding, Some(Finding::Failure(_)));
        findings.extend(finding);
    }
    let of_language = |&language| (images::for_language(&settings.sandbox, language), language);
    for (image, language) in
        BTreeMap::from_iter(settings.languages.all().iter().rev().map(of_language))
    {
        if !images::exists(&docker, image).await.unwrap_or(false) {
            // Any other image is fetched when it is first needed.
            findings.extend(language.is_core().then(|| Finding::warning(format!(
                "{image} is missing, which delays a worker's start: run `gradefleet images build`"
            ))));
        } else if host_is_fit {
            findings.push(match try_sandbox(&docker, settings, language).await {
                Ok(()) => Finding::fine(format!("{image} runs a command in a sandbox")),
                Err(error) => Finding::failure(format!(
                    "{image} does not work ({error:#}): remove it and run `gradefleet images build`, \
                     or give sandbox.images one that has /bin/sh"
                )),
            });
        }
    }
    findings
}

fn check_host(endpoint: &Endpoint, daemon: &Daemon, settings: &Settings) -> Vec<Finding> {
    let info = &daemon.info;
    let version = info.server_version.as_deref().unwrap_or_default();
    let product = if daemon.is_podman { "Podman" } else { "Docker" };
    let mut findings = vec![Finding::fine(format!("{product} {version} answers at {endpoint}"))];
    let ours = std::env::consts::ARCH;
    // Podman reports the architecture by the name that Go has for it.
    let theirs = info.architecture.as_deref().map(|name| match name {
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        other => other,
    });
    if let Some(theirs) = theirs.filter(|&theirs| theirs != ours) {
        findings.push(Finding::failure(format!(
            "Docker runs on {theirs}, and the agent is for {ours}: use a gradefleet built for {theirs}"
        )));
    }
    let is_offered =
        |name: &&String| info.runtimes.as_ref().is_some_and(|all| all.contains_key(*name));
    if let Some(name) = settings.sandbox.runtime.as_ref().filter(|name| !is_offered(name)) {
        findings.push(Finding::failure(format!(
            "Docker has no runtime '{name}': add it to `runtimes` in daemon.json, or unset sandbox.runtime"
        )));
    }
    findings.extend(check_cgroups(daemon));
    findings.extend(check_capacity(info, settings));
    findings
}

fn check_cgroups(daemon: &Daemon) -> Vec<Finding> {
    let version =
        daemon.info.cgroup_version.map(|version| format!(" v{version}")).unwrap_or_default();
    let mut findings = vec![match daemon.require_limits() {
        Ok(()) => Finding::fine(format!("cgroup{version} limits memory, processes and CPU")),
        Err(unfit) => Finding::failure(unfit),
    }];
    findings.extend((!daemon.limits_swap()).then(|| {
        Finding::warning(
            "Docker cannot limit swap, where a program could outgrow its memory limit: \
             turn swap off, or boot with `swapaccount=1`",
        )
    }));
    findings
}

fn check_capacity(info: &SystemInfo, settings: &Settings) -> Vec<Finding> {
    let slots = settings.worker.slots.get() as i64;
    let (cores, memory_mb) = (info.ncpu.unwrap_or(0), info.mem_total.unwrap_or(0) >> 20);
    let (cpus, needed_mb) = (settings.sandbox.cpus, slots * Limits::default().memory_mb as i64);
    let too_few_cores = (cpus > cores as f64).then(|| {
        Finding::failure(format!(
            "Docker has {cores} cores, and a sandbox asks for {cpus}: lower sandbox.cpus"
        ))
    });
    let too_little_memory = (needed_mb > memory_mb).then(|| {
        Finding::warning(format!(
            "{slots} slots can use {needed_mb} MiB, and Docker's machine has {memory_mb}: lower worker.slots"
        ))
    });
    too_few_cores.into_iter().chain(too_little_memory).collect()
}

/// Chooses as a worker does. If no container starts at all, the image's own trial says so.
async fn check_isolation(docker: &Docker, settings: &Settings) -> Option<Finding> {
    let pool = Pool::open(docker.clone(), settings, 0).await.ok()?;
    let finding = match pool.choose_isolation(&Language::Python.into()).await {
        Ok(chosen) => chosen.map(|isolation| Finding::fine(isolation.to_string())),
        Err(error) => Some(Finding::failure(format!("{error:#}"))),
    };
    pool.close().await;
    finding
}

async fn try_sandbox(
    docker: &Docker,
    settings: &Settings,
    language: Language,
) -> anyhow::Result<()> {
    let pool = Pool::open(docker.clone(), settings, 0).await?;
    let command = Command::new("true", &[], Limits::default());
    let ran = async { pool.take(language).await?.run(command).await }.await;
    pool.close().await;
    let end = ran?.end;
    anyhow::ensure!(end == End::Exited(0), "`true` ended with code {}", end.exit_code());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lack_of_a_host_is_named_with_its_remedy() {
        let variables =
            [("SANDBOX__RUNTIME", "runsc"), ("SANDBOX__CPUS", "3"), ("WORKER__SLOTS", "4")];
        let variables = variables.map(|(name, value)| (format!("GRADEFLEET_{name}"), value.into()));
        let info = SystemInfo {
            architecture: Some("s390x".into()),
            memory_limit: Some(false),
            pids_limit: Some(true),
            cpu_cfs_quota: Some(true),
            ncpu: Some(2),
            mem_total: Some(1 << 30),
            ..SystemInfo::default()
        };

        let daemon = Daemon { info, is_podman: false };
        let endpoint = Endpoint {
            host: "unix:///a".into(),
            source: docker::Source::DockerHost,
            certificates: None,
        };
        let settings = Settings::from_sources(None, variables).unwrap();
        let findings = check_host(&endpoint, &daemon, &settings);

        let expected = [
            ("Fine", "answers at unix:///a (from DOCKER_HOST)"),
            ("Failure", "built for s390x"),
            ("Failure", "unset sandbox.runtime"),
            ("Failure", "cgroup_enable=memory"),
            ("Warning", "swapaccount=1"),
            ("Failure", "lower sandbox.cpus"),
            ("Warning", "2048 MiB"),
        ];
        assert_eq!(findings.len(), expected.len(), "{findings:#?}");
        for (finding, (kind, words)) in findings.iter().zip(expected) {
            let shown = format!("{finding:?}");
            assert!(shown.starts_with(kind) && shown.contains(words), "{shown}");
        }
    }
}
