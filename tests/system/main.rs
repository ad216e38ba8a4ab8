//! The binary, on real RabbitMQ, Redis, Docker and S3. `make test` starts the servers.

mod access;
mod api;
mod architecture;
mod bursts;
mod change;
mod compose;
mod dashboard;
mod dead_letters;
mod delivery;
mod execute;
mod faults;
mod grade;
mod helm;
mod metadata;
mod misbehaviour;
mod model;
mod overview;
mod probes;
mod queue;
mod routes;
mod sandbox;
mod service;
mod steps;
mod store;
mod submit;
#[path = "../support/mod.rs"]
mod support;
mod telemetry;
mod terminal;
mod webhooks;
