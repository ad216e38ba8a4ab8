//! Says which course a record belongs to.
//!
//! Only a saved assignment names a course. A submission or a regrade belongs to the present course of
//! the assignment that has its external id.

use std::collections::HashSet;

use gradefleet_engine::assignment::input::course_of;
use serde_json::value::RawValue;
use sqlx::{Postgres, QueryBuilder, Row};

use super::Database;
use crate::identity::Courses;
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::records::AssignmentRecords;

/// A record that can belong to a course.
#[derive(Clone, Copy)]
pub enum Owned<'a> {
    /// The external id of an assignment, active or not.
    Assignment(&'a str),
    Config(u64),
    Submission(u64),
    Regrade(u64),
}

/// Whose a record is. One that does not exist is nobody's.
#[derive(Clone, Default)]
pub struct Owner {
    pub course: Option<String>,
    pub assignment: Option<String>,
    /// Only a submission has a user.
    pub user: Option<String>,
}

impl Database {
    pub async fn owner_of(&self, record: Owned<'_>) -> Result<Owner, StoreError> {
        macro_rules! owner {
            ($assignment_and_user:literal) => {
                sqlx::query(concat!(
                    "SELECT record.*, coalesce(course, '') AS course FROM (",
                    $assignment_and_user,
                    ") record (external_id, user_id) LEFT JOIN assignments USING (external_id)"
                ))
            };
        }
        let select = match record {
            Owned::Assignment(id) => owner!("SELECT $1::text, NULL").bind(lookup_key(id)),
            Owned::Config(id) => {
                owner!("SELECT external_id, NULL FROM assignments WHERE id = $1").bind(bigint(id))
            }
            Owned::Submission(id) => owner!(
                "SELECT external_assignment_id, external_user_id FROM submissions WHERE id = $1"
            )
            .bind(bigint(id)),
            Owned::Regrade(id) => {
                owner!("SELECT external_assignment_id, NULL FROM regrades WHERE id = $1")
                    .bind(bigint(id))
            }
        };
        let row = self.session().await?.optional_row(select).await?;
        Ok(row.map_or_else(Owner::default, |row| Owner {
            course: Some(row.external_id("course")).filter(|course| !course.is_empty()),
            assignment: Some(row.external_id("external_id")),
            user: matches!(record, Owned::Submission(_)).then(|| row.external_id("user_id")),
        }))
    }

    /// Notes the courses of the assignments that were imported, or saved by an earlier release.
    pub async fn note_missing_courses(&self) -> Result<(), StoreError> {
        let select = sqlx::query(
            "SELECT a.id, a.version, hash FROM assignments a
             JOIN assignment_versions v ON (v.assignment_id, v.version) = (a.id, a.version)
             WHERE course_version <> a.version",
        );
        let stale = self.session().await?.rows(select).await?;
        for row in stale {
            let text = match self.assignment(row.get("hash")).await {
                Err(StoreError::Damaged(_)) => RawValue::NULL.to_owned(),
                text => text?,
            };
            note_course(&mut self.session().await?, row.get("id"), row.get("version"), &text)
                .await?;
        }
        Ok(())
    }

    /// Lets courses use an asset that their staff have pushed.
    pub async fn grant_asset(&self, source: &str, courses: &Courses) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO course_assets SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING",
        );
        self.session()
            .await?
            .execute(insert.bind(source).bind(course_keys(courses)))
            .await
            .map(drop)
    }

    /// Returns those of the pushed assets that any of the courses may use.
    pub async fn granted_assets(
        &self,
        sources: &[&str],
        courses: &Courses,
    ) -> Result<HashSet<String>, StoreError> {
        let select = sqlx::query(
            "SELECT source FROM course_assets WHERE source = ANY($1) AND course = ANY($2)",
        );
        let rows =
            self.session().await?.rows(select.bind(sources).bind(course_keys(courses))).await?;
        Ok(rows.iter().map(|row| row.get("source")).collect())
    }
}

/// Copies the course from the text of an assignment's version, unless a later one has been saved.
pub(super) async fn note_course(
    session: &mut Session,
    id: i64,
    version: i64,
    assignment: &RawValue,
) -> Result<(), StoreError> {
    let update = sqlx::query(
        "UPDATE assignments SET course = $3, course_version = version WHERE id = $1 AND version = $2",
    );
    let course = lookup_key(&course_of(assignment).unwrap_or_default());
    session.execute(update.bind(id).bind(version).bind(course)).await.map(drop)
}

/// Adds the condition that a query's submissions belong to the courses.
pub(super) fn keep_to_courses(select: &mut QueryBuilder<Postgres>, courses: &Courses) {
    if let Some(keys) = course_keys(courses) {
        select.push(" AND external_assignment_id IN (SELECT external_id FROM assignments WHERE course = ANY(");
        select.push_bind(keys).push("))");
    }
}
