//! A real service that dies at an exact point, for the fault tests: `mortal SERVICE POINT`.
//!
//! The point is the start of a step, or a message that the service logs. It is found through
//! `tracing`, so the product needs no hooks. A worker dies only in a job's first attempt, which
//! keeps a series of deaths from using up one job's attempts.

use std::fmt::Debug;

use gradefleet_engine::assignment::Rules;
use gradefleet_fleet::settings::Settings;
use tokio_util::sync::CancellationToken;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::{LookupSpan, Scope};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [_, service, point] = Vec::from_iter(std::env::args()).try_into().expect("two arguments");
    let log =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(std::io::stderr);
    let ours = tracing_subscriber::EnvFilter::new("gradefleet=info");
    tracing_subscriber::registry().with(ours).with(log).with(Reaper(point)).init();

    let settings = Settings::load(None)?;
    let (rules, never) = (Rules::new(settings.limits), CancellationToken::new());
    if service == "worker" {
        return gradefleet_worker::serve(settings, rules, never).await;
    }
    let listener = gradefleet_dispatcher::listen(&settings).await?;
    gradefleet_dispatcher::serve(listener, settings, rules, never).await
}

struct Reaper(String);

struct Retry;

impl Reaper {
    fn look<S: for<'a> LookupSpan<'a>>(&self, value: &dyn Debug, scope: Option<Scope<S>>) {
        let mut spans = scope.into_iter().flatten();
        if format!("{value:?}") == self.0
            && !spans.any(|span| span.extensions().get::<Retry>().is_some())
        {
            // No destructor runs, as after SIGKILL.
            std::process::exit(137);
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Reaper {
    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        values.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "attempt" && format!("{value:?}") != "1" {
                context.span(id).unwrap().extensions_mut().replace(Retry);
            }
        });
    }

    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        span.record(&mut |_: &Field, value: &dyn Debug| self.look(value, context.span_scope(id)));
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        event.record(&mut |_: &Field, value: &dyn Debug| {
            self.look(value, context.event_scope(event))
        });
    }
}
