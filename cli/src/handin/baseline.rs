//! Reads the earlier results that `--baseline` compares with.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Deserializer, Value};

use crate::assignment::read_text;

/// Result trees by user name. A result that failed has none.
pub struct Baselines(HashMap<String, Option<Value>>);

impl Baselines {
    /// Reads a file that holds what `--json` prints, or one `result_tree`.
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || {
            let mut trees = HashMap::new();
            for result in Deserializer::from_str(&read_text(file)?).into_iter::<Value>() {
                let result = result.context("it is not what --json prints")?;
                let tree = result.get("result_tree").unwrap_or(&result);
                let is_tree = tree["children"]["base"].is_object();
                ensure!(is_tree || tree.is_null(), "it holds no result: save one with --json");
                let user = result["username"].as_str().unwrap_or_default();
                trees.insert(user.to_owned(), is_tree.then(|| tree.clone()));
            }
            ensure!(!trees.is_empty(), "it is empty");
            Ok(Self(trees))
        };
        read().with_context(|| format!("the baseline {}", file.display()))
    }

    /// Returns a user's baseline. If the file has only one result, that is everyone's.
    pub fn tree_for(&self, user: &str) -> Option<&Value> {
        let found = if self.0.len() == 1 { self.0.values().next() } else { self.0.get(user) };
        found?.as_ref()
    }
}
