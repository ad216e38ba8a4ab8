//! Tries every route with every kind of caller. A route that this file does not list fails the test.

use std::collections::BTreeSet;

use gradefleet_fleet::digest;
use reqwest::Method;
use serde_json::{Value, json};

use super::two_courses;
use crate::probes::tokens::Bearer;
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::answer;
use crate::support::{in_course, sent_by, static_assignment, submission};

/// Whatever belongs to the course `a` holds this word, and no request of an outsider's does.
const PRIVATE: &str = "confidential";

/// Each operation, with the roles that may call it: `s`tudent, `u`pstream service and `t`eaching staff.
/// An admin may call all. Those that change or remove what the others need come last.
const OPERATIONS: &[(&str, &str)] = &[
    ("health", "open"),
    ("ready", "open"),
    ("who_am_i", "sut"),
    ("list_configs", "t"),
    ("get_config", "t"),
    ("get_config_by_id", "t"),
    ("get_asset", "t"),
    ("list_submissions", "t"),
    ("get_submission", "sut"),
    ("follow_submission", "sut"),
    ("list_runs", "t"),
    ("list_submissions_of_user", "sut"),
    ("list_required_files", "sut"),
    ("list_templates", "ut"),
    ("get_template", "ut"),
    ("list_regrades", "t"),
    ("get_regrade", "t"),
    ("list_regrade_changes", "t"),
    ("fleet_status", "t"),
    ("follow_all", "t"),
    ("list_results", "t"),
    ("assignment_statistics", "t"),
    ("list_audit_log", "t"),
    ("list_assignments", "st"),
    ("get_assignment", "sut"),
    ("list_grades", "t"),
    ("get_grade", "sut"),
    ("get_gradebook", "t"),
    ("get_course_gradebook", "t"),
    ("list_extensions", "t"),
    ("list_adjustments", "t"),
    ("get_roster", "t"),
    ("execute", "ut"),
    ("upload", "sut"),
    ("release_results", "t"),
    ("withdraw_results", "t"),
    ("remove_extension", "t"),
    ("save_extension", "t"),
    ("remove_adjustment", "t"),
    ("save_adjustment", "t"),
    ("remove_manual_score", "t"),
    ("save_manual_score", "t"),
    ("save_roster", "t"),
    ("cancel_submission", "st"),
    ("cancel_waiting", "t"),
    ("apply_regrade", "t"),
    ("cancel_regrade", "t"),
    ("create_config", "t"),
    ("update_config_by_id", "t"),
    ("update_config", "t"),
    ("save_asset", "t"),
    ("submit", "sut"),
    ("record_external_result", "t"),
    ("record_unreadable", "t"),
    ("remove_template", "t"),
    ("save_template", "t"),
    ("start_regrade", "t"),
    ("revoke_tokens", "t"),
    ("lift_revocation", "t"),
    ("erase_submission", "t"),
    ("erase_user", "t"),
    ("prune_submissions", "t"),
];

/// The records that a request names.
struct Names {
    id: u64,
    course: &'static str,
    user: &'static str,
    template: &'static str,
    asset: &'static str,
}

const REAL: Names = Names { id: 1, course: "a", user: "owner", template: "own", asset: "data" };
const ABSENT: Names =
    Names { id: 999, course: "absent", user: "nobody", template: "none", asset: "other" };

fn body_of(operation: &str, names: &Names) -> String {
    let Names { id, course, user, asset, .. } = *names;
    let who = json!({"external_assignment_id": format!("{course}-task"), "external_user_id": user, "username": user});
    let with = |more: Value| {
        Value::from_iter(
            [&who, &more].map(|it| it.as_object().unwrap().clone()).into_iter().flatten(),
        )
    };
    let body = match operation {
        "save_asset" => return asset.into(),
        "create_config" => {
            let mut config = in_course(course, static_assignment());
            config["external_assignment_id"] = "new".into();
            config
        }
        "update_config" | "update_config_by_id" => json!({"include_feedback": false}),
        "submit" => sent_by(user, course, submission("")),
        "record_external_result" => with(json!({
            "grading_config_id": id, "language": "python", "status": "completed", "final_score": 1, "execution_time_ms": 1,
        })),
        "record_unreadable" => with(json!({"refusal": "it is empty"})),
        "execute" => {
            json!({"language": "python", "submission_files": [], "program_command": "true"})
        }
        "save_template" => json!({"tests": [{"name": "passes", "script": "true"}]}),
        "save_extension" => json!({"max_attempts": 9}),
        "save_adjustment" => json!({"points": 1, "reason": "none"}),
        "save_manual_score" => json!({"points": 1}),
        "save_roster" => json!({"students": []}),
        "start_regrade" => json!({"attempts": "all"}),
        "cancel_waiting" => json!({"external_user_id": user}),
        "prune_submissions" => {
            json!({"external_assignment_id": format!("{course}-task"), "dry_run": false})
        }
        _ => Value::Null,
    };
    body.to_string()
}

