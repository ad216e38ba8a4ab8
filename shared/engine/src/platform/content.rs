//! Holds the bytes that go into a sandbox. Large test data stays on disk, and is read in pieces.

use std::fmt::Debug;
use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

/// A file that the engine's caller keeps.
#[async_trait]
pub trait StoredFile: Debug + Send + Sync {
    fn size(&self) -> u64;

    /// Returns exactly `length` bytes.
    async fn read(&self, offset: u64, length: usize) -> io::Result<Bytes>;
}

#[derive(Debug, Clone)]
pub enum Content {
    InMemory(Bytes),
    Stored(Arc<dyn StoredFile>),
}

/// This is to [`Content`] what `&str` is to `String`.
#[derive(Debug, Clone, Copy)]
pub enum ContentRef<'a> {
    InMemory(&'a [u8]),
    Stored(&'a dyn StoredFile),
}

impl Content {
    /// Returns the first `max_bytes`, or all of it if it is shorter.
    pub async fn start(&self, max_bytes: usize) -> io::Result<Bytes> {
        let length = self.size().min(max_bytes as u64) as usize;
        match self {
            Self::InMemory(bytes) => Ok(bytes.slice(..length)),
            Self::Stored(file) => file.read(0, length).await,
        }
    }

    pub fn size(&self) -> u64 {
        ContentRef::from(self).size()
    }
}

impl ContentRef<'_> {
    pub const EMPTY: Self = Self::InMemory(&[]);

    pub fn size(self) -> u64 {
        match self {
            Self::InMemory(bytes) => bytes.len() as u64,
            Self::Stored(file) => file.size(),
        }
    }
}

impl<T: Into<Bytes>> From<T> for Content {
    fn from(bytes: T) -> Self {
        Self::InMemory(bytes.into())
    }
}

impl<'a> From<&'a Content> for ContentRef<'a> {
    fn from(content: &'a Content) -> Self {
        match content {
            Content::InMemory(bytes) => Self::InMemory(bytes),
            Content::Stored(file) => Self::Stored(&**file),
        }
    }
}
