//! `gradefleet adjust` corrects a student's grade by hand, and lists the adjustments.

use gradefleet_engine::grades::Adjustment;
use gradefleet_fleet::grades::{AdjustmentList, OfUser};
use serde_json::json;

use super::{print_list, print_outcome};
use crate::client::{Address, Client};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").requires("user"))]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// An external_user_id. Without one, the adjustments are listed
    #[arg(requires = "change")]
    user: Option<String>,
    /// The grade out of 100, whatever was handed in
    #[arg(long, group = "change", requires = "reason")]
    score: Option<f64>,
    /// What to add to the grade, after its late penalty. It may be negative
    #[arg(long, group = "change", requires = "reason", allow_negative_numbers = true)]
    points: Option<f64>,
    /// Why. The student can read it
    #[arg(long, requires = "user")]
    reason: Option<String>,
    /// Take the student's adjustment back
    #[arg(long, group = "change", conflicts_with = "reason")]
    remove: bool,
    /// Also list those that were replaced or removed
    #[arg(long, conflicts_with = "user")]
    history: bool,
    /// List one JSON object a line
    #[arg(long, conflicts_with = "user")]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { assignment, user, score, points, reason, remove, history, json, fleet } =
        arguments;
    let client = Client::new(fleet)?;
    let Some(user) = user else {
        let list: AdjustmentList =
            client.read(&["assignments", &assignment, "adjustments"], &[]).await?;
        let listed = if history { list.history } else { list.adjustments };
        return print_list(&listed, json, ["User", "Change", "Reason", "By", "Time (UTC)"], cells);
    };
    let body = (!remove).then(|| json!({"score": score, "points": points, "reason": reason}));
    client.put_or_delete(&["assignments", &assignment, "adjustments", &user], body).await?;
    print_outcome(&client, &assignment, &user).await.map(drop)
}

fn cells(adjustment: &OfUser<Adjustment>) -> [String; 5] {
    let OfUser { external_user_id, entry } = adjustment.clone();
    [
        external_user_id,
        entry.change(),
        entry.reason,
        entry.by.unwrap_or_default(),
        entry.at.to_string(),
    ]
}
