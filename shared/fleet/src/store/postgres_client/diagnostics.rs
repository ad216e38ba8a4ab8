//! Checks whether the PostgreSQL server is fit to hold a fleet's record. It changes nothing there.

use sqlx::Row;
use sqlx::postgres::PgSslMode;

use super::migrations::OLDEST_MAJOR_VERSION;
use super::{PostgresClient, command_failed};
use crate::settings::Settings;
use crate::store::StoreError;

/// Something about a PostgreSQL server that should be changed. Its message includes the remedy.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PostgresProblem {
    #[error("PostgreSQL {0} is too old: upgrade to {OLDEST_MAJOR_VERSION} or later")]
    TooOld(i32),
    #[error("the database's encoding is {0}: create it with `ENCODING 'UTF8' TEMPLATE template0`")]
    Encoding(String),
    #[error("PostgreSQL can lose accepted work in a crash: set `{0} = on`")]
    Off(&'static str),
    #[error("this PostgreSQL is read-only: point database.url at a primary that takes writes")]
    ReadOnly,
    /// It holds the statement that gives the missing right.
    #[error("the user in database.url may not create the fleet's tables: run `{0}`")]
    NoRight(String),
    #[error(
        "the connection to PostgreSQL has no TLS: unless only the fleet is on that network, \
         turn on its `ssl` and add `sslmode=verify-full` to database.url"
    )]
    NoTls,
    #[error(
        "the connection to PostgreSQL has TLS, but does not check whom it reaches: \
         add `sslmode=verify-full` to database.url"
    )]
    UncheckedTls,
}

impl PostgresProblem {
    /// Connects as a dispatcher does, and lists the problems. It runs no migration, so a newer
    /// binary can check a fleet's database before an upgrade.
    pub async fn find(settings: &Settings) -> Result<Vec<Self>, StoreError> {
        let url = settings.database.url.as_ref().ok_or(StoreError::NoDatabase)?;
        let client = PostgresClient::new(url.expose(), &settings.namespace)?;
        let query = sqlx::query(
            "SELECT current_setting('server_version_num')::integer / 10000 AS major,
                    current_setting('server_encoding') AS encoding,
                    current_setting('fsync') = 'off' AS fsync,
                    current_setting('synchronous_commit') = 'off' AS synchronous_commit,
                    current_setting('transaction_read_only') = 'on' AS is_read_only,
                    CASE WHEN n.oid IS NULL
                          AND NOT has_database_privilege(current_database(), 'CREATE')
                         THEN format('CREATE SCHEMA %I AUTHORIZATION %I', $1::text, current_user)
                         WHEN NOT (has_schema_privilege(n.oid, 'USAGE')
                               AND has_schema_privilege(n.oid, 'CREATE'))
                         THEN format('GRANT ALL ON SCHEMA %I TO %I', $1::text, current_user)
                    END AS missing_right,
                    a.ssl AS has_tls
             FROM pg_stat_ssl a LEFT JOIN pg_namespace n ON n.nspname = $1
             WHERE a.pid = pg_backend_pid()",
        );
        let query = query.bind(&client.0.schema);
        let row = query.fetch_one(&mut client.connect().await?).await.map_err(command_failed)?;
        let (major, encoding): (i32, String) = (row.get("major"), row.get("encoding"));
        let address = client.0.pool.connect_options();
        let is_local = address.get_socket().is_some() || address.get_host().starts_with('/');
        let is_checked =
            matches!(address.get_ssl_mode(), PgSslMode::VerifyCa | PgSslMode::VerifyFull);
        let has_tls: bool = row.get("has_tls");
        let off = |name| row.get::<bool, _>(name).then_some(Self::Off(name));
        let problems = [
            (major < OLDEST_MAJOR_VERSION).then_some(Self::TooOld(major)),
            (encoding != "UTF8").then_some(Self::Encoding(encoding)),
            off("fsync"),
            off("synchronous_commit"),
            row.get::<bool, _>("is_read_only").then_some(Self::ReadOnly),
            row.get::<Option<String>, _>("missing_right").map(Self::NoRight),
            (!has_tls && !is_local && !is_checked).then_some(Self::NoTls),
            (has_tls && !is_checked).then_some(Self::UncheckedTls),
        ];
        Ok(problems.into_iter().flatten().collect())
    }
}
