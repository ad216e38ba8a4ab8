//! The templates, built in and custom, and their tests' parameters.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use gradefleet_engine::json::{Field, Invalid, quote};
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::template::custom::CustomTemplate;
use gradefleet_engine::template::{BUILT_IN, Parameter, Template, TestType};
use gradefleet_fleet::schema::AnyObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::auth::Role;
use super::extract::{Body, Name};
use super::saved::with_members;
use super::{ApiError, App};
use crate::Dispatcher;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Templates")]
pub(super) struct List {
    templates: Vec<Described>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Template")]
pub(super) struct Described {
    /// For an assignment's `template_name`.
    identifier: String,
    name: String,
    description: String,
    requires_sandbox: bool,
    available_tests: Vec<String>,
    tests: Vec<DescribedTest>,
    /// For staff: a custom template as it was stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<AnyObject>")]
    definition: Option<Box<RawValue>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TestType")]
struct DescribedTest {
    name: String,
    description: String,
    parameters: Vec<Parameter<String>>,
}

type Answer = Result<Json<Described>, ApiError>;

pub(super) async fn list(State(app): App) -> Result<Json<List>, ApiError> {
    let mut templates = Vec::from_iter(BUILT_IN.iter().map(|it| Described::built_in(it)));
    for name in app.records.template_names().await? {
        let stored = app.records.template(&name).await?.map(Described::custom).transpose()?;
        templates.extend(stored.map(|described| Described { definition: None, ..described }));
    }
    Ok(Json(List { templates }))
}

pub(super) async fn by_name(
    State(app): App,
    Extension(role): Extension<Role>,
    Name(name): Name,
) -> Answer {
    if let Some(template) = built_in(&name) {
        return Ok(Json(Described::built_in(template)));
    }
    let mut described = stored(&app, &name).await?;
    described.definition.take_if(|_| role != Role::Staff);
    Ok(Json(described))
}

pub(super) async fn save(State(app): App, Name(name): Name, Body(body): Body) -> Answer {
    if built_in(&name).is_some() {
        return Err(ApiError::new(StatusCode::BAD_REQUEST, "a built-in template has that name"));
    }
    let named = to_raw_value(&name).map_err(ApiError::internal)?;
    let body = Field::parse(&body)?.object()?;
    if let Some(other) = body.get("name").filter(|it| !it.same_value(&Field::root(&named))) {
        return Err(other.mistyped(&format!("{}, as in the path", quote(&name))).into());
    }
    let described = Described::custom(with_members(&body, &[("name", &named)]))?;
    app.records.save_template(&name, described.definition.as_deref()).await?;
    tracing::info!(name, "saved a template");
    Ok(Json(described))
}

pub(super) async fn remove(State(app): App, Name(name): Name) -> Answer {
    let described = stored(&app, &name).await?;
    app.records.save_template(&name, None).await?;
    tracing::info!(name, "removed a template");
    Ok(Json(described))
}

pub(super) fn built_in(name: &str) -> Option<&'static Template> {
    BUILT_IN.iter().copied().find(|template| template.answers_to(name))
}

async fn stored(app: &Dispatcher, name: &str) -> Result<Described, ApiError> {
    let unknown = || ApiError::no_such("template");
    Ok(Described::custom(app.records.template(name).await?.ok_or_else(unknown)?)?)
}

impl Described {
    fn built_in(template: &Template) -> Self {
        let parameter = |&Parameter { name, shape, required, description }: &Parameter| Parameter {
            name: name.into(),
            shape,
            required,
            description: description.into(),
        };
        let test = |&TestType { name, about, parameters, .. }| DescribedTest {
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
        let CustomTemplate { name, about, setup, tests } =
            CustomTemplate::read(&Field::root(&definition), &Ceilings::HIGHEST)?;
        let described = tests.iter().map(|test| DescribedTest {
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
            tests: described.collect(),
            definition: Some(definition),
        })
    }
}
