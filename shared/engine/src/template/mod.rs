//! The built-in templates and the custom ones. A template is a named set of test types.
//!
//! Each test type implements the contract in the `check` module.

mod any;
mod api;
mod command;
pub mod custom;
mod dialogue;
mod gradescope;
mod input_output;
mod sql;
mod static_analysis;
#[cfg(test)]
mod tests;
mod unit_testing;
mod web_dev;

pub use self::any::{AnyTemplate, AnyTestType};
pub use self::unit_testing::LISTING_CASES;
// Programs that embed the engine import the contract from here.
pub use crate::check::{Check, Context, Mark, Parameter, ReadCheck, Shape, Template, TestType};

/// The templates that every assignment may name.
pub static BUILT_IN: &[&Template] = &[
    &web_dev::TEMPLATE,
    &api::TEMPLATE,
    &input_output::TEMPLATE,
    &static_analysis::TEMPLATE,
    &unit_testing::TEMPLATE,
    &dialogue::TEMPLATE,
    &sql::TEMPLATE,
    &gradescope::TEMPLATE,
];

/// Returns true if no stored template may have this name. One may have the name of any later built-in
/// template, and then takes its place, because it may be older than that.
pub fn is_reserved(name: &str) -> bool {
    let reserved = [
        &web_dev::TEMPLATE,
        &api::TEMPLATE,
        &input_output::TEMPLATE,
        &static_analysis::TEMPLATE,
        &unit_testing::TEMPLATE,
    ];
    reserved.iter().any(|template| template.answers_to(name))
}
