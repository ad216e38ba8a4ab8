//! Turns a class's scores into grades. Every page, command and export goes by this one computation.
//!
//! A grade is never stored, so a change of schedule, roster or result shows at once. It is:
//!
//! 1. the score of the attempt that counts, scaled to the points that the manual items leave,
//! 2. plus the points of the manual items,
//! 3. less the late penalty's share of that sum,
//! 4. and then adjusted, if staff have done so.

mod attempt;
mod by_hand;
mod class;
mod explanation;
mod grade;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

pub use self::attempt::{Attempt, AttemptState, LmsRecord};
pub use self::by_hand::{Adjustment, AdjustmentInput, ManualScore, ManualScoreInput};
pub use self::class::{Class, Student};
pub use self::grade::{AttemptSummary, Grade, ManualResult, Unscored};
use crate::assignment::policy::{ManualItem, Policy};
use crate::assignment::schedule::{Counts, Terms};
use crate::results::rounded;

/// Rounding to this many decimals removes the noise of arithmetic, and nothing else.
const DECIMALS: usize = 9;

/// All that grades are computed from.
#[derive(Clone, Copy)]
pub struct Grading<'a> {
    pub policy: &'a Policy,
    pub class: &'a Class,
    /// The oldest comes first.
    pub attempts: &'a [Attempt],
    /// This takes the place of what the schedule says.
    pub counts: Option<Counts>,
}

