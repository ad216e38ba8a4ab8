//! Serves the API's documentation: the OpenAPI document, the JSON Schemas and Swagger UI. They hold
//! no data, so they need no token.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use gradefleet_fleet::schema;
use utoipa_swagger_ui::Config;

use super::extract::Name;
use super::{ApiError, App, openapi};
use crate::Dispatcher;

pub(super) fn router() -> Router<Arc<Dispatcher>> {
    Router::new()
        .route("/openapi.json", get(async || Json(openapi::document())))
        .route("/schemas/{name}", get(json_schema))
        .route("/docs", get(async || Redirect::to("/docs/index.html")))
        .route("/docs/{name}", get(page))
}

async fn json_schema(State(app): App, Name(name): Name) -> Result<Response, ApiError> {
    let schema =
        name.strip_suffix(".json").and_then(|it| schema::named(it, app.settings.languages));
    Ok(Json(schema.ok_or_else(no_such_file)?).into_response())
}

async fn page(Name(name): Name) -> Result<Response, ApiError> {
    // The default layout has a badge that would send the document's address to a validator.
    let config = Config::new(["../openapi.json"]).use_base_layout().validator_url("none");
    let file = utoipa_swagger_ui::serve(&name, Arc::new(config)).map_err(ApiError::internal)?;
    let file = file.ok_or_else(no_such_file)?;
    Ok(([(CONTENT_TYPE, file.content_type)], file.bytes.into_owned()).into_response())
}

fn no_such_file() -> ApiError {
    ApiError::no_such("file")
}
