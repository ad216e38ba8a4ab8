//! Deletes rows from the record, for both erasing and retention.
//!
//! Removals take turns across all dispatchers. Otherwise two of them could each delete one of a
//! blob's last two users, and each leave the blob for the other's sake.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Database;
use crate::store::StoreError;
use crate::store::postgres_client::Session;

/// How many submissions or runs one transaction removes.
pub(super) const BATCH_SIZE: usize = 100;

/// The rows that [`remove_submissions`] has deleted.
pub(super) struct Removed {
    /// Each has the columns of a preview's group, so that both are counted alike.
    pub submissions: Vec<PgRow>,
    pub runs: Vec<PgRow>,
}

impl Database {
    /// Begins a transaction in which the submissions can gain no run and keep their current one.
    pub(super) async fn begin_removal(&self, submissions: &[i64]) -> Result<Session, StoreError> {
        let mut session = self.session().await?;
        session.begin().await?;
        let turn = sqlx::query("SELECT pg_advisory_xact_lock('tombstones'::regclass::oid::bigint)");
        session.execute(turn).await?;
        // Other work locks the same rows in other orders. This is less than the second after which
        // PostgreSQL looks for a deadlock, so it is the removal that gives way.
        session.execute(sqlx::query("SET LOCAL lock_timeout = '500ms'")).await?;
        let lock = sqlx::query("SELECT FROM submissions WHERE id = ANY($1) ORDER BY id FOR UPDATE");
        session.execute(lock.bind(submissions)).await?;
        Ok(session)
    }
}

/// Deletes submissions with their runs and blobs. Foreign keys take the rest with them.
pub(super) async fn remove_submissions(
    session: &mut Session,
    ids: &[i64],
) -> Result<Removed, StoreError> {
    let runs = sqlx::query(
        "DELETE FROM runs WHERE submission_id = ANY($1)
         RETURNING id, submission_id, request_id, digest, graded_at, assignment_hash AS hash",
    );
    let runs = session.rows(runs.bind(ids)).await?;
    let submissions = sqlx::query(
        "DELETE FROM submissions WHERE id = ANY($1)
         RETURNING files_hash AS hash, external_assignment_id, 1::bigint AS submissions,
                   (status = 'pending')::integer::bigint AS unfinished,
                   submitted_at AS first, submitted_at AS last",
    );
    let submissions = session.rows(submissions.bind(ids)).await?;
    release_blobs(session, &runs).await?;
    release_blobs(session, &submissions).await?;
    Ok(Removed { submissions, runs })
}

/// Deletes the blobs that the rows name in their column `hash`, unless they are still in use.
pub(super) async fn release_blobs(session: &mut Session, rows: &[PgRow]) -> Result<(), StoreError> {
    macro_rules! unused_blobs {
        () => {
            "FROM blobs b WHERE hash = ANY($1)
             AND NOT EXISTS (SELECT FROM assignment_versions v WHERE v.hash = b.hash)
             AND NOT EXISTS (SELECT FROM submissions WHERE files_hash = b.hash)
             AND NOT EXISTS (SELECT FROM runs WHERE assignment_hash = b.hash)"
        };
    }
    let hashes = Vec::from_iter(rows.iter().filter_map(|row| row.get::<Option<&str>, _>("hash")));
    // The lock waits for whoever is storing a new use of a blob. Only a later statement can see it.
    let lock = sqlx::query(concat!("SELECT hash ", unused_blobs!(), " FOR UPDATE OF b"));
    let locked = session.rows(lock.bind(hashes).persistent(false)).await?;
    if !locked.is_empty() {
        let hashes = Vec::from_iter(locked.iter().map(|row| row.get::<&str, _>("hash")));
        let delete = sqlx::query(concat!("DELETE ", unused_blobs!()));
        session.execute(delete.bind(hashes).persistent(false)).await?;
    }
    Ok(())
}
