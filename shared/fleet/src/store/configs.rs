//! Stored assignments. Each version's text is kept under its hash, where runs pin it.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::value::RawValue;

use super::{Call, Fields, Page, READ_AHEAD, Store, StoreError, script, seconds};
use crate::digest;

#[derive(Debug, Clone)]
pub struct Config {
    pub id: u64,
    pub version: u64,
    pub is_active: bool,
    pub assignment_hash: String,
    pub created_at: String,
    pub updated_at: String,
}

impl Store {
    /// `None` if the external id is taken.
    pub async fn create_config(
        &self,
        external_id: &str,
        assignment: &RawValue,
    ) -> Result<Option<u64>, StoreError> {
        self.call(script!("create_config"))
            .with("external_id", external_id)
            .with("assignment", digest::of_text(assignment.get()))
            .with("text", assignment.get())
            .run()
            .await
    }

    /// Makes the next version. Gives `false` if `old` is no longer the current one.
    pub async fn update_config(
        &self,
        old: &Config,
        assignment: &RawValue,
        is_active: bool,
    ) -> Result<bool, StoreError> {
        self.call(script!("update_config"))
            .with("id", old.id)
            .with("version", old.version)
            .with("active", u8::from(is_active))
            .with("assignment", digest::of_text(assignment.get()))
            .with("text", assignment.get())
            .with("results_s", seconds(self.0.retention.results_days))
            .run()
            .await
    }

    pub async fn active_configs(&self, page: Page) -> Result<Vec<Config>, StoreError> {
        let ids = self.ids(&["configs"], page, false).await?;
        let configs = stream::iter(ids).map(|id| self.config(id)).buffered(READ_AHEAD);
        configs.try_filter_map(async |config| Ok(config)).try_collect().await
    }

    pub async fn config(&self, id: u64) -> Result<Option<Config>, StoreError> {
        read(self.config_call().with("id", id)).await
    }

    pub async fn active_config(&self, external_id: &str) -> Result<Option<Config>, StoreError> {
        let config = read(self.config_call().with("external_id", external_id)).await?;
        Ok(config.filter(|config| config.is_active))
    }

    /// The config-create body, as it was sent.
    pub async fn assignment(&self, hash: &str) -> Result<Box<RawValue>, StoreError> {
        let text = self.text("assignment", hash).await?;
        let assignment = text.and_then(|text| RawValue::from_string(text).ok());
        assignment.ok_or(StoreError::Damaged("assignment"))
    }

    fn config_call(&self) -> Call<'_> {
        self.call(script!("read_config", "no-writes"))
    }
}

async fn read(call: Call<'_>) -> Result<Option<Config>, StoreError> {
    let found: Option<HashMap<String, String>> = call.run().await?;
    let Some(mut fields) = found.map(Fields) else { return Ok(None) };
    Ok(Some(Config {
        id: fields.required("id")?,
        version: fields.required("version")?,
        is_active: fields.required::<u8>("active")? == 1,
        assignment_hash: fields.required("assignment")?,
        created_at: fields.required("created_at")?,
        updated_at: fields.required("updated_at")?,
    }))
}
