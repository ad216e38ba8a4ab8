//! Implements the web tests on how a page's elements are nested and ordered.

use super::{Element, Page};
use crate::template::web_dev::arguments::Arguments;
use crate::template::web_dev::tally::{Tally, Violation};

const MAY_STAY_OPEN: [&str; 3] = ["html", "head", "body"];

pub fn check_head_details(page: &Page, given: &Arguments) -> Tally {
    let (head, tag) = (page.inside_first("head"), given.lowercase("detail_tag"));
    Tally::any(head.unwrap_or_default().iter().filter(|element| element.name == tag))
        .zero_if(head.is_none(), "web-no-head")
}

pub fn check_tag_not_inside(page: &Page, given: &Arguments) -> Tally {
    let (child, parent) = (given.lowercase("child_tag"), given.lowercase("parent_tag"));
    let mut parents_end = 0;
    let misplaced = page.elements.iter().enumerate().filter(|&(index, element)| {
        let is_inside = index < parents_end;
        if !is_inside && element.name == parent {
            parents_end = index + 1 + element.descendants;
        }
        is_inside && element.name == child
    });
    Tally::none(misplaced.map(|(_, element)| element.violation()))
}

pub fn check_html_direct_children(page: &Page, _: &Arguments) -> Tally {
    let inside = page.inside_first("html");
    let (mut children, mut rest) = (Vec::new(), inside.unwrap_or_default());
    while let Some((child, after)) = rest.split_first() {
        children.push(child);
        rest = &after[child.descendants..];
    }
    let lacks = |name| children.iter().all(|child| child.name != name);
    let others = children.iter().filter(|child| child.name != "head" && child.name != "body");
    Tally::none(others.map(|child| child.violation()))
        .zero_if(inside.is_none(), "web-no-html")
        .zero_if(lacks("head"), "web-no-head-in-html")
        .zero_if(lacks("body"), "web-no-body-in-html")
}

pub fn check_no_unclosed_tags(page: &Page, _: &Arguments) -> Tally {
    let is_unclosed =
        |element: &&Element| element.lacks_end_tag && !MAY_STAY_OPEN.contains(&&*element.name);
    Tally::none(page.elements.iter().filter(is_unclosed).map(Element::violation))
}

pub fn check_headings_sequential(page: &Page, _: &Arguments) -> Tally {
    let headings = page.elements.iter().filter_map(|element| match element.name.as_bytes() {
        [b'h', digit @ b'1'..=b'6'] => Some((digit - b'0', element.line)),
        _ => None,
    });
    let steps = headings.clone().zip(headings.skip(1));
    let skips = steps.filter(|&((before, _), (level, _))| level > before + 1);
    Tally::none(skips.map(|((before, _), (level, line))| {
        Violation::at(line, &format!("<h{before}> → <h{level}>"))
    }))
}
