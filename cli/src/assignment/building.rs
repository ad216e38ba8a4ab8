//! Builds the images that an assignment's folder describes, and sends them to a registry.
//!
//! It runs the `docker` command, which knows `.dockerignore`, BuildKit and the author's logins.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use gradefleet_engine::assignment::written::WrittenTest;
use gradefleet_engine::language::Language;
use gradefleet_engine::without_terminal_codes;
use gradefleet_fleet::digest;
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::images::registry::digest_of;
use gradefleet_worker::images::stock::{self, HOST_CERTIFICATES, PROXY_VARIABLES};
use gradefleet_worker::{docker, images};
use serde_json::json;
use tokio::process::Command;

use super::Document;
use super::recipes::{Packages, REPOSITORY, Recipe, Source};
use crate::images::announce;
use crate::report::many_lines;

/// These name a mirror of pip's or npm's packages, and are passed on to a build.
const MIRROR_VARIABLES: [&str; 3] = ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "NPM_CONFIG_REGISTRY"];
/// A build that Docker's cache answers sooner than this is not mentioned.
const NOTICEABLE: Duration = Duration::from_secs(3);
const LOG_LINES: usize = 25;

impl Document {
    /// Builds each image that is missing or has changed, and puts its name into the assignment.
    pub async fn with_images(mut self, settings: &Settings) -> anyhow::Result<Self> {
        for index in 0..self.recipes.len() {
            let built = build(&self.recipes[index], &self.json, settings).await;
            self.rename_image(index, built.with_context(|| self.file.display().to_string())?);
        }
        Ok(self)
    }

    /// Sends each built image to `repository`, and puts its digest into the assignment.
    pub async fn with_images_in(mut self, repository: &str) -> anyhow::Result<Self> {
        for index in 0..self.recipes.len() {
            let (docker, built) = (docker::connect().await?, &self.recipes[index].image);
            // Several languages may share an image.
            if !built.starts_with(REPOSITORY) {
                continue;
            }
            // A tag that is never used again keeps the registry from collecting an earlier version.
            let id = docker.inspect_image(built).await?.id.unwrap_or_default();
            let tagged = format!("{repository}:{}", &digest::of_text(&id)[..16]);
            announce(&format!("Sending the assignment's image to {repository}"));
            run(Command::new("docker").args(["tag", "--", built, &tagged])).await?;
            run(Command::new("docker").args(["push", "--", &tagged]))
                .await
                .context("the image was not pushed")?;
            let pushed = docker.inspect_image(&tagged).await?;
            let digest =
                digest_of(&tagged, &pushed).context("the registry gave the image no digest")?;
            self.rename_image(index, format!("{repository}@{digest}"));
        }
        Ok(self)
    }

    fn rename_image(&mut self, index: usize, new: String) {
        let old = self.recipes[index].image.clone();
        self.json = self.json.replace(&json!(old).to_string(), &json!(new).to_string());
        self.recipes
            .iter_mut()
            .filter(|it| it.image == old)
            .for_each(|it| it.image.clone_from(&new));
    }
}

async fn build(recipe: &Recipe, assignment: &str, settings: &Settings) -> anyhow::Result<String> {
    let docker = docker::connect().await?;
    let name_for = |text: &str| format!("{REPOSITORY}:{}", &digest::of_text(text)[..24]);
    match &recipe.source {
        Source::Dockerfile(file) => {
            let text = super::read_text(file).context(file.display().to_string())?;
            let ours =
                text.split_whitespace().filter(|word| word.starts_with("gradefleet/sandbox-"));
            for base in ours
                .map(|name| if name.contains(':') { name.into() } else { format!("{name}:latest") })
            {
                if stock::can_build(&base) {
                    images::ensure(&docker, &base, &announce).await?;
                }
            }
            // Only Docker knows which files it copies, so its cache decides whether anything is built.
            let image = name_for(&file.to_string_lossy());
            docker_build(file, &image).await.map(|()| image)
        }
        Source::Packages { packages, base } => {
            let language = settings.languages.find(&recipe.language);
            let language = language.map_err(|reason| anyhow::anyhow!("a language {reason}"))?;
            let base = base.clone().unwrap_or_else(|| match language {
                Language::Node if uses_jest(assignment) => {
                    images::for_toolchain(&settings.sandbox, "jest")
                }
                _ => images::for_language(&settings.sandbox, language).into(),
            });
            let text = dockerfile_for(packages, &base);
            let image = name_for(&text);
            if !images::exists(&docker, &image).await? {
                images::ensure(&docker, &base, &announce).await?;
                let folder = tempfile::tempdir()?;
                fs::write(folder.path().join(HOST_CERTIFICATES), stock::host_certificates())?;
                fs::write(folder.path().join("Dockerfile"), text)?;
                docker_build(&folder.path().join("Dockerfile"), &image).await?;
            }
            Ok(image)
        }
    }
}

