//! What the router and the OpenAPI document know of one route.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodRouter, on};
use gradefleet_fleet::store::Page;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::extract::Paged;
use crate::Dispatcher;

type Shape = fn(&mut SchemaGenerator) -> Schema;

pub(super) struct Route {
    pub method: Method,
    /// Under `/api/v1`. The variable `{id}` is an integer, and any other is text.
    pub path: &'static str,
    pub name: &'static str,
    pub summary: &'static str,
    pub handler: MethodRouter<Arc<Dispatcher>>,
    pub access: Access,
    pub body: Option<Shape>,
    /// `None` for server-sent events.
    pub reply: Option<Shape>,
    /// Names and their schemas.
    pub query: Vec<(&'static str, Value)>,
    /// A name, and what it does.
    pub header: Option<(&'static str, &'static str)>,
    /// Those that are particular to it.
    pub errors: Vec<(u16, &'static str)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Open,
    AnyToken,
    Staff,
}

pub(super) fn count(default: u64) -> Value {
    json!({"type": "integer", "minimum": 0, "default": default})
}

pub(super) fn route<T: 'static>(
    method: Method,
    path: &'static str,
    handler: impl Handler<T, Arc<Dispatcher>>,
) -> Route {
    Route {
        handler: on(method.clone().try_into().expect("a standard method"), handler),
        method,
        path,
        name: "",
        summary: "",
        access: Access::AnyToken,
        body: None,
        reply: None,
        query: Vec::new(),
        header: None,
        errors: Vec::new(),
    }
}

impl Route {
    pub fn variable(&self) -> Option<&'static str> {
        Some(self.path.split_once('{')?.1.split_once('}')?.0)
    }

    pub fn called(self, name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, ..self }
    }

    pub fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    pub fn reads(self, header: &'static str, effect: &'static str) -> Self {
        Self { header: Some((header, effect)), ..self }
    }

    pub fn asks(mut self, name: &'static str, schema: Value) -> Self {
        self.query.push((name, schema));
        self
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        Self { body: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub fn gives<T: JsonSchema>(self) -> Self {
        Self { reply: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub fn lists<T: JsonSchema>(self) -> Self {
        let Page { offset, limit } = Paged::DEFAULT;
        self.asks("limit", count(limit)).asks("offset", count(offset)).gives::<Vec<T>>()
    }

    pub fn fails(mut self, status: u16, cause: &'static str) -> Self {
        self.errors.push((status, cause));
        self
    }
}
