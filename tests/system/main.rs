//! The binary, on real RabbitMQ, Redis, Docker and S3. `make test` starts the servers.

mod api;
mod architecture;
mod delivery;
mod grade;
mod probes;
mod queue;
mod sandbox;
mod steps;
#[path = "../support/mod.rs"]
mod support;
