//! Sends what a message is owed once its run has a result: a dead letter, and a reply.
//!
//! Without a database the worker does this. With one a dispatcher does, after recording the result.

use crate::broker::{Broker, BrokerError, Route};
use crate::request::{Envelope, MAX_REQUEST_BYTES};
use crate::store::{Records, Run, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum SettlementError {
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub fn is_anything_owed(run: &Run, route: &Route) -> bool {
    run.dead_letter_due.is_some() || route.reply_to.is_some()
}

/// `route` and `message` are those of the copy in hand, because every copy is answered.
pub async fn settle(
    broker: &Broker,
    records: &dyn Records,
    run: Run,
    route: &Route,
    message: &[u8],
) -> Result<(), SettlementError> {
    let request_id = run.submission.request_id.clone();
    // The rescuer's copy of a refused request is incomplete, and only a whole copy is worth keeping.
    let is_whole = || Envelope::open(message).is_ok_and(|it| it.digest() == run.digest);
    if let Some(reason) = run.dead_letter_due.as_ref().filter(|_| is_whole()) {
        tracing::warn!("the message is dead-lettered: {reason}");
        broker.dead_letter(reason, route, message).await?;
        records.dead_letter_sent(&request_id).await?;
    }
    if route.reply_to.is_some() {
        let (brief, whole) = (run.submission.brief(), run.submission.into_message());
        let result = if whole.len() <= MAX_REQUEST_BYTES { whole } else { brief };
        broker.reply(route, &request_id, &result).await?;
    }
    Ok(())
}
