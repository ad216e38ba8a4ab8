//! Keeps downloaded assets as files in one folder, which workers may share.
//!
//! A file gets its name only when it is whole. Its time of change is that of its last use, and the
//! oldest go first. A job that has opened a file can go on reading it after that.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use gradefleet_engine::platform::{Content, PlatformError, StoredFile};
use gradefleet_fleet::settings;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::task::spawn_blocking;

use super::errors::explain;

/// Only files with these endings are ever removed, whatever else the folder holds.
const WHOLE: &str = "asset";
const PARTIAL: &str = "partial-asset";
/// A download that has not grown for this long has died with its worker.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

pub(super) struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
}

#[derive(Debug)]
struct OpenFile {
    file: Arc<File>,
    size: u64,
}

impl DiskCache {
    pub fn new(settings: &settings::Assets) -> Self {
        let home = || std::env::home_dir().unwrap_or_else(std::env::temp_dir);
        let folder =
            settings.disk_cache_dir.clone().unwrap_or_else(|| home().join(".cache/gradefleet"));
        Self { folder, max_bytes: settings.disk_cache_mb.saturating_mul(1 << 20) }
    }

    /// Returns the file with this name, if it is there, and notes its use.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let path = self.path_of(name);
        File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok().map(|()| path)
    }

    pub async fn add(
        &self,
        name: &str,
        bytes: u64,
        mut pieces: BoxStream<'static, object_store::Result<Bytes>>,
    ) -> Result<PathBuf, PlatformError> {
        fs::create_dir_all(&self.folder).map_err(failed)?;
        // Room is made first, or a disk that has filled would stay full.
        let (folder, max_bytes) = (self.folder.clone(), self.max_bytes.saturating_sub(bytes));
        if let Ok(Err(error)) = spawn_blocking(move || evict(&folder, max_bytes)).await {
            tracing::warn!("the cache of assets was not cleared: {error}");
        }
        let partial = tempfile::NamedTempFile::with_suffix_in(format!(".{PARTIAL}"), &self.folder);
        let (file, partial) = partial.map_err(failed)?.into_parts();
        let mut file = BufWriter::with_capacity(1 << 20, tokio::fs::File::from(file));
        while let Some(piece) = pieces.next().await {
            file.write_all(&piece.map_err(explain)?).await.map_err(failed)?;
        }
        file.flush().await.map_err(failed)?;
        // After a power cut, a file that had its name before its content would pass for whole.
        file.get_ref().sync_data().await.map_err(failed)?;
        let path = self.path_of(name);
        partial.persist(&path).map_err(|error| failed(error.error))?;
        Ok(path)
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension(WHOLE)
    }
}

fn evict(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let mut files = Vec::new();
    // Another worker may remove a file at any moment.
    for (path, about) in
        fs::read_dir(folder)?.flatten().flat_map(|it| Some((it.path(), it.metadata().ok()?)))
    {
        let age = about.modified()?.elapsed().unwrap_or_default();
        match path.extension().and_then(|ending| ending.to_str()) {
            Some(WHOLE) => files.push((about.modified()?, about.len(), path)),
            Some(PARTIAL) if age > ABANDONED_AFTER => drop(fs::remove_file(path)),
            _ => {}
        }
    }
    files.sort();
    let mut total: u64 = files.iter().map(|(_, bytes, _)| bytes).sum();
    for (_, bytes, path) in files {
        if total > max_bytes {
            total -= bytes;
            drop(fs::remove_file(path));
        }
    }
    Ok(())
}

pub(super) async fn open(path: PathBuf) -> io::Result<Content> {
    let file = tokio::fs::File::open(path).await?;
    let size = file.metadata().await?.len();
    Ok(Content::Stored(Arc::new(OpenFile { file: file.into_std().await.into(), size })))
}

/// Students read the message, so the file's path goes only to the log.
pub(super) fn failed(error: io::Error) -> PlatformError {
    tracing::warn!("an asset was not kept on disk, in assets.disk_cache_dir: {error}");
    PlatformError::Unavailable(format!("the worker's disk failed: {}", error.kind()))
}

#[async_trait]
impl StoredFile for OpenFile {
    fn size(&self) -> u64 {
        self.size
    }

    async fn read(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        let (file, mut piece) = (self.file.clone(), vec![0; length]);
        spawn_blocking(move || file.read_exact_at(&mut piece, offset).map(|()| piece.into()))
            .await?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_file_that_was_used_longest_ago_goes_first_and_an_open_one_stays_readable() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { folder: folder.path().into(), max_bytes: 8 };
        fs::write(folder.path().join("notes.txt"), "somebody else's").unwrap();
        let add = async |name: &'static str, age_s| {
            let path =
                cache.add(name, 4, futures::stream::iter([Ok(name.into())]).boxed()).await.unwrap();
            let earlier = SystemTime::now() - Duration::from_secs(age_s);
            File::open(&path).unwrap().set_modified(earlier).unwrap();
            open(path).await.unwrap()
        };
        let (_, second) = (add("aaaa", 20).await, add("bbbb", 10).await);
        cache.find("aaaa").unwrap();
        add("cccc", 0).await;

        assert_eq!(
            ["aaaa", "bbbb", "cccc"].map(|name| cache.find(name).is_some()),
            [true, false, true]
        );
        assert_eq!(second.start(9).await.unwrap(), "bbbb");
        assert!(folder.path().join("notes.txt").exists());
    }
}
