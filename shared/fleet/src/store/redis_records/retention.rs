//! Sets the expiries in Redis anew when the `retention` settings have changed.
//!
//! A worker sets a run's expiries as it finishes, so nothing is to be done while the settings are
//! the ones that were last applied, and no worker uses the ones before.

use async_trait::async_trait;

use super::RedisRecords;
use crate::settings::Retention;
use crate::store::StoreError;
use crate::store::records::RetentionRecords;
use crate::store::redis_client::script;

const SUBMISSIONS_PER_CALL: u64 = 100;

#[async_trait]
impl RetentionRecords for RedisRecords {
    async fn apply_retention(&self, retention: &Retention) -> Result<(), StoreError> {
        let token = uuid::Uuid::new_v4().to_string();
        let call = |script| self.redis.call(script).with_retention(retention).with("token", &token);
        if !call(script!("begin_retention", "allow-oom")).run::<bool>().await? {
            return Ok(());
        }
        for round in ["survey", "expire"] {
            let mut next = Some(0_u64);
            while let Some(after) = next {
                next = call(script!("reset_expiries", "allow-oom"))
                    .with("round", round)
                    .with("after", after)
                    .with("count", SUBMISSIONS_PER_CALL)
                    .run()
                    .await?;
            }
        }
        tracing::info!("applied the changed retention settings to what is stored");
        call(script!("end_retention", "allow-oom")).run().await
    }
}
