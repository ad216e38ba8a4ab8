//! Reads OpenTelemetry's standard environment variables.
//!
//! They are often set for a whole machine or cluster, with other programs in mind. A value that
//! cannot be used here therefore counts as unset and gets a warning, as their specification asks.

use std::time::Duration;

use url::Url;

/// The exporter reserves room for a whole queue at once.
const MAX_QUEUED_SPANS: u64 = 1 << 20;
const MAX_MILLISECONDS: u64 = i32::MAX as u64;
const SAMPLERS: [&str; 6] = [
    "always_on",
    "always_off",
    "traceidratio",
    "parentbased_always_on",
    "parentbased_always_off",
    "parentbased_traceidratio",
];

pub(super) struct OtelVariables {
    pub is_disabled: bool,
    /// The whole address that spans are sent to.
    pub traces_url: Option<String>,
    pub timeout: Duration,
    pub queue_size: usize,
    pub batch_size: usize,
    pub batch_delay: Duration,
    /// A warning repeats no value, since an address or a header may hold a secret.
    pub warnings: Vec<String>,
}

struct Reader<F> {
    lookup: F,
    warnings: Vec<String>,
}

impl OtelVariables {
    pub fn read(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let mut reader = Reader { lookup, warnings: Vec::new() };
        let is_disabled = reader.choice("OTEL_SDK_DISABLED", &["true", "false"]) == Some("true")
            || reader.choice("OTEL_TRACES_EXPORTER", &["otlp", "none"]) == Some("none");
        let traces_endpoint = reader.address("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
        let base = reader.address("OTEL_EXPORTER_OTLP_ENDPOINT");
        let mut timeout_ms = None;
        for prefix in ["OTEL_EXPORTER_OTLP_TRACES", "OTEL_EXPORTER_OTLP"] {
            timeout_ms =
                timeout_ms.or(reader.number(&format!("{prefix}_TIMEOUT"), MAX_MILLISECONDS));
            reader.choice(&format!("{prefix}_PROTOCOL"), &["http/protobuf"]);
            reader.choice(&format!("{prefix}_COMPRESSION"), &["none"]);
        }
        let queue_size = reader.number("OTEL_BSP_MAX_QUEUE_SIZE", MAX_QUEUED_SPANS);
        let batch_size = reader.number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", MAX_QUEUED_SPANS);
        let delay_ms = reader.number("OTEL_BSP_SCHEDULE_DELAY", MAX_MILLISECONDS);
        reader.check_library_variables();
        Self {
            is_disabled,
            traces_url: traces_endpoint.map(String::from).or(base.as_ref().map(traces_url_under)),
            timeout: Duration::from_millis(timeout_ms.unwrap_or(10_000)),
            queue_size: queue_size.unwrap_or(2048) as usize,
            batch_size: batch_size.unwrap_or(512) as usize,
            batch_delay: Duration::from_millis(delay_ms.unwrap_or(5000)),
            warnings: reader.warnings,
        }
    }
}

pub(super) fn traces_url_under(collector: &Url) -> String {
    let mut url = collector.clone();
    url.set_path(&format!("{}/v1/traces", collector.path().trim_end_matches('/')));
    url.into()
}

impl<F: Fn(&str) -> Option<String>> Reader<F> {
    /// Warns of bad values in the variables that the OpenTelemetry library reads itself, since it
    /// ignores them in silence.
    fn check_library_variables(&mut self) {
        let samplers = format!("one of {}", SAMPLERS.join(", "));
        let sampler = self.parse("OTEL_TRACES_SAMPLER", &samplers, |value| {
            SAMPLERS.into_iter().find(|&name| name == value)
        });
        if sampler.is_some_and(|name| name.ends_with("ratio")) {
            self.parse("OTEL_TRACES_SAMPLER_ARG", "a number", |value| value.parse::<f64>().ok());
        }
        for name in [
            "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
            "OTEL_EXPORTER_OTLP_HEADERS",
            "OTEL_RESOURCE_ATTRIBUTES",
        ] {
            let is_pair = |item: &str| item.contains('=') || item.trim().is_empty();
            if (self.lookup)(name).is_some_and(|list| !list.split(',').all(is_pair)) {
                self.warnings
                    .push(format!("{name} has an item that is not KEY=VALUE, which is ignored"));
            }
        }
    }

    fn address(&mut self, name: &str) -> Option<Url> {
        self.parse(name, "an address that starts with http:// or https://", |value| {
            Url::parse(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        })
    }

    fn choice(&mut self, name: &str, choices: &[&'static str]) -> Option<&'static str> {
        self.parse(name, &choices.join(" or "), |value| {
            choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(value))
        })
    }

    fn number(&mut self, name: &str, max: u64) -> Option<u64> {
        self.parse(name, &format!("a whole number from 1 to {max}"), |value| {
            value.parse().ok().filter(|number| (1..=max).contains(number))
        })
    }

    fn parse<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let parsed = parse(&(self.lookup)(name).filter(|value| !value.is_empty())?);
        if parsed.is_none() {
            self.warnings.push(format!("{name} is ignored: it must be {expected}"));
        }
        parsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
    const TRACES: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";

    fn read(set: &[(&str, &str)]) -> OtelVariables {
        OtelVariables::read(|name| {
            set.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        })
    }

    #[test]
    fn the_traces_endpoint_is_used_as_it_is_and_outranks_the_general_one() {
        for (base, traces, url) in [
            ("http://a:4318", "", "http://a:4318/v1/traces"),
            ("http://a/otlp/", "", "http://a/otlp/v1/traces"),
            ("http://a", "https://b/spans", "https://b/spans"),
            ("", "http://b:4318", "http://b:4318/"),
            ("http://a", "b:4318", "http://a/v1/traces"),
        ] {
            assert_eq!(read(&[(BASE, base), (TRACES, traces)]).traces_url.unwrap(), url);
        }
    }

    #[test]
    fn only_true_disables_the_export() {
        for (value, is_disabled, warnings) in [
            ("true", true, 0),
            ("TRUE", true, 0),
            ("False", false, 0),
            ("", false, 0),
            ("1", false, 1),
        ] {
            let variables = read(&[("OTEL_SDK_DISABLED", value)]);
            assert_eq!((variables.is_disabled, variables.warnings.len()), (is_disabled, warnings));
        }
    }

    #[test]
    fn a_bad_value_is_named_but_not_repeated_and_counts_as_unset() {
        for (name, value) in [
            (BASE, "collector:4317"),
            (TRACES, "unix:///run/collector"),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "Bearer hush"),
            ("OTEL_TRACES_SAMPLER", "xray"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "99999999999999"),
        ] {
            let variables = read(&[(name, value)]);
            assert_eq!((variables.traces_url, variables.queue_size), (None, 2048));
            let [warning] = &variables.warnings[..] else { panic!("{:?}", variables.warnings) };
            assert!(warning.starts_with(name) && !warning.contains(value), "{warning}");
        }
    }
}
