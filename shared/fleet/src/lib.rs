//! What dispatchers and workers agree on: messages, queues, the store, settings and telemetry.
//!
//! This crate knows no Docker and no HTTP server.

pub mod admission;
pub mod broker;
pub mod clock;
pub mod digest;
pub mod execution;
pub mod external;
pub mod regrade;
pub mod reply;
pub mod request;
pub mod schema;
pub mod settings;
pub mod status;
pub mod store;
pub mod telemetry;
pub mod trail;
pub mod unreadable;

/// Carried by every message and stream entry.
pub const SCHEMA_VERSION: u64 = 1;
