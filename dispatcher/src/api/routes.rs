//! Lists every route under `/api/v1`, with who may call it and how it is kept to their own records.
//! The router, its guards and the OpenAPI document are all made from this table.

use axum::http::Method;
use gradefleet_engine::assignment::schedule::{Extension, ExtensionInput};
use gradefleet_engine::assignment::update::AssignmentUpdate;
use gradefleet_engine::execute::ExecutionInput;
use gradefleet_engine::grades::{
    Adjustment, AdjustmentInput, Grade, ManualScore, ManualScoreInput,
};
use gradefleet_engine::results::Status;
use gradefleet_engine::template::custom::CustomTemplate;
use gradefleet_fleet::assets::PushedAsset;
use gradefleet_fleet::audit::AuditLog;
use gradefleet_fleet::cancellation::{Cancellation, WaitingWork};
use gradefleet_fleet::erasure::{Erasure, Prune};
use gradefleet_fleet::external::ExternalResult;
use gradefleet_fleet::grades::{
    AdjustmentList, AssignmentOutline, ExtensionList, GradeList, OfUser, Roster, RosterInput,
};
use gradefleet_fleet::identity::{Identity, Revocation};
use gradefleet_fleet::listing::SubmissionList;
use gradefleet_fleet::regrade::{self, RegradeChange};
use gradefleet_fleet::reply::{Detail, RequiredFiles, Summary};
use gradefleet_fleet::request::SubmissionInput;
use gradefleet_fleet::schema;
use gradefleet_fleet::status::FleetStatus;
use gradefleet_fleet::unreadable::UnreadableInput;
use serde_json::json;

use super::extract::Paged;
use super::guard::Access::{AnyToken, NoStudents, Open, Staff, StaffOrStudent};
use super::guard::Scope::{Assignment, ByHandler, Config, Course, Fleet, Regrade, Submission};
use super::route::{NO_DATABASE, RequestBody, Route, count, route};
use super::{
    adjustments, assets, assignments, audit, cancelling, configs, erasing, events, execute,
    extensions, external, feed, fleet, gradebooks, grades, health, identities, manual_scores,
    regrades, results, rosters, submissions, templates, unreadable, uploads,
};
use crate::statistics::Statistics;

const NOT_TAKEN: &str =
    "The key was used with another body, or the assignment's schedule refuses it.";
const OVER_QUOTA: &str = "The user is over a quota. Try again after Retry-After.";
const WRONG_LANGUAGE: &str = "The assignment does not offer the language.";

pub(super) fn all() -> Vec<Route> {
    of_grading().into_iter().chain(of_grades()).collect()
}

