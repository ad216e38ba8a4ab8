//! Reads JUnit XML, as any of the frameworks writes it.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use crate::results::CaseStatus;

/// A forged report must not cost more than a real one.
const MAX_SUITE_DEPTH: usize = 16;
const MAX_NAME_BYTES: usize = 1024;
const MAX_CASES: usize = 50_000;

#[derive(Debug, PartialEq)]
pub struct Reported {
    /// The enclosing suites, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub status: CaseStatus,
    /// What its failure or skip says of itself in brief, and at length.
    pub message: String,
    pub details: String,
}

impl Reported {
    /// Node gives every case the class "test".
    pub fn is_of_node(&self) -> bool {
        self.class == "test" && self.suites != ["pytest"]
    }

    /// pytest and Node report a file that did not load as a case.
    pub fn stands_for_a_file(&self) -> bool {
        self.class.is_empty() || self.is_of_node() && self.name.starts_with("/app/")
    }
}

/// The cases of any number of reports. A broken report has none.
pub fn read(xml: &str) -> Vec<Reported> {
    cases(xml).unwrap_or_default()
}

fn cases(xml: &str) -> Option<Vec<Reported>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut suites, mut cases) = (Vec::new(), Vec::new());
    let (mut open, mut is_explaining) = (None::<Reported>, false);
    while suites.len() <= MAX_SUITE_DEPTH && cases.len() <= MAX_CASES {
        match (reader.read_event().ok()?, &mut open) {
            (Event::Eof, _) => return (suites.is_empty() && open.is_none()).then_some(cases),
            (Event::Start(tag), None) => match tag.name().as_ref() {
                b"testsuite" => suites.push(name(&tag, "name")),
                b"testcase" => {
                    open = Some(Reported {
                        suites: suites.clone(),
                        class: name(&tag, "classname"),
                        name: name(&tag, "name"),
                        status: CaseStatus::Passed,
                        message: String::new(),
                        details: String::new(),
                    });
                }
                _ => {}
            },
            (Event::End(tag), None) if tag.name().as_ref() == b"testsuite" => drop(suites.pop()),
            (Event::Start(tag), Some(case)) => {
                let status = match tag.name().as_ref() {
                    b"failure" | b"error" => CaseStatus::Failed,
                    b"skipped" => CaseStatus::Skipped,
                    _ => continue,
                };
                is_explaining = status > case.status;
                if is_explaining {
                    (case.status, case.message) = (status, attribute(&tag, "message"));
                }
            }
            (Event::End(tag), Some(_)) => {
                is_explaining = false;
                cases.extend(open.take_if(|_| tag.name().as_ref() == b"testcase"));
            }
            (Event::Text(text), Some(case)) if is_explaining => {
                case.details += &text.decode().ok()?
            }
            (Event::CData(text), Some(case)) if is_explaining => {
                case.details += &text.decode().ok()?
            }
            (Event::GeneralRef(entity), Some(case)) if is_explaining => {
                case.details += &unescaped(&format!("&{};", entity.decode().ok()?));
            }
            _ => {}
        }
    }
    None
}

fn name(tag: &BytesStart, key: &str) -> String {
    let mut name = attribute(tag, key);
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}

fn attribute(tag: &BytesStart, key: &str) -> String {
    let value = tag.try_get_attribute(key).ok().flatten().map(|attribute| attribute.value);
    unescaped(&String::from_utf8_lossy(&value.unwrap_or_default()))
}

/// An odd entity in a message must not cost the cases around it.
fn unescaped(text: &str) -> String {
    escape::unescape(text).unwrap_or(text.into()).into_owned()
}
