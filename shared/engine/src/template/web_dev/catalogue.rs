//! Declares every web test type with its query, its parameters and its description.
//!
//! The list of parameters here is their only declaration: `Arguments` reads them by it.

use serde_json::{Map, Value};

use super::css::queries as styles;
use super::html::{elements, links, structure};
use super::javascript::queries as scripts;
use super::{Query, WebTest, project};
use crate::check::{Parameter, Shape, TestType};

/// Each entry has the kind of file to read, the query, the parameters and the description. The
/// test type takes the name of its query.
macro_rules! test_types {
    ($($reads:ident $module:ident::$name:ident [$($parameter:expr),*] $about:literal)*) => {
        &[$({
            const PARAMETERS: &[Parameter] = &[$($parameter),*];
            TestType {
                name: stringify!($name),
                about: $about,
                parameters: PARAMETERS,
                read: |given, _| {
                    let query = Query::$reads($module::$name);
                    WebTest::read(stringify!($name), PARAMETERS, query, given)
                },
            }
        }),*]
    };
}

pub const TESTS: &[TestType] = test_types! {
    Html elements::has_tag [TAGS, REQUIRED_COUNT]
    "The page has enough elements of the given names."

    Html elements::has_forbidden_tag [TAGS]
    "The page has no element of the given names."

    Html elements::has_attribute [ATTRIBUTE, REQUIRED_COUNT]
    "Enough elements have the attribute."

    Html elements::check_attribute_and_value [
        text("tag", "An element's name."),
        ATTRIBUTE,
        optional_text("value", "The whole value, or one word of class or rel. Empty by default.")
    ]
    "An element of the given name has the attribute with the given value."

    Html elements::has_class [
        texts("class_names", "Class names, in which * stands for any characters."),
        REQUIRED_COUNT
    ]
    "The given classes are used often enough."

    Html structure::check_head_details [text("detail_tag", "An element's name.")]
    "The head holds an element of the given name."

    Html structure::check_tag_not_inside [
        text("child_tag", "The name of the inner element."),
        text("parent_tag", "The name of the outer element.")
    ]
    "One kind of element never stands inside another, at any depth."

    Html structure::check_html_direct_children []
    "The html element holds just a head and a body."

    Html structure::check_no_unclosed_tags []
    "Every element that takes an end tag has one."

    Html elements::check_no_inline_styles []
    "The style attribute is not used."

    Html elements::uses_semantic_tags []
    "The page uses article, section, nav, aside or figure, or else scores 40."

    Html structure::check_headings_sequential []
    "Headings skip no level on their way down."

    Html elements::check_all_images_have_alt []
    "The share of images that have alternative text."

    Html links::check_css_linked []
    "The page links a stylesheet."

    Html links::check_bootstrap_linked []
    "The page loads Bootstrap."

    Html links::check_bootstrap_usage []
    "The page does not load Bootstrap."

    Html links::check_internal_links [REQUIRED_COUNT]
    "Enough links lead to an id on the same page."

    Html links::check_internal_links_to_article [REQUIRED_COUNT]
    "Enough links lead to an article on the same page."

    Html links::link_points_to_page_with_query_param [
        text("target_page", "The path that a link must have."),
        text("query_param", "The query parameter that it must give a value."),
        REQUIRED_COUNT
    ]
    "Enough links pass a query parameter to the given page."

    Css styles::css_uses_property [
        text("prop", "A property's name."),
        optional_text("value", "A part of its value. By default any value will do.")
    ]
    "The stylesheet sets the property to a value that holds the given text."

    Css styles::has_style [text("style", "A property's name."), count("count", FULL_SCORE)]
    "The stylesheet sets the property often enough."

    Css styles::count_over_usage [text("text", "What to count, in its letter case."), MAX_ALLOWED]
    "The stylesheet does not use the text too often."

    Css styles::check_id_selector_over_usage [MAX_ALLOWED]
    "The stylesheet does not select by id too often."

    Css styles::uses_relative_units []
    "The stylesheet gives a size in em, rem, %, vh or vw."

    Css styles::check_media_queries []
    "The stylesheet has a media query."

    Css styles::check_flexbox_usage []
    "The stylesheet uses flexbox."

    JavaScript scripts::js_uses_feature [text("feature", "What to find, in its letter case.")]
    "The script holds the text outside its comments."

    JavaScript scripts::uses_forbidden_method [text("method", "A name, such as document.write.")]
    "The script's code does not use the name."

    JavaScript scripts::count_global_vars [MAX_ALLOWED]
    "The script has few enough variable statements at its top level."

    JavaScript scripts::js_uses_query_string_parsing []
    "The script reads a query string."

    JavaScript scripts::js_uses_dom_manipulation [
        texts("methods", "Names of methods or properties, or their beginnings."),
        REQUIRED_COUNT
    ]
    "The script uses the given methods often enough."

    JavaScript scripts::js_has_json_array_with_id [
        text("required_key", "The key that an object must have to count."),
        count("min_items", FULL_SCORE)
    ]
    "A variable starts as an array with enough objects that have the key."

    Project project::check_project_structure [text("expected_structure", "A file's full name.")]
    "The submission has the file."

    Project project::check_dir_exists [text("dir_path", "A folder's full name.")]
    "The submission has a file in the folder."

    Project project::has_no_js_framework [
        HTML_FILE,
        optional_text("js_file", "The script's full name. None by default.")
    ]
    "Neither the page nor the script uses React, Vue or Angular."

    Project project::count_unused_css_classes [
        HTML_FILE,
        optional_text("css_file", "The stylesheet's full name. None by default.")
    ]
    "The page uses every class that the stylesheet selects."
};

const FULL_SCORE: &str = "How many earn the full score; fewer earn their share. 0 by default.";
const REQUIRED_COUNT: Parameter = count("required_count", FULL_SCORE);
const MAX_ALLOWED: Parameter = count("max_allowed", "The most that passes. 0 by default.");
const TAGS: Parameter = Parameter::required("tag", Shape::TextOrTexts, "One name or several.");
const ATTRIBUTE: Parameter = text("attribute", "An attribute's name.");
const HTML_FILE: Parameter = optional_text("html_file", "The page's full name. None by default.");

const fn text(name: &'static str, description: &'static str) -> Parameter {
    Parameter::required(name, Shape::Text, description)
}

const fn texts(name: &'static str, description: &'static str) -> Parameter {
    Parameter::required(name, Shape::Texts, description)
}

const fn optional_text(name: &'static str, description: &'static str) -> Parameter {
    Parameter::optional(name, Shape::Text, description)
}

const fn count(name: &'static str, description: &'static str) -> Parameter {
    Parameter::optional(name, Shape::Integer, description)
}

/// Returns the parameters that a test's result shows. Clients rely on the exceptions made here.
pub fn disclosed(test: &str, mut values: Map<String, Value>) -> Map<String, Value> {
    match test {
        "check_id_selector_over_usage" | "has_no_js_framework" | "count_unused_css_classes" => {
            values.clear();
        }
        "has_style" => {
            let count = values.remove("count");
            values.extend(count.map(|count| (REQUIRED_COUNT.name.to_owned(), count)));
        }
        _ => {}
    }
    values
}
