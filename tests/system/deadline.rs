//! Sends one fleet the last minutes before a deadline in three courses, one of which is flooded.
//!
//! `make soak` runs this with 1,000 students.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::probes::events::Events;
use crate::probes::is_soak;
use crate::probes::tokens::Bearer;
use crate::support::course_job::NESTED;
use crate::support::fleet::Fleet;
use crate::support::{assignment, in_course, prints, sent_by, submission};

const COURSES: [&str; 3] = ["algebra", "biology", "chemistry"];
const TESTS: usize = 4;
/// So many students are at their keyboards at once.
const PRESENT: usize = 250;

/// Each course expects its own answers, and its last test is hidden.
fn config(course: &str) -> Value {
    let test = |number: usize| {
        let mut test = prints("sh main.py", &format!("answer-of-{course}-{number}"));
        (test["name"], test["stdin"], test["hidden"]) =
            (json!(number.to_string()), json!(format!("{number}\n")), json!(number == TESTS));
        test
    };
    in_course(course, assignment((1..=TESTS).map(test).collect(), Value::Null))
}

/// Returns a program that passes so many tests, and otherwise prints whose work it is.
fn work(user: &str, course: &str, passes: usize) -> Value {
    let script = format!(
        "read n; if [ $n -le {passes} ]; then echo answer-of-{course}-$n; else echo work-of-{user}; fi"
    );
    sent_by(user, course, submission(&script))
}

fn score(passes: usize) -> f64 {
    (100 * passes / TESTS) as f64
}

/// Returns the words that follow `marker` anywhere in a reply.
fn marked(reply: &Value, marker: &str) -> BTreeSet<String> {
    let word = |rest: &str| rest.chars().take_while(char::is_ascii_alphanumeric).collect();
    reply.to_string().split(marker).skip(1).map(word).collect()
}

/// Hands in, follows the trail, reads the result, and tries the submissions next to it. Returns its id.
async fn hand_in_and_look_around(fleet: &Fleet, number: usize) -> u64 {
    let (user, course, passes) =
        (format!("s{number}"), COURSES[number % COURSES.len()], number % (TESTS + 1));
    let student = fleet.as_user(&user, "student", &[course]);
    let id = student.call("POST /submissions", &work(&user, course, passes)).await["id"]
        .as_u64()
        .unwrap();
    let trail = student.follow(&format!("/submissions/{id}/events")).await.rest().await;
    let (result, own) = (
        student.get(&format!("/submissions/{id}")).await,
        student.get(&format!("/submissions/user/{user}")).await,
    );
    for shown in [&trail.last().unwrap().1["data"], &result, &own[0]] {
        assert_eq!(shown["final_score"], score(passes), "{shown}");
    }
    let seen = json!([trail, result, own]);
    assert_eq!(
        (marked(&seen, "work-of-"), marked(&seen, "answer-of-")),
        ([user].into(), [course.into()].into())
    );
    assert!(!seen.to_string().contains(&format!("answer-of-{course}-{TESTS}")));

    for path in [format!("{}", id - 1), format!("{}/events", id + 1)] {
        assert_eq!(student.status(&format!("GET /submissions/{path}")).await, 404, "{path}");
    }
    assert_eq!(
        student.get(&format!("/submissions/user/s{}", number + COURSES.len())).await,
        json!([])
    );
    id
}

/// Follows the fleet's events until `count` submissions have finished, and returns the score of each.
async fn watch(mut feed: Events, course: &str, count: usize) -> BTreeMap<u64, Value> {
    let mut scores = BTreeMap::new();
    while scores.len() < count {
        let (_, mut entry) = feed.next().await.unwrap();
        assert_eq!(entry["data"]["external_assignment_id"], format!("{course}-task"), "{entry}");
        let earlier = scores
            .insert(entry["submission_id"].as_u64().unwrap(), entry["data"]["final_score"].take());
        assert_eq!(earlier, None, "a second result: {entry}");
    }
    scores
}

async fn listed_scores(staff: &Bearer<'_>) -> BTreeMap<u64, Value> {
    let (mut scores, mut before) = (BTreeMap::new(), json!(u64::MAX));
    while !before.is_null() {
        let mut page = staff.get(&format!("/submissions?before={before}")).await;
        let rows = page["submissions"].as_array().unwrap().iter();
        scores.extend(rows.map(|row| (row["id"].as_u64().unwrap(), row["final_score"].clone())));
        before = page["next_before"].take();
    }
    scores
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_grade_is_right_and_nobody_sees_anothers_work() {
    let (students, flood) = if is_soak() { (1000, 500) } else { (45, 40) };
    // The flood comes from a student's own token, so their quotas must not stop it.
    let settings = [
        NESTED,
        ("WORKER__SLOTS", "2"),
        ("QUOTAS__STUDENT_WAITING", "0"),
        ("QUOTAS__STUDENT_PER_MINUTE", "0"),
    ];
    let fleet = Fleet::with_identities(&settings).await;
    let (staff, mut feeds) =
        (COURSES.map(|course| fleet.as_user("teacher", "staff", &[course])), Vec::new());
    for (staff, course) in staff.iter().zip(COURSES) {
        staff.call("POST /configs", &config(course)).await;
        feeds.push(staff.follow("/events?only=finished").await);
    }
    let mut expected = COURSES.map(|_| BTreeMap::new());
    let flooder = fleet.as_user("flooder", "student", &COURSES[..1]);
    for _ in 0..flood {
        let accepted = flooder.call("POST /submissions", &work("flooder", COURSES[0], 1)).await;
        expected[0].insert(accepted["id"].as_u64().unwrap(), json!(score(1)));
    }

    let _workers = [fleet.worker(&[]).await, fleet.worker(&[]).await];
    let class = stream::iter(0..students).map(|number| hand_in_and_look_around(&fleet, number));
    let watchers = feeds.into_iter().enumerate().map(|(index, feed)| {
        let count = (index..students).step_by(COURSES.len()).count() + expected[index].len();
        watch(feed, COURSES[index], count)
    });
    let (ids, watched) =
        tokio::join!(class.buffered(PRESENT).collect::<Vec<_>>(), join_all(watchers));

    for (number, id) in ids.into_iter().enumerate() {
        expected[number % COURSES.len()].insert(id, json!(score(number % (TESTS + 1))));
    }
    assert_eq!(watched, expected);
    assert_eq!(join_all(staff.iter().map(listed_scores)).await, expected);
}
