//! Helps the dispatcher and the worker to answer a Prometheus scrape.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use tokio::net::TcpListener;

use super::TelemetryError;
use crate::settings::Settings;

/// Listens for scrapes and probes, if the settings name an address for them.
pub async fn listen(settings: &Settings) -> Result<Option<TcpListener>, TelemetryError> {
    let Some(address) = &settings.telemetry.listen else { return Ok(None) };
    let failed = |error| TelemetryError::Listen(address.clone(), error);
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    tracing::info!(address = %listener.local_addr().map_err(failed)?, "serving metrics");
    Ok(Some(listener))
}

/// The reply to one scrape. It is built anew each time, so a gauge that cannot be read is absent
/// and never stale.
pub struct Scrape(Registry);

impl Default for Scrape {
    fn default() -> Self {
        Self(Registry::with_prefix("gradefleet"))
    }
}

impl Scrape {
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub fn add(&mut self, name: &str, help: &str, metric: &(impl Metric + Clone)) {
        self.0.register(name, help, metric.clone());
    }

    pub fn gauge(&mut self, name: &str, help: &str, value: f64) {
        let gauge = Gauge::<f64, AtomicU64>::default();
        gauge.set(value);
        self.0.register(name, help, gauge);
    }

    /// Labels are not escaped, so they must be ours or names that the settings have checked.
    pub fn gauges<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&'static str; N],
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let family = Family::<Vec<(&str, String)>, Gauge<f64, AtomicU64>>::default();
        for (values, value) in series {
            family
                .get_or_create(&labels.into_iter().zip(values.map(Into::into)).collect())
                .set(value);
        }
        self.0.register(name, help, family);
    }

    pub fn into_text(self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.0)
            .expect("writing to a string cannot fail");
        text
    }
}
