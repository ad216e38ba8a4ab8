//! Publishes unfinished work again when the broker may have no message for it.

use std::convert::Infallible;

use gradefleet_fleet::request::{Lane, RequestId};

use crate::Dispatcher;
use crate::duty::repeat;

pub(crate) async fn run(dispatcher: &Dispatcher) -> Infallible {
    let pause = dispatcher.settings.delivery.rescue_after() / 5;
    repeat("unfinished work cannot be checked on", pause, || pass(dispatcher)).await
}

async fn pass(dispatcher: &Dispatcher) -> anyhow::Result<()> {
    let Dispatcher { coordinator, broker, .. } = dispatcher;
    // The broker is asked before any run is taken, so that runs stay overdue while it is down or
    // blocked, and are published as soon as it is back.
    broker.alarm.check()?;
    for lane in Lane::ALL {
        // A run that waits behind a backlog still has its message, and must not get a second one.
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
    let log = |request_id: &RequestId| {
        tracing::info!(%request_id, "publishing unfinished work again");
    };
    dispatcher.publish_stored(request_ids, log).await
}
