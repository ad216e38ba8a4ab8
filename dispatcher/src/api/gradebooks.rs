//! Handles the routes that download an assignment's or a course's gradebook.

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use gradefleet_fleet::gradebook;
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::spreadsheet::Table;
use gradefleet_fleet::store::Page;

use super::extract::{Name, Query};
use super::{ApiError, App};
use crate::Dispatcher;
use crate::grades::CurrentAssignment;

const CSV: &str = "text/csv; charset=utf-8";
const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub(super) const MEDIA_TYPES: &[&str] = &[CSV, XLSX];
const FULL_POINTS: f64 = 100.0;

pub(super) async fn of_assignment(
    State(app): App,
    assignment: CurrentAssignment,
    query: Query,
) -> Result<Response, ApiError> {
    let read = || async {
        Ok(gradebook::of_assignment(&app.class_grades(&assignment, None).await?, FULL_POINTS, None))
    };
    download(&app, &query, read).await
}

pub(super) async fn of_course(
    State(app): App,
    Name(course): Name,
    query: Query,
) -> Result<Response, ApiError> {
    let courses = Courses::Only([course].into());
    let read = || async {
        let mut columns = Vec::new();
        for entry in app.database()?.assignment_entries(&courses, true, Page::ALL).await? {
            let assignment = app.with_policy(entry).await?;
            let grades = app.class_grades(&assignment, None).await?;
            columns.push((assignment.entry.external_id, grades));
        }
        Ok(gradebook::of_course(&columns, FULL_POINTS))
    };
    download(&app, &query, read).await
}

async fn download<F>(
    app: &Dispatcher,
    query: &Query,
    read: impl Fn() -> F,
) -> Result<Response, ApiError>
where
    F: Future<Output = Result<Table, ApiError>>,
{
    let is_xlsx = query.choice("format", &[("csv", false), ("xlsx", true)])?.unwrap_or_default();
    let write = || async {
        let table = read().await?;
        let content = move || if is_xlsx { table.to_xlsx() } else { Ok(table.to_csv()) };
        let written = tokio::task::spawn_blocking(content).await.map_err(ApiError::internal)?;
        Ok((written.map_err(ApiError::internal)?, ()))
    };
    let (media_type, extension) = if is_xlsx { (XLSX, "xlsx") } else { (CSV, "csv") };
    let disposition = format!("attachment; filename=grades.{extension}");
    let headers = [(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)];
    Ok((headers, app.budget.reply(write).await?.0).into_response())
}
