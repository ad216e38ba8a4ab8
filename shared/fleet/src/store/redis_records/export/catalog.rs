//! Reads the *catalog*: the records that are few enough to move at once.

use chrono::{DateTime, Utc};

use crate::clock;
use crate::store::StoreError;
use crate::store::records::Config;
use crate::store::redis_client::hash::{RawHash, decode};
use crate::store::redis_client::{script, to_json};
use crate::store::redis_records::RedisRecords;
use crate::store::redis_records::assignments::decode_config;
use crate::store::redis_records::regrades::StoredRegrade;

/// Each record's name, with its hash.
type Named = Vec<(String, RawHash)>;

#[derive(Default)]
pub struct Catalog {
    pub configs: Vec<OldConfig>,
    /// Each template's name and text.
    pub templates: Vec<(String, String)>,
    pub regrades: Vec<OldRegrade>,
    /// Each disabled webhook's name, and the hash of its URL.
    pub disabled_webhooks: Vec<(String, String)>,
    /// The kind and the name of each record that cannot be read.
    pub damaged: Vec<(&'static str, String)>,
}

pub struct OldConfig {
    pub external_id: String,
    pub config: Config,
    pub text: String,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

pub struct OldRegrade {
    pub id: u64,
    pub stored: StoredRegrade,
    pub created_at: DateTime<Utc>,
    pub applied_at: Option<DateTime<Utc>>,
}

impl RedisRecords {
    /// Returns `None` if the catalog has moved already.
    pub async fn catalog(&self) -> Result<Option<Catalog>, StoreError> {
        let call = self.redis.call(script!("import/read_catalog", "no-writes"));
        let Some((configs, templates, regrades)): Option<(Named, Named, Named)> =
            call.run().await?
        else {
            return Ok(None);
        };
        let mut catalog = Catalog::default();
        for (external_id, hash) in configs {
            match self.old_config(&external_id, hash).await? {
                Some(config) => catalog.configs.push(config),
                None => catalog.damaged.push(("config", external_id)),
            }
        }
        for (name, mut hash) in templates {
            match hash.remove("text") {
                Some(text) => catalog.templates.push((name, text)),
                None => catalog.damaged.push(("template", name)),
            }
        }
        for (id, hash) in regrades {
            match old_regrade(&id, hash) {
                Some(regrade) => catalog.regrades.push(regrade),
                None => catalog.damaged.push(("regrade", id)),
            }
        }
        for name in self.names_of("webhook").await? {
            let gone = redis::Cmd::hget(self.redis.key(&["webhook", &name]), "gone");
            let gone: Option<String> = self.redis.query(&gone).await?;
            catalog.disabled_webhooks.extend(gone.map(|url_hash| (name, url_hash)));
        }
        Ok(Some(catalog))
    }

    /// Removes a catalog that the database has, except for its damaged records.
    pub async fn drop_catalog(&self, catalog: &Catalog) -> Result<(), StoreError> {
        let call = self.redis.call(script!("import/drop_catalog", "allow-oom"));
        call.with("damaged", to_json(&catalog.damaged)).run().await
    }

    async fn old_config(&self, name: &str, hash: RawHash) -> Result<Option<OldConfig>, StoreError> {
        let Ok(config) = decode_config(hash) else { return Ok(None) };
        let text = self.text("assignment", &config.assignment_hash).await?;
        let times =
            clock::parse_time(&config.created_at).zip(clock::parse_time(&config.updated_at));
        Ok(text.zip(times).map(|(text, (created_at, updated_at))| OldConfig {
            external_id: name.into(),
            config,
            text,
            created_at,
            updated_at,
        }))
    }
}

fn old_regrade(id: &str, hash: RawHash) -> Option<OldRegrade> {
    let stored: StoredRegrade = decode("regrade", hash).ok()?;
    Some(OldRegrade {
        id: id.parse().ok()?,
        created_at: clock::parse_time(&stored.created_at)?,
        applied_at: stored.applied_at.as_deref().and_then(clock::parse_time),
        stored,
    })
}
