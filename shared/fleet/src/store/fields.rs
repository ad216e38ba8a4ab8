//! A stored hash, taken apart field by field.

use std::collections::HashMap;
use std::str::FromStr;

use serde::de::DeserializeOwned;

use super::StoreError;

pub(super) struct Fields(pub HashMap<String, String>);

impl Fields {
    pub fn optional(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn required<T: FromStr>(&mut self, name: &'static str) -> Result<T, StoreError> {
        self.optional(name).and_then(|text| text.parse().ok()).ok_or(StoreError::Damaged(name))
    }

    pub fn json<T: DeserializeOwned>(
        &mut self,
        name: &'static str,
    ) -> Result<Option<T>, StoreError> {
        let parsed = self.optional(name).map(|text| serde_json::from_str(&text));
        parsed.transpose().map_err(|_| StoreError::Damaged(name))
    }

    /// One of an enum's names.
    pub fn word<T: DeserializeOwned>(
        &mut self,
        name: &'static str,
    ) -> Result<Option<T>, StoreError> {
        let parsed = self.optional(name).map(|text| serde_json::from_value(text.into()));
        parsed.transpose().map_err(|_| StoreError::Damaged(name))
    }
}
