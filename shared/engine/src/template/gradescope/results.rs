//! Reads an autograder's `results.json`, and turns its points into marks.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::check::{MAX_NAME_CHARS, Mark, Part};
use crate::text::locale::{Locale, text};
use crate::text::markdown::labelled_excerpt_of;
use crate::text::words::{shortened, without_terminal_codes};
use crate::verdict::{OVERALL, STAFF_MESSAGE, Verdict};

const MAX_TESTS: usize = 2000;
/// The tests' outputs share this much of a result, but each gets a part within these bounds.
const OUTPUT_BYTES: usize = 512 * 1024;
const OUTPUT_BYTES_OF_ONE: (usize, usize) = (512, 16 * 1024);

#[derive(Deserialize)]
pub struct Results {
    score: Option<Points>,
    max_score: Option<Points>,
    output: Option<String>,
    visibility: Option<Visibility>,
    stdout_visibility: Option<Visibility>,
    tests: Option<Vec<Test>>,
}

#[derive(Deserialize)]
struct Test {
    score: Option<Points>,
    max_score: Option<Points>,
    status: Option<String>,
    #[serde(default)]
    name: Value,
    #[serde(default)]
    number: Value,
    output: Option<String>,
    visibility: Option<Visibility>,
}

/// Autograders in shell write their numbers as text too.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
struct Points(f64);

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Visibility {
    Visible,
    AfterDueDate,
    AfterPublished,
    Hidden,
}

impl TryFrom<Value> for Points {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let number = number.filter(|number| number.abs() < 1e15);
        number.map(Self).ok_or_else(|| {
            format!("{} is not a number of points", shortened(&value.to_string(), 40))
        })
    }
}

pub fn verdict_of(score: f64) -> Verdict {
    if score == 100.0 { Verdict::Accepted } else { Verdict::WrongAnswer }
}

fn percent(points: f64, most: f64) -> f64 {
    // Tenths of a point do not add up exactly, and full marks must.
    if points >= most * (1.0 - 1e-9) { 100.0 } else { (100.0 * points / most).max(0.0) }
}

fn sum(points: impl Iterator<Item = Option<Points>>) -> Option<f64> {
    points.flatten().map(|Points(points)| points).reduce(|sum, points| sum + points)
}

impl Results {
    pub fn read(json: &[u8]) -> Result<Self, String> {
        serde_json::from_str(&crate::syntax::decode(json))
            .map_err(|error| format!("results.json: {error}"))
    }

    /// Returns the mark of the whole, and its parts. `full` is the assignment's own number of points.
    pub fn into_marks(
        self,
        full: Option<f64>,
        stdout: &[u8],
        locale: Locale,
    ) -> Result<(Mark, Vec<Part>), String> {
        let tests = self.tests.unwrap_or_default();
        if tests.len() > MAX_TESTS {
            return Err(format!("It has more than {MAX_TESTS} tests."));
        }
        let (of_tests, most_of_tests) =
            (sum(tests.iter().map(|it| it.score)), sum(tests.iter().map(|it| it.max_score)));
        let points = self
            .score
            .map(|it| it.0)
            .or(of_tests)
            .ok_or("Neither it nor a test in it has a score.")?;
        let most =
            full.or(self.max_score.map(|it| it.0)).or(most_of_tests).filter(|&most| most > 0.0);
        let score = match most {
            Some(most) => percent(points, most),
            None if points <= 0.0 => 0.0,
            None => {
                return Err("It has no max_score, so give the test the parameter `points`.".into());
            }
        };

        let room =
            (OUTPUT_BYTES / tests.len().max(1)).clamp(OUTPUT_BYTES_OF_ONE.0, OUTPUT_BYTES_OF_ONE.1);
        let stdout = String::from_utf8_lossy(stdout.trim_ascii());
        let shows_stdout = self.stdout_visibility == Some(Visibility::Visible);
        let outputs = [self.output.as_deref(), shows_stdout.then_some(&*stdout)];
        let mut whole = mark(score, (Some(points), most), &outputs, OUTPUT_BYTES_OF_ONE.1, locale);
        if !shows_stdout && !stdout.is_empty() {
            whole.metadata.insert(STAFF_MESSAGE.into(), stdout.as_ref().into());
        }

        // The total is a part too wherever the tests alone do not tell the whole story.
        let is_their_sum = (Some(points), most) == (of_tests, most_of_tests);
        let has_more_to_say =
            !is_their_sum || outputs.iter().flatten().any(|it| !it.trim().is_empty());
        let overall = (has_more_to_say && !tests.is_empty()).then(|| {
            let weight = if most_of_tests.is_some_and(|most| most > 0.0) { 0.0 } else { 1.0 };
            Part { name: OVERALL.into(), weight, hidden: false, mark: whole.clone() }
        });
        let visibility = self.visibility.unwrap_or(Visibility::Visible);
        let parts =
            (1..).zip(tests).map(|(place, test)| test.into_part(place, visibility, room, locale));
        let mut parts = Vec::from_iter(parts.chain(overall));
        if let Some((last, message)) = parts.last_mut().zip(whole.metadata.get(STAFF_MESSAGE)) {
            last.mark.metadata.insert(STAFF_MESSAGE.into(), message.clone());
        }
        Ok((whole, parts))
    }
}

impl Test {
    fn into_part(self, place: usize, usual: Visibility, room: usize, locale: Locale) -> Part {
        let (points, most) =
            (self.score.map(|it| it.0), self.max_score.map(|it| it.0).filter(|&it| it > 0.0));
        let score = match (points, most, self.status.as_deref()) {
            (Some(points), Some(most), _) => percent(points, most),
            (_, _, Some("passed")) => 100.0,
            (_, None, None) if points.is_none_or(|points| points >= 0.0) => 100.0,
            _ => 0.0,
        };
        let as_text =
            |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let words = [&self.number, &self.name].into_iter().filter(|it| !it.is_null()).map(as_text);
        let name = Vec::from_iter(words).join(" ");
        let name = if name.trim().is_empty() {
            format!("Test {place}")
        } else {
            shortened(name.trim(), MAX_NAME_CHARS)
        };

        let visibility = self.visibility.unwrap_or(usual);
        let mut mark = mark(score, (points, most), &[self.output.as_deref()], room, locale);
        mark.metadata.insert("visibility".into(), serde_json::json!(visibility));
        Part {
            name,
            weight: most.unwrap_or_default(),
            hidden: visibility != Visibility::Visible,
            mark,
        }
    }
}

/// An output holds what the student's program printed, so it is shown as text whatever its format.
fn mark(
    score: f64,
    (points, most): (Option<f64>, Option<f64>),
    outputs: &[Option<&str>],
    room: usize,
    locale: Locale,
) -> Mark {
    let rounded = |points: f64| ((points * 1e4).round() / 1e4 + 0.0).to_string();
    let earned = points.map(|points| match most {
        Some(most) => text!(locale, "points-of", points = rounded(points), most = rounded(most)),
        None => text!(locale, "points", points = rounded(points)),
    });
    let outputs =
        outputs.iter().flatten().filter(|output| !output.trim().is_empty()).map(|output| {
            labelled_excerpt_of(
                room,
                locale,
                &text!(locale, "label-stdout"),
                &without_terminal_codes(output),
            )
        });
    let metadata = Map::from_iter([
        (Verdict::KEY.to_owned(), verdict_of(score).name().into()),
        ("points".to_owned(), points.into()),
        ("max_points".to_owned(), most.into()),
    ]);
    let report = Vec::from_iter(earned.into_iter().chain(outputs)).join("\n\n");
    Mark { score, report, metadata, ..Mark::default() }
}
