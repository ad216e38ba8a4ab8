//! Lists every route under `/api/v1`. The router and the OpenAPI document are both made from this
//! table.

use axum::http::Method;
use gradefleet_engine::assignment::update::AssignmentUpdate;
use gradefleet_engine::execute::ExecutionInput;
use gradefleet_engine::results::Status;
use gradefleet_engine::template::custom::CustomTemplate;
use gradefleet_fleet::assets::PushedAsset;
use gradefleet_fleet::cancellation::{Cancellation, WaitingWork};
use gradefleet_fleet::erasure::{Erasure, Prune};
use gradefleet_fleet::external::ExternalResult;
use gradefleet_fleet::listing::SubmissionList;
use gradefleet_fleet::regrade::{Regrade, RegradeChange};
use gradefleet_fleet::reply::{Detail, RequiredFiles, Summary};
use gradefleet_fleet::request::SubmissionInput;
use gradefleet_fleet::schema;
use gradefleet_fleet::status::FleetStatus;
use gradefleet_fleet::unreadable::UnreadableInput;
use serde_json::json;

use super::extract::Paged;
use super::route::{Access, Route, count, route};
use super::{
    assets, cancelling, configs, erasing, events, execute, external, feed, fleet, health, regrades,
    results, submissions, templates, unreadable,
};
use crate::statistics::Statistics;

