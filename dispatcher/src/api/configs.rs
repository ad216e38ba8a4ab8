//! Assignments, which the API calls configs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::json::{Field, quote};
use gradefleet_engine::language::Language;
use gradefleet_fleet::store::Config;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::value::RawValue;

use super::extract::{Body, Id, Name};
use super::{ApiError, App};
use crate::Dispatcher;

#[derive(Serialize)]
struct Reply<'a> {
    id: u64,
    external_assignment_id: Option<&'a RawValue>,
    template_name: Option<&'a RawValue>,
    criteria_config: Option<&'a RawValue>,
    languages: IndexSet<Language>,
    setup_config: Option<&'a RawValue>,
    feedback_config: Option<&'a RawValue>,
    include_feedback: bool,
    webhooks: Vec<String>,
    is_active: bool,
    version: u64,
    created_at: String,
    updated_at: String,
}

pub(super) async fn create(State(app): App, Body(body): Body) -> Result<Response, ApiError> {
    let field = Field::parse(&body)?;
    let Assignment { external_id, .. } = app.admission.read(field.raw()).await?;
    let id = app.store.create_config(&external_id, field.raw()).await?.ok_or_else(|| {
        let taken = format!("external_assignment_id {} is taken", quote(&external_id));
        ApiError::new(StatusCode::BAD_REQUEST, taken)
    })?;
    tracing::info!(id, external_id, "saved an assignment");
    reply(&app, app.store.config(id).await?).await
}

pub(super) async fn by_external_id(State(app): App, Name(id): Name) -> Result<Response, ApiError> {
    reply(&app, app.store.active_config(&id).await?).await
}

pub(super) async fn by_id(State(app): App, Id(id): Id) -> Result<Response, ApiError> {
    reply(&app, app.store.config(id).await?).await
}

/// It does not validate again: an assignment stays readable when the limits have been lowered.
async fn reply(app: &Dispatcher, config: Option<Config>) -> Result<Response, ApiError> {
    let config =
        config.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "there is no such config"))?;
    let text = app.store.assignment(&config.assignment_hash).await?;
    let saved = Field::root(&text).object()?;
    let as_sent = |name| saved.get(name).map(Field::raw);
    let reply = Reply {
        id: config.id,
        external_assignment_id: as_sent("external_assignment_id"),
        template_name: as_sent("template_name"),
        criteria_config: as_sent("criteria_config"),
        languages: saved.list("languages", Language::read)?.into_iter().collect(),
        setup_config: as_sent("setup_config"),
        feedback_config: as_sent("feedback_config"),
        include_feedback: saved.flag("include_feedback", true)?,
        webhooks: saved.list("webhooks", Field::string)?,
        is_active: config.is_active,
        version: config.version,
        created_at: config.created_at,
        updated_at: config.updated_at,
    };
    Ok(Json(reply).into_response())
}
