//! Tests that staff are kept to their own courses, in lists, streams, templates and assets.

use gradefleet_fleet::digest;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::{each, two_courses};
use crate::probes::broker::{Upstream, request};
use crate::probes::browser::{Browser, ENTER};
use crate::probes::events::Events;
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{answer, postgres_url};
use crate::support::{assignment, in_course, prints, sent_by, static_assignment, submission};

#[tokio::test]
async fn lists_page_through_the_callers_courses_and_erasing_stops_at_their_edge() {
    let fleet = two_courses(&[]).await;
    let (admin, staff) = (fleet.bearer("admin"), fleet.as_user("t", "staff", &["a", "c"]));
    staff.call("POST /configs", &in_course("c", static_assignment())).await;
    for (user, course) in [("1", "a"), ("1", "b"), ("2", "c"), ("1", "c"), ("2", "b"), ("2", "a")] {
        admin.hand_in(user, course).await;
    }
    admin.call("POST /submissions", &submission("")).await;

    for (caller, query, ids) in [
        (&staff, "", json!([6, 4, 3, 1])),
        (&staff, "limit=3", json!([6, 4, 3])),
        (&staff, "limit=3&before=3", json!([1])),
        (&staff, "status=pending&course=c", json!([4, 3])),
        (&staff, "user=1", json!([4, 1])),
        (&staff, "course=b", json!([])),
        (&staff, "assignment=b-task", json!([])),
        (&staff, "assignment=task", json!([])),
        (&admin, "course=b", json!([5, 2])),
    ] {
        assert_eq!(
            each(&caller.get(&format!("/submissions?{query}")).await["submissions"], "id"),
            ids,
            "{query}"
        );
    }
    assert_eq!(each(&staff.get("/submissions/user/1?offset=1").await, "id"), json!([1]));
    assert_eq!(each(&staff.get("/configs?offset=1").await, "course"), json!(["c"]));

    assert_eq!(
        staff.call("POST /submissions/cancel", &json!({"external_user_id": "2"})).await["cancelled"],
        2
    );
    assert_eq!(staff.call("DELETE /users/1", &Value::Null).await["submissions"], 2);
    let all_time = json!({"submitted_before": "2999-01-01", "dry_run": false});
    assert_eq!(staff.call("POST /submissions/prune", &all_time).await["submissions"], 2);
    let left = admin.get("/submissions?status=pending").await;
    assert_eq!(each(&left["submissions"], "id"), json!([7, 5, 2]));
}

#[tokio::test]
async fn streams_results_dead_letters_and_the_dashboard_show_only_the_callers_courses() {
    let fleet = two_courses(&[ONE_AT_A_TIME, &[("DELIVERY__MAX_ATTEMPTS", "1")]].concat()).await;
    let (admin, staff) = (fleet.bearer("admin"), fleet.as_user("t", "staff", &["a"]));
    let _worker =
        fleet.worker(&[("AI__BASE_URL", "http://127.0.0.1:1/v1"), ("AI__API_KEY", "none")]).await;
    let asking = json!({"base": {"weight": 100, "tests": [{"name": "ai_sorting_algorithm", "algorithm_name": "any"}]}});
    admin.call("PUT /configs/2", &json!({"criteria_config": asking})).await;
    let (start, mut live) =
        (staff.get("/submissions").await["last_event_id"].take(), staff.follow("/events").await);
    for (id, course) in [(1, "a"), (2, "b"), (3, "a")] {
        admin.hand_in(&format!("user-of-{course}"), course).await;
        admin.follow(&format!("/submissions/{id}/events")).await.rest().await;
    }

    let resumed =
        staff.request(Method::GET, "/events").header("Last-Event-ID", start.as_str().unwrap());
    let mut resumed = Events::read(resumed.send().await.unwrap()).unwrap();
    for feed in [&mut live, &mut resumed] {
        let mut seen = Vec::new();
        while seen.last() != Some(&json!(3)) {
            seen.push(feed.next().await.unwrap().1["submission_id"].take());
        }
        seen.dedup();
        assert_eq!(seen, [1, 3]);
    }
    let first = staff.get("/results?limit=1").await;
    let rest =
        staff.get(&format!("/results?after={}", first["next_after"].as_str().unwrap())).await;
    assert_eq!(
        [&first, &rest].map(|page| each(&page["results"], "submission_id")),
        [json!([1]), json!([3])]
    );
    retrying("the dead letter", async || {
        admin.get("/fleet").await["dead_letters"]["newest"].get(0).map(drop)
    })
    .await;
    assert_eq!(staff.get("/fleet").await["dead_letters"]["newest"], json!([]));

    let browser = Browser::before(&fleet).await;
    browser.open("submissions").await;
    browser.sees("h1", "Sign in").await;
    browser.press(&format!("{}{ENTER}", staff.token)).await;
    browser.sees("td", "a-task").await;
    assert!(!browser.texts("main").await.concat().contains("b-task"));
}

