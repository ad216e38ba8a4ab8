//! The binary, on real RabbitMQ, Redis, Docker and S3. `make test` starts the servers.

mod api;
mod architecture;
mod change;
mod delivery;
mod grade;
mod metadata;
mod probes;
mod queue;
mod sandbox;
mod steps;
mod submit;
#[path = "../support/mod.rs"]
mod support;
