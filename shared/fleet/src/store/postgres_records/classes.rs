//! Keeps the courses' rosters, and reads an assignment's class: its students, with what staff have decided.

use gradefleet_engine::grades::{Class, Student};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Database;
use crate::identity::Courses;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::records::{Page, to_json};

/// A saved assignment as it stands now, active or not.
pub struct AssignmentEntry {
    pub external_id: String,
    pub course: Option<String>,
    pub is_active: bool,
    pub is_released: bool,
    pub hash: String,
}

macro_rules! select_entries {
    ($rest:literal) => {
        sqlx::query(concat!(
            "SELECT external_id, course, is_active, released_at IS NOT NULL AS is_released, hash
             FROM assignments a
             JOIN assignment_versions v ON (v.assignment_id, v.version) = (a.id, a.version) ",
            $rest
        ))
    };
}

impl Database {
    pub async fn assignment_entry(
        &self,
        external_id: &str,
    ) -> Result<Option<AssignmentEntry>, StoreError> {
        let select = select_entries!("WHERE external_id = $1").bind(lookup_key(external_id));
        Ok(self.session().await?.optional_row(select).await?.as_ref().map(read_entry))
    }

    /// Lists the courses' assignments in the order in which they were first saved.
    pub async fn assignment_entries(
        &self,
        courses: &Courses,
        with_inactive: bool,
        page: Page,
    ) -> Result<Vec<AssignmentEntry>, StoreError> {
        let select = select_entries!(
            "WHERE (is_active OR $1) AND ($2::text[] IS NULL OR course = ANY($2))
             ORDER BY a.id OFFSET $3 LIMIT $4"
        );
        let select = select.bind(with_inactive).bind(course_keys(courses));
        let select = select.bind(bigint(page.offset)).bind(bigint(page.limit));
        Ok(self.session().await?.rows(select).await?.iter().map(read_entry).collect())
    }

    /// Reads an assignment's whole class, or only one user and their team.
    pub async fn class(
        &self,
        assignment: &AssignmentEntry,
        user: Option<&str>,
    ) -> Result<Class, StoreError> {
        let select = sqlx::query(
            "WITH students AS (
                 SELECT * FROM rosters WHERE course = $2 AND (
                     $3::text IS NULL OR external_user_id = $3
                     OR team = (SELECT team FROM rosters WHERE (course, external_user_id) = ($2, $3))
                 )
             )
             SELECT 'student' AS kind, external_user_id, entry FROM students
             UNION ALL
             SELECT 'extension', external_user_id, entry FROM extensions
             WHERE external_assignment_id = $1 AND (
                 $3 IS NULL OR external_user_id = $3
                 OR external_user_id IN (SELECT external_user_id FROM students)
             )
             UNION ALL (
                 SELECT DISTINCT ON (external_user_id) 'adjustment', external_user_id, entry FROM adjustments
                 WHERE external_assignment_id = $1 AND ($3 IS NULL OR external_user_id = $3)
                 ORDER BY external_user_id, id DESC
             )
             UNION ALL (SELECT 'any student', external_user_id, entry FROM rosters WHERE course = $2 LIMIT 1)",
        );
        let course = assignment.course.as_deref().map(lookup_key);
        let select = select
            .bind(lookup_key(&assignment.external_id))
            .bind(course)
            .bind(user.map(lookup_key));
        let mut class = Class { is_released: assignment.is_released, ..Class::default() };
        for row in self.session().await?.rows(select).await? {
            let user = row.external_id("external_user_id");
            match row.get("kind") {
                "student" => class.students.extend([(user, row.json("entry")?)]),
                "extension" => class.extensions.extend([(user, row.json("entry")?)]),
                "adjustment" => class.adjustments.extend([(user, row.json("entry")?)]),
                _ => class.has_roster = true,
            }
        }
        class.adjustments.retain(|_, adjustment| !adjustment.is_removal());
        Ok(class)
    }

    /// Lists a course's students in the order of their ids.
    pub async fn roster(&self, course: &str) -> Result<Vec<Student>, StoreError> {
        let select =
            sqlx::query("SELECT entry FROM rosters WHERE course = $1 ORDER BY external_user_id");
        let rows = self.session().await?.rows(select.bind(lookup_key(course))).await?;
        rows.iter().map(|row| row.json("entry")).collect()
    }

    /// Replaces a course's roster. No two of the students may have the same id.
    pub async fn save_roster(&self, course: &str, students: &[Student]) -> Result<(), StoreError> {
        let (course, mut session) = (lookup_key(course), self.session().await?);
        session.begin().await?;
        // Two rosters that are saved at once must not be mixed.
        let lock = sqlx::query(
            "SELECT pg_advisory_xact_lock('rosters'::regclass::oid::integer, hashtext($1))",
        );
        session.execute(lock.bind(&course)).await?;
        session.execute(sqlx::query("DELETE FROM rosters WHERE course = $1").bind(&course)).await?;
        let insert = sqlx::query(
            "INSERT INTO rosters SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[])",
        )
        .bind(&course)
        .bind(Vec::from_iter(students.iter().map(|it| lookup_key(&it.external_user_id))))
        .bind(Vec::from_iter(students.iter().map(|it| it.team.as_deref().map(lookup_key))))
        .bind(Vec::from_iter(students.iter().map(to_json)));
        session.execute(insert).await?;
        session.commit().await
    }
}

fn read_entry(row: &PgRow) -> AssignmentEntry {
    AssignmentEntry {
        external_id: row.external_id("external_id"),
        course: Some(row.external_id("course")).filter(|course| !course.is_empty()),
        is_active: row.get("is_active"),
        is_released: row.get("is_released"),
        hash: row.get("hash"),
    }
}
