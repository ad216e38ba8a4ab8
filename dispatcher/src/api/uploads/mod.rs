//! Turns uploaded files into a submission, with the reader that the command line uses.

mod spool;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::language::Language;
use gradefleet_engine::submission::{MAX_NAME_CHARS, MAX_REQUEST_BYTES};
use gradefleet_fleet::clock;
use gradefleet_handin::item::Item;
use gradefleet_handin::location::{Location, UnpackBudget};
use gradefleet_handin::search::Search;
use gradefleet_handin::work::Work;
use gradefleet_handin::{Sender, Target, listing};
use serde_json::Value;

use super::budget::holding;
use super::caller::Caller;
use super::extract::{Query, check_length};
use super::submissions::{Arrival, accept_and_reply, idempotency_key};
use super::{ApiError, App};
use crate::grades::CurrentAssignment;

const MAX_UNPACKED_MEBIBYTES: u64 = 256;
/// What the reader is told of a hidden test. Its notes on a hand-in would give away any other word.
const KEYS_OF_HIDDEN_TESTS: [&str; 3] = ["program_command", "command", "file"];

/// What is known of an upload apart from its files.
struct Cover {
    user: String,
    name: String,
    locale: String,
    language: Option<Language>,
    /// Staff may want incomplete work graded, but a student would lose an attempt by it.
    needs_required_files: bool,
}

pub(super) async fn create(
    State(app): App,
    caller: Caller,
    CurrentAssignment { entry, .. }: CurrentAssignment,
    query: Query,
    request: Request,
) -> Result<Response, ApiError> {
    let key = idempotency_key(request.headers())?;
    let user = query.text("user").or(caller.student());
    let user = user.ok_or_else(|| ApiError::unusable("query", "user", "given"))?.to_owned();
    check_length("query", "user", &user, MAX_NAME_CHARS)?;
    if !caller.may_act_for(&user) {
        return Err(ApiError::forbidden("this token submits only as its own user"));
    }
    let language = query.text("language").map(|name| {
        app.settings
            .languages
            .find(name)
            .map_err(|_| ApiError::unusable("query", "language", "a known language"))
    });
    let (language, locale) =
        (language.transpose()?, query.text("locale").unwrap_or("en").to_owned());

    let (files, spooled) = spool::receive(&app, request).await?;
    let at = clock::now();
    let assignment = app.admission.assignment(&entry.hash).await?;
    let student = app.database()?.class(&entry, Some(&user)).await?.students.remove(&user);
    let name = student.and_then(|student| student.name).unwrap_or(user.clone());
    // A user takes one turn at a time, so that nobody's uploads can hold up everyone's.
    let turns = (app.quota_locks.lock(&user).await, app.budget.unpacking_turn().await?, spooled);
    let text = app.records.assignment(&entry.hash).await?;
    let cover =
        Cover { user, name, locale, language, needs_required_files: !caller.role.is_staff() };
    let reading =
        tokio::task::spawn_blocking(move || (read(files, &assignment, text.get(), &cover), turns));
    let (body, turns) = reading.await.map_err(ApiError::internal)?;
    let body = body.map_err(|cause| {
        ApiError::unreadable_files(format!("the upload cannot be read: {cause:#}"))
    })?;
    if body.len() > MAX_REQUEST_BYTES {
        return Err(ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the work's files are larger than 15 MiB",
        ));
    }
    let working = app.budget.for_working_on(body.len()).await?;
    drop(turns);
    accept_and_reply(
        app,
        caller,
        Arrival { key, body: holding(body, working), at, is_upload: true },
    )
    .await
}

/// Returns the body of `POST /submissions`.
fn read(
    files: Vec<(String, Location)>,
    assignment: &Assignment,
    text: &str,
    cover: &Cover,
) -> anyhow::Result<Vec<u8>> {
    let mut document = serde_json::from_str(text).unwrap_or_default();
    conceal_hidden_tests(&mut document);
    let text = document.to_string();
    let target = Target {
        language_option: "the upload's language field",
        ..Target::new(&assignment.external_id, Some((assignment, &text)), cover.language)
    };
    let search = Search::within(UnpackBudget::of_mebibytes(MAX_UNPACKED_MEBIBYTES), &target.layout);
    let entries = listing::of_files(files, &target.layout)?;
    let mut items = Vec::from_iter(entries.into_iter().map(|entry| Item::new("", entry)));
    let found = match &items[..] {
        [only] if !only.name.contains('/') => search.in_file(items.remove(0))?,
        _ => search.among(items)?,
    };
    let sender = Sender { user_id: &cover.user, name: &cover.name, locale: &cover.locale };
    let work = Work::read(found, &target.layout)?;
    if cover.needs_required_files {
        target.ensure_required_files(&work)?;
    }
    Ok(serde_json::to_vec(&target.request(work, sender, |_| {})?)?)
}

fn conceal_hidden_tests(node: &mut Value) {
    match node {
        Value::Object(test) if test.get("hidden") == Some(&Value::Bool(true)) => {
            test.retain(|key, _| KEYS_OF_HIDDEN_TESTS.contains(&key.as_str()));
        }
        Value::Object(members) => members.values_mut().for_each(conceal_hidden_tests),
        Value::Array(items) => items.iter_mut().for_each(conceal_hidden_tests),
        _ => {}
    }
}
