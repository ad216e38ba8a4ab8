//! Defines how the `retention` settings reach what is stored already.

use async_trait::async_trait;

use crate::settings::Retention;
use crate::store::StoreError;

#[async_trait]
pub trait RetentionRecords {
    /// Sees to it that finished work is kept for as long as `retention` says, whatever the settings
    /// were when it finished. This works in batches, and dispatchers may do it at the same time.
    async fn apply_retention(&self, retention: &Retention) -> Result<(), StoreError>;
}
