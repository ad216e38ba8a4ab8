//! Grading itself: assignments, the pipeline, templates, scoring and feedback.
//!
//! The engine knows no broker, Redis, Docker, HTTP server or git. Its callers hand it the traits
//! of [`platform`]. To follow a submission through the engine, start at [`pipeline::grade`].
//!
//! # Layers
//!
//! Each top-level module is one layer, and imports only from the layers below it in this table.
//! `tests/system/architecture.rs` reads the table and holds the sources to it.
//!
//! | Layer | Job |
//! | --- | --- |
//! | `grades` | Turns a class's scores into grades, by the schedule and what staff have decided. |
//! | `pipeline` | Takes one submission through the steps of grading. |
//! | `execute` | Runs a program on some inputs without grading it. |
//! | `feedback` | Writes the Markdown report that a student reads. |
//! | `results` | Computes scores, and defines the outcome that is stored and sent. |
//! | `assignment` | Reads an assignment and its tree of criteria. |
//! | `template` | Implements the built-in test types and the custom templates. |
//! | `check` | Defines what a test type declares, receives and returns. |
//! | `setup` | Describes required files, setup commands, assets, servers and checkers. |
//! | `workspace` | Runs commands in a sandbox on a time budget, and explains how they ended. |
//! | `hints` | Explains common mistakes in a beginner's terms. |
//! | `platform` | Declares what the caller provides: sandboxes, assets, a model and a trail. |
//! | `progress` | Names the steps, and records how each one went. |
//! | `verdict` | Lists the ways in which a test or a step can end, and whose fault a failure is. |
//! | `syntax` | Parses source code and searches its syntax trees. |
//! | `submission` | Reads a student's submission. |
//! | `input` | Declares and reads JSON, and defines languages, limits, files and command lines. |
//! | `text` | Writes translated messages and Markdown. |

pub mod assignment;
mod check;
pub mod execute;
mod feedback;
pub mod grades;
mod hints;
pub mod input;
pub mod pipeline;
pub mod platform;
mod progress;
pub mod results;
pub mod setup;
pub mod submission;
pub mod syntax;
pub mod template;
mod text;
mod verdict;
mod workspace;

#[cfg(test)]
mod testing;

// Other crates use these short paths. The engine itself uses the full ones, which name the layer.
pub use self::input::{json, language, limits, shell};
pub use self::platform::prompt;
pub use self::setup::checker;
pub use self::text::locale;
pub use self::text::markdown::fenced;
pub use self::text::words::without_terminal_codes;
