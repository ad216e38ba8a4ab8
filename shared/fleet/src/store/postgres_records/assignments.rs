//! Keeps saved assignments in PostgreSQL, with every version that they have had.

use async_trait::async_trait;
use serde_json::value::RawValue;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::courses::note_course;
use super::{Database, blobs};
use crate::identity::Courses;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::postgres_client::{Query, Session};
use crate::store::records::{AssignmentRecords, Config, Page};

/// Makes a query for the configs that the rest of a statement selects.
macro_rules! select_configs {
    ($rest:literal) => {
        sqlx::query(concat!(
            "SELECT a.id, a.version, is_active, hash, created_at, saved_at FROM assignments a
             JOIN assignment_versions v ON (v.assignment_id, v.version) = (a.id, a.version) ",
            $rest
        ))
    };
}

#[async_trait]
impl AssignmentRecords for Database {
    async fn create_config(
        &self,
        external_id: &str,
        assignment: &RawValue,
    ) -> Result<Option<u64>, StoreError> {
        // The check comes first so that a refused assignment uses up no id.
        let create = sqlx::query(
            "INSERT INTO assignments (external_id, version, is_active, created_at)
             SELECT $1, 1, true, now()
             WHERE NOT EXISTS (SELECT FROM assignments WHERE external_id = $1)
             ON CONFLICT (external_id) DO NOTHING RETURNING id, version",
        );
        save_version(&mut self.session().await?, create.bind(lookup_key(external_id)), assignment)
            .await
    }

    async fn update_config(
        &self,
        old: &Config,
        assignment: &RawValue,
        is_active: bool,
    ) -> Result<bool, StoreError> {
        let update = sqlx::query(
            "UPDATE assignments SET version = version + 1, is_active = $3
             WHERE id = $1 AND version = $2 RETURNING id, version",
        );
        let update = update.bind(bigint(old.id)).bind(bigint(old.version)).bind(is_active);
        Ok(save_version(&mut self.session().await?, update, assignment).await?.is_some())
    }

    async fn config(&self, id: u64) -> Result<Option<Config>, StoreError> {
        Ok(self.configs(select_configs!("WHERE a.id = $1").bind(bigint(id))).await?.pop())
    }

    async fn active_config(&self, external_id: &str) -> Result<Option<Config>, StoreError> {
        let select = select_configs!("WHERE external_id = $1 AND is_active");
        Ok(self.configs(select.bind(lookup_key(external_id))).await?.pop())
    }

    async fn active_configs(&self, page: Page) -> Result<Vec<Config>, StoreError> {
        self.active_configs_in(&Courses::All, page).await
    }

    async fn assignment(&self, hash: &str) -> Result<Box<RawValue>, StoreError> {
        let text = blobs::read(&mut self.session().await?, hash).await?;
        let assignment = text.and_then(|text| RawValue::from_string(text).ok());
        assignment.ok_or(StoreError::Damaged("assignment"))
    }
}

impl Database {
    pub async fn active_configs_in(
        &self,
        courses: &Courses,
        page: Page,
    ) -> Result<Vec<Config>, StoreError> {
        let select = select_configs!(
            "WHERE is_active AND ($3::text[] IS NULL OR course = ANY($3))
             ORDER BY a.id OFFSET $1 LIMIT $2"
        );
        let select = select.bind(bigint(page.offset)).bind(bigint(page.limit));
        self.configs(select.bind(course_keys(courses))).await
    }

    async fn configs(&self, select: Query<'_>) -> Result<Vec<Config>, StoreError> {
        Ok(self.session().await?.rows(select).await?.iter().map(config).collect())
    }
}

/// Runs `change`, which returns an assignment's id and its new version or else no row, and stores
/// the text of that version. Returns the id.
async fn save_version(
    session: &mut Session,
    change: Query<'_>,
    assignment: &RawValue,
) -> Result<Option<u64>, StoreError> {
    session.begin().await?;
    let Some(changed) = session.optional_row(change).await? else {
        return session.rollback().await.map(|()| None);
    };
    let (id, version): (i64, i64) = (changed.get("id"), changed.get("version"));
    let hash = blobs::save(session, assignment.get()).await?;
    let insert = sqlx::query("INSERT INTO assignment_versions VALUES ($1, $2, $3, now())");
    session.execute(insert.bind(id).bind(version).bind(hash)).await?;
    note_course(session, id, version, assignment).await?;
    session.commit().await.map(|()| Some(changed.number("id")))
}

fn config(row: &PgRow) -> Config {
    Config {
        id: row.number("id"),
        version: row.number("version"),
        is_active: row.get("is_active"),
        assignment_hash: row.get("hash"),
        created_at: row.time("created_at"),
        updated_at: row.time("saved_at"),
    }
}