/// Returns the status and the text of the reply. A stream is not read.
async fn try_operation(
    caller: &Bearer<'_>,
    document: &Value,
    operation: &str,
    names: &Names,
) -> (u16, String) {
    let (path, method, described) =
        operations(document).find(|(.., it)| it["operationId"] == operation).unwrap();
    let path = path
        .replace("/api/v1", "")
        .replace("{id}", &names.id.to_string())
        .replace("{external_assignment_id}", &format!("{}-task", names.course))
        .replace("{external_user_id}", names.user)
        .replace("{course}", names.course)
        .replace("{item}", "Design")
        .replace("{name}", names.template)
        .replace("{sha256}", &digest::of_text(names.asset));
    let request = match operation {
        "upload" => caller.upload(&format!("{path}?user={}", names.user), &[("main.py", b"pass")]),
        _ => caller
            .request(method.to_uppercase().parse().unwrap(), &path)
            .body(body_of(operation, names)),
    };
    let reply = request.send().await.unwrap();
    let status = reply.status().as_u16();
    assert!(
        described["responses"][status.to_string()].is_object(),
        "{operation} has no documented {status}"
    );
    let is_stream = reply.headers()["content-type"] == "text/event-stream";
    (status, if is_stream { String::new() } else { reply.text().await.unwrap() })
}

fn operations(document: &Value) -> impl Iterator<Item = (&String, &String, &Value)> {
    let paths = document["paths"].as_object().unwrap().iter();
    paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |(method, it)| (path, method, it))
    })
}

/// Gives the course `a` a record of every kind.
async fn fill(staff: &Bearer<'_>) {
    let mut config = in_course("a", static_assignment());
    config["criteria_config"]["base"]["tests"][0]["forbidden_imports"] = json!([PRIVATE]);
    config["criteria_config"]["manual"] = json!([{"name": "Design", "points": 10}]);
    staff.call("PUT /configs/1", &config).await;
    let mut work = sent_by(REAL.user, "a", submission(PRIVATE));
    work["username"] = PRIVATE.into();
    staff.call("POST /submissions", &work).await;
    staff.follow("/submissions/1/events").await.rest().await;
    for (path, body) in [
        (
            "/courses/a/roster",
            json!({"students": [{"external_user_id": REAL.user, "name": PRIVATE}]}),
        ),
        ("/assignments/a-task/extensions/owner", json!({"max_attempts": 2})),
        ("/assignments/a-task/adjustments/owner", json!({"points": 2, "reason": PRIVATE})),
        ("/submissions/1/manual-scores/Design", json!({"points": 2, "comment": PRIVATE})),
    ] {
        staff.call(&format!("PUT {path}"), &body).await;
    }
    staff.call("POST /assignments/a-task/regrades", &json!({"attempts": "all"})).await;
    retrying("the regrade", async || {
        (staff.get("/regrades/1").await["status"] == "ready").then_some(())
    })
    .await;
    staff
        .call("PUT /templates/own", &json!({"tests": [{"name": PRIVATE, "script": "true"}]}))
        .await;
    let upload = staff.request(Method::PUT, &format!("/assets/{}", digest::of_text(REAL.asset)));
    assert_eq!(answer(upload.body(REAL.asset)).await.0, 200);
}

async fn state(staff: &Bearer<'_>) -> Vec<Value> {
    let mut state = vec![staff.get("/submissions").await["submissions"].take()];
    for path in [
        "/configs",
        "/assignments/a-task/regrades",
        "/templates/own",
        "/audit-log",
        "/assignments",
        "/assignments/a-task/grades",
    ] {
        state.push(staff.get(path).await);
    }
    state
}

