//! Every route under `/api/v1`. The router and the OpenAPI document are both made from this table.

use axum::http::Method;
use gradefleet_engine::results::Status;
use gradefleet_fleet::listing::SubmissionList;
use gradefleet_fleet::regrade::{Regrade, RegradeChange};
use gradefleet_fleet::reply::{Detail, RequiredFiles, Summary};
use gradefleet_fleet::schema;
use gradefleet_fleet::status::FleetStatus;
use serde_json::json;

use super::extract::Paged;
use super::route::{Access, Route, count, route};
use super::{
    configs, events, execute, external, feed, fleet, health, regrades, submissions, templates,
    unreadable,
};
use crate::statistics::Statistics;

pub(super) fn all() -> Vec<Route> {
    const NO_CONFIG: &str = "There is no such config.";
    const NO_ACTIVE_CONFIG: &str = "There is no such config, or it is inactive.";
    const NO_SUBMISSION: &str = "There is no such submission.";
    const NO_TEMPLATE: &str = "There is no such template.";
    const NO_REGRADE: &str = "There is no such regrade.";
    const WRONG_LANGUAGE: &str = "The assignment does not offer the language.";
    vec![
        route(Method::POST, "/configs", configs::create)
            .called("create_config", "Save an assignment")
            .access(Access::Staff)
            .takes::<schema::Assignment>()
            .gives::<configs::Reply>()
            .fails(400, "Its external id is taken."),
        route(Method::GET, "/configs", configs::list)
            .called("list_configs", "List the active assignments, by id")
            .access(Access::Staff)
            .lists::<configs::Reply>(),
        route(Method::GET, "/configs/{external_assignment_id}", configs::by_external_id)
            .called("get_config", "Read an active assignment")
            .access(Access::Staff)
            .gives::<configs::Reply>()
            .fails(404, NO_ACTIVE_CONFIG),
        route(Method::GET, "/configs/id/{id}", configs::by_id)
            .called("get_config_by_id", "Read an assignment, active or not")
            .access(Access::Staff)
            .gives::<configs::Reply>()
            .fails(404, NO_CONFIG),
        route(Method::PUT, "/configs/{id}", configs::update)
            .called("update_config_by_id", "Update an assignment, active or not")
            .access(Access::Staff)
            .takes::<schema::AssignmentUpdate>()
            .gives::<configs::Reply>()
            .fails(404, NO_CONFIG),
        route(
            Method::PUT,
            "/configs/external/{external_assignment_id}",
            configs::update_by_external_id,
        )
        .called("update_config", "Update an active assignment")
        .access(Access::Staff)
        .takes::<schema::AssignmentUpdate>()
        .gives::<configs::Reply>()
        .fails(404, NO_ACTIVE_CONFIG),
        route(Method::POST, "/submissions", submissions::create)
            .called("submit", "Accept a submission for grading")
            .reads("Idempotency-Key", "The same key and body give the same submission.")
            .takes::<schema::Submission>()
            .gives::<Summary>()
            .fails(400, WRONG_LANGUAGE)
            .fails(404, NO_ACTIVE_CONFIG)
            .fails(409, "The key was used with another body."),
        route(Method::GET, "/submissions", submissions::list)
            .called("list_submissions", "List submissions in brief, newest first")
            .access(Access::Staff)
            .asks(
                "assignment",
                json!({"type": "string", "description": "An external_assignment_id."}),
            )
            .asks("user", json!({"type": "string", "description": "An external_user_id."}))
            .asks("status", json!({"enum": Status::ALL}))
            .asks("before", json!({"type": "integer", "minimum": 0}))
            .asks("limit", count(Paged::DEFAULT.limit))
            .gives::<SubmissionList>(),
        route(Method::GET, "/submissions/{id}", submissions::detail)
            .called("get_submission", "Read a submission and its result")
            .gives::<Detail>()
            .fails(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/{id}/events", events::follow)
            .called("follow_submission", "Follow a submission's trail until it has finished")
            .reads("Last-Event-ID", "Resumes after this event.")
            .fails(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/{id}/runs", submissions::runs)
            .called("list_runs", "List every result that a submission has had, oldest first")
            .access(Access::Staff)
            .gives::<Vec<Summary>>()
            .fails(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/user/{external_user_id}", submissions::of_user)
            .called("list_submissions_of_user", "List a user's submissions, newest first")
            .lists::<Summary>(),
        route(Method::POST, "/submissions/external-results", external::record)
            .called("record_external_result", "Store a result that was graded elsewhere")
            .access(Access::Staff)
            .takes::<schema::ExternalResult>()
            .gives::<external::Reply>()
            .fails(400, WRONG_LANGUAGE)
            .fails(404, NO_CONFIG),
        route(Method::POST, "/submissions/unreadable", unreadable::record)
            .called("record_unreadable", "Store a hand-in that could not be read, with no score")
            .access(Access::Staff)
            .reads("Idempotency-Key", "The same key and body give the same submission.")
            .takes::<schema::Unreadable>()
            .gives::<Summary>()
            .fails(404, NO_ACTIVE_CONFIG)
            .fails(409, "The key was used with another body."),
        route(
            Method::GET,
            "/assignments/{external_assignment_id}/required-files",
            configs::required_files,
        )
        .called("list_required_files", "List the files that a submission must have")
        .gives::<RequiredFiles>()
        .fails(404, NO_ACTIVE_CONFIG),
        route(Method::POST, "/execute", execute::run)
            .called("execute", "Run code and wait for its output; nothing is stored")
            .takes::<schema::Execution>()
            .gives::<execute::Reply>(),
        route(Method::GET, "/templates", templates::list)
            .called("list_templates", "List the templates and their tests")
            .gives::<templates::List>(),
        route(Method::GET, "/templates/{name}", templates::by_name)
            .called("get_template", "Read a template and its tests")
            .gives::<templates::Described>()
            .fails(404, NO_TEMPLATE),
        route(Method::PUT, "/templates/{name}", templates::save)
            .called("save_template", "Store or replace a custom template")
            .access(Access::Staff)
            .takes::<schema::CustomTemplate>()
            .gives::<templates::Described>()
            .fails(400, "A built-in template has that name."),
        route(Method::DELETE, "/templates/{name}", templates::remove)
            .called("remove_template", "Remove a custom template; assignments keep their copies")
            .access(Access::Staff)
            .gives::<templates::Described>()
            .fails(404, NO_TEMPLATE),
        route(Method::POST, "/assignments/{external_assignment_id}/regrades", regrades::start)
            .called("start_regrade", "Grade submissions again, without changing any result yet")
            .access(Access::Staff)
            .takes::<schema::NewRegrade>()
            .gives::<Regrade>()
            .fails(404, NO_ACTIVE_CONFIG),
        route(Method::GET, "/assignments/{external_assignment_id}/regrades", regrades::list)
            .called("list_regrades", "List an assignment's regrades, newest first")
            .access(Access::Staff)
            .lists::<Regrade>(),
        route(Method::GET, "/regrades/{id}", regrades::read)
            .called("get_regrade", "Read how far a regrade has got")
            .access(Access::Staff)
            .gives::<Regrade>()
            .fails(404, NO_REGRADE),
        route(Method::GET, "/regrades/{id}/changes", regrades::changes)
            .called("list_regrade_changes", "List each submission's old and new scores")
            .access(Access::Staff)
            .lists::<RegradeChange>()
            .fails(404, NO_REGRADE),
        route(Method::POST, "/regrades/{id}/apply", regrades::apply)
            .called("apply_regrade", "Make a regrade's results the current ones")
            .access(Access::Staff)
            .gives::<Regrade>()
            .fails(404, NO_REGRADE)
            .fails(409, "It has not finished."),
        route(Method::GET, "/fleet", fleet::status)
            .called("fleet_status", "Read the lanes, the workers and the last half hour")
            .access(Access::Staff)
            .gives::<FleetStatus>(),
        route(Method::GET, "/events", feed::follow)
            .called("follow_all", "Follow every submission's trail, without end")
            .access(Access::Staff)
            .asks("only", json!({"type": "string", "description": "Events' names, with commas."}))
            .reads("Last-Event-ID", "Resumes after this event."),
        route(Method::GET, "/assignments/{external_assignment_id}/statistics", fleet::statistics)
            .called("assignment_statistics", "Sum up each user's latest score")
            .access(Access::Staff)
            .gives::<Statistics>(),
        route(Method::GET, "/health", health::health)
            .called("health", "Answer while the process runs")
            .access(Access::Open)
            .gives::<health::Health>(),
        route(Method::GET, "/ready", health::ready)
            .called("ready", "Say whether a submission can be accepted")
            .access(Access::Open)
            .gives::<health::Readiness>()
            .fails(503, "It cannot."),
    ]
}