#[tokio::test]
async fn an_assignment_is_saved_only_into_the_callers_courses_and_takes_its_work_along() {
    let fleet = two_courses(&[]).await;
    let (staff, of_both) =
        (fleet.as_user("t", "staff", &["a"]), fleet.as_user("u", "staff", &["a", "b"]));
    staff.hand_in("1", "a").await;
    for course in [json!("b"), Value::Null, json!(""), json!({"name": "a"})] {
        let mut config = in_course("new", static_assignment());
        config["course"] = course.clone();
        assert_eq!(staff.send("POST /configs", &config).await.0, 403, "{course}");
        assert_eq!(
            staff.send("PUT /configs/1", &json!({"course": course})).await.0,
            403,
            "{course}"
        );
    }
    assert_eq!(of_both.call("PUT /configs/1", &json!({"course": "b"})).await["course"], "b");
    assert_eq!(
        [staff.status("GET /configs/a-task").await, staff.status("GET /submissions/1").await],
        [404; 2]
    );
    assert_eq!(fleet.as_user("v", "staff", &["b"]).status("GET /submissions/1").await, 200);

    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let inline = request("r", sent_by("2", "inline", submission("")), static_assignment());
    upstream.publish("bulk", inline).await;
    upstream.reply().await;
    let mut adopting = in_course("inline", static_assignment());
    adopting["course"] = "a".into();
    assert_eq!(staff.send("POST /configs", &adopting).await.0, 400);
}

#[tokio::test]
async fn a_course_that_an_earlier_release_saved_takes_effect_and_any_other_value_is_harmless() {
    let fleet = two_courses(&[]).await;
    let forget =
        format!(r#"UPDATE "{}".assignments SET course = '', course_version = 0"#, fleet.namespace);
    let mut connection = PgConnection::connect(&postgres_url()).await.unwrap();
    sqlx::query(AssertSqlSafe(forget)).execute(&mut connection).await.unwrap();
    let staff = fleet.as_user("t", "staff", &["a", "101"]);
    retrying("the course", async || {
        (staff.status("GET /configs/a-task").await == 200).then_some(())
    })
    .await;

    let admin = fleet.bearer("admin");
    let odd = admin.call("PUT /configs/3", &json!({"course": {"name": "a"}})).await;
    assert_eq!(json!([odd["course"], odd["warnings"][0]["path"]]), json!([null, "course"]));
    admin.call("PUT /configs/3", &json!({"course": 101})).await;
    assert_eq!(staff.get("/configs/task").await["course"], "101");
}

#[tokio::test]
async fn courses_have_templates_of_their_own_beside_the_fleets() {
    let fleet = two_courses(&[]).await;
    let [a, b] = ["a", "b"].map(|course| fleet.as_user("t", "staff", &[course]));
    let (admin, of_both) = (fleet.bearer("admin"), fleet.as_user("u", "staff", &["a", "b"]));
    let with_test = |name: &str| json!({"tests": [{"name": name, "script": "true"}]});
    admin.call("PUT /templates/style", &with_test("fleets")).await;
    a.call("PUT /templates/style", &with_test("own")).await;
    a.call("PUT /templates/extra", &with_test("own")).await;

    for (caller, query, test) in [
        (&a, "", "own"),
        (&b, "", "fleets"),
        (&admin, "", "fleets"),
        (&admin, "?course=a", "own"),
        (&fleet.bearer("lms"), "?course=a", "fleets"),
    ] {
        assert_eq!(
            caller.get(&format!("/templates/style{query}")).await["available_tests"],
            json!([test])
        );
    }
    assert_eq!(b.status("DELETE /templates/style").await, 403);
    assert_eq!(of_both.send("PUT /templates/style", &with_test("which")).await.0, 422);
    of_both.call("PUT /templates/style?course=b", &with_test("chosen")).await;
    let using = json!({"template_name": "extra", "criteria_config": {"base": {"weight": 100, "tests": [{"name": "own"}]}}});
    assert_eq!(
        [a.send("PUT /configs/1", &using).await.0, b.send("PUT /configs/2", &using).await.0],
        [200, 422]
    );
}

#[tokio::test]
async fn staff_can_name_only_their_courses_assets_wherever_one_can_be_named() {
    let store = tempfile::tempdir().unwrap();
    let fleet = two_courses(&[("ASSETS__DIR", store.path().to_str().unwrap())]).await;
    let [a, b] = ["a", "b"].map(|course| fleet.as_user("t", "staff", &[course]));
    let upload = a.request(Method::PUT, &format!("/assets/{}", digest::of_text("answers")));
    let pushed = answer(upload.body("answers")).await.1["source"].take();
    let ways_to_name = |key: &Value| {
        let with = |name: &str| {
            let mut test = prints("CMD", "");
            test[name] = json!({"asset": key});
            assignment(json!([test]), Value::Null)
        };
        let injecting = |setup| assignment(json!([prints("CMD", "")]), setup);
        let assets = json!({"assets": [{"source": key, "target": "/data"}]});
        [
            with("stdin"),
            with("expected_output"),
            injecting(json!({"global": assets})),
            injecting(assets),
        ]
    };

    for (key, statuses) in [
        (pushed.clone(), [200, 403]),
        (json!("courses/a/data"), [200, 403]),
        (json!("shared/data"), [200, 200]),
        (json!("data"), [403, 403]),
    ] {
        for config in ways_to_name(&key) {
            let found = [
                a.send("PUT /configs/1", &config).await.0,
                b.send("PUT /configs/2", &config).await.0,
            ];
            assert_eq!(found, statuses, "{config}");
        }
    }
    let reading = json!({
        "language": "python", "submission_files": [], "program_command": "cat /tmp/data",
        "assets": [{"source": pushed, "target": "/data"}],
    });
    assert_eq!(b.send("POST /execute", &reading).await.0, 403);
    let [given_by_admin, ..] = ways_to_name(&json!("data"));
    fleet.bearer("admin").call("PUT /configs/2", &given_by_admin).await;
    b.call("PUT /configs/2", &json!({"include_feedback": false})).await;
}
