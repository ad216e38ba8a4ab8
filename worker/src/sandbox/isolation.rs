//! Chooses how submissions are kept apart, from the settings and from what this Docker allows.

use std::sync::Arc;

use gradefleet_fleet::settings::{self, Isolation};
use gradefleet_fleet::status::{IsolationInUse, IsolationMode};

use super::Host;
use super::layer::Layer;
use super::session::Session;

#[derive(Debug, thiserror::Error)]
#[error(
    "sandbox.isolation is nested, which this Docker does not allow, so set it to auto or fresh"
)]
pub(crate) struct NestingRefused;

/// Returns the choice if the settings make it without a trial.
pub(super) fn fixed_by(settings: &settings::Sandbox) -> Option<IsolationInUse> {
    let reason = match settings.isolation {
        Isolation::Fresh => "sandbox.isolation asks for it",
        Isolation::Nested => return None,
        _ if settings.runtime.is_some() => "sandbox.runtime is set",
        _ if settings.warm == Some(0) => "sandbox.warm is 0, so no container stays",
        Isolation::Auto | Isolation::Recycled => return None,
    };
    Some(IsolationInUse { mode: IsolationMode::Fresh, reason: reason.into() })
}

/// Tries a nested sandbox, and returns the choice with its first container. If no container of
/// either kind starts, nothing has been learnt about nesting, and nothing is chosen.
pub(super) async fn choose(
    host: &Arc<Host>,
    layer: &Arc<Layer>,
    folder_mb: u64,
) -> anyhow::Result<(IsolationInUse, Session)> {
    let nested = Session::start(host, layer, folder_mb, IsolationMode::Nested).await;
    let is_asked_for = host.settings.isolation == Isolation::Nested;
    let (reason, session) = match nested {
        Ok(session) if is_asked_for => ("sandbox.isolation asks for it".into(), session),
        Ok(session) => ("this Docker allows it".into(), session),
        Err(error) => {
            let fresh = Session::start(host, layer, folder_mb, IsolationMode::Fresh).await?;
            if is_asked_for {
                return Err(error.context(NestingRefused));
            }
            (
                format!("a nested sandbox did not start: {}", crate::docker::first_line(&error)),
                fresh,
            )
        }
    };
    Ok((IsolationInUse { mode: session.mode, reason }, session))
}
