//! Holds what dispatchers and workers share: messages, queues, the store, settings and telemetry.
//!
//! This crate must not depend on Docker or on an HTTP server.

pub mod admission;
pub mod assets;
pub mod audit;
pub mod broker;
pub mod cancellation;
pub mod clock;
pub mod digest;
pub mod erasure;
pub mod execution;
pub mod external;
pub mod external_parts;
pub mod gradebook;
pub mod grades;
mod host_list;
pub mod identity;
pub mod listing;
pub mod regrade;
pub mod reply;
pub mod request;
pub mod schema;
pub mod settings;
pub mod settlement;
pub mod spreadsheet;
pub mod status;
pub mod store;
pub mod telemetry;
pub mod trail;
pub mod unreadable;

/// The version of the wire format. Every message and stream entry carries it.
pub const SCHEMA_VERSION: u64 = 1;
