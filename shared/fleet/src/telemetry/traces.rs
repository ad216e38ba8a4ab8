//! Exports spans, and passes on the W3C trace context that ties a request's spans together across
//! services.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt, TracerProvider};
use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{ExporterBuildError, Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider};
use tracing::{Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

use super::variables::OtelVariables;

/// The name of the HTTP and AMQP header.
pub const TRACEPARENT: &str = "traceparent";

/// The source of spans. They are exported in batches on a thread of their own, so an unreachable
/// collector delays no grade.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// Exports nothing. Spans still get ids, for the logs and for the services that come after this
    /// one.
    pub(super) fn unexported() -> Self {
        Self(SdkTracerProvider::builder().build())
    }

    pub(super) fn exported(
        service: &str,
        url: &str,
        variables: &OtelVariables,
    ) -> Result<Self, ExporterBuildError> {
        let exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpBinary)
            .with_endpoint(url)
            .with_timeout(variables.timeout)
            .build()?;
        let batches = BatchConfigBuilder::default()
            .with_max_queue_size(variables.queue_size)
            .with_max_export_batch_size(variables.batch_size)
            .with_scheduled_delay(variables.batch_delay);
        let processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches.build());
        let provider = SdkTracerProvider::builder().with_resource(resource(service));
        Ok(Self(provider.with_span_processor(processor.build()).build()))
    }

    pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer("gradefleet"))
            .with_location(false)
            .with_target(false)
            .with_threads(false)
            .with_tracked_inactivity(false)
    }

    /// Sends the last spans. It blocks, for five seconds at most.
    pub fn finish(self) {
        if let Err(error) = self.0.shutdown() {
            tracing::warn!("the last spans were not exported: {error}");
        }
    }
}

/// Describes this service to the collector. `OTEL_SERVICE_NAME` overrides the name that we give.
fn resource(service: &str) -> Resource {
    let named = Resource::builder().build().get(&Key::new("service.name"));
    let named = named.filter(|name| !name.as_str().starts_with("unknown_service"));
    Resource::builder()
        .with_service_name(named.unwrap_or_else(|| format!("gradefleet-{service}").into()))
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .build()
}

/// Makes a span that is not yet entered continue a caller's trace, and fills its `trace_id`.
pub fn continue_trace(span: &Span, traceparent: Option<&str>) {
    if let Some(traceparent) = traceparent {
        let headers = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
        // This fails only when tracing is not installed.
        let _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
    }
    let trace_id = span.context().span().span_context().trace_id();
    span.record("trace_id", tracing::field::display(trace_id));
}

/// Returns the header with which another service continues the current span's trace.
pub fn traceparent() -> Option<String> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut headers);
    headers.remove(TRACEPARENT)
}

/// Starts a trace that has an id for the logs and is not exported.
pub fn unsampled_traceparent() -> String {
    let id = uuid::Uuid::new_v4();
    format!("00-{}-{:016x}-00", id.simple(), id.as_u64_pair().1)
}

pub fn mark_failed(span: &Span, reason: &str) {
    span.set_status(Status::error(reason.to_owned()));
}
