//! Implements the web tests on which elements and attributes a page has.

use std::collections::HashSet;

use super::wildcard::Patterns;
use super::{Element, Page};
use crate::template::web_dev::arguments::Arguments;
use crate::template::web_dev::tally::{Requirement, Tally};

const SEMANTIC: [&str; 5] = ["article", "section", "nav", "aside", "figure"];
const SCORE_WITHOUT_SEMANTIC_TAGS: u8 = 40;
/// The values of these attributes are lists of words.
const WORD_LISTS: [&str; 2] = ["class", "rel"];
/// The values of these attributes are compared without regard to case.
const CASELESS_VALUES: [&str; 7] =
    ["charset", "lang", "type", "method", "rel", "dir", "http-equiv"];

pub fn has_tag(page: &Page, given: &Arguments) -> Tally {
    Tally::at_least(given.integer("required_count"), with_listed_tag(page, given))
}

pub fn has_forbidden_tag(page: &Page, given: &Arguments) -> Tally {
    Tally::none(with_listed_tag(page, given).map(Element::violation))
}

fn with_listed_tag<'a>(page: &'a Page, given: &Arguments) -> impl Iterator<Item = &'a Element> {
    let names: HashSet<String> = given.texts("tag").into_iter().map(str::to_lowercase).collect();
    page.elements.iter().filter(move |element| names.contains(&element.name))
}

pub fn has_attribute(page: &Page, given: &Arguments) -> Tally {
    let name = given.lowercase("attribute");
    let values = page.elements.iter().filter_map(|element| element.attribute(&name));
    Tally::at_least(given.integer("required_count"), values)
}

pub fn check_attribute_and_value(page: &Page, given: &Arguments) -> Tally {
    let (tag, attribute) = (given.lowercase("tag"), given.lowercase("attribute"));
    let (wanted, ignores_case) = (given.text("value"), CASELESS_VALUES.contains(&&*attribute));
    let is_wanted =
        |value: &str| value == wanted || ignores_case && value.eq_ignore_ascii_case(wanted);
    let has_wanted_words = |value: &str| {
        let words = Vec::from_iter(value.split_ascii_whitespace());
        words.iter().any(|word| is_wanted(word)) || is_wanted(&words.join(" "))
    };
    let is_word_list = WORD_LISTS.contains(&&*attribute);
    let values = page.named(&tag).filter_map(|element| element.attribute(&attribute));
    Tally::any(values.filter(|value| is_wanted(value) || is_word_list && has_wanted_words(value)))
}

pub fn has_class(page: &Page, given: &Arguments) -> Tally {
    let patterns = Patterns::new(given.texts("class_names"));
    let matching = page.classes().filter(|class| patterns.accept(class));
    Tally::at_least(given.integer("required_count"), matching)
}

pub fn check_no_inline_styles(page: &Page, _: &Arguments) -> Tally {
    let styled = page.elements.iter().filter(|element| element.attribute("style").is_some());
    Tally::none(styled.map(|element| element.violation_showing("style")))
}

pub fn uses_semantic_tags(page: &Page, _: &Arguments) -> Tally {
    Tally::any(page.elements.iter().filter(|element| SEMANTIC.contains(&&*element.name)))
        .never_below(SCORE_WITHOUT_SEMANTIC_TAGS)
}

pub fn check_all_images_have_alt(page: &Page, _: &Arguments) -> Tally {
    let has_alt =
        |image: &&Element| image.attribute("alt").is_some_and(|alt| !alt.trim().is_empty());
    let (described, bare): (Vec<_>, Vec<_>) = page.named("img").partition(has_alt);
    Tally::counted(described.len(), Requirement::AtLeast((described.len() + bare.len()) as i64))
        .listing(bare.into_iter().map(|image| image.violation_showing("src")))
}
