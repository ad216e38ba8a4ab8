//! Formats log lines, as text or as JSON.

use std::fmt::{self, Debug};
use std::io::IsTerminal;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::field::{RecordFields, VisitOutput};
use tracing_subscriber::fmt::format::{DefaultVisitor, JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::{Layer, Registry};

use crate::clock;
use crate::settings::LogFormat;

pub(super) fn layer(format: LogFormat) -> Box<dyn Layer<Registry> + Send + Sync> {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    match format {
        LogFormat::Text => {
            lines.with_ansi(std::io::stderr().is_terminal()).fmt_fields(TextFields).boxed()
        }
        LogFormat::Json => lines.fmt_fields(JsonFields::new()).event_format(FlatJson).boxed(),
    }
}

/// Fields that start with `otel.` are instructions to the trace exporter, so logs leave them out.
fn is_logged(name: &str) -> bool {
    !name.starts_with("otel.")
}

struct TextFields;

impl<'w> FormatFields<'w> for TextFields {
    fn format_fields<R: RecordFields>(&self, out: Writer<'w>, fields: R) -> fmt::Result {
        let mut visitor = DefaultVisitor::new(out, true);
        fields.record(&mut |field: &Field, value: &dyn Debug| {
            if is_logged(field.name()) {
                visitor.record_debug(field, value);
            }
        });
        visitor.finish()
    }
}

/// Writes the fields of the enclosing spans beside the event's own, so that a log store finds them
/// by name.
struct FlatJson;

impl<S> FormatEvent<S, JsonFields> for FlatJson
where
    S: Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = Map::new();
        line.insert("timestamp".into(), (clock::now() + "Z").into());
        line.insert("level".into(), event.metadata().level().as_str().into());
        let mut add = |fields: &str| {
            let fields: Map<String, Value> = serde_json::from_str(fields).unwrap_or_default();
            line.extend(fields.into_iter().filter(|(name, _)| is_logged(name)));
        };
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            add(span.extensions().get::<FormattedFields<JsonFields>>().map_or("", |fields| fields));
        }
        let mut event_fields = String::new();
        context.format_fields(Writer::new(&mut event_fields), event)?;
        add(&event_fields);
        writeln!(out, "{}", Value::Object(line))
    }
}
