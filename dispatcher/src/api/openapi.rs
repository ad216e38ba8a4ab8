//! Generates the OpenAPI document from the table of routes.

use gradefleet_fleet::trail::Entry;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::guard::Access;
use super::route::{Reply, RequestBody, Route};
use super::routes;
use super::{ApiError, PREFIX};

/// Requests and replies need separate schema generators, because a reply has every field and a
/// request may leave some out.
struct Generators {
    bodies: SchemaGenerator,
    replies: SchemaGenerator,
}

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generators = Generators {
        bodies: settings.clone().for_deserialize().into(),
        replies: settings.for_serialize().into(),
    };
    let mut paths = json!({});
    for route in routes::all() {
        let method = route.method.as_str().to_lowercase();
        paths[format!("{PREFIX}{}", route.path)][method] = operation(&route, &mut generators);
    }
    generators.replies.subschema_for::<Entry>();
    let mut schemas = generators.bodies.take_definitions(true);
    schemas.extend(generators.replies.take_definitions(true));
    schemas.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "gradefleet", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn operation(route: &Route, generators: &mut Generators) -> Value {
    let needs_token = route.access != Access::Open;
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "tags": [if needs_token { route.path.split('/').nth(1) } else { Some("probes") }],
        "parameters": parameters(route),
        "responses": responses(route, &mut generators.replies),
        "security": Vec::from_iter(needs_token.then(|| json!({"token": []}))),
    });
    let file = json!({"type": "string", "format": "binary"});
    let (media_type, schema) = match route.body {
        RequestBody::Nothing => return operation,
        RequestBody::Json(body) => ("application/json", body(&mut generators.bodies)),
        RequestBody::Bytes => ("application/octet-stream", file),
        RequestBody::Files => {
            let files = json!({"file": {"type": "array", "items": file}});
            ("multipart/form-data", json!({"type": "object", "properties": files}))
        }
    };
    let is_required = !matches!(route.body, RequestBody::Bytes);
    operation["requestBody"] =
        json!({"required": is_required, "content": {media_type: {"schema": schema}}});
    operation
}

fn parameters(route: &Route) -> Vec<Value> {
    let variables = route.variables().map(|name| {
        let kind = if name == "id" { "integer" } else { "string" };
        json!({"name": name, "in": "path", "required": true, "schema": {"type": kind}})
    });
    let header = route.header.map(|(name, effect)| {
        json!({"name": name, "in": "header", "description": effect, "schema": {"type": "string"}})
    });
    let query = route
        .query
        .iter()
        .map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
    variables.chain(header).chain(query).collect()
}

fn responses(route: &Route, generators: &mut SchemaGenerator) -> Value {
    let of_json = |schema| json!({"application/json": {"schema": schema}});
    let (description, content) = match route.reply {
        Reply::Json(reply) => ("Success.", of_json(reply(generators))),
        Reply::Events => ("Each event's data is a TrailEntry.", json!({"text/event-stream": {}})),
        Reply::File(types) => ("The file.", types.iter().map(|&it| (it, json!({}))).collect()),
    };
    let needs_token = route.access != Access::Open;
    let has_body = !matches!(route.body, RequestBody::Nothing);
    let has_input = has_body || !parameters(route).is_empty();
    let common = [
        (needs_token, 401, "The token is missing or wrong."),
        (route.access.refusal().is_some(), 403, "The token does not allow this."),
        (route.scope.noun().is_some(), 404, "There is no such record among the caller's."),
        (has_body, 408, "The body came too slowly."),
        (matches!(route.body, RequestBody::Json(_)), 413, "The body is larger than 15 MiB."),
        (has_input, 422, "The input is not valid."),
        (needs_token, 501, "The request, or its signed token, needs a fleet with a database."),
        (
            needs_token,
            503,
            "The store is away or full, or the dispatcher is busy. Try again after Retry-After.",
        ),
    ];
    let common = common
        .into_iter()
        .filter_map(|(applies, status, cause)| applies.then_some((status, cause)));

    let mut responses = json!({"200": {"description": description, "content": content}});
    for (status, cause) in common.chain(route.errors.iter().copied()) {
        // A probe answers in one form whatever its status.
        let content = if needs_token {
            &of_json(generators.subschema_for::<ApiError>().to_value())
        } else {
            &content
        };
        responses[status.to_string()] = json!({"description": cause, "content": content});
    }
    responses.sort_all_objects();
    responses
}
