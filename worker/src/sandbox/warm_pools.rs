//! Keeps a pool for each kind of container, of those that are ready or are being made ready.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::ensure;
use indexmap::IndexMap;

use super::host::ContainerKind;
use super::session::Session;
use super::{Host, StartingSession};

/// By default, this many kinds can each have a full pool.
const FULL_POOLS: usize = 4;

type WarmPool = VecDeque<StartingSession>;

pub(super) struct WarmPools {
    pub host: Arc<Host>,
    /// How many containers are started in advance for a kind that is in use.
    spare: usize,
    /// How many containers stay for a kind, if sandboxes are nested in them.
    staying: usize,
    /// How many containers all pools may hold together.
    most: usize,
    /// The kind that was used longest ago comes first.
    by_kind: Mutex<IndexMap<ContainerKind, WarmPool>>,
}

impl WarmPools {
    pub fn new(host: Arc<Host>, warm: usize, slots: usize) -> Self {
        let staying = if warm == 0 { slots } else { warm };
        let most = host.settings.max_warm.unwrap_or(FULL_POOLS * staying);
        Self { host, spare: warm.min(most), staying, most, by_kind: Mutex::default() }
    }

    /// Adds a container that no job has used.
    pub fn keep(&self, kind: &ContainerKind, session: Session) {
        self.change(kind, |pool| pool.push_back(self.host.tasks.spawn(async { Ok(session) })));
    }

    pub fn next(&self, kind: &ContainerKind) -> Option<StartingSession> {
        self.change(kind, |pool| {
            let ready = pool.iter().position(StartingSession::is_finished);
            let next = pool.remove(ready.unwrap_or(0));
            // Starting a container slows the job beside it, so most are started when a job has ended.
            if pool.is_empty() && !self.host.is_nested() {
                self.refill(pool, kind, self.spare.min(1));
            }
            next
        })
    }

    /// Takes back a container whose job has ended. It gets a new nested sandbox, or is replaced.
    pub fn release(&self, kind: &ContainerKind, used: Option<Session>) {
        self.change(kind, |pool| match used {
            _ if !self.host.is_nested() => self.refill(pool, kind, self.spare),
            Some(used) if pool.len() < self.staying => pool.push_back(self.reuse(kind, used)),
            _ => self.refill(pool, kind, self.spare.min(1)),
        });
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    pub fn clear_image(&self, image: &str) {
        self.lock().retain(|kind, _| kind.image != image);
    }

    /// Changes one pool, and then makes room at the cost of those that were used longest ago.
    fn change<T>(&self, kind: &ContainerKind, change: impl FnOnce(&mut WarmPool) -> T) -> T {
        let mut pools = self.lock();
        let mut pool = pools.shift_remove(kind).unwrap_or_default();
        let result = change(&mut pool);
        pools.insert(kind.clone(), pool);
        let mut excess = pools.values().map(WarmPool::len).sum::<usize>().saturating_sub(self.most);
        pools.retain(|_, pool| {
            let removed = excess.min(pool.len());
            pool.truncate(pool.len() - removed);
            excess -= removed;
            !pool.is_empty()
        });
        result
    }

    fn refill(&self, pool: &mut WarmPool, kind: &ContainerKind, count: usize) {
        pool.extend((pool.len()..count).map(|_| self.host.start(kind)));
    }

    fn reuse(&self, kind: &ContainerKind, mut used: Session) -> StartingSession {
        let (host, kind) = (self.host.clone(), kind.clone());
        self.host.tasks.spawn(async move {
            let replaced = async {
                let layer = host.layer(&kind.image).await?;
                ensure!(layer.image == used.layer.image, "its image was rebuilt");
                used.replace_sandbox().await
            };
            let Err(reason) = replaced.await else { return Ok(used) };
            tracing::debug!("a container is replaced: {reason:#}");
            drop(used);
            host.start(&kind).await?
        })
    }

    fn lock(&self) -> MutexGuard<'_, IndexMap<ContainerKind, WarmPool>> {
        self.by_kind.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