fn of_grading() -> Vec<Route> {
    const NO_CONFIG: &str = "There is no such config.";
    const NO_ACTIVE_CONFIG: &str = "There is no such config, or it is inactive.";
    const NO_SUBMISSION: &str = "There is no such submission.";
    const NO_TEMPLATE: &str = "There is no such template.";
    const NO_REGRADE: &str = "There is no such regrade.";
    const NO_ASSET_STORE: &str = "The dispatcher has no asset store that it may write to.";
    vec![
        route(Method::POST, "/configs", configs::create, (Staff, ByHandler))
            .named("create_config", "Save an assignment")
            .body(schema::assignment)
            .reply::<configs::ReplyWithWarnings>()
            .error(400, "Its external id is taken."),
        route(Method::GET, "/configs", configs::list, (Staff, ByHandler))
            .named("list_configs", "List the active assignments, by id")
            .for_a_course()
            .paged_reply::<configs::Reply>(),
        route(
            Method::GET,
            "/configs/{external_assignment_id}",
            configs::by_external_id,
            (Staff, Assignment),
        )
        .named("get_config", "Read an active assignment")
        .reply::<configs::Reply>()
        .error(404, NO_ACTIVE_CONFIG),
        route(Method::GET, "/configs/id/{id}", configs::by_id, (Staff, Config))
            .named("get_config_by_id", "Read an assignment, active or not")
            .reply::<configs::Reply>()
            .error(404, NO_CONFIG),
        route(Method::PUT, "/configs/{id}", configs::update, (Staff, Config))
            .named("update_config_by_id", "Update an assignment, active or not")
            .body(AssignmentUpdate::schema)
            .reply::<configs::ReplyWithWarnings>()
            .error(404, NO_CONFIG),
        route(
            Method::PUT,
            "/configs/external/{external_assignment_id}",
            configs::update_by_external_id,
            (Staff, Assignment),
        )
        .named("update_config", "Update an active assignment")
        .body(AssignmentUpdate::schema)
        .reply::<configs::ReplyWithWarnings>()
        .error(404, NO_ACTIVE_CONFIG),
        route(Method::PUT, "/assets/{sha256}", assets::save, (Staff, ByHandler))
            .named("save_asset", "Store a file under its hash, for assignments to use")
            .for_a_course()
            .taking(RequestBody::Bytes)
            .reply::<PushedAsset>()
            .error(413, "It is larger than the operator allows.")
            .error(501, NO_ASSET_STORE),
        route(Method::GET, "/assets/{sha256}", assets::read, (Staff, ByHandler))
            .named("get_asset", "Say whether a file is stored")
            .reply::<PushedAsset>()
            .error(404, "There is no such asset.")
            .error(501, NO_ASSET_STORE),
        route(Method::POST, "/submissions", submissions::create, (AnyToken, ByHandler))
            .named("submit", "Accept a submission for grading")
            .header("Idempotency-Key", "The same key and body give the same submission.")
            .body(|generator| SubmissionInput::format().schema(generator))
            .reply::<Summary>()
            .error(400, WRONG_LANGUAGE)
            .error(404, NO_ACTIVE_CONFIG)
            .error(403, "A student has set what is not theirs to choose.")
            .error(409, NOT_TAKEN)
            .error(429, OVER_QUOTA),
        route(Method::GET, "/submissions", submissions::list, (Staff, ByHandler))
            .named("list_submissions", "List submissions in brief, newest first")
            .for_a_course()
            .query(
                "assignment",
                json!({"type": "string", "description": "An external_assignment_id."}),
            )
            .query("user", json!({"type": "string", "description": "An external_user_id."}))
            .query("status", json!({"enum": Status::ALL}))
            .query("before", json!({"type": "integer", "minimum": 0}))
            .query("limit", count(Paged::DEFAULT.limit))
            .reply::<SubmissionList>(),
        route(Method::GET, "/submissions/{id}", submissions::detail, (AnyToken, Submission))
            .named("get_submission", "Read a submission and its result")
            .query("without", json!({"enum": ["files"], "description": "What to leave out."}))
            .reply::<Detail>()
            .error(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/{id}/events", events::follow, (AnyToken, Submission))
            .named("follow_submission", "Follow a submission's trail until it has finished")
            .header("Last-Event-ID", "Resumes after this event.")
            .error(404, NO_SUBMISSION),
        route(Method::GET, "/submissions/{id}/runs", submissions::runs, (Staff, Submission))
            .named("list_runs", "List every result that a submission has had, oldest first")
            .reply::<Vec<Summary>>()
            .error(404, NO_SUBMISSION),
        route(
            Method::GET,
            "/submissions/user/{external_user_id}",
            submissions::of_user,
            (AnyToken, ByHandler),
        )
        .named("list_submissions_of_user", "List a user's submissions, newest first")
        .for_a_course()
        .paged_reply::<Summary>(),
        route(Method::POST, "/submissions/external-results", external::record, (Staff, ByHandler))
            .named("record_external_result", "Store a result that was graded elsewhere")
            .body(|generator| ExternalResult::format().schema(generator))
            .reply::<external::Reply>()
            .error(400, WRONG_LANGUAGE)
            .error(404, NO_CONFIG),
        route(Method::POST, "/submissions/unreadable", unreadable::record, (Staff, ByHandler))
            .named("record_unreadable", "Store a hand-in that could not be read, with no score")
            .header("Idempotency-Key", "The same key and body give the same submission.")
            .body(|generator| UnreadableInput::format().schema(generator))
            .reply::<Summary>()
            .error(404, NO_ACTIVE_CONFIG)
            .error(409, "The key was used with another body."),
        route(
            Method::GET,
            "/assignments/{external_assignment_id}/required-files",
            configs::required_files,
            (AnyToken, Assignment),
        )
        .named("list_required_files", "List the files that a submission must have")
        .reply::<RequiredFiles>()
        .error(404, NO_ACTIVE_CONFIG),
        route(Method::POST, "/execute", execute::run, (NoStudents, ByHandler))
            .named("execute", "Run code and wait for its output; nothing is stored")
            .changing_nothing()
            .body(|generator| ExecutionInput::format().schema(generator))
            .reply::<execute::Reply>(),
        route(Method::GET, "/templates", templates::list, (NoStudents, ByHandler))
            .named("list_templates", "List the templates and their tests")
            .for_a_course()
            .reply::<templates::List>(),
        route(Method::GET, "/templates/{name}", templates::by_name, (NoStudents, ByHandler))
            .named("get_template", "Read a template and its tests")
            .for_a_course()
            .reply::<templates::Reply>()
            .error(404, NO_TEMPLATE),
        route(Method::PUT, "/templates/{name}", templates::save, (Staff, ByHandler))
            .named("save_template", "Store or replace a custom template")
            .for_a_course()
            .body(CustomTemplate::schema_with_optional_name)
            .reply::<templates::ReplyWithWarnings>()
            .error(400, "A built-in template has that name."),
        route(Method::DELETE, "/templates/{name}", templates::remove, (Staff, ByHandler))
            .named("remove_template", "Remove a custom template; assignments keep their copies")
            .for_a_course()
            .reply::<templates::Reply>()
            .error(404, NO_TEMPLATE),
        route(
            Method::POST,
            "/assignments/{external_assignment_id}/regrades",
            regrades::start,
            (Staff, Assignment),
        )
        .named("start_regrade", "Grade submissions again, without changing any result yet")
        .body(|generator| regrades::NewRegrade::format().schema(generator))
        .reply::<regrade::Regrade>()
        .error(404, NO_ACTIVE_CONFIG),
        route(
            Method::GET,
            "/assignments/{external_assignment_id}/regrades",
            regrades::list,
            (Staff, Assignment),
        )
        .named("list_regrades", "List an assignment's regrades, newest first")
        .paged_reply::<regrade::Regrade>(),
        route(Method::GET, "/regrades/{id}", regrades::read, (Staff, Regrade))
            .named("get_regrade", "Read how far a regrade has got")
            .reply::<regrade::Regrade>()
            .error(404, NO_REGRADE),
        route(Method::GET, "/regrades/{id}/changes", regrades::changes, (Staff, Regrade))
            .named("list_regrade_changes", "List each submission's old and new scores")
            .paged_reply::<RegradeChange>()
            .error(404, NO_REGRADE),
        route(Method::POST, "/regrades/{id}/apply", regrades::apply, (Staff, Regrade))
            .named("apply_regrade", "Make a regrade's results the current ones")
            .reply::<regrade::Regrade>()
            .error(404, NO_REGRADE)
            .error(409, "It has not finished."),
        route(Method::GET, "/fleet", fleet::status, (Staff, ByHandler))
            .named("fleet_status", "Read the lanes, the workers and the last half hour")
            .reply::<FleetStatus>(),
        route(Method::GET, "/events", feed::follow, (Staff, ByHandler))
            .named("follow_all", "Follow every submission's trail, without end")
            .for_a_course()
            .query("only", json!({"type": "string", "description": "Events' names, with commas."}))
            .header("Last-Event-ID", "Resumes after this event."),
        route(Method::GET, "/results", results::list, (Staff, ByHandler))
            .named("list_results", "List what the results stream has held, oldest first")
            .for_a_course()
            .query("after", json!({"type": "string", "description": "The id of a stream entry."}))
            .query("limit", count(Paged::DEFAULT.limit))
            .reply::<results::Reply>(),
        route(
            Method::POST,
            "/submissions/{id}/cancel",
            cancelling::submission,
            (StaffOrStudent, Submission),
        )
        .named("cancel_submission", "End a waiting or running submission, with no score")
        .reply::<Summary>()
        .error(404, NO_SUBMISSION)
        .error(409, "It has another result already, or counts as a student's attempt."),
        route(Method::POST, "/submissions/cancel", cancelling::waiting, (Staff, ByHandler))
            .named("cancel_waiting", "Cancel an assignment's or a user's waiting submissions")
            .body(|generator| WaitingWork::format().schema(generator))
            .reply::<Cancellation>(),
        route(Method::POST, "/regrades/{id}/cancel", cancelling::regrade, (Staff, Regrade))
            .named("cancel_regrade", "Cancel a regrade's unfinished runs")
            .reply::<Cancellation>()
            .error(404, NO_REGRADE)
            .error(409, "It is still starting."),
        route(Method::DELETE, "/submissions/{id}", erasing::submission, (Staff, Submission))
            .named("erase_submission", "Erase a submission, and stop it if it is unfinished")
            .reply::<Erasure>()
            .error(404, NO_SUBMISSION)
            .error(501, NO_DATABASE),
        route(Method::DELETE, "/users/{external_user_id}", erasing::user, (Staff, ByHandler))
            .named("erase_user", "Erase all of a user's submissions")
            .reply::<Erasure>()
            .error(501, NO_DATABASE),
        route(Method::POST, "/submissions/prune", erasing::prune, (Staff, ByHandler))
            .named("prune_submissions", "Erase an assignment's submissions, or old ones")
            .body(|generator| Prune::format().schema(generator))
            .reply::<Erasure>()
            .error(501, NO_DATABASE),
        route(
            Method::GET,
            "/assignments/{external_assignment_id}/statistics",
            fleet::statistics,
            (Staff, Assignment),
        )
        .named("assignment_statistics", "Sum up each user's latest score")
        .reply::<Statistics>(),
        route(Method::GET, "/me", identities::me, (AnyToken, Fleet))
            .named("who_am_i", "Say whom the token stands for")
            .reply::<Identity>(),
        route(
            Method::PUT,
            "/revocations/{external_user_id}",
            identities::revoke,
            (Staff, ByHandler),
        )
        .named("revoke_tokens", "Refuse the signed tokens that a user has been given so far")
        .for_a_course()
        .reply::<Revocation>(),
        route(
            Method::DELETE,
            "/revocations/{external_user_id}",
            identities::lift,
            (Staff, ByHandler),
        )
        .named("lift_revocation", "Accept a user's revoked tokens again")
        .for_a_course()
        .reply::<Revocation>(),
        route(Method::GET, "/audit-log", audit::list, (Staff, ByHandler))
            .named("list_audit_log", "List the changes that staff have made, newest first")
            .for_a_course()
            .query("before", json!({"type": "integer", "minimum": 0}))
            .query("limit", count(Paged::DEFAULT.limit))
            .reply::<AuditLog>(),
        route(Method::GET, "/health", health::health, (Open, Fleet))
            .named("health", "Answer while the process runs")
            .reply::<health::Health>(),
        route(Method::GET, "/ready", health::ready, (Open, Fleet))
            .named("ready", "Say whether a submission can be accepted")
            .reply::<health::Readiness>()
            .error(503, "It cannot."),
    ]
}

/// These all need a database.
fn of_grades() -> Vec<Route> {
    const ONE: &str = "/assignments/{external_assignment_id}";
    const GRADES: &str = "/assignments/{external_assignment_id}/grades";
    const GRADE: &str = "/assignments/{external_assignment_id}/grades/{external_user_id}";
    const GRADEBOOK: &str = "/assignments/{external_assignment_id}/gradebook";
    const UPLOADS: &str = "/assignments/{external_assignment_id}/uploads";
    const RELEASE: &str = "/assignments/{external_assignment_id}/release";
    const EXTENSIONS: &str = "/assignments/{external_assignment_id}/extensions";
    const EXTENSION: &str = "/assignments/{external_assignment_id}/extensions/{external_user_id}";
    const ADJUSTMENTS: &str = "/assignments/{external_assignment_id}/adjustments";
    const ADJUSTMENT: &str = "/assignments/{external_assignment_id}/adjustments/{external_user_id}";
    const MANUAL_SCORE: &str = "/submissions/{id}/manual-scores/{item}";
    let formats = || json!({"enum": ["csv", "xlsx"], "default": "csv"});
    let text = |description| json!({"type": "string", "description": description});
    vec![
        route(Method::GET, "/assignments", assignments::list, (StaffOrStudent, ByHandler))
            .named("list_assignments", "Outline the caller's assignments, without their tests")
            .for_a_course()
            .paged_reply::<AssignmentOutline>(),
        route(Method::GET, ONE, assignments::outline, (AnyToken, Assignment))
            .named("get_assignment", "Outline an assignment, without its tests")
            .reply::<AssignmentOutline>(),
        route(Method::POST, UPLOADS, uploads::create, (AnyToken, Assignment))
            .named("upload", "Find the work among files or in an archive, and submit it")
            .header("Idempotency-Key", "The same key and files give the same submission.")
            .query("user", text("An external_user_id. A student may leave it out."))
            .query("language", text("By default, it is told from the files."))
            .query("locale", text("The language of the feedback."))
            .taking(RequestBody::Files)
            .reply::<Summary>()
            .error(400, WRONG_LANGUAGE)
            .error(403, "A student has named another user.")
            .error(409, NOT_TAKEN)
            .error(413, "The upload is larger than 64 MiB, or its work than 15 MiB.")
            .error(429, OVER_QUOTA),
        route(Method::GET, GRADES, grades::of_class, (Staff, Assignment))
            .named("list_grades", "List each student's grade, and how it came about")
            .query(
                "counts",
                json!({"enum": ["latest", "best"], "description": "By default, as scheduled."}),
            )
            .reply::<GradeList>(),
        route(Method::GET, GRADE, grades::of_student, (AnyToken, Assignment))
            .named("get_grade", "Read one student's grade, terms and attempts")
            .reply::<Grade>(),
        route(Method::GET, GRADEBOOK, gradebooks::of_assignment, (Staff, Assignment))
            .named("get_gradebook", "Download an assignment's gradebook")
            .query("format", formats())
            .file_reply(gradebooks::MEDIA_TYPES),
        route(Method::PUT, RELEASE, assignments::release, (Staff, Assignment))
            .named("release_results", "Show students their hidden tests' results, and their grades")
            .reply::<AssignmentOutline>(),
        route(Method::DELETE, RELEASE, assignments::withdraw, (Staff, Assignment))
            .named("withdraw_results", "Undo a release")
            .reply::<AssignmentOutline>(),
        route(Method::GET, EXTENSIONS, extensions::list, (Staff, Assignment))
            .named("list_extensions", "List an assignment's extensions")
            .reply::<ExtensionList>(),
        route(Method::PUT, EXTENSION, extensions::save, (Staff, Assignment))
            .named("save_extension", "Give a student more time or more attempts")
            .body(|generator| ExtensionInput::format().schema(generator))
            .reply::<OfUser<Extension>>(),
        route(Method::DELETE, EXTENSION, extensions::remove, (Staff, Assignment))
            .named("remove_extension", "Remove a student's extension")
            .reply::<OfUser<Extension>>(),
        route(Method::GET, ADJUSTMENTS, adjustments::list, (Staff, Assignment))
            .named("list_adjustments", "List an assignment's adjustments, and their history")
            .reply::<AdjustmentList>(),
        route(Method::PUT, ADJUSTMENT, adjustments::save, (Staff, Assignment))
            .named("save_adjustment", "Set or change a student's grade by hand")
            .body(|generator| AdjustmentInput::format().schema(generator))
            .reply::<OfUser<Adjustment>>(),
        route(Method::DELETE, ADJUSTMENT, adjustments::remove, (Staff, Assignment))
            .named("remove_adjustment", "Remove a student's adjustment; the history keeps it")
            .reply::<OfUser<Adjustment>>(),
        route(Method::PUT, MANUAL_SCORE, manual_scores::save, (Staff, Submission))
            .named("save_manual_score", "Score one manual item of a submission")
            .body(|generator| ManualScoreInput::format().schema(generator))
            .reply::<ManualScore>(),
        route(Method::DELETE, MANUAL_SCORE, manual_scores::remove, (Staff, Submission))
            .named("remove_manual_score", "Remove the score of a manual item")
            .reply::<ManualScore>(),
        route(Method::GET, "/courses/{course}/roster", rosters::read, (Staff, Course))
            .named("get_roster", "List a course's students")
            .reply::<Roster>(),
        route(Method::PUT, "/courses/{course}/roster", rosters::save, (Staff, Course))
            .named("save_roster", "Replace a course's roster")
            .body(|generator| RosterInput::format().schema(generator))
            .reply::<Roster>(),
        route(Method::GET, "/courses/{course}/gradebook", gradebooks::of_course, (Staff, Course))
            .named(
                "get_course_gradebook",
                "Download a gradebook with all of a course's assignments",
            )
            .query("format", formats())
            .file_reply(gradebooks::MEDIA_TYPES),
    ]
}
