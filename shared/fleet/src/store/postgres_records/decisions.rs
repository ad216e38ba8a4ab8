//! Keeps what staff decide about grades: extensions, adjustments, manual scores and releases.

use chrono::{DateTime, Utc};
use gradefleet_engine::assignment::schedule::Extension;
use gradefleet_engine::grades::{Adjustment, ManualScore};
use serde::de::DeserializeOwned;

use super::Database;
use crate::grades::OfUser;
use crate::identity::Courses;
use crate::store::StoreError;
use crate::store::postgres_client::Query;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::records::to_json;

impl Database {
    pub async fn extensions(&self, assignment: &str) -> Result<Vec<OfUser<Extension>>, StoreError> {
        let select = sqlx::query(
            "SELECT * FROM extensions WHERE external_assignment_id = $1 ORDER BY external_user_id",
        );
        self.of_users(select.bind(lookup_key(assignment))).await
    }

    pub async fn save_extension(
        &self,
        assignment: &str,
        new: &OfUser<Extension>,
    ) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO extensions VALUES ($1, $2, $3)
             ON CONFLICT (external_assignment_id, external_user_id) DO UPDATE SET entry = $3, made_at = now()",
        );
        let insert = insert.bind(lookup_key(assignment)).bind(lookup_key(&new.external_user_id));
        self.session().await?.execute(insert.bind(to_json(&new.entry))).await.map(drop)
    }

    /// Returns the extension that was removed, if there was one.
    pub async fn remove_extension(
        &self,
        assignment: &str,
        user: &str,
    ) -> Result<Option<OfUser<Extension>>, StoreError> {
        let delete = sqlx::query(
            "DELETE FROM extensions WHERE (external_assignment_id, external_user_id) = ($1, $2) RETURNING *",
        );
        Ok(self.of_users(delete.bind(lookup_key(assignment)).bind(lookup_key(user))).await?.pop())
    }

    /// Lists every adjustment and removal that an assignment has had, oldest first.
    pub async fn adjustment_history(
        &self,
        assignment: &str,
    ) -> Result<Vec<OfUser<Adjustment>>, StoreError> {
        let select =
            sqlx::query("SELECT * FROM adjustments WHERE external_assignment_id = $1 ORDER BY id");
        self.of_users(select.bind(lookup_key(assignment))).await
    }

    pub async fn add_adjustment(
        &self,
        assignment: &str,
        new: &OfUser<Adjustment>,
    ) -> Result<(), StoreError> {
        let insert = sqlx::query("INSERT INTO adjustments VALUES ($1, $2, $3)");
        let insert = insert.bind(lookup_key(assignment)).bind(lookup_key(&new.external_user_id));
        self.session().await?.execute(insert.bind(to_json(&new.entry))).await.map(drop)
    }

    /// Returns false if there is no such submission.
    pub async fn save_manual_score(
        &self,
        submission: u64,
        score: &ManualScore,
    ) -> Result<bool, StoreError> {
        let insert = sqlx::query(
            "INSERT INTO manual_scores VALUES ($1, $2, $3)
             ON CONFLICT (submission_id, item) DO UPDATE SET entry = $3 RETURNING item",
        );
        let insert =
            insert.bind(bigint(submission)).bind(lookup_key(&score.name)).bind(to_json(score));
        Ok(self.session().await?.row_unless_violation(insert).await?.is_some())
    }

    /// Returns the score that was removed, if there was one.
    pub async fn remove_manual_score(
        &self,
        submission: u64,
        item: &str,
    ) -> Result<Option<ManualScore>, StoreError> {
        let delete = sqlx::query(
            "DELETE FROM manual_scores WHERE (submission_id, item) = ($1, $2) RETURNING entry",
        );
        let delete = delete.bind(bigint(submission)).bind(lookup_key(item));
        self.session().await?.optional_row(delete).await?.map(|row| row.json("entry")).transpose()
    }

    pub async fn set_released(
        &self,
        assignment: &str,
        is_released: bool,
    ) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE assignments SET released_at = CASE WHEN $2 THEN coalesce(released_at, now()) END
             WHERE external_id = $1",
        );
        self.session()
            .await?
            .execute(update.bind(lookup_key(assignment)).bind(is_released))
            .await
            .map(drop)
    }

    /// Erases a user's extensions, adjustments and rows of rosters. Manual scores go with their submissions.
    pub(super) async fn erase_decisions_on(
        &self,
        user: &str,
        courses: &Courses,
    ) -> Result<(), StoreError> {
        let delete = sqlx::query(
            "WITH own AS (SELECT external_id FROM assignments WHERE $2::text[] IS NULL OR course = ANY($2)),
             extensions AS (
                 DELETE FROM extensions USING own
                 WHERE (external_assignment_id, external_user_id) = (external_id, $1)
             ), adjustments AS (
                 DELETE FROM adjustments USING own
                 WHERE (external_assignment_id, external_user_id) = (external_id, $1)
             )
             DELETE FROM rosters WHERE external_user_id = $1 AND ($2 IS NULL OR course = ANY($2))",
        );
        self.session()
            .await?
            .execute(delete.bind(lookup_key(user)).bind(course_keys(courses)))
            .await
            .map(drop)
    }

    /// Erases the extensions and adjustments that a prune selects. An assignment keeps them while it has any
    /// submission, since they would still bear on its grades.
    pub(super) async fn prune_decisions(
        &self,
        assignment: Option<&str>,
        made_before: Option<DateTime<Utc>>,
        courses: &Courses,
    ) -> Result<(), StoreError> {
        let delete = sqlx::query(
            "WITH emptied AS (
                 SELECT external_id FROM assignments
                 WHERE (external_id = $1) IS NOT false AND ($3::text[] IS NULL OR course = ANY($3))
                 AND NOT EXISTS (SELECT FROM submissions WHERE external_assignment_id = external_id)
             ), extensions AS (
                 DELETE FROM extensions USING emptied
                 WHERE external_assignment_id = external_id AND (made_at < $2) IS NOT false
             )
             DELETE FROM adjustments USING emptied
             WHERE external_assignment_id = external_id AND (made_at < $2) IS NOT false",
        );
        let delete =
            delete.bind(assignment.map(lookup_key)).bind(made_before).bind(course_keys(courses));
        self.session().await?.execute(delete).await.map(drop)
    }

    async fn of_users<T: DeserializeOwned>(
        &self,
        query: Query<'_>,
    ) -> Result<Vec<OfUser<T>>, StoreError> {
        let rows = self.session().await?.rows(query).await?;
        let read = |row: &sqlx::postgres::PgRow| {
            Ok(OfUser {
                external_user_id: row.external_id("external_user_id"),
                entry: row.json("entry")?,
            })
        };
        rows.iter().map(read).collect()
    }
}
