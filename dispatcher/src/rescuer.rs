//! Publishes unfinished work again when the broker may have no message for it.

use std::convert::Infallible;

use gradefleet_fleet::request::{Lane, RequestId};

use crate::Dispatcher;

pub(crate) async fn run(dispatcher: &Dispatcher) -> Infallible {
    let mut failing = false;
    loop {
        let passed = pass(dispatcher).await;
        if let (Err(error), false) = (&passed, failing) {
            tracing::warn!("unfinished work cannot be checked on: {error:#}");
        }
        failing = passed.is_err();
        tokio::time::sleep(dispatcher.settings.delivery.rescue_after() / 5).await;
    }
}

async fn pass(dispatcher: &Dispatcher) -> anyhow::Result<()> {
    let Dispatcher { coordinator, broker, .. } = dispatcher;
    // Asking the broker first leaves everything overdue while it is down or blocked.
    broker.alarm.check()?;
    for lane in Lane::ALL {
        // Work that waits behind a backlog has its message, and must not get a second.
        if broker.waiting(lane).await? == 0 {
            republish(dispatcher, &coordinator.take_waiting(lane).await?).await?;
        }
    }
    loop {
        let abandoned = coordinator.take_abandoned().await?;
        if abandoned.is_empty() {
            return Ok(());
        }
        republish(dispatcher, &abandoned).await?;
    }
}

async fn republish(dispatcher: &Dispatcher, request_ids: &[RequestId]) -> anyhow::Result<()> {
    for request_id in request_ids {
        if dispatcher.publish_stored(request_id).await? {
            tracing::info!(%request_id, "publishing unfinished work again");
        }
    }
    Ok(())
}
