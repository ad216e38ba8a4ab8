//! Tracks the webhook calls that are owed, in PostgreSQL. Recording a result adds them.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Database;
use super::import::Wanted;
use crate::request::RequestId;
use crate::settings::Webhook;
use crate::status::WebhookStatus;
use crate::store::StoreError;
use crate::store::postgres_client::columns::Columns;
use crate::store::records::{CallOutcome, DueCall, WebhookRecords, url_hash};

#[async_trait]
impl WebhookRecords for Database {
    async fn take_webhook_calls(
        &self,
        name: &str,
        webhook: &Webhook,
        count: usize,
        lease: Duration,
    ) -> Result<Vec<DueCall>, StoreError> {
        let take = sqlx::query(
            "WITH due AS (
                 SELECT run_id FROM webhook_calls WHERE webhook = $1 AND due_at <= now()
                 AND NOT EXISTS (SELECT FROM disabled_webhooks WHERE (webhook, url_hash) = ($1, $2))
                 ORDER BY due_at LIMIT $3 FOR UPDATE SKIP LOCKED
             )
             UPDATE webhook_calls c SET due_at = now() + make_interval(secs => $4)
             FROM due JOIN runs r ON r.id = due.run_id WHERE (c.run_id, webhook) = (due.run_id, $1)
             RETURNING r.request_id, c.failures",
        );
        let take = take.bind(name).bind(url_hash(webhook)).bind(count as i64);
        let rows = self.session().await?.rows(take.bind(lease.as_secs_f64())).await?;
        let call = |row: &PgRow| {
            let failures = row.get::<i32, _>("failures") as usize;
            Ok(DueCall { request_id: row.request_id("request_id")?, failures })
        };
        rows.iter().map(call).collect()
    }

    async fn settle_webhook_call(
        &self,
        name: &str,
        webhook: &Webhook,
        request_id: &RequestId,
        outcome: &CallOutcome,
    ) -> Result<(), StoreError> {
        let settle = match outcome {
            CallOutcome::Done => sqlx::query(
                "DELETE FROM webhook_calls USING runs
                 WHERE webhook = $1 AND run_id = id AND request_id = $2",
            )
            .bind(name)
            .bind(request_id.as_str()),
            CallOutcome::Failed { failures, delay } => sqlx::query(
                "UPDATE webhook_calls SET failures = $3, due_at = now() + make_interval(secs => $4)
                 FROM runs WHERE webhook = $1 AND run_id = id AND request_id = $2",
            )
            .bind(name)
            .bind(request_id.as_str())
            .bind(*failures as i32)
            .bind(delay.map(|delay| delay.as_secs_f64())),
            CallOutcome::Gone => sqlx::query(
                "INSERT INTO disabled_webhooks VALUES ($1, $2)
                 ON CONFLICT (webhook) DO UPDATE SET url_hash = $2",
            )
            .bind(name)
            .bind(url_hash(webhook)),
        };
        self.session().await?.execute(settle).await.map(drop)
    }

    async fn retry_webhook(&self, name: &str) -> Result<u64, StoreError> {
        self.import_first(Wanted::OwingCallsTo(name)).await?;
        let retry = sqlx::query(
            "WITH enabled AS (DELETE FROM disabled_webhooks WHERE webhook = $1)
             UPDATE webhook_calls SET due_at = now() WHERE webhook = $1",
        );
        self.session().await?.execute(retry.bind(name)).await
    }

    async fn webhook_status(
        &self,
        name: &str,
        webhook: &Webhook,
    ) -> Result<WebhookStatus, StoreError> {
        let (waiting, given_up) = self.unimported_calls(name, webhook).await?;
        let count = sqlx::query(
            "SELECT count(due_at) AS waiting, count(*) - count(due_at) AS given_up,
                    EXISTS (SELECT FROM disabled_webhooks WHERE (webhook, url_hash) = ($1, $2))
                        AS disabled
             FROM webhook_calls WHERE webhook = $1",
        );
        let row = self.session().await?.row(count.bind(name).bind(url_hash(webhook))).await?;
        Ok(WebhookStatus {
            name: name.into(),
            waiting: waiting + row.number("waiting"),
            given_up: given_up + row.number("given_up"),
            disabled: row.get("disabled"),
        })
    }
}
