//! Sets the expiries in Redis anew when the `retention` settings have changed.
//!
//! A worker sets a run's expiries as it finishes, so nothing is to be done while the settings are
//! the ones that were last applied.

use async_trait::async_trait;
use redis::{ExistenceCheck, SetOptions};

use super::RedisRecords;
use crate::settings::Retention;
use crate::store::StoreError;
use crate::store::records::RetentionRecords;
use crate::store::redis_client::{FORMAT, script};

const SUBMISSIONS_PER_CALL: u64 = 100;

#[async_trait]
impl RetentionRecords for RedisRecords {
    async fn apply_retention(&self, retention: &Retention) -> Result<(), StoreError> {
        let Retention { files_days, trails_days, results_days, .. } = retention;
        let key = self.redis.key(&["retention"]);
        let wanted = format!("{FORMAT} {files_days} {trails_days} {results_days}");
        let applied: Option<String> = self.redis.query(&redis::Cmd::get(&key)).await?;
        match applied {
            Some(applied) if applied == wanted => return Ok(()),
            // Earlier releases did not note their settings, and an upgrade must remove nothing.
            None => {
                let unless_set = SetOptions::default().conditional_set(ExistenceCheck::NX);
                return self.redis.query(&redis::Cmd::set_options(key, wanted, unless_set)).await;
            }
            Some(_) => {}
        }
        for round in ["survey", "expire"] {
            let mut next = Some(0_u64);
            while let Some(after) = next {
                next = (self.redis.call(script!("reset_expiries", "allow-oom")))
                    .with_retention(retention)
                    .with("round", round)
                    .with("after", after)
                    .with("count", SUBMISSIONS_PER_CALL)
                    .run()
                    .await?;
            }
        }
        tracing::info!("applied the changed retention settings to what is stored");
        self.redis.query(&redis::Cmd::set(key, wanted)).await
    }
}
