//! Puts into words how a grade came about: in notes for staff, and in Markdown for its student.

use std::collections::HashSet;

use super::{Adjustment, Grade};
use crate::results::rounded;
use crate::text::locale::{Locale, text};
use crate::text::markdown::inline;

impl Grade {
    /// Says why work that was handed in has no grade that is fit to hand back.
    pub fn why_unfinished(&self) -> Option<String> {
        if !self.incomplete {
            return self
                .unscored
                .as_ref()
                .filter(|_| self.grade.is_none())
                .map(|it| it.reason.clone());
        }
        let open = self.manual.iter().filter(|item| item.points.is_none());
        let names = Vec::from_iter(open.map(|item| item.name.as_str()));
        Some(format!("incomplete, until staff score {}", names.join(", ")))
    }

    /// Returns the remarks of a gradebook's row.
    pub fn notes(&self) -> Vec<String> {
        let penalty = self.counted.penalty;
        let late = if penalty > 0.0 { format!("late, {penalty}% off") } else { "late".into() };
        let may_change = self.unscored.as_ref().filter(|_| self.grade.is_some());
        let notes = [
            (self.on_roster == Some(false)).then(|| "not on the roster".into()),
            self.name_of_a_stranger().map(|name| format!("Moodle has this id for {name}")),
            (!self.has_handed_in()).then(|| "not handed in".into()),
            self.extension.map(|_| "extension".into()),
            self.counted.late.then_some(late),
            self.adjustment.as_ref().map(|it| format!("adjusted ({}): {}", it.change(), it.reason)),
            self.why_unfinished(),
            may_change.map(|it| format!("another attempt has no score: {}", it.reason)),
        ];
        notes.into_iter().flatten().collect()
    }

    /// A download from Moodle has ids of its own, and one of them may equal another student's on the roster.
    fn name_of_a_stranger(&self) -> Option<&str> {
        let words = |name: &str| {
            let words = name.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            HashSet::<_>::from_iter(words.map(str::to_lowercase))
        };
        let name = self.name_in_moodle()?;
        (self.on_roster == Some(true) && words(name).is_disjoint(&words(&self.name)))
            .then_some(name)
    }

    /// Writes the end of a student's feedback. There is none if the grade is just the tests' score.
    pub fn explanation(&self, locale: Locale) -> Option<String> {
        let mut lines = Vec::new();
        for item in &self.manual {
            let name = inline(&item.name);
            let score = match item.points.map(|points| rounded(points, 2)) {
                Some(points) => {
                    text!(locale, "grade-item", name = name, points = points, most = item.out_of)
                }
                None => text!(locale, "grade-item-unscored", name = name),
            };
            lines.push(format!("{score}. {}", inline(&item.comment)).trim_end().to_owned());
        }
        let penalty = self.counted.penalty;
        lines.extend((penalty > 0.0).then(|| text!(locale, "grade-penalty", percent = penalty)));
        lines.extend(self.adjustment.as_ref().map(|it| match it.score {
            Some(score) => text!(locale, "grade-set", score = score, reason = inline(&it.reason)),
            None => {
                text!(locale, "grade-changed", points = it.change(), reason = inline(&it.reason))
            }
        }));
        if lines.is_empty() {
            return None;
        }
        let most = rounded(100.0 - self.manual.iter().map(|item| item.out_of).sum::<f64>(), 2);
        let of_tests = self.counted.raw_score.map(|score| rounded(score * most / 100.0, 2));
        let tests =
            of_tests.map(|points| text!(locale, "grade-tests", points = points, most = most));
        let list =
            String::from_iter(tests.into_iter().chain(lines).map(|line| format!("- {line}\n")));
        let total = self
            .points(100.0)
            .map(|grade| text!(locale, "grade-total", grade = format!("{grade:.2}")));
        let total = total.map(|total| format!("\n{total}\n")).unwrap_or_default();
        Some(format!("# {}\n\n{list}{total}", text!(locale, "grade-title")))
    }
}

impl Adjustment {
    /// Says in brief what it does, such as `+5` or `set to 80`.
    pub fn change(&self) -> String {
        match (self.score, self.points) {
            (Some(score), _) => format!("set to {score}"),
            (None, Some(points)) => format!("{points:+}"),
            (None, None) => "removed".into(),
        }
    }
}
