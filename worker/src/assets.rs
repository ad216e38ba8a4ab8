//! Fetches an assignment's assets from a folder or an S3 bucket.

use std::sync::atomic::{AtomicBool, Ordering};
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

/// This limit leaves a program some room in the sandbox's `/tmp`.
const MAX_ASSET_MB: u64 = 100;
const DENIED: &str = "it does not exist, or may not be read: S3 answers 403 for both unless the \
                      credentials have s3:ListBucket as well as s3:GetObject";

pub struct AssetStore {
    store: Option<Box<dyn ObjectStore>>,
    cache: moka::future::Cache<String, Bytes>,
    is_misconfigured: AtomicBool,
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
        Ok(Self { store, cache: cache.build(), is_misconfigured: AtomicBool::new(false) })
    }

    /// Returns whether the last download failed for a wrong setting, which no further attempt will
    /// mend.
    pub(crate) fn is_misconfigured(&self) -> bool {
        self.is_misconfigured.load(Ordering::Relaxed)
    }

    async fn download(&self, source: &str) -> Result<Bytes, PlatformError> {
        let refused = |reason: &str| PlatformError::Refused(reason.into());
        let store = self.store.as_ref().ok_or_else(|| refused("no asset store is configured"))?;
        let path = Path::parse(source).map_err(|_| refused("it is not a path in the store"))?;
        let object = store.get(&path).await;
        let is_misconfigured = object.as_ref().err().and_then(wrong_setting).is_some();
        self.is_misconfigured.store(is_misconfigured, Ordering::Relaxed);
        let object = object.map_err(explain)?;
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
    if let Some(remedy) = wrong_setting(&error) {
        tracing::info!("the asset store said: {error}");
        // The operator is at fault and not the assignment, so the submission can be sent again.
        return PlatformError::Unavailable(remedy.into());
    }
    let reply = error.to_string();
    let cause = match (&error, error_code(&reply)) {
        (object_store::Error::NotFound { .. }, _) => {
            return PlatformError::Refused("it does not exist".into());
        }
        // Another worker's clock or token may be sound, so these two are worth another attempt.
        (_, Some("RequestTimeTooSkewed")) => {
            "the asset store says that this machine's clock is wrong"
        }
        (_, Some("ExpiredToken")) => "the asset store says that the session token has expired",
        (object_store::Error::PermissionDenied { .. }, Some("AccessDenied")) => {
            tracing::info!("the asset store said: {reply}");
            return PlatformError::Refused(DENIED.into());
        }
        _ => "the asset store failed",
    };
    tracing::warn!("the asset store failed: {reply}");
    PlatformError::Unavailable(cause.into())
}

/// Says which setting S3 has rejected, if that is what the error means.
fn wrong_setting(error: &object_store::Error) -> Option<&'static str> {
    const REGION: &str = "the bucket is in another region: correct assets.s3.region";
    let reply = error.to_string();
    match error_code(&reply) {
        Some(
            "PermanentRedirect"
            | "AuthorizationHeaderMalformed"
            | "InvalidRegion"
            | "IllegalLocationConstraintException",
        ) => Some(REGION),
        Some("NoSuchBucket" | "InvalidBucketName") => {
            Some("the bucket does not exist: correct assets.s3.bucket")
        }
        Some("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken") => Some(
            "the asset store rejects the credentials: correct assets.s3.access_key_id and \
             assets.s3.secret_access_key",
        ),
        // S3's redirect to another region has no location, and the library then drops its body.
        None if reply.contains("redirect without LOCATION") => Some(REGION),
        _ => None,
    }
}

/// The library gives S3's reply only as part of an error's text.
fn error_code(reply: &str) -> Option<&str> {
    Some(reply.split_once("<Code>")?.1.split_once("</Code>")?.0)
}
