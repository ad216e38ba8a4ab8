//! Handles the routes that list templates with their tests' parameters, and store custom ones.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use gradefleet_engine::input::warnings::{Warning, Warnings};
use gradefleet_engine::json::{Field, Invalid, quote};
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::template::custom::CustomTemplate;
use gradefleet_engine::template::{BUILT_IN, Parameter, Template, TestType, is_reserved};
use gradefleet_fleet::schema::AnyObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::auth::Role;
use super::body::Body;
use super::extract::Name;
use super::{ApiError, App};
use crate::Dispatcher;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Templates")]
pub(super) struct List {
    templates: Vec<Reply>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Template")]
pub(super) struct Reply {
    /// The name to use in an assignment's `template_name`.
    identifier: String,
    name: String,
    description: String,
    requires_sandbox: bool,
    available_tests: Vec<String>,
    tests: Vec<TestTypeReply>,
    /// A custom template as it was stored. Only staff receive it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<AnyObject>")]
    definition: Option<Box<RawValue>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TestType")]
struct TestTypeReply {
    name: String,
    description: String,
    parameters: Vec<Parameter<String>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TemplateWithWarnings")]
pub(super) struct ReplyWithWarnings {
    #[serde(flatten)]
    template: Reply,
    /// Likely mistakes in the template, such as misspelled keys. There are at most 100.
    warnings: Vec<Warning>,
}

type Answer<T = Reply> = Result<Json<T>, ApiError>;

pub(super) async fn list(State(app): App) -> Result<Json<List>, ApiError> {
    let mut templates = Vec::from_iter(BUILT_IN.iter().map(|template| Reply::built_in(template)));
    for name in app.records.template_names().await? {
        templates.retain(|built_in| built_in.identifier != name);
        let stored = app.records.template(&name).await?.map(Reply::custom).transpose()?;
        templates.extend(stored.map(|reply| Reply { definition: None, ..reply }));
    }
    Ok(Json(List { templates }))
}

pub(super) async fn by_name(
    State(app): App,
    Extension(role): Extension<Role>,
    Name(name): Name,
) -> Answer {
    if let Some(template) = BUILT_IN.iter().find(|template| template.answers_to(&name))
        && (is_reserved(&name) || app.records.template(&name).await?.is_none())
    {
        return Ok(Json(Reply::built_in(template)));
    }
    let mut reply = stored(&app, &name).await?;
    reply.definition.take_if(|_| role != Role::Staff);
    Ok(Json(reply))
}

pub(super) async fn save(
    State(app): App,
    Name(name): Name,
    Body(body): Body,
) -> Answer<ReplyWithWarnings> {
    if is_reserved(&name) {
        return Err(ApiError::new(StatusCode::BAD_REQUEST, "a built-in template has that name"));
    }
    let named = to_raw_value(&name).map_err(ApiError::internal)?;
    let body = Field::parse(&body)?.object()?;
    if let Some(other) = body.get("name").filter(|name| !name.same_value(&Field::root(&named))) {
        return Err(other.mistyped(&format!("{}, as in the path", quote(&name))).into());
    }
    let (text, warnings) = (body.with_members(&[("name", &named)]), Warnings::default());
    let template = Field::root(&text).knowing(app.settings.languages).reporting_to(&warnings);
    CustomTemplate::read(&template, &Ceilings::HIGHEST)?;
    app.records.save_template(&name, Some(&text)).await?;
    tracing::info!(name, "saved a template");
    Ok(Json(ReplyWithWarnings { template: Reply::custom(text)?, warnings: warnings.take() }))
}

pub(super) async fn remove(State(app): App, Name(name): Name) -> Answer {
    let reply = stored(&app, &name).await?;
    app.records.save_template(&name, None).await?;
    tracing::info!(name, "removed a template");
    Ok(Json(reply))
}

async fn stored(app: &Dispatcher, name: &str) -> Result<Reply, ApiError> {
    let unknown = || ApiError::no_such("template");
    Ok(Reply::custom(app.records.template(name).await?.ok_or_else(unknown)?)?)
}

impl Reply {
    fn built_in(template: &Template) -> Self {
        let parameter = |parameter: &Parameter| Parameter {
            name: parameter.name.into(),
            shape: parameter.shown_shape(),
            required: parameter.required,
            description: parameter.description.into(),
        };
        let test = |&TestType { name, about, parameters, .. }| TestTypeReply {
            name: name.into(),
            description: about.into(),
            parameters: parameters.iter().map(parameter).collect(),
        };
        Self {
            identifier: template.name.into(),
            name: template.title.into(),
            description: template.about.into(),
            requires_sandbox: template.needs_sandbox,
            available_tests: template.tests.iter().map(|test| test.name.into()).collect(),
            tests: template.tests.iter().map(test).collect(),
            definition: None,
        }
    }

    fn custom(definition: Box<RawValue>) -> Result<Self, Invalid> {
        let CustomTemplate { name, about, setup, tests, .. } =
            CustomTemplate::read(&Field::root(&definition), &Ceilings::HIGHEST)?;
        let test_types = tests.iter().map(|test| TestTypeReply {
            name: test.name.clone(),
            description: test.about.clone(),
            parameters: test.parameters.clone(),
        });
        let has_commands = setup.values().any(|block| !block.commands.is_empty());
        Ok(Self {
            identifier: name.clone(),
            name,
            description: about,
            requires_sandbox: has_commands || !tests.is_empty(),
            available_tests: tests.iter().map(|test| test.name.clone()).collect(),
            tests: test_types.collect(),
            definition: Some(definition),
        })
    }
}
