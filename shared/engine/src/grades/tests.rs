//! Tests the computation of grades, on classes that are written out here.

use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::*;
use crate::assignment::schedule::Extension;
use crate::input::json::Field;
use crate::input::time::Time;
use crate::text::locale::Locale;

/// Returns the time that is some hours after the work is due.
fn hour(hours: f64) -> Time {
    Time::from_unix_micros(((1.8e9 + hours * 3600.0) * 1e6) as i64).unwrap()
}

fn policy(assignment: Value) -> Policy {
    Policy::of_stored(&to_raw_value(&assignment).unwrap())
}

fn schedule(counts: &str) -> Value {
    let steps = json!([{"after_hours": 24, "percent": 50}, {"after_hours": 0, "percent": 10}]);
    json!({"due_at": hour(0.0), "closes_at": hour(72.0), "late_penalties": steps, "counts": counts})
}

fn scored(user: &str, hours: f64, score: f64) -> Attempt {
    Attempt {
        submission_id: 1,
        user: user.into(),
        username: format!("user {user}"),
        accepted_at: Some(hour(hours)),
        lms: LmsRecord::default(),
        state: AttemptState::Scored,
        raw_score: Some(score),
        refusal: None,
        manual_scores: Vec::new(),
    }
}

fn unscored(state: AttemptState) -> Attempt {
    Attempt { state, raw_score: None, ..scored("1", -1.0, 0.0) }
}

fn grade_of(policy: &Policy, class: &Class, attempts: &[Attempt]) -> Grade {
    let grading = Grading { policy, class, attempts, counts: None };
    let own = grading.of_student("1");
    let in_class = grading.of_class().into_iter().find(|grade| grade.external_user_id == "1");
    assert_eq!(json!(in_class), json!(Grade { attempts: Vec::new(), ..own.clone() }));
    own
}

fn extended_to(user: &str, hours: f64) -> Class {
    let extension = Extension { due_at: Some(hour(hours)), ..Default::default() };
    Class { extensions: [(user.into(), extension)].into(), ..Default::default() }
}

#[test]
fn the_last_step_that_was_passed_takes_its_share() {
    let policy = policy(json!({"schedule": schedule("latest")}));
    for (hours, expected) in
        [(-5.0, 80.0), (0.0, 80.0), (0.001, 72.0), (24.0, 72.0), (24.001, 40.0)]
    {
        let grade = grade_of(&policy, &Class::default(), &[scored("1", hours, 80.0)]);
        assert_eq!((grade.grade, grade.counted.raw_score), (Some(expected), Some(80.0)), "{hours}");
    }
}

#[test]
fn the_best_attempt_is_the_best_after_its_penalty() {
    let attempts = [scored("1", -2.0, 70.0), scored("1", 1.0, 90.0), scored("1", 30.0, 100.0)];
    for (counts, expected) in [("best", (Some(2), Some(81.0))), ("latest", (Some(3), Some(50.0)))] {
        let grade =
            grade_of(&policy(json!({"schedule": schedule(counts)})), &Class::default(), &attempts);
        assert_eq!((grade.counted.attempt, grade.grade), expected);
    }
}

#[test]
fn the_best_attempt_is_chosen_with_its_manual_items() {
    let items = json!([{"name": "Design", "points": 50}]);
    let policy =
        policy(json!({"schedule": schedule("best"), "criteria_config": {"manual": items}}));
    for (first, second, points, expected) in [
        (85.0, 100.0, [None, None], (1, true)),
        (85.0, 100.0, [Some(10.0), None], (1, false)),
        (85.0, 100.0, [Some(10.0), Some(50.0)], (2, false)),
        (50.0, 100.0, [Some(50.0), None], (2, true)),
        (50.0, 100.0, [Some(50.0), Some(10.0)], (1, false)),
    ] {
        let mut attempts = [scored("1", -1.0, first), scored("1", 1.0, second)];
        for (attempt, points) in attempts.iter_mut().zip(points) {
            let score = |points| ManualScore {
                name: "Design".into(),
                points,
                out_of: 50.0,
                comment: "".into(),
            };
            attempt.manual_scores.extend(points.map(score));
        }
        let grade = grade_of(&policy, &Class::default(), &attempts);
        assert_eq!((grade.counted.attempt.unwrap(), grade.incomplete), expected, "{points:?}");
    }
}

