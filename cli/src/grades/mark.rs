//! `gradefleet mark` scores a manual item of the attempt that counts for a student.

use anyhow::Context;
use gradefleet_engine::json::quote;
use serde_json::json;

use super::{grade_of, print_outcome};
use crate::client::{Address, Client};

#[derive(clap::Args)]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// An external_user_id
    user: String,
    /// The name of one of the rubric's manual items
    item: String,
    /// From 0 to the item's own points
    #[arg(required_unless_present = "remove")]
    points: Option<f64>,
    /// What the student is told
    #[arg(long)]
    comment: Option<String>,
    /// Leave the item unscored again
    #[arg(long, conflicts_with_all = ["points", "comment"])]
    remove: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(
    Arguments { assignment, user, item, points, comment, remove, fleet }: Arguments,
) -> anyhow::Result<()> {
    let client = Client::new(fleet)?;
    let counted = grade_of(&client, &assignment, &user).await?.counted;
    let id = counted.submission_id.filter(|_| counted.raw_score.is_some());
    let id =
        id.with_context(|| format!("the user {} has no attempt with a score", quote(&user)))?;
    let body = (!remove).then(|| json!({"points": points, "comment": comment}));
    client.put_or_delete(&["submissions", &id.to_string(), "manual-scores", &item], body).await?;
    print_outcome(&client, &assignment, &user).await.map(drop)
}
