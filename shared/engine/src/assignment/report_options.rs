//! Declares `feedback_config`, which says how the student's report is laid out.

use std::collections::HashMap;

use crate::input::format::*;

json_object! {
    struct FeedbackOptions {
        general: ReportOptions = or_empty(ReportOptions::keys()),
        default: Headings = or_empty(Headings::keys()),
    }
    .ignoring(&["ai"])
}

json_object! {
    #[derive(Debug)]
    pub struct ReportOptions {
        pub title as "report_title": Option<String> = or_default(string_or_none()),
        /// Whether the report says how many tests passed and failed.
        pub show_summary as "add_report_summary": bool = or(boolean(), true),
        pub show_passed_tests: bool = or(boolean(), false),
        pub show_score: bool = or(boolean(), true),
        /// Links for the end of the report.
        pub links as "online_content": Vec<Link> =
            or_default(list(Link::format().map(Link::with_default_description))),
        /// The headings that the assignment states, under the names of their categories.
        pub headings: HashMap<&'static str, String> = skipped(HashMap::<&str, String>::new()),
    }
}

json_object! {
    #[derive(Debug)]
    pub struct Link {
        pub url: String = required(string()),
        /// The link's text. By default, it is the URL.
        pub description: String = or_default(string()),
        /// The link is shown when one of these tests fails, or always if there are none.
        pub tests as "linked_tests": Vec<String> = or_default(list(string())),
    }
}

json_object! {
    struct Headings {
        category_headers: CategoryHeadings = or_empty(CategoryHeadings::keys()),
    }
}

json_object! {
    /// The heading above each category's tests.
    struct CategoryHeadings {
        base: Option<String> = or_default(string_or_none()),
        penalty: Option<String> = or_default(string_or_none()),
        bonus: Option<String> = or_default(string_or_none()),
    }
}

/// Declares an assignment's key `feedback_config`.
pub(super) fn feedback_config<'a>() -> Member<'a, ReportOptions> {
    or_empty(FeedbackOptions::keys().map(|FeedbackOptions { general, default }| {
        let CategoryHeadings { base, penalty, bonus } = default.category_headers;
        let stated = [("base", base), ("penalty", penalty), ("bonus", bonus)].into_iter();
        let headings = stated.filter_map(|(category, heading)| Some((category, heading?)));
        ReportOptions { headings: headings.collect(), ..general }
    }))
}

impl Link {
    fn with_default_description(mut self) -> Self {
        if self.description.is_empty() {
            self.description.clone_from(&self.url);
        }
        self
    }
}
