//! Keeps large texts, such as an assignment or a submission's files, once each under their hash.

use crate::digest;
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, pack};

/// Stores a text unless it is there already, and returns its hash. The caller's transaction must
/// go on to refer to it, because a blob that nothing refers to may be removed.
pub async fn save(session: &mut Session, text: &str) -> Result<String, StoreError> {
    let hash = digest::of_text(text);
    if !hold(session, &hash).await? {
        let insert = sqlx::query("INSERT INTO blobs VALUES ($1, $2) ON CONFLICT DO NOTHING");
        session.execute(insert.bind(&hash).bind(pack(text))).await?;
    }
    Ok(hash)
}

/// Keeps a blob from being removed until the transaction ends, without making other users of it
/// wait. Returns false if there is no such blob.
pub async fn hold(session: &mut Session, hash: &str) -> Result<bool, StoreError> {
    let lock = sqlx::query("SELECT FROM blobs WHERE hash = $1 FOR KEY SHARE").bind(hash);
    Ok(session.optional_row(lock).await?.is_some())
}

pub async fn read(session: &mut Session, hash: &str) -> Result<Option<String>, StoreError> {
    let select = sqlx::query("SELECT content FROM blobs WHERE hash = $1").bind(hash);
    session.optional_row(select).await?.map_or(Ok(None), |row| row.unpacked("content"))
}