pub(super) fn all() -> Vec<Route> {
    const NO_CONFIG: &str = "There is no such config.";
    const NO_ACTIVE_CONFIG: &str = "There is no such config, or it is inactive.";
    const NO_SUBMISSION: &str = "There is no such submission.";
    const NO_TEMPLATE: &str = "There is no such template.";
    const NO_REGRADE: &str = "There is no such regrade.";
    const NO_DATABASE: &str = "The fleet has no database.";
    const NO_ASSET_STORE: &str = "The dispatcher has no asset store that it may write to.";
    const WRONG_LANGUAGE: &str = "The assignment does not offer the language.";
    vec![
        route(Method::POST, "/configs", configs::create)
            .named("create_config", "Save an assignment")
            .access(Access::Staff)
            .body(schema::assignment)
            .reply::<configs::ReplyWithWarnings>()
            .error(400, "Its external id is taken."),
        route(Method::GET, "/configs", configs::list)
            .named("list_configs", "List the active assignments, by id")
            .access(Access::Staff)
            .paged_reply::<configs::Reply>(),
        route(Method::GET, "/configs/{external_assignment_id}", configs::by_external_id)
            .named("get_config", "Read an active assignment")
            .access(Access::Staff)
            .reply::<configs::Reply>()
            .error(404, NO_ACTIVE_CONFIG),
        route(Method::GET, "/configs/id/{id}", configs::by_id)
            .named("get_config_by_id", "Read an assignment, active or not")
            .access(Access::Staff)
            .reply::<configs::Reply>()
            .error(404, NO_CONFIG),
        route(Method::PUT, "/configs/{id}", configs::update)
            .named("update_config_by_id", "Update an assignment, active or not")
            .access(Access::Staff)
            .body(AssignmentUpdate::schema)
            .reply::<configs::ReplyWithWarnings>()
            .error(404, NO_CONFIG),
        route(
            Method::PUT,
            "/configs/external/{external_assignment_id}",
            configs::update_by_external_id,
        )
        .named("update_config", "Update an active assignment")
        .access(Access::Staff)
        .body(AssignmentUpdate::schema)
        .reply::<configs::ReplyWithWarnings>()
        .error(404, NO_ACTIVE_CONFIG),
        route(Method::PUT, "/assets/{sha256}", assets::save)
            .named("save_asset", "Store a file under its hash, for assignments to use")
            .access(Access::Staff)
            .taking_bytes()
            .reply::<PushedAsset>()
            .error(413, "It is larger than the operator allows.")
            .error(501, NO_ASSET_STORE),
        route(Method::GET, "/assets/{sha256}", assets::read)
            .named("get_asset", "Say whether a file is stored")
            .access(Access::Staff)
            .reply::<PushedAsset>()
            .error(404, "There is no such asset.")
            .error(501, NO_ASSET_STORE),
        route(Method::POST, "/submissions", submissions::create)
            .named("submit", "Accept a submission for grading")
            .header("Idempotency-Key", "The same key and body give the same submission.")
            .body(|generator| SubmissionInput::format().schema(generator))
            .reply::<Summary>()
            .error(400, WRONG_LANGUAGE)
            .error(404, NO_ACTIVE_CONFIG)
            .error(409, "The key was used with another body."),
        route(Method::GET, "/submissions", submissions::list)
            .named("list_submissions", "List submissions in brief, newest first")
            .access(Access::Staff)
            .query(
                "assignment",
                json!({"type": "string", "description": "An external_assignment_id."}),
            )
            .query("user", json!({"type": "string", "description": "An external_user_id."}))
            .query("status", json!({"enum": Status::ALL}))
            .query("before", json!({"type": "integer", "minimum": 0}))
            .query("limit", count(Paged::DEFAULT.limit))
            .reply::<SubmissionList>(),
        route(Method::GET, "/submissions/{id}", submissions::detail)
            .named("get_submission", "Read a submission and its result")
            .query("without", json!({"enum": ["files"], "description": "What to leave out."}))
            .reply::<Detail>()
            .error(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/{id}/events", events::follow)
            .named("follow_submission", "Follow a submission's trail until it has finished")
            .header("Last-Event-ID", "Resumes after this event.")
            .error(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/{id}/runs", submissions::runs)
            .named("list_runs", "List every result that a submission has had, oldest first")
            .access(Access::Staff)
            .reply::<Vec<Summary>>()
            .error(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/user/{external_user_id}", submissions::of_user)
            .named("list_submissions_of_user", "List a user's submissions, newest first")
            .paged_reply::<Summary>(),
        route(Method::POST, "/submissions/external-results", external::record)
            .named("record_external_result", "Store a result that was graded elsewhere")
            .access(Access::Staff)
            .body(|generator| ExternalResult::format().schema(generator))
            .reply::<external::Reply>()
            .error(400, WRONG_LANGUAGE)
            .error(404, NO_CONFIG),
        route(Method::POST, "/submissions/unreadable", unreadable::record)
            .named("record_unreadable", "Store a hand-in that could not be read, with no score")
            .access(Access::Staff)
            .header("Idempotency-Key", "The same key and body give the same submission.")
            .body(|generator| UnreadableInput::format().schema(generator))
            .reply::<Summary>()
            .error(404, NO_ACTIVE_CONFIG)
            .error(409, "The key was used with another body."),
        route(
            Method::GET,
            "/assignments/{external_assignment_id}/required-files",
            configs::required_files,
        )
        .named("list_required_files", "List the files that a submission must have")
        .reply::<RequiredFiles>()
        .error(404, NO_ACTIVE_CONFIG),
        route(Method::POST, "/execute", execute::run)
            .named("execute", "Run code and wait for its output; nothing is stored")
            .body(|generator| ExecutionInput::format().schema(generator))
            .reply::<execute::Reply>(),
        route(Method::GET, "/templates", templates::list)
            .named("list_templates", "List the templates and their tests")
            .reply::<templates::List>(),
        route(Method::GET, "/templates/{name}", templates::by_name)
            .named("get_template", "Read a template and its tests")
            .reply::<templates::Reply>()
            .error(404, NO_TEMPLATE),
        route(Method::PUT, "/templates/{name}", templates::save)
            .named("save_template", "Store or replace a custom template")
            .access(Access::Staff)
            .body(CustomTemplate::schema_with_optional_name)
            .reply::<templates::ReplyWithWarnings>()
            .error(400, "A built-in template has that name."),
        route(Method::DELETE, "/templates/{name}", templates::remove)
            .named("remove_template", "Remove a custom template; assignments keep their copies")
            .access(Access::Staff)
            .reply::<templates::Reply>()
            .error(404, NO_TEMPLATE),
        route(Method::POST, "/assignments/{external_assignment_id}/regrades", regrades::start)
            .named("start_regrade", "Grade submissions again, without changing any result yet")
            .access(Access::Staff)
            .body(|generator| regrades::NewRegrade::format().schema(generator))
            .reply::<Regrade>()
            .error(404, NO_ACTIVE_CONFIG),
        route(Method::GET, "/assignments/{external_assignment_id}/regrades", regrades::list)
            .named("list_regrades", "List an assignment's regrades, newest first")
            .access(Access::Staff)
            .paged_reply::<Regrade>(),
        route(Method::GET, "/regrades/{id}", regrades::read)
            .named("get_regrade", "Read how far a regrade has got")
            .access(Access::Staff)
            .reply::<Regrade>()
            .error(404, NO_REGRADE),
        route(Method::GET, "/regrades/{id}/changes", regrades::changes)
            .named("list_regrade_changes", "List each submission's old and new scores")
            .access(Access::Staff)
            .paged_reply::<RegradeChange>()
            .error(404, NO_REGRADE),
        route(Method::POST, "/regrades/{id}/apply", regrades::apply)
            .named("apply_regrade", "Make a regrade's results the current ones")
            .access(Access::Staff)
            .reply::<Regrade>()
            .error(404, NO_REGRADE)
            .error(409, "It has not finished."),
        route(Method::GET, "/fleet", fleet::status)
            .named("fleet_status", "Read the lanes, the workers and the last half hour")
            .access(Access::Staff)
            .reply::<FleetStatus>(),
        route(Method::GET, "/events", feed::follow)
            .named("follow_all", "Follow every submission's trail, without end")
            .access(Access::Staff)
            .query("only", json!({"type": "string", "description": "Events' names, with commas."}))
            .header("Last-Event-ID", "Resumes after this event."),
        route(Method::GET, "/results", results::list)
            .named("list_results", "List what the results stream has held, oldest first")
            .access(Access::Staff)
            .query("after", json!({"type": "string", "description": "The id of a stream entry."}))
            .query("limit", count(Paged::DEFAULT.limit))
            .reply::<results::Reply>()
            .error(501, NO_DATABASE),
        route(Method::POST, "/submissions/{id}/cancel", cancelling::submission)
            .named("cancel_submission", "End a waiting or running submission, with no score")
            .access(Access::Staff)
            .reply::<Summary>()
            .error(404, NO_SUBMISSION)
            .error(409, "It has another result already."),
        route(Method::POST, "/submissions/cancel", cancelling::waiting)
            .named("cancel_waiting", "Cancel an assignment's or a user's waiting submissions")
            .access(Access::Staff)
            .body(|generator| WaitingWork::format().schema(generator))
            .reply::<Cancellation>(),
        route(Method::POST, "/regrades/{id}/cancel", cancelling::regrade)
            .named("cancel_regrade", "Cancel a regrade's unfinished runs")
            .access(Access::Staff)
            .reply::<Cancellation>()
            .error(404, NO_REGRADE)
            .error(409, "It is still starting."),
        route(Method::DELETE, "/submissions/{id}", erasing::submission)
            .named("erase_submission", "Erase a submission, and stop it if it is unfinished")
            .access(Access::Staff)
            .reply::<Erasure>()
            .error(404, NO_SUBMISSION)
            .error(501, NO_DATABASE),
        route(Method::DELETE, "/users/{external_user_id}", erasing::user)
            .named("erase_user", "Erase all of a user's submissions")
            .access(Access::Staff)
            .reply::<Erasure>()
            .error(501, NO_DATABASE),
        route(Method::POST, "/submissions/prune", erasing::prune)
            .named("prune_submissions", "Erase an assignment's submissions, or old ones")
            .access(Access::Staff)
            .body(|generator| Prune::format().schema(generator))
            .reply::<Erasure>()
            .error(501, NO_DATABASE),
        route(Method::GET, "/assignments/{external_assignment_id}/statistics", fleet::statistics)
            .named("assignment_statistics", "Sum up each user's latest score")
            .access(Access::Staff)
            .reply::<Statistics>(),
        route(Method::GET, "/health", health::health)
            .named("health", "Answer while the process runs")
            .access(Access::Open)
            .reply::<health::Health>(),
        route(Method::GET, "/ready", health::ready)
            .named("ready", "Say whether a submission can be accepted")
            .access(Access::Open)
            .reply::<health::Readiness>()
            .error(503, "It cannot."),
    ]
}
