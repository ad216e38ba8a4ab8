//! Custom templates. Grading never reads these: an assignment holds a copy of those it names.

use serde_json::value::RawValue;

use super::{Store, StoreError, script};

impl Store {
    /// `None` removes it. Gives whether there was one of that name.
    pub async fn save_template(
        &self,
        name: &str,
        template: Option<&RawValue>,
    ) -> Result<bool, StoreError> {
        let call = self.call(script!("save_template")).with("name", name);
        call.with_any("text", template.map(RawValue::get)).run().await
    }

    pub async fn template(&self, name: &str) -> Result<Option<Box<RawValue>>, StoreError> {
        let template = self.text("template", name).await?.map(RawValue::from_string);
        template.transpose().map_err(|_| StoreError::Damaged("template"))
    }

    pub async fn template_names(&self) -> Result<Vec<String>, StoreError> {
        let mut all = redis::cmd("ZRANGE");
        all.arg(self.key(&["templates"])).arg(0).arg(-1);
        Ok(all.query_async(&mut self.connection().await?).await?)
    }
}