#[test]
fn the_latest_attempt_is_the_last_that_was_handed_in_whenever_it_was_sent_on() {
    let lms =
        LmsRecord { name: Some("moodle".into()), submitted_at: Some(hour(-25.0)), is_late: None };
    let attempts = [scored("1", -2.0, 100.0), Attempt { lms, ..scored("1", 9.0, 25.0) }];
    let grade =
        grade_of(&policy(json!({"schedule": schedule("latest")})), &Class::default(), &attempts);
    assert_eq!((grade.counted.attempt, grade.grade), (Some(2), Some(100.0)));
}

#[test]
fn an_attempt_without_a_score_is_not_counted_and_is_never_a_zero() {
    use AttemptState::*;
    let (scheduled, class) = (policy(json!({"schedule": schedule("latest")})), Class::default());
    for state in [PlatformFault, AssignmentFault, Refused, Cancelled] {
        assert_eq!(grade_of(&scheduled, &class, &[unscored(state)]).grade, None);
        let attempts = [scored("1", -2.0, 70.0), unscored(state)];
        let grade = grade_of(&scheduled, &class, &attempts);
        assert_eq!((grade.grade, grade.attempts_used), (Some(70.0), 1));
        assert_eq!(grade.unscored.is_some(), state != Cancelled);
        let without_schedule = grade_of(&Policy::default(), &class, &attempts);
        assert_eq!(without_schedule.grade, (state == Cancelled).then_some(70.0));
    }
}

#[test]
fn an_extension_moves_the_penalties_and_the_close_but_takes_nothing_away() {
    let policy = policy(json!({"schedule": schedule("latest")}));
    for (due, expected, closes) in [(100.0, 100.0, 100.0), (10.0, 90.0, 72.0), (-50.0, 50.0, 72.0)]
    {
        let grade = grade_of(&policy, &extended_to("1", due), &[scored("1", 30.0, 100.0)]);
        assert_eq!((grade.grade, grade.terms.closes_at), (Some(expected), Some(hour(closes))));
    }
    assert_eq!(
        grade_of(&policy, &extended_to("1", -50.0), &[scored("1", -1.0, 100.0)]).grade,
        Some(100.0)
    );
}

#[test]
fn a_download_goes_by_the_lms_and_not_by_the_time_it_was_sent() {
    let policy = policy(json!({"schedule": schedule("latest")}));
    for (metadata, class, expected) in [
        (json!({"lms": "canvas", "late": false}), Class::default(), 100.0),
        (json!({"lms": "canvas", "late": true}), Class::default(), 90.0),
        (json!({"lms": "canvas", "late": true}), extended_to("1", 5.0), 100.0),
        (
            json!({"lms": "moodle", "late": false, "submitted_at": hour(25.0)}),
            Class::default(),
            50.0,
        ),
        (json!({"lms": "moodle", "submitted_at": hour(25.0)}), extended_to("1", 5.0), 90.0),
        (json!({"late": false, "submitted_at": hour(-1.0)}), Class::default(), 50.0),
    ] {
        let lms = LmsRecord::within(Some(&to_raw_value(&metadata).unwrap()));
        let attempt = Attempt { lms, ..scored("1", 500.0, 100.0) };
        assert_eq!(grade_of(&policy, &class, &[attempt]).grade, Some(expected), "{metadata}");
    }
}

