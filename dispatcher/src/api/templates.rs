//! Handles the routes that list templates with their tests' parameters, and store custom ones.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_engine::input::warnings::{Warning, Warnings};
use gradefleet_engine::json::{Field, Invalid, quote};
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::template::custom::CustomTemplate;
use gradefleet_engine::template::{BUILT_IN, Parameter, Template, TestType, is_reserved};
use gradefleet_fleet::schema::AnyObject;
use gradefleet_fleet::store::StoreError;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::body::Body;
use super::caller::Caller;
use super::extract::{Name, Query};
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

/// Finds a template among those of the courses, and then among the fleet's.
pub(super) async fn stored_template(
    app: &Dispatcher,
    courses: &[String],
    name: &str,
) -> Result<Option<Box<RawValue>>, StoreError> {
    if let Some(database) = &app.database {
        for course in courses {
            if let Some(own) = database.course_template(course, name).await? {
                return Ok(Some(own));
            }
        }
    }
    app.records.template(name).await
}

/// Returns the courses whose own templates are read. A submit token sees none of them.
fn courses_to_read(
    app: &Dispatcher,
    caller: &Caller,
    query: &Query,
) -> Result<Vec<String>, ApiError> {
    let courses = caller.courses_asked_for(app, query)?;
    Ok(courses.listed().filter(|_| caller.role.is_staff()).unwrap_or_default().into())
}

/// Returns the course whose template is changed, or `None` for the fleet's.
fn course_to_change(
    caller: &Caller,
    query: &Query,
    name: &str,
) -> Result<Option<String>, ApiError> {
    caller.note_detail(format!("template {name}"));
    match caller.courses_to_change(query)?.listed() {
        None => Ok(None),
        Some([only]) => Ok(Some(only.clone())),
        Some(_) => {
            Err(ApiError::unusable("query", "course", "given, since the token has not just one"))
        }
    }
}

async fn store(
    app: &Dispatcher,
    course: Option<&str>,
    name: &str,
    text: Option<&RawValue>,
) -> Result<(), StoreError> {
    match course {
        Some(course) => app.database()?.save_course_template(course, name, text).await,
        None => app.records.save_template(name, text).await.map(drop),
    }
}

pub(super) async fn list(State(app): App, caller: Caller, query: Query) -> Answer<List> {
    let courses = courses_to_read(&app, &caller, &query)?;
    let mut names = BTreeSet::from_iter(app.records.template_names().await?);
    for course in &courses {
        names.extend(app.database()?.course_template_names(course).await?);
    }
    let mut templates = Vec::from_iter(BUILT_IN.iter().map(|template| Reply::built_in(template)));
    for name in names {
        templates.retain(|built_in| built_in.identifier != name);
        let stored =
            stored_template(&app, &courses, &name).await?.map(Reply::custom).transpose()?;
        templates.extend(stored.map(|reply| Reply { definition: None, ..reply }));
    }
    Ok(Json(List { templates }))
}

pub(super) async fn by_name(
    State(app): App,
    caller: Caller,
    Name(name): Name,
    query: Query,
) -> Answer {
    let courses = courses_to_read(&app, &caller, &query)?;
    let stored =
        if is_reserved(&name) { None } else { stored_template(&app, &courses, &name).await? };
    let mut reply = match (stored, BUILT_IN.iter().find(|template| template.answers_to(&name))) {
        (Some(stored), _) => Reply::custom(stored)?,
        (None, built_in) => Reply::built_in(built_in.ok_or_else(no_such_template)?),
    };
    reply.definition.take_if(|_| !caller.role.is_staff());
    Ok(Json(reply))
}

pub(super) async fn save(
    State(app): App,
    caller: Caller,
    Name(name): Name,
    query: Query,
    Body(body): Body,
) -> Answer<ReplyWithWarnings> {
    let course = course_to_change(&caller, &query, &name)?;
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
    store(&app, course.as_deref(), &name, Some(&text)).await?;
    tracing::info!(name, "saved a template");
    Ok(Json(ReplyWithWarnings { template: Reply::custom(text)?, warnings: warnings.take() }))
}

pub(super) async fn remove(
    State(app): App,
    caller: Caller,
    Name(name): Name,
    query: Query,
) -> Answer {
    let course = course_to_change(&caller, &query, &name)?;
    let text = match &course {
        Some(course) => app.database()?.course_template(course, &name).await?,
        None => app.records.template(&name).await?,
    };
    if text.is_none() && app.records.template(&name).await?.is_some() {
        return Err(ApiError::forbidden(
            "this template is the whole fleet's, and not the course's",
        ));
    }
    let reply = Reply::custom(text.ok_or_else(no_such_template)?)?;
    store(&app, course.as_deref(), &name, None).await?;
    tracing::info!(name, "removed a template");
    Ok(Json(reply))
}

fn no_such_template() -> ApiError {
    ApiError::no_such("template")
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
