//! Opens the asset store, in which dispatchers put the assets that are pushed, and from which workers
//! read every asset.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::{self, S3};

/// A pushed asset's key is this and its SHA-256, so its content never changes.
const PUSHED: &str = "pushed/";

/// An asset that the store has.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PushedAsset {
    /// The key by which assignments name it.
    pub source: String,
    pub bytes: u64,
}

pub fn pushed_key(sha256: &str) -> String {
    format!("{PUSHED}{sha256}")
}

/// Returns the hash in a pushed asset's key, or `None` for any other key.
pub fn hash_in(key: &str) -> Option<&str> {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    key.strip_prefix(PUSHED).filter(|hash| hash.len() == 64 && hash.bytes().all(is_digit))
}

/// Returns `None` if the settings name no store. An error starts with the setting at fault.
pub fn open(settings: &settings::Assets) -> Result<Option<Arc<dyn ObjectStore>>, String> {
    Ok(match (&settings.dir, &settings.s3) {
        (Some(dir), _) => {
            let folder = LocalFileSystem::new_with_prefix(dir);
            Some(Arc::new(folder.map_err(|error| format!("assets.dir: {error}"))?))
        }
        (_, Some(s3)) => Some(Arc::new(bucket(s3).map_err(|error| format!("assets.s3: {error}"))?)),
        (None, None) => None,
    })
}

fn bucket(settings: &S3) -> object_store::Result<AmazonS3> {
    // The queue retries the whole job, without holding a sandbox meanwhile.
    let briefly = RetryConfig {
        max_retries: 2,
        retry_timeout: Duration::from_secs(10),
        ..Default::default()
    };
    let mut s3 = AmazonS3Builder::from_env().with_bucket_name(&settings.bucket).with_retry(briefly);
    // The usual limit is for a whole request, which a large asset would pass. Only silence is a fault.
    for (limit, time) in [(ClientConfigKey::Timeout, "1h"), (ClientConfigKey::ReadTimeout, "30s")] {
        s3 = s3.with_config(AmazonS3ConfigKey::Client(limit), time);
    }
    if let Some(endpoint) = &settings.endpoint {
        s3 = s3.with_endpoint(endpoint).with_allow_http(endpoint.starts_with("http://"));
    }
    if let Some(region) = &settings.region {
        s3 = s3.with_region(region);
    }
    if let Some(id) = &settings.access_key_id {
        s3 = s3.with_access_key_id(id);
    }
    if let Some(key) = &settings.secret_access_key {
        s3 = s3.with_secret_access_key(key.expose());
    }
    s3.build()
}