/// Returns true if a test of any type has Jest as its `framework`. The assignment cannot be parsed for
/// this, since it may name a template that only a fleet has.
fn uses_jest(assignment: &str) -> bool {
    let framework = |test: &WrittenTest| {
        let (_, parameters) = test.type_and_parameters().ok()?;
        parameters.get("framework")?.string().ok()
    };
    let tests = WrittenTest::all_in(assignment).unwrap_or_default();
    tests.iter().filter_map(framework).any(|name| name == "jest")
}

/// The names are arguments of each script, so that no shell reads them.
fn dockerfile_for(Packages { apt, pip, npm }: &Packages, base: &str) -> String {
    let start = format!(
        "set -e
        add() {{
            apt-get update -qq
            DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \\
                -o Dpkg::Options::=--force-unsafe-io \"$@\"
            rm -rf /var/lib/apt/lists/*
        }}
        trusted=/usr/local/share/{HOST_CERTIFICATES}
        if [ -s $trusted ]; then export PIP_CERT=$trusted NODE_EXTRA_CA_CERTS=$trusted; fi"
    );
    let scripts = [
        (apt, r#"mkdir -p /usr/share/man/man1; add "$@""#),
        (
            pip,
            r#"python3 -m pip --version >/dev/null 2>&1 || add ca-certificates python3-pip
            PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir "$@""#,
        ),
        // Node looks for packages in every folder above a program, and so in the root.
        (
            npm,
            r#"command -v npm >/dev/null || add ca-certificates npm
            mkdir -p /opt/npm; cd /opt/npm; ln -sfn /opt/npm/node_modules /node_modules
            npm install --prefix . --no-audit --no-fund --cache /tmp/npm "$@"; rm -rf /tmp/npm"#,
        ),
    ];
    let mut lines = vec![
        format!("FROM {base}\nUSER 0:0\nARG {}", MIRROR_VARIABLES.join("\nARG ")),
        format!("COPY {HOST_CERTIFICATES} /usr/local/share/"),
    ];
    for (names, script) in scripts.into_iter().filter(|(names, _)| !names.is_empty()) {
        let shell = ["/bin/sh".into(), "-c".into(), format!("{start}\n{script}"), "sh".into()];
        lines.push(format!("RUN {}", json!([&shell[..], names].concat())));
    }
    // Numerical libraries would start a thread for each of the host's cores, and a sandbox allows 128.
    lines.push("ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1\n".into());
    lines.join("\n")
}

async fn docker_build(dockerfile: &Path, image: &str) -> anyhow::Result<()> {
    let mut build = Command::new("docker");
    // A package mirror that the host reaches is often closed to Docker's bridge.
    build
        .args(["build", "--force-rm", "--network", "host", "--tag", image, "--file"])
        .arg(dockerfile);
    for name in
        PROXY_VARIABLES.iter().chain(&MIRROR_VARIABLES).filter(|it| std::env::var_os(it).is_some())
    {
        build.args(["--build-arg", name]);
    }
    // An attestation holds the time of the build, so each would give another digest.
    build
        .env("BUILDX_NO_DEFAULT_ATTESTATIONS", "1")
        .arg(dockerfile.parent().unwrap_or(Path::new(".")));
    let mut built = std::pin::pin!(run(&mut build));
    let built = match tokio::time::timeout(NOTICEABLE, &mut built).await {
        Ok(built) => built,
        Err(_) => {
            announce("Building the assignment's image, which is kept for next time");
            built.await
        }
    };
    built.context("the assignment's image did not build")
}

async fn run(command: &mut Command) -> anyhow::Result<()> {
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.context("the `docker` command did not start")?;
    let log =
        without_terminal_codes(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    let lines = Vec::from_iter(log.lines().filter(|line| !line.trim().is_empty()));
    let last = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n");
    ensure!(output.status.success(), "Docker ended with these lines:\n{}", many_lines(&last));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jest_is_known_by_the_framework_of_any_test_and_not_by_other_data() {
        for (test, expected) in [
            (json!({"name": "unit_tests", "framework": "jest"}), true),
            (json!({"name": "a_script", "parameters": {"framework": "jest"}}), true),
            (json!({"name": "unit_tests", "framework": "node"}), false),
            (json!({"name": "a_request", "body": {"framework": "jest"}}), false),
        ] {
            let assignment = json!({"criteria_config": {"base": {"tests": [test]}}});
            assert_eq!(uses_jest(&assignment.to_string()), expected, "{test}");
        }
    }
}
