//! Handles the routes that save, update and read assignments, which the API calls configs.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::assignment::input::course_of;
use gradefleet_engine::assignment::policy::Policy;
use gradefleet_engine::assignment::update::AssignmentUpdate;
use gradefleet_engine::input::warnings::Warning;
use gradefleet_engine::json::{Field, quote};
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::reply::RequiredFiles;
use gradefleet_fleet::store::{Config, SubmissionFilter};
use schemars::JsonSchema;
use serde::Serialize;

use super::body::Body;
use super::caller::Caller;
use super::extract::{Id, Name, Paged, Query};
use super::replies::{self, ListPart, to_json};
use super::saved::{SavedAssignment, means_the_same, unreadable, with_stored_copies};
use super::{ApiError, App, assets};
use crate::Dispatcher;

/// An update that names one of these keys takes fresh copies of the stored templates.
const TEMPLATE_KEYS: [&str; 2] = ["template_name", "templates"];

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Config")]
pub(super) struct Reply {
    id: u64,
    #[serde(flatten)]
    pub saved: SavedAssignment,
    is_active: bool,
    /// The version starts at 1, and rises with each update that changes something.
    version: u64,
    created_at: String,
    updated_at: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ConfigWithWarnings")]
pub(super) struct ReplyWithWarnings {
    #[serde(flatten)]
    config: Reply,
    /// Likely mistakes in the assignment, such as misspelled keys. There are at most 100.
    warnings: Vec<Warning>,
}

type Answer<T> = Result<Json<T>, ApiError>;

pub(super) async fn create(
    State(app): App,
    caller: Caller,
    Body(body): Body,
) -> Answer<ReplyWithWarnings> {
    let sent = Field::parse(&body)?;
    sent.object()?;
    caller.require_course(course_of(sent.raw()).as_deref())?;
    let text = with_stored_copies(&app, sent.raw()).await?;
    let assignment = app.admission.check(&text).await?;
    assets::require_own(&app, &caller, assignment.asset_keys()).await?;
    if assignment.policy.needs_database() {
        app.database()?;
    }
    let Assignment { external_id, course, warnings, .. } = assignment;
    let id = match would_adopt_submissions(&app, &caller, &external_id).await? {
        true => None,
        false => app.records.create_config(&external_id, &text).await?,
    };
    let id = id.ok_or_else(|| {
        let taken = format!("external_assignment_id {} is taken", quote(&external_id));
        ApiError::new(StatusCode::BAD_REQUEST, taken)
    })?;
    tracing::info!(id, external_id, "saved an assignment");
    caller.note(|subject| {
        (subject.courses, subject.external_assignment_id) =
            (Vec::from_iter(course), Some(external_id));
    });
    let config = reply(&app, app.records.config(id).await?).await?;
    Ok(Json(ReplyWithWarnings { config, warnings }))
}

/// Requests that brought their own assignment may have used the id. Saving one under it would give
/// their submissions to the caller's course.
async fn would_adopt_submissions(
    app: &Dispatcher,
    caller: &Caller,
    external_id: &str,
) -> Result<bool, ApiError> {
    let any =
        SubmissionFilter { assignment: Some(external_id.into()), limit: 1, ..Default::default() };
    Ok(caller.courses != Courses::All
        && !app.records.list_submissions(&any).await?.submissions.is_empty())
}

pub(super) async fn list(
    State(app): App,
    caller: Caller,
    Paged(page): Paged,
    query: Query,
) -> Result<Response, ApiError> {
    let configs = Arc::<[Config]>::from(match caller.courses_asked_for(&app, &query)? {
        Courses::All => app.records.active_configs(page).await?,
        courses => app.database()?.active_configs_in(&courses, page).await?,
    });
    let read = |app: Arc<Dispatcher>, (configs, index): (Arc<[Config]>, usize)| async move {
        let mut items = Vec::new();
        if let Some(config) = configs.get(index) {
            items.push(to_json(&reply(&app, Some(config.clone())).await?)?);
        }
        Ok(ListPart { items, next: (index + 1 < configs.len()).then_some((configs, index + 1)) })
    };
    replies::list(app, (configs, 0), read).await
}

pub(super) async fn by_external_id(State(app): App, Name(id): Name) -> Result<Response, ApiError> {
    let read = || async { to_json(&reply(&app, app.records.active_config(&id).await?).await?) };
    replies::whole(&app, read).await
}

/// Any token may ask, since the feedback on a missing file names it anyway.
pub(super) async fn required_files(
    State(app): App,
    Name(id): Name,
) -> Result<Json<RequiredFiles>, ApiError> {
    let config = found(app.records.active_config(&id).await?)?;
    let assignment = app.admission.assignment(&config.assignment_hash).await?;
    let of_language =
        |&language| (language, assignment.setup.block(language).required_files.clone());
    let required =
        assignment.languages.iter().map(of_language).filter(|(_, names)| !names.is_empty());
    let languages = assignment.languages.iter().map(|&it| (it, it.definition().extensions.clone()));
    Ok(Json(RequiredFiles { required_files: required.collect(), languages: languages.collect() }))
}

pub(super) async fn by_id(State(app): App, Id(id): Id) -> Result<Response, ApiError> {
    replies::whole(&app, || async { to_json(&reply(&app, app.records.config(id).await?).await?) })
        .await
}

pub(super) async fn update_by_external_id(
    app: App,
    caller: Caller,
    Name(id): Name,
    body: Body,
) -> Answer<ReplyWithWarnings> {
    let config = found(app.records.active_config(&id).await?)?;
    update(app, caller, Id(config.id), body).await
}

/// Starts again if another update lands meanwhile, so that neither is lost.
pub(super) async fn update(
    State(app): App,
    caller: Caller,
    Id(id): Id,
    Body(body): Body,
) -> Answer<ReplyWithWarnings> {
    let changes = AssignmentUpdate::new(&Field::parse(&body)?)?;
    let (config, warnings) = loop {
        let old = found(app.records.config(id).await?)?;
        let is_active = changes.is_active()?.unwrap_or(old.is_active);
        let old_text = app.records.assignment(&old.assignment_hash).await?;
        let new_text = changes.apply_to(&Field::root(&old_text).object().map_err(unreadable)?)?;
        let course = course_of(new_text.as_ref().unwrap_or(&old_text));
        caller.require_course(course.as_deref())?;
        let names_templates = TEMPLATE_KEYS.iter().any(|key| changes.names(key));
        let new_text = match new_text {
            Some(text) if names_templates => Some(with_stored_copies(&app, &text).await?),
            text => text,
        };

        let resulting = Field::root(new_text.as_ref().unwrap_or(&old_text)).object()?;
        let warnings = match app.admission.check(&changes.with_unknown_keys(&resulting)).await {
            Ok(assignment) => {
                require_own_new_assets(&app, &caller, &assignment, &old).await?;
                if assignment.policy.needs_database()
                    && !Policy::of_stored(&old_text).needs_database()
                {
                    app.database()?;
                }
                assignment.warnings
            }
            // An assignment that no longer fits the settings can still be taken out of use.
            Err(_) if !is_active && new_text.is_none() => Vec::new(),
            Err(refusal) => return Err(refusal.into()),
        };
        let text = match &new_text {
            Some(text) if !means_the_same(&old_text, text, app.settings.languages)? => text,
            _ if is_active == old.is_active => break (Some(old), warnings),
            _ => &old_text,
        };
        if app.records.update_config(&old, text, is_active).await? {
            tracing::info!(id, version = old.version + 1, "updated an assignment");
            // Both courses are told of an assignment that moves.
            caller.note(|subject| {
                subject.courses.extend(course.filter(|it| !subject.courses.contains(it)))
            });
            break (app.records.config(id).await?, warnings);
        }
    };
    let config = reply(&app, config).await?;
    caller.note_detail(format!("version {}", config.version));
    Ok(Json(ReplyWithWarnings { config, warnings }))
}

/// An assignment keeps the assets that an admin has given it.
async fn require_own_new_assets(
    app: &Dispatcher,
    caller: &Caller,
    new: &Assignment,
    old: &Config,
) -> Result<(), ApiError> {
    let mut keys = new.asset_keys();
    if caller.courses != Courses::All
        && let Ok(old) = app.admission.assignment(&old.assignment_hash).await
    {
        let had = old.asset_keys();
        keys.retain(|key| !had.contains(key));
    }
    assets::require_own(app, caller, keys).await
}

pub(super) async fn reply(app: &Dispatcher, config: Option<Config>) -> Result<Reply, ApiError> {
    let Config { id, version, is_active, assignment_hash, created_at, updated_at } = found(config)?;
    let text = app.records.assignment(&assignment_hash).await?;
    let saved = SavedAssignment::read(&text, app.settings.languages)?;
    Ok(Reply { id, saved, is_active, version, created_at, updated_at })
}

fn found(config: Option<Config>) -> Result<Config, ApiError> {
    config.ok_or_else(|| ApiError::no_such("config"))
}
