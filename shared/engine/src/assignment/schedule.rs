//! Declares `schedule`, which says when work is taken and what lateness costs, and its extensions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::input::format::*;
use crate::input::json::{Field, Invalid, Kind};
use crate::input::time::{Time, WrittenTime, Zone};
use crate::input::warnings::warn;
use crate::text::locale::{Locale, text};

const MOST_ATTEMPTS: u64 = 1_000_000;

json_object! {
    /// Each time needs an offset or a time zone, unless `time_zone` is given.
    struct ScheduleInput<'a> {
        /// An IANA name, such as `America/Sao_Paulo`, for the times that have no zone of their own.
        time_zone: Option<Zone> = optional(Zone::format()),
        /// No work is taken before this.
        opens_at: Option<WrittenTime<'a>> = optional(Time::format()),
        /// Work that is handed in after this is late.
        due_at: Option<WrittenTime<'a>> = optional(Time::format()),
        /// No work is taken after this.
        closes_at: Option<WrittenTime<'a>> = optional(Time::format()),
        max_attempts: Option<u64> = optional(integer(1, MOST_ATTEMPTS)),
        /// The last step that a submission has passed takes its share of the score.
        late_penalties: Vec<LatePenalty> = or_default(late_penalties()),
        /// Which of a student's attempts gives the grade. The default is `latest`.
        counts: Counts = or_default(choice(Counts::NAMES)),
        /// When students see how hidden tests went, and their score. The default is `at_once`.
        hidden_results: HiddenResults = or_default(choice(HiddenResults::NAMES)),
    }
}

json_object! {
    struct LatePenaltyInput {
        after_hours: f64 = required(number(0.0, f64::INFINITY)),
        percent: f64 = required(number(0.0, 100.0)),
    }
    .named("LatePenaltyStep")
}

json_object! {
    /// Gives one student more time or more attempts. It never takes any away.
    pub struct ExtensionInput<'a> {
        /// Without an offset or a zone of its own, a time is in the schedule's `time_zone`.
        due_at: Option<WrittenTime<'a>> = optional(Time::format()),
        /// It is never earlier than `due_at`.
        closes_at: Option<WrittenTime<'a>> = optional(Time::format()),
        max_attempts: Option<u64> = optional(integer(1, MOST_ATTEMPTS)),
    }
    .named("NewExtension")
    .example(|| json!({"due_at": "2027-03-04T23:59-03:00"}))
}

#[derive(Debug, Clone, Default)]
pub struct Schedule {
    pub time_zone: Option<Zone>,
    pub terms: Terms,
    /// The steps, in the order of their hours.
    pub late_penalties: Vec<LatePenalty>,
    pub counts: Counts,
    pub hidden_results: HiddenResults,
}

/// When, and how often, work may be handed in. A null sets no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Terms {
    pub opens_at: Option<Time>,
    pub due_at: Option<Time>,
    pub closes_at: Option<Time>,
    pub max_attempts: Option<u64>,
}

// The store keeps this as JSON, so changing a field changes the stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Extension {
    pub due_at: Option<Time>,
    pub closes_at: Option<Time>,
    pub max_attempts: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LatePenalty {
    pub after_hours: f64,
    pub percent: f64,
}

/// Which of a student's attempts gives the grade.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counts {
    #[default]
    Latest,
    /// The one that gives the highest grade.
    Best,
}

/// When students see how hidden tests went.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HiddenResults {
    #[default]
    AtOnce,
    AfterClose,
    OnRelease,
}

/// Why a schedule takes no further submission from a student.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Barrier {
    OpensAt(Time),
    ClosedAt(Time),
    AttemptsUsed(u64),
}

impl Counts {
    pub const NAMES: &[(&str, Self)] = &[("latest", Self::Latest), ("best", Self::Best)];
}

impl HiddenResults {
    const NAMES: &[(&str, Self)] = &[
        ("at_once", Self::AtOnce),
        ("after_close", Self::AfterClose),
        ("on_release", Self::OnRelease),
    ];
}

