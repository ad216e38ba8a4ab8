//! Tells a worker whose turn it is.
//!
//! A lane's queue is first in, first out, and has one message for each waiting run. So that users and
//! courses take turns all the same, a message only entitles a worker to grade some run of its lane.
//! `scripts/lib/turns.lua` keeps the order.

use super::Coordinator;
use crate::broker::Route;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::redis_client::script;

/// What a worker is to do with the message that it holds.
pub enum Turn {
    /// It handles the message's own run.
    Own,
    /// It drops the message, whose run was graded on another's message, because no run is waiting.
    Spare,
    /// It postpones such a message, because it cannot fetch the run that is waiting for it.
    Later,
    /// It grades this run in place of the message's own.
    Instead(NextRun),
    /// It grades this run, and puts the message back into its lane.
    First(NextRun),
}

/// A run that has been taken out of the order for one worker.
pub struct NextRun {
    pub request_id: RequestId,
    /// If this is true, only a dispatcher can read the run's content.
    pub is_in_database: bool,
    /// The name of the message in hand if that was spare, and otherwise empty.
    spare: String,
}

impl Coordinator {
    /// Decides which run a message is used for. `route` is that of the copy in hand.
    pub async fn take_turn(
        &self,
        route: &Route,
        request_id: &RequestId,
        digest: &str,
        can_fetch: bool,
    ) -> Result<Turn, StoreError> {
        let reply: Vec<String> = self
            .redis
            .call(script!("take_turn", "allow-oom"))
            .with("lane", route.lane.name())
            .with("request_id", request_id.as_str())
            .with("digest", digest)
            .with_optional("wants_reply", route.reply_to.as_ref().map(|_| 1))
            .with_optional("cannot_fetch", (!can_fetch).then_some(1))
            .run()
            .await?;
        let next = |request_id, record, spare: &str| {
            let request_id = RequestId::new(request_id).ok_or(StoreError::Damaged("run"))?;
            Ok::<_, StoreError>(NextRun {
                request_id,
                is_in_database: record == "database",
                spare: spare.into(),
            })
        };
        Ok(match Vec::from_iter(reply.iter().map(String::as_str))[..] {
            ["instead", request_id, record, spare] => {
                Turn::Instead(next(request_id, record, spare)?)
            }
            ["first", request_id, record, spare] => Turn::First(next(request_id, record, spare)?),
            ["later"] => Turn::Later,
            ["spare"] => Turn::Spare,
            _ => Turn::Own,
        })
    }

    /// Takes back a turn for which the worker has not got the run's content. Unless that run is gone, it
    /// gets its place again.
    pub async fn return_turn(
        &self,
        route: &Route,
        run: &NextRun,
        is_gone: bool,
    ) -> Result<(), StoreError> {
        self.redis
            .call(script!("return_turn", "allow-oom"))
            .with("lane", route.lane.name())
            .with("request_id", run.request_id.as_str())
            .with("spare", &run.spare)
            .with_optional("is_gone", is_gone.then_some(1))
            .run()
            .await
    }
}
