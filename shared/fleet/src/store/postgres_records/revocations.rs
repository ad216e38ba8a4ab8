//! Keeps the bans on users' signed tokens.

use sqlx::Row;

use super::Database;
use crate::digest;
use crate::identity::{Claims, Courses, Role};
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys};

/// A ban on all of a user's tokens has this in place of a course.
const EVERY_TOKEN: &str = "";

impl Database {
    /// Bans a user's tokens from before a Unix time. In some courses, that means only student tokens.
    pub async fn revoke(
        &self,
        user: &str,
        courses: &Courses,
        issued_before: u64,
    ) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO revocations SELECT DISTINCT $1::text, unnest($2::text[]), $3::bigint
             ON CONFLICT (user_hash, course) DO UPDATE SET issued_before = $3",
        );
        let keys = course_keys(courses).unwrap_or(vec![EVERY_TOKEN.into()]);
        let insert = insert.bind(digest::of_text(user)).bind(keys).bind(bigint(issued_before));
        self.session().await?.execute(insert).await.map(drop)
    }

    pub async fn lift_revocation(&self, user: &str, courses: &Courses) -> Result<(), StoreError> {
        let delete = sqlx::query(
            "DELETE FROM revocations WHERE user_hash = $1 AND ($2::text[] IS NULL OR course = ANY($2))",
        );
        let delete = delete.bind(digest::of_text(user)).bind(course_keys(courses));
        self.session().await?.execute(delete).await.map(drop)
    }

    /// Returns the courses that a token still reaches, or `None` if all of it is revoked.
    pub async fn unrevoked_courses(&self, claims: &Claims) -> Result<Option<Courses>, StoreError> {
        let select = sqlx::query(
            "SELECT course FROM revocations WHERE user_hash = $1 AND issued_before > $2",
        );
        let select =
            select.bind(digest::of_text(&claims.user)).bind(claims.issued_at.unwrap_or(0.0) as i64);
        let bans = self.session().await?.rows(select).await?;
        if bans.iter().any(|ban| ban.get::<&str, _>("course") == EVERY_TOKEN) {
            return Ok(None);
        }
        let mut courses = claims.courses.clone();
        if claims.role == Role::Student {
            courses.retain(|course| bans.iter().all(|ban| ban.external_id("course") != *course));
        }
        Ok(match claims.role {
            Role::Admin => Some(Courses::All),
            _ if courses.is_empty() && !claims.courses.is_empty() => None,
            _ => Some(Courses::Only(courses.into())),
        })
    }
}
