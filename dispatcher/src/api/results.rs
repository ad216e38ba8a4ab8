//! Serves the entries of the results stream from the record, for a reader that has missed some.

use axum::extract::State;
use axum::response::Response;
use gradefleet_fleet::trail::{Entry, EntryId};
use schemars::JsonSchema;
use serde::Serialize;

use super::caller::Caller;
use super::extract::{Paged, Query};
use super::replies::{self, to_json};
use super::{ApiError, App};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ResultList")]
pub(super) struct Reply {
    /// The oldest comes first. The list is empty if there are no more for now.
    results: Vec<PublishedResult>,
    /// Pass this as `after` to get the next page, or to `XREAD` to go on in the stream.
    next_after: String,
}

#[derive(Serialize, JsonSchema)]
struct PublishedResult {
    /// The id that the entry had in the results stream.
    id: String,
    #[serde(flatten)]
    entry: Entry,
}

pub(super) async fn list(
    State(app): App,
    caller: Caller,
    query: Query,
) -> Result<Response, ApiError> {
    let (database, courses) = (app.database()?, caller.courses_asked_for(&app, &query)?);
    let after = match query.text("after") {
        None | Some("0") => EntryId::default(),
        Some(id) => EntryId::parse(id)
            .ok_or_else(|| ApiError::unusable("query", "after", "the id of a stream entry"))?,
    };
    let limit = query.count("limit")?.unwrap_or(Paged::DEFAULT.limit);
    replies::whole(&app, || async {
        let (entries, next_after) = database.results_after(after, limit, &courses).await?;
        let next_after = next_after.to_string();
        let result =
            |entry: Entry| PublishedResult { id: entry.id.unwrap_or_default().to_string(), entry };
        to_json(&Reply { results: entries.into_iter().map(result).collect(), next_after })
    })
    .await
}