#[tokio::test]
async fn every_route_holds_every_kind_of_caller_to_its_rule() {
    let assets = tempfile::tempdir().unwrap();
    let fleet =
        two_courses(&[ONE_AT_A_TIME, &[("ASSETS__DIR", assets.path().to_str().unwrap())]].concat())
            .await;
    let _worker = fleet.worker(&[]).await;
    let document = &fleet.get("/../../openapi.json").await;
    let documented = BTreeSet::from_iter(
        operations(document).map(|(.., it)| it["operationId"].as_str().unwrap()),
    );
    assert_eq!(documented, OPERATIONS.iter().map(|(name, _)| *name).collect());
    let (staff, owner) =
        (fleet.as_user(PRIVATE, "staff", &["a"]), fleet.as_user(REAL.user, "student", &["a"]));
    fill(&staff).await;

    let before = state(&staff).await;
    let outsiders = [
        ('s', "a classmate", fleet.as_user("classmate", "student", &["a"])),
        ('s', "the owner in another course", fleet.as_user(REAL.user, "student", &["b"])),
        ('t', "other staff", fleet.as_user("teacher", "staff", &["b"])),
        ('t', "staff of no course", fleet.as_user("teacher", "staff", &[])),
    ];
    for &(operation, roles) in OPERATIONS {
        for token in ["", "wrong"] {
            let (status, _) = try_operation(&fleet.bearer(token), document, operation, &REAL).await;
            assert_eq!(status, if roles == "open" { 200 } else { 401 }, "{operation}");
        }
        for (role, who, outsider) in outsiders.iter().filter(|_| roles != "open") {
            let (status, reply) = try_operation(outsider, document, operation, &REAL).await;
            assert!(roles.contains(*role) || status == 403, "{who} got {status} from {operation}");
            assert!(!reply.contains(PRIVATE), "{who} got from {operation}: {reply}");
            // A classmate shares the assignment, and the owner is refused for sending as nobody.
            if ["list_required_files", "get_assignment", "get_grade", "upload"].contains(&operation)
                && *who == "a classmate"
                || operation == "submit" && *role == 's'
            {
                continue;
            }
            let (absent_status, absent) =
                try_operation(outsider, document, operation, &ABSENT).await;
            assert_eq!(status, absent_status, "{who} can tell from {operation}: {reply}");
            if status != 200 {
                assert_eq!(reply, absent.replace("absent-task", "a-task"), "{who}, {operation}");
            }
        }
        // The owner's token for the course `b` is one of the outsiders, and has just been revoked.
        if operation == "revoke_tokens" {
            outsiders[2].2.call("DELETE /revocations/owner", &Value::Null).await;
        }
    }
    assert_eq!(state(&staff).await, before);

    let (admin, signed_admin) = (fleet.bearer("admin"), fleet.as_user("dean", "admin", &[]));
    let insiders = [
        ('t', &staff),
        ('s', &owner),
        ('u', &fleet.bearer("lms")),
        ('a', &admin),
        ('a', &signed_admin),
    ];
    for &(operation, roles) in OPERATIONS {
        for (role, insider) in insiders {
            let (status, reply) = try_operation(insider, document, operation, &REAL).await;
            let expected = match (operation, role) {
                _ if roles != "open" && role != 'a' && !roles.contains(role) => 403,
                ("cancel_submission", _) => 409,
                ("create_config", 'a') => 400,
                // The template is the course's own, and the staff have erased the submission.
                ("get_template" | "remove_template" | "erase_submission", 'u' | 'a') => 404,
                ("remove_extension" | "remove_adjustment" | "remove_manual_score", 'a') => 404,
                _ => 200,
            };
            assert_eq!(status, expected, "{role} got from {operation}: {reply}");
            if operation == "revoke_tokens" {
                admin.call("DELETE /revocations/owner", &Value::Null).await;
            }
        }
    }
    for (caller, status) in
        [(&owner, 403), (&staff, 403), (&fleet.bearer("lms"), 403), (&signed_admin, 200)]
    {
        assert_eq!(
            caller.request(Method::GET, "/../../metrics").send().await.unwrap().status(),
            status
        );
    }
}
