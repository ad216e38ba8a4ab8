//! Copies the schema of one namespace out of PostgreSQL, and into another namespace.

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::probes::docker;
use crate::support::fleet::postgres_url;
use crate::support::server_variable;

const SCHEMA: &str = "\"pinned-namespace\"";

/// Returns statements that make the tables with their rows, their sequences and the list of the
/// migrations that have run.
pub async fn take(namespace: &str) -> String {
    let (container, schema) =
        (server_variable("TEST_POSTGRES_CONTAINER"), format!("\"{namespace}\""));
    let options = ["--username=postgres", "--inserts", "--no-owner", "--schema", &schema];
    let dump = docker(&[&["exec", &container, "pg_dump"][..], &options].concat()).await;
    // Only psql understands these.
    let is_for_psql =
        |line: &str| line.starts_with("\\restrict") || line.starts_with("\\unrestrict");
    let lines = dump.lines().filter(|line| !is_for_psql(line));
    lines.map(|line| line.replace(&schema, SCHEMA) + "\n").collect()
}

/// Makes the schema anew, with every webhook call that is owed due at once.
pub async fn restore(namespace: &str, dump: &str) {
    let statements = format!("{dump} UPDATE {SCHEMA}.webhook_calls SET due_at = now();");
    let statements = statements.replace(SCHEMA, &format!("\"{namespace}\""));
    let mut connection = PgConnection::connect(&postgres_url()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
}
