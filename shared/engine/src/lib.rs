//! Grading itself: assignments, the pipeline, templates, scoring and feedback.
//!
//! The engine knows no broker, Redis, Docker, HTTP server or git. Its callers hand it the traits
//! of [`platform`].

pub mod assignment;
pub mod checker;
mod ending;
pub mod execute;
mod feedback;
mod files;
mod heap;
mod hints;
pub mod json;
pub mod language;
pub mod limits;
pub mod locale;
mod markdown;
pub mod pipeline;
pub mod platform;
pub mod prompt;
pub mod results;
mod scripts;
pub mod shell;
pub mod submission;
pub mod syntax;
pub mod template;
mod tools;
mod words;

#[cfg(test)]
mod testing;
