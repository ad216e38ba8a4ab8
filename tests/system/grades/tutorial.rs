//! Runs the tutorial of a term's week word for word, with a browser for what the students do.

use std::path::Path;

use serde_json::{Value, json};

use crate::probes::browser::Browser;
use crate::probes::manual::{Shell, example};
use crate::probes::workbook;
use crate::support::fleet::Fleet;

const PAGE: &str = include_str!("../../../docs/instructor/term.md");
const GRADE: &str = ".tiles > :last-child";

struct Week {
    shell: Shell,
    browser: Browser,
    /// What is still to be done of the tutorial.
    rest: &'static str,
}

impl Week {
    async fn run_up_to(&mut self, words: &str) {
        let (part, rest) = self.rest.split_once(words).expect(words);
        self.shell.run_console_blocks(part).await;
        self.rest = rest;
    }

    /// Opens a link that the tutorial has made, and goes to the assignment.
    async fn open_as(&self, name: &str) {
        let links =
            self.shell.dir.read("links.csv") + "staff," + &self.shell.dir.read("staff.link");
        let link = links.lines().find(|line| line.starts_with(name)).unwrap();
        self.browser.visit("/api/v1/health").await;
        self.browser.visit(&link[link.find("/course").unwrap()..]).await;
        self.browser.sees("td", "lab2").await;
        self.browser.activate("lab2").await;
        self.browser.sees("h1", "lab2").await;
    }

    async fn hand_in(&self, solution: &str, attempt: u32) {
        self.browser
            .drop_on(".drop", Path::new(&example(&format!("term/lab2/solutions/{solution}"))))
            .await;
        self.browser.sees(".chosen", solution).await;
        self.browser.activate("Hand in").await;
        self.browser.sees("h2.title", &format!("Attempt {attempt}")).await;
        self.browser.sees(".notice", "The hidden tests and the score are not shown yet.").await;
        self.browser.sees(".tree", "Mean").await;
    }
}

#[tokio::test]
async fn a_terms_week_goes_as_the_tutorial_says() {
    let fleet = Fleet::with_identities(&[]).await;
    let _worker = fleet.worker(&[]).await;
    let shell = Shell::new(&fleet.environment(&[("URL", &fleet.api)]));
    let mut week = Week { shell, browser: Browser::before(&fleet).await, rest: PAGE };
    week.browser.live_in("America/Sao_Paulo").await;

    week.run_up_to("## Students hand in").await;
    week.open_as("first").await;
    week.browser.check_layout("student-start").await;
    week.hand_in("evaluates", 1).await;
    week.browser.sees(".line.marked .finding", "eval").await;
    week.browser.check_layout("student-feedback").await;
    week.hand_in("right", 2).await;
    week.open_as("second").await;
    week.hand_in("evaluates", 1).await;

    week.run_up_to("Now hand in").await;
    for name in ["third", "fourth"] {
        week.open_as(name).await;
        week.browser.sees(".notice", "loses 10% of its score").await;
        week.hand_in("right", 1).await;
    }

    week.run_up_to("## Release").await;
    week.open_as("third").await;
    week.browser.sees(GRADE, "Shown once staff release it").await;
    week.browser.sees(".tree", "Mean").await;
    assert!(!week.browser.texts("main").await.concat().contains("No numbers"));

    week.run_up_to("## Where next").await;
    week.open_as("third").await;
    week.browser.sees(GRADE, "86.4").await;
    week.browser.sees(".tree", "No numbers").await;
    week.browser.check_layout("student-grade").await;
    week.open_as("staff").await;
    week.browser.check_layout("staff-class").await;
    week.browser.activate("second").await;
    week.browser.sees(".line.marked .finding", "eval").await;
    week.browser.check_layout("staff-student").await;
    assert_eq!(week.browser.complaints().await, [Value::Null; 0]);

    let expected = json!([
        ["User ID", "Name", "Team", "lab2", "Notes"],
        ["105", "fifth", null, null, "lab2: not handed in"],
        ["101", "first", null, 100.0, null],
        ["104", "fourth", null, 98.0, "lab2: extension"],
        ["102", "second", null, 35.0, "lab2: adjusted (+5): The task did not mention empty input."],
        ["103", "third", null, 86.4, "lab2: late, 10% off"],
    ]);
    assert_eq!(
        workbook::rows(&std::fs::read(week.shell.dir.0.path().join("cs101.xlsx")).unwrap()),
        expected
    );
}
