//! `feedback_config`: how the report is laid out.

use std::collections::HashMap;

use crate::input::json::{Field, Invalid, Object};

#[derive(Debug)]
pub struct ReportOptions {
    pub title: Option<String>,
    pub show_summary: bool,
    pub show_passed_tests: bool,
    pub show_score: bool,
    pub links: Vec<Link>,
    /// By category name.
    pub headings: HashMap<&'static str, String>,
}

#[derive(Debug)]
pub struct Link {
    pub url: String,
    pub description: String,
    /// The link is shown when one of these fails, or always if there are none.
    pub tests: Vec<String>,
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self {
            title: None,
            show_summary: true,
            show_passed_tests: false,
            show_score: true,
            links: Vec::new(),
            headings: HashMap::new(),
        }
    }
}

impl ReportOptions {
    pub fn read(field: &Field) -> Result<Self, Invalid> {
        let config = field.object()?;
        let mut options = Self::default();
        if let Some(general) = config.optional("general", Field::object)? {
            options.title = non_empty(&general, "report_title")?;
            options.show_summary = general.flag("add_report_summary", options.show_summary)?;
            options.show_passed_tests =
                general.flag("show_passed_tests", options.show_passed_tests)?;
            options.show_score = general.flag("show_score", options.show_score)?;
            options.links = general.list("online_content", read_link)?;
        }
        if let Some(default) = config.optional("default", Field::object)?
            && let Some(headers) = default.optional("category_headers", Field::object)?
        {
            for category in ["base", "penalty", "bonus"] {
                let heading = non_empty(&headers, category)?;
                options.headings.extend(heading.map(|heading| (category, heading)));
            }
        }
        Ok(options)
    }
}

fn read_link(field: &Field) -> Result<Link, Invalid> {
    let link = field.object()?;
    let url = link.required("url")?.string()?;
    Ok(Link {
        description: non_empty(&link, "description")?.unwrap_or_else(|| url.clone()),
        url,
        tests: link.list("linked_tests", Field::string)?,
    })
}

fn non_empty(object: &Object, key: &str) -> Result<Option<String>, Invalid> {
    Ok(object.optional(key, Field::string)?.filter(|text| !text.is_empty()))
}