#[test]
fn without_a_schedule_a_late_mark_is_only_noted() {
    for name in [None, Some("portal".into())] {
        let lms = LmsRecord { name, submitted_at: Some(hour(-9.0)), is_late: Some(true) };
        let grade = grade_of(
            &Policy::default(),
            &Class::default(),
            &[Attempt { lms, ..scored("1", 1.0, 80.0) }],
        );
        assert_eq!((grade.grade, grade.counted.handed_in_at), (Some(80.0), Some(hour(1.0))));
        assert_eq!(grade.notes(), ["late"]);
    }
}

#[test]
fn manual_items_come_before_the_penalty_and_an_adjustment_after_it() {
    let items = json!([{"name": "Design", "points": 20}]);
    let policy =
        policy(json!({"schedule": schedule("latest"), "criteria_config": {"manual": items}}));
    let (mut class, mut attempts) = (Class::default(), [scored("1", 1.0, 50.0)]);
    let open = grade_of(&policy, &class, &attempts);
    assert_eq!((open.grade, open.incomplete, open.points(20.0)), (Some(36.0), true, None));

    // It was scored while the item was worth 10.
    let score =
        ManualScore { name: "Design".into(), points: 5.0, out_of: 10.0, comment: "*Fine*".into() };
    attempts[0].manual_scores.push(score);
    for (change, expected) in [("score", 7.0), ("points", 52.0)] {
        let body = json!({change: 7, "reason": "Unclear task"}).to_string();
        let adjustment = Adjustment::read(&Field::parse(body.as_bytes()).unwrap(), None).unwrap();
        class.adjustments.insert("1".into(), adjustment);
        assert_eq!(grade_of(&policy, &class, &attempts).points(100.0), Some(expected));
        assert_eq!(grade_of(&policy, &class, &[]).grade, (change == "score").then_some(7.0));
    }
    assert_eq!(
        grade_of(&policy, &class, &attempts).explanation(Locale::En).unwrap(),
        "# Grade\n\n- Tests: 40 of 80\n- Design: 10 of 20. \\*Fine\\*\n- Handed in late: 10% off\n\
         - Changed by staff, by +7: Unclear task\n\n**Grade: 52.00 / 100**\n"
    );
}

#[test]
fn a_team_shares_attempts_and_extensions_only_where_the_assignment_says_so() {
    let student = |(id, team): (&str, Option<&str>)| {
        (
            id.to_owned(),
            Student { external_user_id: id.into(), name: None, team: team.map(Into::into) },
        )
    };
    // The last team has the name of a user, whose work must not become theirs.
    let students = [("1", Some("red")), ("2", Some("red")), ("3", None), ("4", Some("3"))];
    let class =
        Class { has_roster: true, students: students.map(student).into(), ..extended_to("1", 5.0) };
    let attempts = &[scored("2", 1.0, 80.0), scored("3", -1.0, 60.0), scored("5", -1.0, 10.0)];
    for (per_team, first_two) in [(true, [Some(80.0); 2]), (false, [None, Some(72.0)])] {
        let policy = &policy(json!({"schedule": schedule("latest"), "per_team": per_team}));
        let mut grades = Grading { policy, class: &class, attempts, counts: None }.of_class();
        grades.sort_by_key(|grade| grade.external_user_id.clone());
        let expected = [&first_two[..], &[Some(60.0), None, Some(10.0)]].concat();
        assert_eq!(Vec::from_iter(grades.iter().map(|grade| grade.grade)), expected);
        assert_eq!(
            [grades[3].notes(), grades[4].notes()],
            [["not handed in"], ["not on the roster"]]
        );
        assert_eq!(grade_of(policy, &class, attempts).grade, first_two[0]);
    }
}

#[test]
fn a_stored_key_that_is_not_valid_has_no_effect() {
    let stored = json!({"schedule": {"due_at": "Friday"}, "per_team": "yes", "criteria_config": {"manual": [1]}});
    assert!(!policy(stored).needs_database());
}
