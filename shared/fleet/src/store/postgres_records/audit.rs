//! Keeps the audit log.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Database;
use crate::audit::{AuditEntry, AuditLog};
use crate::identity::Courses;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::records::to_json;

const MAX_PAGE: u64 = 500;

impl Database {
    /// Stores an entry under the next id.
    pub async fn add_to_audit_log(&self, mut entry: AuditEntry) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO audit_log (courses, external_user_id, entry) VALUES ($1, $2, $3)",
        );
        let courses = Vec::from_iter(entry.subject.courses.iter().map(|course| lookup_key(course)));
        let user = entry.subject.external_user_id.take().map(|user| lookup_key(&user));
        self.session()
            .await?
            .execute(insert.bind(courses).bind(user).bind(to_json(&entry)))
            .await
            .map(drop)
    }

    /// Lists the entries of some courses. No other course is named in them.
    pub async fn audit_log(
        &self,
        courses: &Courses,
        before: Option<u64>,
        limit: u64,
    ) -> Result<AuditLog, StoreError> {
        let select = sqlx::query(
            "SELECT * FROM audit_log WHERE id < $1 AND ($2::text[] IS NULL OR courses && $2)
             ORDER BY id DESC LIMIT $3",
        );
        let limit = limit.min(MAX_PAGE) as usize;
        let select = select.bind(bigint(before.unwrap_or(u64::MAX))).bind(course_keys(courses));
        let rows =
            self.session().await?.rows(select.bind(limit as i64 + 1).persistent(false)).await?;
        let read = |row: &PgRow| {
            let mut entry = AuditEntry { id: row.number("id"), ..row.json("entry")? };
            let has_user = row.get::<Option<&str>, _>("external_user_id").is_some();
            entry.subject.external_user_id = has_user.then(|| row.external_id("external_user_id"));
            entry.subject.courses.retain(|course| courses.include(Some(course)));
            Ok(entry)
        };
        let entries: Vec<_> =
            rows.iter().take(limit).map(read).collect::<Result<_, StoreError>>()?;
        let next_before = entries.last().map(|last| last.id).filter(|_| rows.len() > limit);
        Ok(AuditLog { entries, next_before })
    }

    /// Takes a user's id out of the entries that concern them. Those that they made keep it.
    pub(super) async fn erase_from_audit_log(
        &self,
        user: &str,
        courses: &Courses,
    ) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE audit_log SET external_user_id = NULL
             WHERE external_user_id = $1 AND ($2::text[] IS NULL OR cardinality(courses) > 0 AND courses <@ $2)",
        );
        self.session()
            .await?
            .execute(update.bind(lookup_key(user)).bind(course_keys(courses)))
            .await
            .map(drop)
    }
}
