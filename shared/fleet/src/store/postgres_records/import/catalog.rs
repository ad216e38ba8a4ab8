//! Copies the assignments, templates, regrades and disabled webhooks, in one transaction.

use gradefleet_engine::json::quote;

use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{bigint, lookup_key, pack};
use crate::store::postgres_records::blobs;
use crate::store::records::to_json;
use crate::store::redis_records::export::{Catalog, OldConfig, OldRegrade};

/// Fails if the database has another assignment or regrade under a name or an id that Redis uses.
/// Results refer to these, so a new id would not do.
pub async fn check(session: &mut Session, catalog: &Catalog) -> Result<(), StoreError> {
    for OldConfig { external_id, config, created_at, .. } in &catalog.configs {
        let other = sqlx::query(
            "SELECT FROM assignments WHERE (id = $1 OR external_id = $2)
             AND (id, external_id, created_at) <> ($1, $2, $3)",
        );
        let other = other.bind(bigint(config.id)).bind(lookup_key(external_id)).bind(created_at);
        if session.optional_row(other).await?.is_some() {
            return Err(clash(&format!("assignment {}, {},", config.id, quote(external_id))));
        }
    }
    for OldRegrade { id, created_at, .. } in &catalog.regrades {
        let other = sqlx::query("SELECT FROM regrades WHERE id = $1 AND created_at <> $2");
        if session.optional_row(other.bind(bigint(*id)).bind(created_at)).await?.is_some() {
            return Err(clash(&format!("regrade {id}")));
        }
    }
    Ok(())
}

fn clash(record: &str) -> StoreError {
    StoreError::Misplaced(format!(
        "the {record} in Redis clashes with another in the database, so the two belong to \
         different fleets: correct database.url, redis.url or namespace"
    ))
}

pub async fn copy(session: &mut Session, catalog: &Catalog) -> Result<(), StoreError> {
    session.begin().await?;
    // This also waits for whoever took an id before the sequences were raised.
    let lock = "LOCK submissions, assignments, regrades IN SHARE ROW EXCLUSIVE MODE";
    session.execute(sqlx::query(lock)).await?;
    check(session, catalog).await?;
    for config in &catalog.configs {
        copy_config(session, config).await?;
    }
    for regrade in &catalog.regrades {
        if is_first_import(session, format!("regrade {} {}", regrade.id, regrade.created_at))
            .await?
        {
            copy_regrade(session, regrade).await?;
        }
    }
    for (name, text) in &catalog.templates {
        let name = lookup_key(name);
        if is_first_import(session, format!("template {name}")).await? {
            let insert =
                sqlx::query("INSERT INTO templates VALUES ($1, $2) ON CONFLICT DO NOTHING");
            if session.execute(insert.bind(&name).bind(pack(text))).await? == 0 {
                tracing::warn!(name, "the database keeps its own template of this name");
            }
        }
    }
    for (name, url_hash) in &catalog.disabled_webhooks {
        if is_first_import(session, format!("webhook {name} {url_hash}")).await? {
            let insert =
                sqlx::query("INSERT INTO disabled_webhooks VALUES ($1, $2) ON CONFLICT DO NOTHING");
            session.execute(insert.bind(name).bind(url_hash)).await?;
        }
    }
    for (kind, name) in &catalog.damaged {
        tracing::error!(name, "a {kind} cannot be read, and stays in Redis");
    }
    session.commit().await
}

/// Notes that a record has come from Redis. Returns false if it has come before.
async fn is_first_import(session: &mut Session, name: String) -> Result<bool, StoreError> {
    let note = sqlx::query("INSERT INTO imported_records VALUES ($1) ON CONFLICT DO NOTHING");
    Ok(session.execute(note.bind(name)).await? > 0)
}

async fn copy_config(session: &mut Session, old: &OldConfig) -> Result<(), StoreError> {
    let OldConfig { external_id, config, text, created_at, updated_at } = old;
    let (id, version) = (bigint(config.id), bigint(config.version));
    let insert =
        sqlx::query("INSERT INTO assignments VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING");
    let insert = insert.bind(id).bind(lookup_key(external_id)).bind(version);
    if session.execute(insert.bind(config.is_active).bind(created_at)).await? > 0 {
        let hash = blobs::save(session, text).await?;
        let insert = sqlx::query("INSERT INTO assignment_versions VALUES ($1, $2, $3, $4)");
        session.execute(insert.bind(id).bind(version).bind(hash).bind(updated_at)).await?;
    }
    Ok(())
}

async fn copy_regrade(session: &mut Session, old: &OldRegrade) -> Result<(), StoreError> {
    let OldRegrade { id, stored, created_at, applied_at } = old;
    let skipped = stored.skipped.as_deref().unwrap_or_default();
    let insert = sqlx::query(
        "WITH regrade AS (
             INSERT INTO regrades VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT DO NOTHING RETURNING id
         )
         INSERT INTO unimported_skips
         SELECT regrade.id, position, submission_id, description FROM regrade,
             unnest($8::bigint[], $9::text[]) WITH ORDINALITY given (submission_id, description, position)",
    )
    .bind(bigint(*id))
    .bind(lookup_key(&stored.external_assignment_id))
    .bind(bigint(stored.config_version))
    .bind(to_json(&stored.attempts))
    .bind(stored.skipped.is_some())
    .bind(created_at)
    .bind(applied_at)
    .bind(Vec::from_iter(skipped.iter().map(|skipped| bigint(skipped.submission_id))))
    .bind(Vec::from_iter(skipped.iter().map(to_json)));
    session.execute(insert).await.map(drop)
}
