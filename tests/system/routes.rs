//! Tests the routes for updates, lists and external results, and what the API says about itself.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::probes::events::Events;
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

fn expecting(output: &str) -> Value {
    assignment(json!([prints("CMD", output)]), json!({}))
}

async fn get(fleet: &Fleet, path: &str) -> (u16, Value) {
    answer(fleet.request(Method::GET, path)).await
}

async fn put(fleet: &Fleet, path: &str, changes: Value) -> (u16, Value) {
    answer(fleet.request(Method::PUT, path).json(&changes)).await
}

async fn ids(fleet: &Fleet, path: &str) -> Value {
    get(fleet, path).await.1.as_array().unwrap().iter().map(|item| item["id"].clone()).collect()
}

fn external(user: &str) -> Value {
    json!({
        "grading_config_id": 1, "external_user_id": user, "username": "student", "language": "python",
        "status": "completed", "final_score": 120.5, "execution_time_ms": 7,
    })
}

#[tokio::test]
async fn a_version_rises_only_with_a_change_and_a_refused_update_changes_nothing() {
    let fleet = Fleet::start(&[]).await;
    let created = fleet.post("/configs", &expecting("1")).await;
    for same in [json!({}), created.clone(), json!({"languages": ["Python", "python"]})] {
        assert_eq!(put(&fleet, "/configs/1", same).await, (200, created.clone()));
    }
    for (changes, field) in [
        (json!({"languages": null}), "languages"),
        (json!({"is_active": null}), "is_active"),
        (json!({"include_feedback": false, "template_name": "webdev"}), "criteria_config"),
    ] {
        let (status, refusal) = put(&fleet, "/configs/1", changes).await;
        assert_eq!((status, &refusal["detail"][0]["loc"][1]), (422, &json!(field)));
    }
    let (_, mut unchanged) = get(&fleet, "/configs/task").await;
    // Only the replies to saving and updating have this field.
    unchanged["warnings"] = json!([]);
    assert_eq!(unchanged, created);

    let changes = [
        json!({"setup_config": null}),
        json!({"include_feedback": false}),
        json!({"languages": ["c"]}),
    ];
    join_all(changes.map(|changes| put(&fleet, "/configs/external/task", changes))).await;
    let (_, now) = get(&fleet, "/configs/task").await;
    let parts = ["version", "setup_config", "include_feedback", "languages", "created_at"]
        .map(|key| &now[key]);
    assert_eq!(json!(parts), json!([4, null, false, ["c"], created["created_at"]]));
    assert!(now["updated_at"].as_str() > created["updated_at"].as_str());
}

#[tokio::test]
async fn a_submission_keeps_the_version_that_it_was_accepted_under() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    fleet.post("/configs", &expecting("old")).await;
    let mut before = fleet.submit(&submission("print('old')")).await;
    put(&fleet, "/configs/1", expecting("new")).await;
    let mut after = fleet.submit(&submission("print('old')")).await;
    put(&fleet, "/configs/1", json!({"is_active": false})).await;

    let _worker = fleet.worker(&[]).await;
    assert_eq!(
        [&before.result().await["final_score"], &after.result().await["final_score"]],
        [100.0, 0.0]
    );
    let (_, listed) = get(&fleet, "/submissions/user/1").await;
    assert_eq!([&listed[0]["final_score"], &listed[1]["final_score"]], [0.0, 100.0]);
}

#[tokio::test]
async fn an_inactive_config_is_found_only_by_number() {
    let fleet = Fleet::start(&[]).await;
    for name in ["task", "id", "a b/ç"] {
        let mut config = expecting("");
        config["external_assignment_id"] = name.into();
        fleet.post("/configs", &config).await;
    }
    assert_eq!(get(&fleet, "/configs/id").await.1["id"], 2);
    assert_eq!(get(&fleet, "/configs/a%20b%2F%C3%A7").await.1["id"], 3);
    put(&fleet, "/configs/external/task", json!({"is_active": false})).await;

    assert_eq!(
        [ids(&fleet, "/configs/").await, ids(&fleet, "/configs?offset=1").await],
        [json!([2, 3]), json!([3])]
    );
    let statuses = [
        get(&fleet, "/configs/task").await.0,
        put(&fleet, "/configs/external/task", json!({})).await.0,
        answer(fleet.request(Method::POST, "/submissions").json(&submission(""))).await.0,
        answer(fleet.request(Method::POST, "/configs").json(&expecting(""))).await.0,
        get(&fleet, "/configs/id/1").await.0,
        put(&fleet, "/configs/1", json!({"is_active": true})).await.0,
    ];
    assert_eq!(statuses, [404, 404, 404, 400, 200, 200]);
    assert_eq!(ids(&fleet, "/configs?limit=2").await, json!([1, 2]));
}

#[tokio::test]
async fn a_users_submissions_are_paged_newest_first() {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &expecting("")).await;
    for user in ["events", "other", "events", "events"] {
        fleet.post("/submissions/external-results", &external(user)).await;
    }
    for (query, expected) in [
        ("events", json!([4, 3, 1])),
        ("events?limit=1&offset=1", json!([3])),
        ("events?limit=0", json!([])),
        ("events?offset=2&limit=99999999999999999999", json!([1])),
        ("events?offset=99999999999999999999", json!([])),
        ("nobody", json!([])),
    ] {
        assert_eq!(ids(&fleet, &format!("/submissions/user/{query}")).await, expected, "{query}");
    }
    let (status, refusal) = get(&fleet, "/submissions/user/other?limit=-1").await;
    assert_eq!((status, &refusal["detail"][0]["loc"]), (422, &json!(["query", "limit"])));
}

