//! Bounds the memory of the requests, replies and streams that are under way.
//!
//! Each kind has a pool of its own, so that no flood of one can stop another. Memory is given back when
//! the last copy of the bytes is dropped, which for a reply is when the socket has taken it.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::StatusCode;
use gradefleet_fleet::settings::Http;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::ApiError;

/// A body or a reply of up to this size is small.
pub(super) const SMALL_BYTES: usize = 128 * 1024;
/// While a body is worked on, it is also held split for the store, compressed, and as a message.
const COPIES_OF_A_BODY: usize = 3;
/// A reply's size is not known until it has been read from the store, so those reads are counted.
const CONCURRENT_READS: usize = 6;
/// Uploads wait in the temporary folder until they have been read.
const SPOOLED_KIB: u32 = 512 << 10;
/// Reading an upload takes a core, and may unpack more into that folder.
const CONCURRENT_UNPACKINGS: usize = 2;

pub(crate) struct Budget {
    pub(super) patience: Duration,
    receiving: Pool,
    working: Pool,
    /// Messages that wait for the broker, or for a worker's answer.
    outgoing: Pool,
    replies: Pool,
    small: Pool,
    large_events: Pool,
    small_events: Pool,
    reply_reads: Semaphore,
    stream_reads: Semaphore,
    spool: Pool,
    unpackings: Arc<Semaphore>,
}

/// Its permits are KiB.
struct Pool {
    free: Arc<Semaphore>,
    size: u32,
}

pub(super) type Share = OwnedSemaphorePermit;

struct Holding<T> {
    bytes: Vec<u8>,
    _share: T,
}

impl Budget {
    pub fn new(settings: &Http) -> Self {
        let sixteenths =
            |count: u32| Pool::of_kib(settings.memory_mb.get().saturating_mul(64 * count));
        Self {
            patience: Duration::from_secs(settings.patience_s.get().into()),
            receiving: sixteenths(5),
            working: sixteenths(3),
            outgoing: sixteenths(2),
            replies: sixteenths(3),
            small: sixteenths(1),
            large_events: sixteenths(1),
            small_events: sixteenths(1),
            reply_reads: Semaphore::new(CONCURRENT_READS),
            stream_reads: Semaphore::new(CONCURRENT_READS),
            spool: Pool::of_kib(SPOOLED_KIB),
            unpackings: Arc::new(Semaphore::new(CONCURRENT_UNPACKINGS)),
        }
    }

    pub(super) async fn for_receiving(&self, bytes: usize) -> Result<Share, ApiError> {
        self.patiently(self.receiving.take(bytes)).await
    }

    pub(super) async fn for_working_on(&self, bytes: usize) -> Result<Share, ApiError> {
        let pool = if bytes <= SMALL_BYTES { &self.small } else { &self.working };
        self.patiently(pool.take(bytes * COPIES_OF_A_BODY)).await
    }

    pub(super) async fn for_spooling(&self, bytes: usize) -> Result<Share, ApiError> {
        self.patiently(self.spool.take(bytes)).await
    }

    pub(super) async fn unpacking_turn(&self) -> Result<Share, ApiError> {
        Ok(self
            .patiently(self.unpackings.clone().acquire_owned())
            .await?
            .expect("it is never closed"))
    }

    pub(super) fn for_message(&self, bytes: usize) -> Option<Share> {
        self.outgoing.try_take(bytes)
    }

    /// Waits for room for a reply that cannot be read again.
    pub(super) async fn hold_reply(&self, bytes: Vec<u8>) -> Result<Bytes, ApiError> {
        let share = self.patiently(self.pool_for_reply(bytes.len()).take(bytes.len())).await?;
        Ok(holding(bytes, share))
    }

    /// Waits for a turn to read from the store on behalf of a stream.
    pub(super) async fn stream_turn(&self) -> Result<impl Send, ApiError> {
        self.patiently(self.stream_reads.acquire()).await
    }

    fn pool_for_reply(&self, bytes: usize) -> &Pool {
        if bytes <= SMALL_BYTES { &self.small } else { &self.replies }
    }

    /// Returns the reply that `read` makes, and whatever else it returns.
    pub(super) async fn reply<T, F>(&self, read: impl Fn() -> F) -> Result<(Bytes, T), ApiError>
    where
        F: Future<Output = Result<(Vec<u8>, T), ApiError>>,
    {
        self.load(&self.reply_reads, |bytes| self.pool_for_reply(bytes), read).await
    }

    /// Works like [`Self::reply`], for the next piece of a stream of events.
    pub(super) async fn events<T, F>(&self, read: impl Fn() -> F) -> Result<(Bytes, T), ApiError>
    where
        F: Future<Output = Result<(Vec<u8>, T), ApiError>>,
    {
        let pool_for =
            |bytes| if bytes <= SMALL_BYTES { &self.small_events } else { &self.large_events };
        self.load(&self.stream_reads, pool_for, read).await
    }

    /// Bytes for which there is no room are dropped and read again later, since nothing would bound
    /// the number of those that wait.
    async fn load<'a, T, F>(
        &self,
        reads: &Semaphore,
        pool_for: impl Fn(usize) -> &'a Pool,
        read: impl Fn() -> F,
    ) -> Result<(Bytes, T), ApiError>
    where
        F: Future<Output = Result<(Vec<u8>, T), ApiError>>,
    {
        let mut reserved = None;
        loop {
            let turn = self.patiently(reads.acquire()).await?;
            let (bytes, rest) = read().await?;
            drop(turn);
            let (size, pool) = (bytes.len(), pool_for(bytes.len()));
            if let Some(share) = reserved.or_else(|| pool.try_take(size)) {
                return Ok((holding(bytes, share), rest));
            }
            drop((bytes, rest));
            reserved = Some(self.patiently(pool.take(size)).await?);
        }
    }

    async fn patiently<T>(&self, wait: impl Future<Output = T>) -> Result<T, ApiError> {
        let busy = "the dispatcher is too busy; try again shortly";
        timeout(self.patience, wait)
            .await
            .map_err(|_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, busy))
    }
}

impl Pool {
    fn of_kib(size: u32) -> Self {
        Self { free: Arc::new(Semaphore::new(size as usize)), size }
    }

    /// What is larger than the whole pool gets it all, and so goes alone.
    fn permits_for(&self, bytes: usize) -> u32 {
        bytes.div_ceil(1024).min(self.size as usize) as u32
    }

    fn try_take(&self, bytes: usize) -> Option<Share> {
        self.free.clone().try_acquire_many_owned(self.permits_for(bytes)).ok()
    }

    async fn take(&self, bytes: usize) -> Share {
        let taken = self.free.clone().acquire_many_owned(self.permits_for(bytes)).await;
        taken.expect("a pool is never closed")
    }
}

/// Returns bytes that keep `share` until the last of them is dropped.
pub(super) fn holding(mut bytes: Vec<u8>, share: impl Send + 'static) -> Bytes {
    bytes.shrink_to_fit();
    Bytes::from_owner(Holding { bytes, _share: share })
}

impl<T> AsRef<[u8]> for Holding<T> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
