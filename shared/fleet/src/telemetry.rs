//! Logs, and the W3C trace context that ties one request's logs together across services.

use std::collections::HashMap;
use std::io::IsTerminal;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::{EnvFilter, ParseError, filter_fn};
use tracing_subscriber::prelude::*;

use crate::settings::{Log, LogFormat};

/// The name of the HTTP and AMQP header.
pub const TRACEPARENT: &str = "traceparent";

/// Logs go to standard error. `default_filter` applies unless the settings name another.
pub fn install(log: &Log, default_filter: &str) -> Result<(), ParseError> {
    let filter = EnvFilter::try_new(log.filter.as_deref().unwrap_or(default_filter))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match log.format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_current_span(false).boxed(),
    };
    let tracer = SdkTracerProvider::builder().build().tracer("gradefleet");
    let our_spans = filter_fn(|it| it.is_span() && it.target().starts_with("gradefleet"));
    let traces = tracing_opentelemetry::layer().with_tracer(tracer).with_filter(our_spans);
    tracing_subscriber::registry().with(lines.with_filter(filter)).with(traces).init();
    Ok(())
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

/// The header that lets another service continue the current span's trace.
pub fn traceparent() -> Option<String> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut headers);
    headers.remove(TRACEPARENT)
}
