//! Gathers the grades of all of a course's assignments.

use anyhow::ensure;
use gradefleet_engine::assignment::schedule::Counts;
use gradefleet_engine::grades::Grade;
use gradefleet_engine::json::quote;
use gradefleet_fleet::grades::AssignmentOutline;

use super::grades::computed_by;
use crate::client::Client;

/// Returns each assignment's external id with its grades.
pub(super) async fn fetch(
    client: &Client,
    course: &str,
    counts: Option<Counts>,
) -> anyhow::Result<Vec<(String, Vec<Grade>)>> {
    let mut columns = Vec::new();
    loop {
        let query = [("course", course.to_owned()), ("offset", columns.len().to_string())];
        let page: Vec<AssignmentOutline> = client.read(&["assignments"], &query).await?;
        if page.is_empty() {
            ensure!(
                !columns.is_empty(),
                "this token reaches no assignment in the course {}",
                quote(course)
            );
            return Ok(columns);
        }
        for AssignmentOutline { external_assignment_id: id, .. } in page {
            let grades = computed_by(client, &id, counts).await?;
            columns.push((id, grades));
        }
    }
}
