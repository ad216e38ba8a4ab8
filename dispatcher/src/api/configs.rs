//! Assignments, which the API calls configs.

use std::fmt::Display;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::json::{Field, Invalid, Kind, Object, quote};
use gradefleet_engine::language::Language;
use gradefleet_fleet::schema::AnyObject;
use gradefleet_fleet::store::Config;
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::extract::{Body, Id, Name, Paged};
use super::templates::with_stored_copies;
use super::{ApiError, App};
use crate::Dispatcher;

const CLEARABLE: [&str; 3] = ["setup_config", "feedback_config", "templates"];
const TEMPLATE_KEYS: [&str; 2] = ["template_name", "templates"];
const UPDATABLE: [&str; 5] =
    ["template_name", "criteria_config", "languages", "include_feedback", "webhooks"];

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Config")]
pub(super) struct Reply {
    id: u64,
    #[serde(flatten)]
    pub saved: Saved,
    is_active: bool,
    /// It starts at 1, and rises with each update that changes something.
    version: u64,
    created_at: String,
    updated_at: String,
}

/// A saved assignment.
#[derive(Serialize, JsonSchema)]
pub(super) struct Saved {
    pub external_assignment_id: String,
    template_name: String,
    #[schemars(with = "AnyObject")]
    criteria_config: Box<RawValue>,
    pub languages: IndexSet<Language>,
    #[schemars(with = "Option<AnyObject>")]
    setup_config: Option<Box<RawValue>>,
    #[schemars(with = "Option<AnyObject>")]
    feedback_config: Option<Box<RawValue>>,
    include_feedback: bool,
    webhooks: Vec<String>,
    /// Its own custom templates, and its copies of stored ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<AnyObject>")]
    templates: Vec<Box<RawValue>>,
}

type Answer = Result<Json<Reply>, ApiError>;

pub(super) async fn create(State(app): App, Body(body): Body) -> Answer {
    let text = with_stored_copies(&app, Field::parse(&body)?.raw()).await?;
    let Assignment { external_id, .. } = app.admission.check(&text).await?;
    let id = app.store.create_config(&external_id, &text).await?.ok_or_else(|| {
        let taken = format!("external_assignment_id {} is taken", quote(&external_id));
        ApiError::new(StatusCode::BAD_REQUEST, taken)
    })?;
    tracing::info!(id, external_id, "saved an assignment");
    reply(&app, app.store.config(id).await?).await.map(Json)
}

pub(super) async fn list(
    State(app): App,
    Paged(page): Paged,
) -> Result<Json<Vec<Reply>>, ApiError> {
    let configs = stream::iter(app.store.active_configs(page).await?);
    configs.then(|config| reply(&app, Some(config))).try_collect().await.map(Json)
}

pub(super) async fn by_external_id(State(app): App, Name(id): Name) -> Answer {
    reply(&app, app.store.active_config(&id).await?).await.map(Json)
}

pub(super) async fn by_id(State(app): App, Id(id): Id) -> Answer {
    reply(&app, app.store.config(id).await?).await.map(Json)
}

pub(super) async fn update_by_external_id(app: App, Name(id): Name, body: Body) -> Answer {
    let config = found(app.store.active_config(&id).await?)?;
    update(app, Id(config.id), body).await
}

/// Starts again if another update lands meanwhile, so that neither is lost.
pub(super) async fn update(State(app): App, Id(id): Id, Body(body): Body) -> Answer {
    let changes = Field::parse(&body)?.object()?;
    loop {
        let old = found(app.store.config(id).await?)?;
        let is_active = changes.members.get("is_active").map(Field::boolean).transpose()?;
        let is_active = is_active.unwrap_or(old.is_active);
        let old_text = app.store.assignment(&old.assignment_hash).await?;
        let names_templates = TEMPLATE_KEYS.iter().any(|&key| changes.members.contains_key(key));
        let text = match updated(&old_text, &changes)? {
            Some(text) if names_templates => Some(with_stored_copies(&app, &text).await?),
            text => text,
        };
        // An assignment that no longer fits the settings can still be taken out of use.
        if is_active || text.is_some() {
            app.admission.check(text.as_ref().unwrap_or(&old_text)).await?;
        }
        let text = match text {
            Some(text) if !means_the_same(&old_text, &text)? => text,
            _ if is_active == old.is_active => return reply(&app, Some(old)).await.map(Json),
            _ => old_text,
        };
        if app.store.update_config(&old, &text, is_active).await? {
            tracing::info!(id, version = old.version + 1, "updated an assignment");
            return reply(&app, app.store.config(id).await?).await.map(Json);
        }
    }
}

/// `None` if the changes name no part of the assignment.
fn updated(old: &RawValue, changes: &Object) -> Result<Option<Box<RawValue>>, ApiError> {
    let mut members: IndexMap<String, &RawValue> =
        serde_json::from_str(old.get()).map_err(unreadable)?;
    let mut is_touched = false;
    for key in UPDATABLE.into_iter().chain(CLEARABLE) {
        let Some(value) = changes.members.get(key) else { continue };
        if value.kind() == Kind::Null && !CLEARABLE.contains(&key) {
            return Err(value.invalid("cannot be cleared; leave it out to keep it").into());
        }
        members.insert(key.to_owned(), value.raw());
        is_touched = true;
    }
    is_touched.then(|| to_raw_value(&members)).transpose().map_err(unreadable)
}

/// A client that sends back what it read may order keys and spell numbers in its own way.
fn means_the_same(old: &RawValue, new: &RawValue) -> Result<bool, ApiError> {
    let shown = |text| to_raw_value(&Saved::read(text)?).map_err(unreadable);
    Ok(Field::root(&shown(old)?).same_value(&Field::root(&shown(new)?)))
}

impl Saved {
    /// It does not validate again: an assignment stays readable when the limits have been lowered.
    fn read(text: &RawValue) -> Result<Self, Invalid> {
        let saved = Field::root(text).object()?;
        Ok(Self {
            external_assignment_id: saved.required("external_assignment_id")?.string()?,
            template_name: saved.required("template_name")?.string()?,
            criteria_config: saved.required("criteria_config")?.opaque_object()?,
            languages: saved.list("languages", Language::read)?.into_iter().collect(),
            setup_config: saved.optional("setup_config", Field::opaque_object)?,
            feedback_config: saved.optional("feedback_config", Field::opaque_object)?,
            include_feedback: saved.flag("include_feedback", true)?,
            webhooks: saved.list("webhooks", Field::string)?,
            templates: saved.list("templates", Field::opaque_object)?,
        })
    }
}

pub(super) async fn reply(app: &Dispatcher, config: Option<Config>) -> Result<Reply, ApiError> {
    let Config { id, version, is_active, assignment_hash, created_at, updated_at } = found(config)?;
    let saved = Saved::read(&app.store.assignment(&assignment_hash).await?)?;
    Ok(Reply { id, saved, is_active, version, created_at, updated_at })
}

fn found(config: Option<Config>) -> Result<Config, ApiError> {
    config.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "there is no such config"))
}

fn unreadable(error: impl Display) -> ApiError {
    ApiError::internal(format!("a saved assignment is unreadable: {error}"))
}
