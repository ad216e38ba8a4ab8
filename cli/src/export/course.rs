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
    let outlines = client.outlines(course).await?;
    ensure!(
        !outlines.is_empty(),
        "this token reaches no assignment in the course {}",
        quote(course)
    );
    let mut columns = Vec::new();
    for AssignmentOutline { external_assignment_id: id, .. } in outlines {
        let grades = computed_by(client, &id, counts).await?;
        columns.push((id, grades));
    }
    Ok(columns)
}
