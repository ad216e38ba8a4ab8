//! Describes one route, for both the router and the OpenAPI document.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodRouter, on};
use gradefleet_fleet::store::Page;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::extract::Paged;
use super::guard::{Access, Rule, Scope};
use crate::Dispatcher;

pub(super) const NO_DATABASE: &str = "The fleet has no database.";

/// Adds a schema to the generator, and returns a reference to it.
type SchemaFn = fn(&mut SchemaGenerator) -> Value;

#[derive(Clone, Copy)]
pub(super) enum RequestBody {
    Nothing,
    Json(SchemaFn),
    Bytes,
    /// A form with any number of files.
    Files,
}

/// What a successful call returns.
#[derive(Clone, Copy)]
pub(super) enum Reply {
    Events,
    Json(SchemaFn),
    /// A file of one of these media types.
    File(&'static [&'static str]),
}

pub(super) struct Route {
    pub method: Method,
    /// The path under `/api/v1`. The variable `{id}` is an integer, and any other is text.
    pub path: &'static str,
    pub name: &'static str,
    pub summary: &'static str,
    pub handler: MethodRouter<Arc<Dispatcher>>,
    pub access: Access,
    pub scope: Scope,
    /// Whether a call can change what the fleet keeps.
    is_change: bool,
    pub body: RequestBody,
    pub reply: Reply,
    /// The name and the schema of each query parameter.
    pub query: Vec<(&'static str, Value)>,
    /// The name and the description of a header that the route reads.
    pub header: Option<(&'static str, &'static str)>,
    /// The error statuses of this route alone, each with its cause. Common ones, such as 401, are
    /// added when the document is generated.
    pub errors: Vec<(u16, &'static str)>,
}

/// Returns the schema of a query parameter that is a count.
pub(super) fn count(default: u64) -> Value {
    json!({"type": "integer", "minimum": 0, "default": default})
}

/// Starts a route. None can be made without its rule of access.
pub(super) fn route<T: 'static>(
    method: Method,
    path: &'static str,
    handler: impl Handler<T, Arc<Dispatcher>>,
    (access, scope): (Access, Scope),
) -> Route {
    Route {
        handler: on(method.clone().try_into().expect("a standard method"), handler),
        is_change: !method.is_safe(),
        method,
        path,
        name: "",
        summary: "",
        access,
        scope,
        body: RequestBody::Nothing,
        reply: Reply::Events,
        query: Vec::new(),
        header: None,
        errors: Vec::new(),
    }
}

impl Route {
    /// Lists the names of the variables in the path.
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    }

    pub fn named(self, name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, ..self }
    }

    pub fn rule(&self) -> Rule {
        Rule { access: self.access, scope: self.scope, action: self.is_change.then_some(self.name) }
    }

    pub fn changing_nothing(self) -> Self {
        Self { is_change: false, ..self }
    }

    /// Declares the parameter that keeps the route to one course.
    pub fn for_a_course(self) -> Self {
        let schema =
            json!({"type": "string", "description": "Only this course. It needs a database."});
        self.query("course", schema).error(501, NO_DATABASE)
    }

    pub fn header(self, header: &'static str, effect: &'static str) -> Self {
        Self { header: Some((header, effect)), ..self }
    }

    pub fn query(mut self, name: &'static str, schema: Value) -> Self {
        self.query.push((name, schema));
        self
    }

    pub fn body(self, schema: SchemaFn) -> Self {
        Self { body: RequestBody::Json(schema), ..self }
    }

    pub fn taking(self, body: RequestBody) -> Self {
        Self { body, ..self }
    }

    pub fn file_reply(self, media_types: &'static [&'static str]) -> Self {
        Self { reply: Reply::File(media_types), ..self }
    }

    pub fn reply<T: JsonSchema>(self) -> Self {
        Self { reply: Reply::Json(|generator| generator.subschema_for::<T>().to_value()), ..self }
    }

    /// Declares that the route returns one page of a list of `T`.
    pub fn paged_reply<T: JsonSchema>(self) -> Self {
        let Page { offset, limit } = Paged::DEFAULT;
        self.query("limit", count(limit)).query("offset", count(offset)).reply::<Vec<T>>()
    }

    pub fn error(mut self, status: u16, cause: &'static str) -> Self {
        self.errors.push((status, cause));
        self
    }
}
