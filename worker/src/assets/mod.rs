//! Fetches an assignment's assets from a folder or an S3 bucket.
//!
//! An operator's smaller assets are cached in memory, so they need no writable disk. Pushed and large
//! ones stay on disk, and are streamed from there.

mod disk_cache;
mod errors;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use gradefleet_engine::platform::{Assets, Content, PlatformError};
use gradefleet_fleet::{assets, digest, settings};
use object_store::path::Path;
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt};

use self::disk_cache::DiskCache;
use self::errors::{explain, wrong_setting};

const MAX_IN_MEMORY_MB: u64 = 100;

pub struct AssetStore {
    store: Option<Arc<dyn ObjectStore>>,
    /// Files on this machine that stand for the assets with these keys.
    own_files: BTreeMap<String, PathBuf>,
    max_mb: u64,
    /// It also makes the jobs that want one asset share its download.
    recent: moka::future::Cache<String, Fetched>,
    disk: DiskCache,
    is_misconfigured: AtomicBool,
}

#[derive(Clone)]
enum Fetched {
    InMemory(Bytes),
    OnDisk(PathBuf),
}

impl AssetStore {
    pub fn new(settings: &settings::Assets) -> anyhow::Result<Self> {
        let weight = |_: &String, fetched: &Fetched| match fetched {
            Fetched::InMemory(content) => content.len().max(1024) as u32,
            Fetched::OnDisk(_) => 1024,
        };
        let recent = moka::future::Cache::builder()
            .weigher(weight)
            .max_capacity(settings.cache_mb.saturating_mul(1 << 20))
            .time_to_live(Duration::from_secs(settings.cache_s));
        Ok(Self {
            store: assets::open(settings).map_err(anyhow::Error::msg)?,
            own_files: BTreeMap::new(),
            max_mb: settings.max_mb,
            recent: recent.build(),
            disk: DiskCache::new(settings),
            is_misconfigured: AtomicBool::new(false),
        })
    }

    /// Serves these keys from these files, for an assignment that has not been pushed.
    pub fn with_files(self, own_files: BTreeMap<String, PathBuf>) -> Self {
        Self { own_files, ..self }
    }

    /// Returns whether the last download failed for a wrong setting, which no further attempt will
    /// mend.
    pub(crate) fn is_misconfigured(&self) -> bool {
        self.is_misconfigured.load(Ordering::Relaxed)
    }

    async fn download(&self, source: &str) -> Result<Fetched, PlatformError> {
        let pushed_hash = assets::hash_in(source);
        if let Some(file) = self.own_files.get(source) {
            return Ok(Fetched::OnDisk(file.clone()));
        } else if let Some(file) = pushed_hash.and_then(|hash| self.disk.find(hash)) {
            return Ok(Fetched::OnDisk(file));
        }
        let refused = |reason: &str| PlatformError::Refused(reason.into());
        let store = self.store.as_ref().ok_or_else(|| refused("no asset store is configured"))?;
        let path = Path::parse(source).map_err(|_| refused("it is not a path in the store"))?;
        let object = store.get(&path).await;
        let is_misconfigured = object.as_ref().err().and_then(wrong_setting).is_some();
        self.is_misconfigured.store(is_misconfigured, Ordering::Relaxed);
        let object = object.map_err(explain)?;
        if object.meta.size > self.max_mb << 20 {
            return Err(refused(&format!("it is larger than assets.max_mb, {} MiB", self.max_mb)));
        } else if pushed_hash.is_none() && object.meta.size <= MAX_IN_MEMORY_MB << 20 {
            return object.bytes().await.map(Fetched::InMemory).map_err(explain);
        } else if let GetResultPayload::File(_, file) = object.payload {
            return Ok(Fetched::OnDisk(file));
        }
        // The operator may replace an asset, so each version has its own name in the cache.
        let name =
            pushed_hash.map_or_else(|| digest::of_text(&format!("{:?}", object.meta)), Into::into);
        match self.disk.find(&name) {
            Some(file) => Ok(file),
            None => self.disk.add(&name, object.meta.size, object.into_stream()).await,
        }
        .map(Fetched::OnDisk)
    }
}

#[async_trait]
impl Assets for AssetStore {
    async fn fetch(&self, source: &str) -> Result<Content, PlatformError> {
        let open = async || {
            let cached = self.recent.try_get_with_by_ref(source, self.download(source)).await;
            Ok(match cached.map_err(Arc::unwrap_or_clone)? {
                Fetched::InMemory(content) => Ok(content.into()),
                Fetched::OnDisk(file) => disk_cache::open(file).await,
            })
        };
        if let Ok(content) = open().await? {
            return Ok(content);
        }
        // The file has been evicted since it was fetched.
        self.recent.invalidate(source).await;
        open().await?.map_err(disk_cache::failed)
    }
}
