//! Passes a conversation's input to the agent, and the program's output back, as each comes.

use std::io;

use gradefleet_agent::{Ran, Request};
use gradefleet_engine::platform::{ContentRef, Conversation, Execution};
use tokio_util::sync::CancellationToken;

use super::link::{Replies, Requests};
use super::messages::collect;

/// Sends `run`, and goes on until its program has ended.
pub(super) async fn hold(
    (requests, replies): (&mut Requests, &mut Replies),
    run: Request,
    Conversation { mut input, events, .. }: Conversation,
    execution: &mut Execution,
) -> io::Result<Ran> {
    let ended = CancellationToken::new();
    let write = async {
        requests.send(&[(run, ContentRef::EMPTY)]).await?;
        // Only the wait is cancelled, because half a frame would spoil the next request.
        while let Some(piece) = ended.run_until_cancelled(input.recv()).await {
            let Some(piece) = piece else {
                return requests.send(&[(Request::Disconnect, ContentRef::EMPTY)]).await;
            };
            requests.send(&[(Request::Send, ContentRef::InMemory(&piece))]).await?;
        }
        Ok(())
    };
    let read = async {
        let _ending = ended.drop_guard_ref();
        // A peer that has left has asked for the program to be stopped.
        collect(replies, execution, |event| drop(events.send(event))).await
    };
    tokio::try_join!(write, read).map(|((), ran)| ran)
}
