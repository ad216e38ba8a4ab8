//! Keeps custom templates in PostgreSQL.

use async_trait::async_trait;
use serde_json::value::RawValue;
use sqlx::Row;

use super::Database;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, lookup_key, pack};
use crate::store::records::TemplateRecords;

#[async_trait]
impl TemplateRecords for Database {
    async fn save_template(
        &self,
        name: &str,
        template: Option<&RawValue>,
    ) -> Result<bool, StoreError> {
        let (mut session, name) = (self.session().await?, lookup_key(name));
        let Some(template) = template else {
            let delete = sqlx::query("DELETE FROM templates WHERE name = $1").bind(name);
            return Ok(session.execute(delete).await? > 0);
        };
        // The subquery sees the table as it was before the statement.
        let save = sqlx::query(
            "INSERT INTO templates VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET content = excluded.content
             RETURNING EXISTS (SELECT FROM templates WHERE name = $1)",
        );
        Ok(session.row(save.bind(name).bind(pack(template.get()))).await?.get(0))
    }

    async fn template(&self, name: &str) -> Result<Option<Box<RawValue>>, StoreError> {
        let select = sqlx::query("SELECT content AS template FROM templates WHERE name = $1");
        let row = self.session().await?.optional_row(select.bind(lookup_key(name))).await?;
        row.map(|row| row.raw_json("template")).transpose()
    }

    /// A valid name has no character that its key escapes.
    async fn template_names(&self) -> Result<Vec<String>, StoreError> {
        let select = sqlx::query("SELECT name FROM templates ORDER BY name");
        Ok(self.session().await?.rows(select).await?.iter().map(|row| row.get(0)).collect())
    }
}

/// A course's own templates stand apart from the fleet's, which an earlier release shows to everyone.
impl Database {
    /// Saves or replaces a course's template, or removes it if `template` is `None`.
    pub async fn save_course_template(
        &self,
        course: &str,
        name: &str,
        template: Option<&RawValue>,
    ) -> Result<(), StoreError> {
        let change = match template {
            Some(template) => sqlx::query(
                "INSERT INTO course_templates VALUES ($2, $3, $1)
                 ON CONFLICT (name, course) DO UPDATE SET content = excluded.content",
            )
            .bind(pack(template.get())),
            None => sqlx::query("DELETE FROM course_templates WHERE course = $1 AND name = $2"),
        };
        self.session()
            .await?
            .execute(change.bind(lookup_key(course)).bind(lookup_key(name)))
            .await
            .map(drop)
    }

    pub async fn course_template(
        &self,
        course: &str,
        name: &str,
    ) -> Result<Option<Box<RawValue>>, StoreError> {
        let select = sqlx::query(
            "SELECT content AS template FROM course_templates WHERE course = $1 AND name = $2",
        );
        let select = select.bind(lookup_key(course)).bind(lookup_key(name));
        self.session()
            .await?
            .optional_row(select)
            .await?
            .map(|row| row.raw_json("template"))
            .transpose()
    }

    pub async fn course_template_names(&self, course: &str) -> Result<Vec<String>, StoreError> {
        let select = sqlx::query("SELECT name FROM course_templates WHERE course = $1");
        let rows = self.session().await?.rows(select.bind(lookup_key(course))).await?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }
}
