//! Tests environment variables that are misspelt, or that were meant for another program.

use serde_json::json;

use crate::probes::local::TestDir;
use crate::support::assignment;
use crate::support::fleet::Fleet;

const BAD_ADDRESS: (&str, &str) = ("OPENAI_BASE_URL", "localhost:1/v1");

#[tokio::test]
async fn a_misspelt_variable_stops_a_service_and_warns_a_command_without_showing_its_value() {
    let misspelt = [("GRADEFLEET_AUTH_STAFF_TOKENS", "hush"), ("GRADEFLEET_LOG_FORMAT", "json")];
    let right = ["GRADEFLEET_AUTH__STAFF_TOKENS", "GRADEFLEET_LOG__FORMAT"];
    for (command, status) in
        [(&["dispatcher"][..], 2), (&["worker"], 2), (&["doctor"], 2), (&["init", "new"], 0)]
    {
        let printed = TestDir::empty().run(command, &misspelt).await;
        printed.assert(status, &right);
        assert!(!printed.stderr.contains("hush"), "{}", printed.stderr);
    }
}

#[tokio::test]
async fn a_service_starts_among_the_variables_of_clients_and_of_kubernetes() {
    let others = [
        ("URL", "http://127.0.0.1:1"),
        ("TOKEN", "a client's"),
        ("SERVICE_HOST", "127.0.0.1"),
        ("REDIS_PORT", "tcp://127.0.0.1:1"),
    ];
    assert_eq!(Fleet::start(&others).await.get("/ready").await["ready"], true);
}

#[tokio::test]
async fn a_bad_openai_base_url_stops_only_what_needs_a_model() {
    let with_key = [BAD_ADDRESS, ("OPENAI_API_KEY", "hush")];
    let dir = TestDir::empty();
    dir.run(&["schema", "assignment"], &with_key).await.assert(0, &["properties"]);
    dir.run(&["worker"], &with_key).await.assert(2, &["OPENAI_BASE_URL"]);

    let test =
        json!({"name": "test", "type": "ai_sorting_algorithm", "algorithm_name": "Quick Sort"});
    let mut asks_a_model = assignment(json!([test]), json!({}));
    asks_a_model["template_name"] = "static_analysis".into();
    let dir = TestDir::with(&asks_a_model);
    dir.write("main.py", "print(1)");
    let printed = dir.grade(&["--json", ".", "main.py"], &with_key).await;
    printed.assert(2, &["OPENAI_BASE_URL"]);
    assert_eq!(printed.results()[0]["final_score"], json!(null));
}
