//! Checks that the dashboard's names for trail events agree with their one definition in Rust.

use std::collections::BTreeSet;
use std::fs::read_to_string;

use gradefleet_fleet::trail::Event;
use walkdir::WalkDir;

use crate::probes::deploy::in_checkout;

/// Returns the text between each `start` and the next double quote.
fn quoted_after<'a>(source: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    source.split(start).skip(1).filter_map(|rest| rest.split('"').next())
}

/// The type checker holds the dashboard's comparisons against this list.
#[test]
fn the_dashboard_lists_every_event_and_no_other() {
    let types = read_to_string(in_checkout("dispatcher/dashboard/api/replies.d.ts")).unwrap();
    let mut listed = BTreeSet::from_iter(quoted_after(&types, "{ event: \"").map(String::from));

    // `GET /events` sends `gap` when events were missed. It is in no trail.
    assert!(listed.remove("gap"));
    assert_eq!(listed, Event::known().map(|event| event.to_string()).collect());
}

/// The type checker does not look inside a URL.
#[test]
fn the_dashboard_subscribes_only_to_known_events() {
    let mut names = Vec::new();
    for file in WalkDir::new(in_checkout("dispatcher/dashboard")) {
        let path = file.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "js") {
            let source = read_to_string(path).unwrap();
            let filters = quoted_after(&source, "/events?only=");
            names.extend(filters.flat_map(|filter| filter.split(',')).map(Event::from));
        }
    }

    assert!(!names.is_empty());
    assert_eq!(names.iter().find(|event| matches!(event, Event::Unknown(_))), None);
}
