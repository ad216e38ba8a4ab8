//! Starts a fleet whose record holds many submissions, which `fill.sql` copies from real ones.

use sqlx::AssertSqlSafe;

use crate::postgres::connect;
use crate::support::course_job;
use crate::support::fleet::{Fleet, postgres_url};

const SUBMISSIONS_AN_ASSIGNMENT: i64 = 5000;

pub async fn fleet_with(stored: i64, real: &Fleet) -> Fleet {
    let fleet = Fleet::start(&[("DATABASE__URL", &postgres_url())]).await;
    let mut assignment = course_job::assignment();
    for number in 0..stored / SUBMISSIONS_AN_ASSIGNMENT {
        assignment["external_assignment_id"] = format!("task-{number}").into();
        fleet.post("/configs", &assignment).await;
    }
    let fill = include_str!("fill.sql").replace("{real}", &real.namespace);
    let fill = fill.replace("{stored}", &stored.to_string());
    let mut connection = connect(&fleet).await;
    sqlx::raw_sql(AssertSqlSafe(fill)).execute(&mut connection).await.unwrap();
    // PostgreSQL would do these by itself over a term, and must not do them while lists are timed.
    // A parallel vacuum needs more shared memory than Docker gives a container.
    let vacuum = "VACUUM (ANALYZE, PARALLEL 0) submissions, runs, results, regrades";
    for upkeep in [vacuum, "CHECKPOINT"] {
        sqlx::raw_sql(upkeep).execute(&mut connection).await.unwrap();
    }
    fleet
}