#[tokio::test]
async fn an_external_result_comes_back_as_sent_but_for_its_hidden_tests() {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &expecting("")).await;
    let mut body = external("1");
    let hidden = json!({"name": "t", "hidden": true, "score": 0, "report": "secret"});
    (body["result_tree"], body["focus"]) =
        (json!({"z": [null], "tests": [hidden]}), json!({"any": 1}));
    (body["error_message"], body["submission_metadata"]) = ("unshown".into(), json!({"run": 9}));
    let receipt = fleet.post("/submissions/external-results", &body).await;
    assert_eq!([&receipt["submission_id"], &receipt["execution_time_ms"]], [1, 7]);

    let (_, detail) = get(&fleet, "/submissions/1").await;
    for key in ["result_tree", "focus", "submission_metadata", "final_score", "status"] {
        assert_eq!(detail[key], body[key]);
    }
    assert_eq!([&detail["submission_files"], &detail["external"]], [&json!({}), &json!(true)]);
    assert!(!detail.to_string().contains("unshown"));
    let streamed = fleet.stream("results").await.next().await["data"].take();
    assert!(
        streamed["final_score"] == 120.5 && !streamed.to_string().contains("secret"),
        "{streamed}"
    );
    assert_eq!(Events::of(&fleet, "").await.rest().await.last().unwrap().1["event"], "finished");

    for (key, value, status) in [
        ("grading_config_id", json!(9), 404),
        ("language", json!("c"), 400),
        ("status", json!("pending"), 422),
        ("final_score", json!(-1), 422),
        ("comparison", json!({"any": 1}), 422),
    ] {
        let mut bad = external("1");
        bad[key] = value;
        let request = fleet.request(Method::POST, "/submissions/external-results").json(&bad);
        assert_eq!(answer(request).await.0, status, "{key}");
    }
}

#[tokio::test]
async fn templates_describe_their_tests() {
    let fleet = Fleet::start(&[]).await;
    let all = get(&fleet, "/templates").await.1["templates"].take();
    let brief = |it: &Value| {
        json!([
            it["identifier"],
            it["requires_sandbox"],
            it["available_tests"].as_array().unwrap().len()
        ])
    };
    let expected = json!([
        ["webdev", false, 36],
        ["api", true, 4],
        ["input_output", true, 3],
        ["static_analysis", false, 8],
        ["unit_testing", true, 1],
        ["dialogue", true, 1],
        ["sql", true, 1],
        ["gradescope", true, 1]
    ]);
    assert_eq!(all.as_array().unwrap().iter().map(brief).collect::<Value>(), expected);
    assert_eq!(get(&fleet, "/templates/api_testing").await.1, all[1]);
    let endpoint = &all[1]["tests"][0]["parameters"][0];
    assert_eq!(
        json!([endpoint["name"], endpoint["type"], endpoint["required"]]),
        json!(["endpoint", "string", true])
    );
    assert_eq!(get(&fleet, "/templates/none").await.0, 404);
}

#[tokio::test]
async fn the_page_and_the_schemas_are_served_from_the_binary() {
    let fleet = Fleet::start(&[("AUTH__STAFF_TOKENS", "staff")]).await;
    let text = async |path: &str| {
        let reply = fleet.request(Method::GET, &format!("/../../{path}")).send().await.unwrap();
        reply.error_for_status().unwrap().text().await.unwrap()
    };
    let page = text("docs").await;
    let links =
        Vec::from_iter(["src=\"", "href=\""].iter().flat_map(|key| page.split(key).skip(1)));
    assert!(links.len() > 3);
    for link in links {
        text(&format!("docs/{}", link.split('"').next().unwrap())).await;
    }
    assert!(text("docs/swagger-initializer.js").await.contains("../openapi.json"));

    for name in ["assignment", "grading-request", "trail-entry"] {
        let served: Value = text(&format!("schemas/{name}.json")).await.parse().unwrap();
        assert_eq!(fleet.command(&["schema", name]).await.stdout.parse::<Value>().unwrap(), served);
        assert!(served["properties"].is_object());
    }
}

#[tokio::test]
async fn only_listed_origins_may_call_from_a_browser() {
    let lms = "https://lms.example.org";
    for (listed, origin, allowed) in
        [("", lms, false), (lms, "https://example.org", false), (lms, lms, true)]
    {
        let fleet =
            Fleet::start(&[("HTTP__CORS_ORIGINS", listed), ("AUTH__STAFF_TOKENS", "a")]).await;
        for method in [Method::OPTIONS, Method::GET] {
            let request = fleet.request(method, "/configs").header("origin", origin);
            let reply =
                request.header("access-control-request-method", "GET").send().await.unwrap();
            let granted = reply.headers().get("access-control-allow-origin");
            assert_eq!(granted.is_some_and(|granted| granted == origin), allowed);
        }
    }
}
