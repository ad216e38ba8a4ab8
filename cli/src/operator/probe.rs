//! `gradefleet probe` is the health check of a container, whose image has no other HTTP client.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use gradefleet_fleet::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = ["health", "ready"], default_value = "ready")]
    check: String,
}

/// Exits with status 1 on any failure, because Docker reserves the status 2.
pub async fn run(Arguments { check }: Arguments, settings: &Settings) -> ExitCode {
    ask(&check, settings).await.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("gradefleet: {error:#}");
        ExitCode::FAILURE
    })
}

async fn ask(check: &str, settings: &Settings) -> anyhow::Result<()> {
    let listen = settings.telemetry.listen.as_deref().context("telemetry.listen is not set")?;
    let http = reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?;
    let response = http.get(format!("http://{}/{check}", reachable(listen))).send().await?;
    let status = response.status();
    ensure!(status.is_success(), "{status}: {}", response.text().await?.trim());
    Ok(())
}

/// A service that listens on every address is asked on loopback.
fn reachable(listen: &str) -> String {
    match listen.parse::<SocketAddr>() {
        Ok(mut address) if address.ip().is_unspecified() => {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
            address.to_string()
        }
        _ => listen.into(),
    }
}