fn late_penalties<'a>() -> Format<'a, Vec<LatePenalty>> {
    let step = LatePenaltyInput::format()
        .map(|LatePenaltyInput { after_hours, percent }| LatePenalty { after_hours, percent });
    list(step).then(|mut steps, field| {
        steps.sort_by(|one, other| one.after_hours.total_cmp(&other.after_hours));
        match steps.windows(2).find(|pair| pair[0].after_hours == pair[1].after_hours) {
            Some(pair) => {
                Err(field.invalid(format!("has two steps after {} hours", pair[0].after_hours)))
            }
            None => Ok(steps),
        }
    })
}

impl Schedule {
    /// What is not an object is let pass, since a client may use this key for a purpose of its own.
    pub(super) fn format<'a>() -> Format<'a, Option<Self>> {
        ScheduleInput::format().read_with(|field| {
            if field.kind() == Kind::Object {
                return Self::read(field).map(Some);
            }
            warn(field, "This sets no schedule. Give an object with keys such as due_at.");
            Ok(None)
        })
    }

    fn read(field: &Field) -> Result<Self, Invalid> {
        let input = ScheduleInput::format().read(field)?;
        let ScheduleInput {
            time_zone, max_attempts, late_penalties, counts, hidden_results, ..
        } = input;
        let times = [
            ("opens_at", input.opens_at),
            ("due_at", input.due_at),
            ("closes_at", input.closes_at),
        ];
        let [opens_at, due_at, closes_at] = WrittenTime::read_in_order(times, time_zone.as_ref())?;
        if hidden_results == HiddenResults::AfterClose && closes_at.is_none() {
            return Err(field
                .object()?
                .missing("closes_at", "is required to show hidden results after it"));
        }
        if due_at.is_none() && !late_penalties.is_empty() {
            warn(field, "Without due_at, only work that an LMS has marked as late gets a penalty.");
        }
        let terms = Terms { opens_at, due_at, closes_at, max_attempts };
        Ok(Self { time_zone, terms, late_penalties, counts, hidden_results })
    }

    /// Returns the percentage of the score that work loses by being this late.
    pub fn penalty_after(&self, hours_late: f64) -> f64 {
        let passed = self.late_penalties.iter().rfind(|step| hours_late > step.after_hours);
        passed.map_or(0.0, |step| step.percent)
    }

    pub fn explain(&self, barrier: Barrier, locale: Locale) -> String {
        let shown = |time: Time| time.shown_in(self.time_zone.as_ref());
        match barrier {
            Barrier::OpensAt(time) => text!(locale, "not-open-yet", time = shown(time)),
            Barrier::ClosedAt(time) => text!(locale, "closed", time = shown(time)),
            Barrier::AttemptsUsed(most) => text!(locale, "attempts-used", most = most),
        }
    }
}

impl Terms {
    /// Takes the more generous of each pair, so that a schedule that moves past an extension still holds.
    pub fn extended(self, extension: &Extension) -> Self {
        let raised = |own: Option<Time>, to: Option<Time>| own.and(own.max(to));
        Self {
            opens_at: self.opens_at,
            due_at: raised(self.due_at, extension.due_at),
            closes_at: raised(self.closes_at, extension.closes_at.max(extension.due_at)),
            max_attempts: self.max_attempts.and(self.max_attempts.max(extension.max_attempts)),
        }
    }

    /// Says why work that is handed in at this time is outside the window, if it is.
    pub fn barrier_at(&self, time: Time) -> Option<Barrier> {
        let early = self.opens_at.filter(|&opens| time < opens).map(Barrier::OpensAt);
        early.or(self.closes_at.filter(|&closes| time > closes).map(Barrier::ClosedAt))
    }
}

impl Extension {
    pub fn read(body: &Field, usual_zone: Option<&Zone>) -> Result<Self, Invalid> {
        let ExtensionInput { due_at, closes_at, max_attempts } =
            ExtensionInput::format().read(body)?;
        let times = [("due_at", due_at), ("closes_at", closes_at)];
        let [due_at, closes_at] = WrittenTime::read_in_order(times, usual_zone)?;
        Some(Self { due_at, closes_at, max_attempts })
            .filter(|extension| *extension != Self::default())
            .ok_or_else(|| body.invalid("needs due_at, closes_at or max_attempts"))
    }
}
