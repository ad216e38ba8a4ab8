//! Implements the web tests that read a script.

use super::Script;
use crate::template::web_dev::arguments::Arguments;
use crate::template::web_dev::tally::{Requirement, Tally, Violation};

const QUERY_STRING_READERS: [&str; 3] = ["URLSearchParams", "location.search", ".searchParams"];

pub fn js_uses_feature(script: &Script, given: &Arguments) -> Tally {
    let feature = given.text("feature");
    let is_comment = feature.starts_with("//") || feature.starts_with("/*");
    Tally::any(if is_comment { &script.text } else { &script.uncommented }.matches(feature))
}

pub fn uses_forbidden_method(script: &Script, given: &Arguments) -> Tally {
    let (method, code) = (given.text("method"), &script.uncommented);
    let in_name = |character: char| character.is_alphanumeric() || "_$".contains(character);
    let run_together =
        |left: &str, right: &str| left.ends_with(in_name) && right.starts_with(in_name);
    let whole = script.find_in_code(method).filter(|&start| {
        !run_together(&code[..start], method)
            && !run_together(method, &code[start + method.len()..])
    });
    Tally::none(whole.map(|start| Violation::at(script.lines.at(start), method)))
}

pub fn count_global_vars(script: &Script, given: &Arguments) -> Tally {
    let statements = script.global_declarations.iter().map(|range| script.violation(range.clone()));
    Tally::at_most(given.integer("max_allowed"), statements)
}

pub fn js_uses_query_string_parsing(script: &Script, _: &Arguments) -> Tally {
    Tally::any(QUERY_STRING_READERS.iter().flat_map(|reader| script.find_in_code(reader)))
}

pub fn js_uses_dom_manipulation(script: &Script, given: &Arguments) -> Tally {
    let methods = given.texts("methods");
    let after_dots = script.find_in_code(".").map(|dot| &script.uncommented[dot + 1..]);
    let uses = after_dots.filter(|rest| methods.iter().any(|method| rest.starts_with(method)));
    Tally::at_least(given.integer("required_count"), uses)
}

pub fn js_has_json_array_with_id(script: &Script, given: &Arguments) -> Tally {
    let counts = script.objects_by_key.as_ref();
    let most = counts.and_then(|counts| counts.get(given.text("required_key")).copied());
    Tally::counted(most.unwrap_or(0), Requirement::AtLeast(given.integer("min_items")))
        .zero_if(counts.is_none(), "web-no-array")
}
