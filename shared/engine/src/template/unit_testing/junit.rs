//! Reads JUnit XML, as any of the frameworks writes it.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use super::junit_dialects::{self, NodeTotals, Suite};
use super::reported::{Kind, MAX_CASES, MAX_DEPTH, Outcome, ReportedCase, clipped_name};
use crate::platform::End;
use crate::verdict::CaseStatus;

#[derive(Default)]
pub struct Report {
    pub cases: Vec<ReportedCase>,
    /// This is false if the XML is broken or cut off. The cases before that point are kept.
    pub is_whole: bool,
}

#[derive(Default)]
struct Parser {
    cases: Vec<ReportedCase>,
    suites: Vec<Suite>,
    open: Option<ReportedCase>,
    /// How many elements are open inside the open case.
    depth_in_case: usize,
    /// Whether text belongs to the failure of the open case, or else of the innermost suite.
    is_explaining: bool,
    /// The failure of something that ran around all the suites.
    global_failure: Option<Outcome>,
    node_totals: NodeTotals,
}

/// Reads any number of reports. `end` says how the command that wrote them ended.
pub fn read(xml: &str, end: End) -> Report {
    let mut parser = Parser::default();
    let is_whole = parser.read(xml).is_some();
    while !parser.suites.is_empty() {
        parser.close_suite();
    }
    let Parser { mut cases, global_failure, node_totals, .. } = parser;
    global_failure.iter().for_each(|failure| junit_dialects::fail_all(&mut cases, failure));
    node_totals.restore_dropped_failure(&mut cases, end);
    Report { cases, is_whole }
}

impl Parser {
    fn read(&mut self, xml: &str) -> Option<()> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        while self.suites.len() <= MAX_DEPTH && self.cases.len() <= MAX_CASES {
            match reader.read_event().ok()? {
                Event::Eof => return (self.suites.is_empty() && self.open.is_none()).then_some(()),
                Event::Start(tag) => self.start(&tag),
                Event::End(tag) => self.end(tag.name().as_ref()),
                Event::Text(text) => self.explain(&text.decode().ok()?),
                Event::CData(text) => self.explain(&text.decode().ok()?),
                Event::GeneralRef(entity) => {
                    self.explain(&unescaped(&format!("&{};", entity.decode().ok()?)));
                }
                Event::Comment(text) => self.node_totals.note(&text.decode().ok()?),
                _ => {}
            }
        }
        None
    }

    fn start(&mut self, tag: &BytesStart) {
        self.depth_in_case += usize::from(self.open.is_some());
        let status = match tag.name().as_ref() {
            // A `flakyFailure` is a failed try of a case that passed in the end.
            b"failure" | b"error" | b"rerunFailure" | b"rerunError" => CaseStatus::Failed,
            b"skipped" if self.open.is_some() => CaseStatus::Skipped,
            b"testsuite" if self.open.is_none() => return self.open_suite(tag),
            b"testcase" if self.open.is_none() => return self.open_case(tag),
            _ => return,
        };
        let Some(outcome) = self.current_outcome() else { return };
        let is_first = outcome.message.is_empty() && outcome.details.is_empty();
        let is_explaining = status > outcome.status || status == outcome.status && is_first;
        if is_explaining {
            *outcome = Outcome { message: attribute(tag, "message"), ..Outcome::of(status) };
        }
        self.is_explaining = is_explaining;
    }

    fn end(&mut self, name: &[u8]) {
        self.is_explaining = false;
        if self.depth_in_case > 0 {
            self.depth_in_case -= 1;
        } else if let Some(case) = self.open.take() {
            self.cases.push(case);
        } else if name == b"testsuite" {
            self.close_suite();
        }
    }

    fn explain(&mut self, text: &str) {
        if self.is_explaining
            && let Some(outcome) = self.current_outcome()
        {
            outcome.details += text;
        }
    }

    fn current_outcome(&mut self) -> Option<&mut Outcome> {
        let of_suite = self.suites.last_mut().map(|suite| &mut suite.outcome);
        self.open.as_mut().map(|case| &mut case.outcome).or(of_suite)
    }

    fn open_suite(&mut self, tag: &BytesStart) {
        self.suites.push(Suite {
            name: clipped_name(attribute(tag, "name")),
            hostname: attribute(tag, "hostname"),
            first_case: self.cases.len(),
            outcome: Outcome::of(CaseStatus::Passed),
        });
    }

    fn close_suite(&mut self) {
        let Some(suite) = self.suites.pop() else { return };
        let failure = suite.finish(&mut self.cases);
        self.global_failure = self.global_failure.take().or(failure);
    }

    fn open_case(&mut self, tag: &BytesStart) {
        let stated = ["status", "result"].map(|key| junit_dialects::status(&attribute(tag, key)));
        self.open = Some(ReportedCase {
            suites: self.suites.iter().map(|suite| suite.name.clone()).collect(),
            class: clipped_name(attribute(tag, "classname")),
            name: clipped_name(attribute(tag, "name")),
            kind: Kind::Case,
            outcome: Outcome::of(stated[0].max(stated[1])),
        });
    }
}

fn attribute(tag: &BytesStart, key: &str) -> String {
    let value = tag.try_get_attribute(key).ok().flatten().map(|attribute| attribute.value);
    unescaped(&String::from_utf8_lossy(&value.unwrap_or_default()))
}

/// An odd entity in a message must not cost the cases around it.
fn unescaped(text: &str) -> String {
    escape::unescape(text).unwrap_or(text.into()).into_owned()
}
