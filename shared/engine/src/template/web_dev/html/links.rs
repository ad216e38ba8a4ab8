//! Implements the web tests on a page's links, stylesheets and scripts.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::{Element, Page};
use crate::template::web_dev::arguments::Arguments;
use crate::template::web_dev::tally::{Tally, Violation};

pub fn check_css_linked(page: &Page, _: &Arguments) -> Tally {
    let is_stylesheet = |word: &str| word.eq_ignore_ascii_case("stylesheet");
    Tally::any(page.named("link").filter(|link| link.words("rel").any(is_stylesheet)))
}

pub fn check_bootstrap_linked(page: &Page, _: &Arguments) -> Tally {
    Tally::any(bootstrap_links(page))
}

pub fn check_bootstrap_usage(page: &Page, _: &Arguments) -> Tally {
    Tally::none(bootstrap_links(page))
}

fn bootstrap_links(page: &Page) -> impl Iterator<Item = Violation> {
    page.elements.iter().filter_map(|element| {
        let attribute = match element.name.as_str() {
            "link" => "href",
            "script" => "src",
            _ => return None,
        };
        let address = element.attribute(attribute)?.to_ascii_lowercase();
        address.contains("bootstrap").then(|| element.violation_showing(attribute))
    })
}

pub fn check_internal_links(page: &Page, given: &Arguments) -> Tally {
    internal_links(page, given, |_| true)
}

pub fn check_internal_links_to_article(page: &Page, given: &Arguments) -> Tally {
    internal_links(page, given, |target| target.name == "article")
}

fn internal_links(page: &Page, given: &Arguments, is_wanted: fn(&Element) -> bool) -> Tally {
    // The elements are read in reverse, so that the first one with an id stays in the map.
    let with_ids =
        page.elements.iter().rev().filter_map(|element| Some((element.attribute("id")?, element)));
    let targets: HashMap<_, _> = with_ids.filter(|(id, _)| !id.is_empty()).collect();
    let links = page.named("a").filter_map(|link| {
        let id = link.attribute("href")?.strip_prefix('#')?;
        Some((link, targets.get(id).is_some_and(|target| is_wanted(target))))
    });
    let (counted, broken): (Vec<_>, Vec<_>) = links.partition(|&(_, counts)| counts);
    Tally::at_least(given.integer("required_count"), counted.iter())
        .listing(broken.iter().map(|(link, _)| link.violation_showing("href")))
        .zero_if(page.is_empty, "web-empty-page")
}

pub fn link_points_to_page_with_query_param(page: &Page, given: &Arguments) -> Tally {
    let (target, wanted) =
        (without_dot_slash(given.text("target_page")), given.text("query_param"));
    let is_wanted = |(name, value): (&str, &str)| {
        !value.is_empty() && percent_decode_str(name).eq(wanted.bytes())
    };
    let addresses = page.named("a").filter_map(|link| path_and_query(link.attribute("href")?));
    let matching = addresses.filter(|&(path, query)| {
        let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        without_dot_slash(path) == target && pairs.any(is_wanted)
    });
    Tally::at_least(given.integer("required_count"), matching)
}

/// Splits an address by hand. A URL parser would resolve the path against a base, but the test
/// compares the path as it was written.
fn path_and_query(address: &str) -> Option<(&str, &str)> {
    let (mut path, query) = address.split('#').next()?.split_once('?')?;
    if let Some((scheme, rest)) = path.split_once(':')
        && scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character))
    {
        path = rest;
    }
    if let Some(from_host) = path.strip_prefix("//") {
        path = from_host.trim_start_matches(|character| character != '/');
    }
    Some((path, query))
}

fn without_dot_slash(path: &str) -> &str {
    path.strip_prefix("./").unwrap_or(path)
}
