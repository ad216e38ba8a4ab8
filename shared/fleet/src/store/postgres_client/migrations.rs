//! Brings a fleet's schema up to date, with the numbered files in `migrations/`.

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, PgConnection, Row, SqlStr};

use super::command_failed;
use crate::store::StoreError;

pub(super) const OLDEST_MAJOR_VERSION: i32 = 15;

/// Each file's number is its place in this list.
const FILES: &[(&str, &str)] = &[
    ("record", include_str!("migrations/0001_record.sql")),
    ("erasing", include_str!("migrations/0002_erasing.sql")),
    ("import", include_str!("migrations/0003_import.sql")),
    ("courses", include_str!("migrations/0004_courses.sql")),
    ("grades", include_str!("migrations/0005_grades.sql")),
    ("rounds by index", include_str!("migrations/0006_rounds_by_index.sql")),
];

/// Runs the migrations that are due, each in a transaction. Dispatchers that start together take
/// turns, through a lock that lasts as long as `connection`.
pub async fn run(mut connection: PgConnection, schema: &str) -> Result<(), StoreError> {
    let lock = sqlx::query(
        "SELECT current_setting('server_version_num')::integer / 10000 AS major,
                pg_advisory_lock(hashtextextended('gradefleet:' || $1, 0))",
    );
    let server = lock.bind(schema).fetch_one(&mut connection).await.map_err(command_failed)?;
    let major: i32 = server.get("major");
    if major < OLDEST_MAJOR_VERSION {
        let remedy = format!("upgrade to {OLDEST_MAJOR_VERSION} or later");
        return Err(command_failed(format!("PostgreSQL {major} is too old: {remedy}")));
    }
    create_schema(&mut connection, schema).await.map_err(command_failed)?;

    let migrations = FILES.iter().zip(1..).map(|(&(name, sql), number)| {
        Migration::new(number, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    migrator.set_locking(false);
    migrator.run_direct(None, &mut connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(number) => command_failed(format!(
            "the database has migration {number}, which needs a newer gradefleet"
        )),
        error => command_failed(error),
    })
}

/// An administrator may have made the schema for a user who has no right to create one, and
/// PostgreSQL checks that right even for `IF NOT EXISTS`.
async fn create_schema(connection: &mut PgConnection, schema: &str) -> sqlx::Result<()> {
    let statement = sqlx::query_scalar(
        "SELECT format('CREATE SCHEMA %I', $1::text)
         WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)",
    );
    let statement: Option<String> = statement.bind(schema).fetch_optional(&mut *connection).await?;
    if let Some(statement) = statement {
        sqlx::query(AssertSqlSafe(statement)).execute(connection).await?;
    }
    Ok(())
}