impl Grading<'_> {
    /// Returns a grade for everyone who is on the roster or has any record, in the order of their names.
    pub fn of_class(self) -> Vec<Grade> {
        let Self { policy, class, attempts, .. } = self;
        let known =
            class.students.keys().chain(class.extensions.keys()).chain(class.adjustments.keys());
        let users = BTreeSet::from_iter(known.chain(attempts.iter().map(|attempt| &attempt.user)));
        let mut parties = HashMap::<_, (Vec<&str>, Vec<&Attempt>)>::new();
        for user in users {
            parties.entry(class.party_of(policy, user)).or_default().0.push(user);
        }
        for attempt in attempts {
            parties.entry(class.party_of(policy, &attempt.user)).or_default().1.push(attempt);
        }
        let mut grades = Vec::new();
        for (team, attempts) in parties.values() {
            let terms = class.terms_of(policy, team);
            let in_brief =
                |user: &&str| Grade { attempts: Vec::new(), ..self.grade(user, terms, attempts) };
            grades.extend(team.iter().map(in_brief));
        }
        grades.sort_by_cached_key(|grade| {
            (grade.name.to_lowercase(), grade.external_user_id.clone())
        });
        grades
    }

    pub fn of_student(self, user: &str) -> Grade {
        let team = self.class.team_of(self.policy, user);
        let attempts = self.attempts.iter().filter(|attempt| team.contains(&&*attempt.user));
        self.grade(user, self.class.terms_of(self.policy, &team), &Vec::from_iter(attempts))
    }

    fn grade(self, user: &str, terms: Terms, attempts: &[&Attempt]) -> Grade {
        let Self { policy, class, .. } = self;
        let attempts = &mut attempts.to_vec();
        // An LMS's work may arrive after a later attempt has.
        if policy.schedule.is_some() {
            attempts.sort_by_key(|attempt| attempt.handed_in_at());
        }
        let mut used = 0;
        let summaries = Vec::from_iter(attempts.iter().map(|attempt| {
            used += u64::from(attempt.state.is_counted());
            self.summarise(attempt, attempt.state.is_counted().then_some(used), &terms)
        }));
        let (counting, unscored) = self.choose(attempts, &summaries);
        let counted =
            counting.or(unscored).map(|place| summaries[place].clone()).unwrap_or_default();
        let manual = counting.map_or(Vec::new(), |place| self.manual_results(attempts[place]));
        let adjustment = class.adjustments.get(user).cloned();
        let earned = counted.raw_score.map(|score| earned(score, &manual, counted.penalty));
        let grade = adjustment.as_ref().map_or(earned, |adjustment| adjustment.applied_to(earned));
        let is_set = adjustment.as_ref().is_some_and(|adjustment| adjustment.score.is_some());

        let student = class.students.get(user);
        let own_word = || Some(attempts.iter().rfind(|it| it.user == user)?.username.clone());
        Grade {
            external_user_id: user.into(),
            name: student.and_then(|it| it.name.clone()).or_else(own_word).unwrap_or(user.into()),
            team: student.and_then(|student| student.team.clone()),
            on_roster: class.has_roster.then_some(student.is_some()),
            grade: if grade == counted.raw_score {
                grade
            } else {
                grade.map(|it| rounded(it, DECIMALS))
            },
            incomplete: !is_set && manual.iter().any(|item| item.points.is_none()),
            withheld: false,
            counted,
            manual,
            adjustment,
            extension: class.extensions.get(user).copied(),
            terms,
            attempts_used: used,
            unscored: unscored.filter(|_| !is_set).map(|place| unscored_attempt(attempts[place])),
            attempts: summaries,
        }
    }

    fn summarise(self, attempt: &Attempt, number: Option<u64>, terms: &Terms) -> AttemptSummary {
        let unscheduled = AttemptSummary {
            attempt: number,
            submission_id: Some(attempt.submission_id),
            handed_in_by: Some(attempt.user.clone()),
            username: Some(attempt.username.clone()),
            handed_in_at: attempt.accepted_at,
            lms: attempt.lms.name.clone(),
            state: Some(attempt.state),
            raw_score: attempt.raw_score,
            late: attempt.lms.is_late == Some(true),
            hours_late: None,
            penalty: 0.0,
        };
        let Some(schedule) = &self.policy.schedule else { return unscheduled };
        let (handed_in_at, mark) = (attempt.handed_in_at(), attempt.lms.late_mark());
        let measured = handed_in_at.zip(terms.due_at).map(|(at, due)| at.hours_since(due));
        let hours_late = measured.filter(|&hours| hours > 0.0 && mark.is_none());
        // A mark does not say how late the work is. So it passes only a step of 0 hours, and none if the
        // student has had more time.
        let is_marked = mark == Some(true) && schedule.terms.due_at == terms.due_at;
        let lateness = hours_late.or(is_marked.then_some(f64::MIN_POSITIVE));
        let penalty = lateness.map_or(0.0, |hours| schedule.penalty_after(hours));
        AttemptSummary {
            handed_in_at,
            late: lateness.is_some(),
            hours_late,
            penalty,
            ..unscheduled
        }
    }

    /// Returns the place of the attempt that counts, and of one without a score that might take over.
    fn choose(
        self,
        attempts: &[&Attempt],
        summaries: &[AttemptSummary],
    ) -> (Option<usize>, Option<usize>) {
        let schedule = self.policy.schedule.as_ref();
        let last_not_cancelled =
            attempts.iter().rposition(|it| it.state != AttemptState::Cancelled);
        let last = last_not_cancelled.or(attempts.len().checked_sub(1));
        let last_unscored = last.filter(|&place| attempts[place].raw_score.is_none());
        match self.counts.or(schedule.map(|schedule| schedule.counts)).unwrap_or_default() {
            // Only a schedule says that an attempt without a score is not counted.
            Counts::Latest if schedule.is_none() && last_unscored.is_some() => {
                (None, last_unscored)
            }
            Counts::Latest => {
                (attempts.iter().rposition(|it| it.raw_score.is_some()), last_unscored)
            }
            Counts::Best => {
                use AttemptState::{AssignmentFault, PlatformFault, Waiting};
                let may_get_a_score =
                    |it: &&Attempt| matches!(it.state, Waiting | AssignmentFault | PlatformFault);
                (
                    self.best(attempts, summaries),
                    last_unscored.or(attempts.iter().rposition(may_get_a_score)),
                )
            }
        }
    }

    /// Staff need to score the manual items of only one attempt: the one that full marks would make the
    /// best. Once they have, any other that they have scored wholly can beat it.
    fn best(self, attempts: &[&Attempt], summaries: &[AttemptSummary]) -> Option<usize> {
        let highest = |manual: &dyn Fn(usize) -> Option<Vec<ManualResult>>| {
            let graded = summaries.iter().enumerate().filter_map(|(place, summary)| {
                Some((place, earned(summary.raw_score?, &manual(place)?, summary.penalty)))
            });
            graded.max_by(|(_, one), (_, other)| one.total_cmp(other)).map(|(place, _)| place)
        };
        let in_full = |item: ManualResult| ManualResult { points: Some(item.out_of), ..item };
        let results = |place: usize| self.manual_results(attempts[place]);
        let first = highest(&|place| Some(results(place).into_iter().map(in_full).collect()))?;
        let if_whole =
            |place| Some(results(place)).filter(|all| all.iter().all(|it| it.points.is_some()));
        if_whole(first).map_or(Some(first), |_| highest(&if_whole))
    }

    fn manual_results(self, attempt: &Attempt) -> Vec<ManualResult> {
        self.policy.manual_items.iter().map(|item| manual_result(item, attempt)).collect()
    }
}

fn earned(raw_score: f64, manual: &[ManualResult], penalty: f64) -> f64 {
    let left_to_tests = 1.0 - manual.iter().map(|item| item.out_of / 100.0).sum::<f64>();
    let by_hand: f64 = manual.iter().filter_map(|item| item.points).sum();
    (raw_score * left_to_tests + by_hand) * (1.0 - penalty / 100.0)
}

fn manual_result(item: &ManualItem, attempt: &Attempt) -> ManualResult {
    let given = attempt.manual_scores.iter().find(|score| score.name == item.name);
    ManualResult {
        name: item.name.clone(),
        points: given.map(|score| rounded(score.points / score.out_of * item.points, DECIMALS)),
        out_of: item.points,
        comment: given.map(|score| score.comment.clone()).unwrap_or_default(),
    }
}

fn unscored_attempt(attempt: &Attempt) -> Unscored {
    let reason = attempt.refusal.as_deref().unwrap_or(match attempt.state {
        AttemptState::Waiting => "it is still being graded",
        AttemptState::Cancelled => "it was cancelled",
        AttemptState::AssignmentFault => "the assignment needs a correction",
        _ => "grading failed, by no fault of theirs",
    });
    Unscored { submission_id: attempt.submission_id, state: attempt.state, reason: reason.into() }
}
