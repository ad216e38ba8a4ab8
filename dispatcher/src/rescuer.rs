//! Publishes unfinished work again when the broker may have no message for it.

use std::convert::Infallible;

use gradefleet_fleet::request::{Lane, RequestId};
use gradefleet_fleet::store::StoreError;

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
    let Dispatcher { store, broker, .. } = dispatcher;
    // Asking the broker first leaves everything overdue while it is down.
    for lane in Lane::ALL {
        // Work that waits behind a backlog has its message, and must not get a second.
        if broker.waiting(lane).await? == 0 {
            republish(dispatcher, &store.take_waiting(lane).await?).await?;
        }
    }
    loop {
        let abandoned = store.take_abandoned().await?;
        if abandoned.is_empty() {
            return Ok(());
        }
        republish(dispatcher, &abandoned).await?;
    }
}

async fn republish(dispatcher: &Dispatcher, request_ids: &[RequestId]) -> anyhow::Result<()> {
    let store = &dispatcher.store;
    for request_id in request_ids {
        let rebuilt = async {
            let Some(run) = store.run(request_id).await?.filter(|run| !run.is_finished()) else {
                return Ok(None);
            };
            Ok::<_, StoreError>(Some((store.rebuild_message(&run).await?, run.route)))
        };
        match rebuilt.await {
            Ok(Some((message, route))) => {
                tracing::info!(%request_id, "publishing unfinished work again");
                dispatcher.publish(request_id, &route, &message).await?;
            }
            Ok(None) => {}
            Err(error @ StoreError::Unreachable(_)) => return Err(error.into()),
            // One unreadable run must not hold up the others.
            Err(error) => tracing::error!(%request_id, "a run cannot be rescued: {error}"),
        }
    }
    Ok(())
}
