//! Instructors' files, from a folder or an S3 bucket.

use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use bytes::Bytes;
use gradefleet_engine::platform::{Assets, PlatformError};
use gradefleet_fleet::settings::{self, S3};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};

/// Leaves a program some of the sandbox's `/tmp`.
const MAX_ASSET_MB: u64 = 100;

pub struct AssetStore {
    store: Option<Box<dyn ObjectStore>>,
    cache: moka::future::Cache<String, Bytes>,
}

impl AssetStore {
    pub fn new(settings: &settings::Assets) -> anyhow::Result<Self> {
        let store: Option<Box<dyn ObjectStore>> = match (&settings.dir, &settings.s3) {
            (Some(dir), _) => {
                Some(Box::new(LocalFileSystem::new_with_prefix(dir).context("assets.dir")?))
            }
            (_, Some(s3)) => Some(Box::new(bucket(s3).context("assets.s3")?)),
            (None, None) => None,
        };
        let cache = moka::future::Cache::builder()
            .weigher(|_, content: &Bytes| content.len().max(1024) as u32)
            .max_capacity(settings.cache_mb.saturating_mul(1 << 20))
            .time_to_live(Duration::from_secs(settings.cache_s));
        Ok(Self { store, cache: cache.build() })
    }

    async fn download(&self, source: &str) -> Result<Bytes, PlatformError> {
        let refused = |reason: &str| PlatformError::Refused(reason.into());
        let store = self.store.as_ref().ok_or_else(|| refused("no asset store is configured"))?;
        let path = Path::parse(source).map_err(|_| refused("it is not a path in the store"))?;
        let object = store.get(&path).await.map_err(explain)?;
        if object.meta.size > MAX_ASSET_MB << 20 {
            return Err(refused(&format!("it is larger than {MAX_ASSET_MB} MiB")));
        }
        object.bytes().await.map_err(explain)
    }
}

#[async_trait]
impl Assets for AssetStore {
    async fn fetch(&self, source: &str) -> Result<Bytes, PlatformError> {
        let cached = self.cache.try_get_with_by_ref(source, self.download(source)).await;
        cached.map_err(std::sync::Arc::unwrap_or_clone)
    }
}

fn bucket(settings: &S3) -> object_store::Result<AmazonS3> {
    // The queue retries the whole job, without holding a sandbox meanwhile.
    let briefly = RetryConfig {
        max_retries: 2,
        retry_timeout: Duration::from_secs(10),
        ..Default::default()
    };
    let mut s3 = AmazonS3Builder::from_env().with_bucket_name(&settings.bucket).with_retry(briefly);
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

/// Students read the message, so the store's address and reply go only to the log.
fn explain(error: object_store::Error) -> PlatformError {
    let cause = error.to_string();
    match error {
        object_store::Error::NotFound { .. } if !cause.contains("NoSuchBucket") => {
            PlatformError::Refused("it does not exist".into())
        }
        _ => {
            tracing::warn!("the asset store failed: {cause}");
            PlatformError::Unavailable("the asset store failed".into())
        }
    }
}
