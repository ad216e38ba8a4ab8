//! The templates, and their tests' parameters.

use axum::Json;
use axum::http::StatusCode;
use gradefleet_engine::template::{BUILT_IN, Parameter, Template, TestType};
use schemars::JsonSchema;
use serde::Serialize;

use super::ApiError;
use super::extract::Name;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Templates")]
pub(super) struct List {
    templates: Vec<Described>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Template")]
pub(super) struct Described {
    /// For an assignment's `template_name`.
    identifier: &'static str,
    name: &'static str,
    description: &'static str,
    requires_sandbox: bool,
    available_tests: Vec<&'static str>,
    tests: Vec<DescribedTest>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TestType")]
struct DescribedTest {
    name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
}

pub(super) async fn list() -> Json<List> {
    Json(List { templates: BUILT_IN.iter().map(|template| describe(template)).collect() })
}

pub(super) async fn by_name(Name(name): Name) -> Result<Json<Described>, ApiError> {
    let template = BUILT_IN.iter().find(|template| template.answers_to(&name));
    let unknown = || ApiError::new(StatusCode::NOT_FOUND, "there is no such template");
    Ok(Json(describe(template.ok_or_else(unknown)?)))
}

fn describe(template: &Template) -> Described {
    let test = |&TestType { name, about, parameters, .. }| DescribedTest {
        name,
        description: about,
        parameters,
    };
    Described {
        identifier: template.name,
        name: template.title,
        description: template.about,
        requires_sandbox: template.needs_sandbox,
        available_tests: template.tests.iter().map(|test| test.name).collect(),
        tests: template.tests.iter().map(test).collect(),
    }
}
