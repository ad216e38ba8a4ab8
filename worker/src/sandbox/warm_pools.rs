//! Keeps a pool for each image of containers that are ready, or are being made ready.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::ensure;

use super::session::Session;
use super::{Host, StartingSession};

pub(super) struct WarmPools {
    pub host: Arc<Host>,
    /// How many containers are started in advance for an image that is in use.
    spare: usize,
    /// How many containers stay for an image, if sandboxes are nested in them.
    staying: usize,
    by_image: Mutex<HashMap<String, VecDeque<StartingSession>>>,
}

impl WarmPools {
    pub fn new(host: Arc<Host>, warm: usize, slots: usize) -> Self {
        let staying = if warm == 0 { slots } else { warm };
        Self { host, spare: warm, staying, by_image: Mutex::default() }
    }

    /// Adds a container that no job has used.
    pub fn keep(&self, image: &str, session: Session) {
        let ready = self.host.tasks.spawn(async { Ok(session) });
        self.lock().entry(image.to_owned()).or_default().push_back(ready);
    }

    pub fn next(&self, image: &str) -> Option<StartingSession> {
        let mut warm_pools = self.lock();
        let pool = warm_pools.entry(image.to_owned()).or_default();
        let ready = pool.iter().position(StartingSession::is_finished);
        let next = pool.remove(ready.unwrap_or(0));
        // Starting a container slows the job beside it, so most are started when a job has ended.
        if pool.is_empty() && !self.host.is_nested() {
            self.refill(pool, image, self.spare.min(1));
        }
        next
    }

    /// Takes back a container whose job has ended. It gets a new nested sandbox, or is replaced.
    pub fn release(&self, image: &str, used: Option<Session>) {
        let mut warm_pools = self.lock();
        let pool = warm_pools.entry(image.to_owned()).or_default();
        match used {
            _ if !self.host.is_nested() => self.refill(pool, image, self.spare),
            Some(used) if pool.len() < self.staying => pool.push_back(self.reuse(image, used)),
            _ => self.refill(pool, image, self.spare.min(1)),
        }
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    fn refill(&self, pool: &mut VecDeque<StartingSession>, image: &str, count: usize) {
        pool.extend((pool.len()..count).map(|_| self.host.start(image)));
    }

    fn reuse(&self, image: &str, mut used: Session) -> StartingSession {
        let (host, image) = (self.host.clone(), image.to_owned());
        self.host.tasks.spawn(async move {
            let replaced = async {
                ensure!(host.layer(&image).await?.image == used.image, "its image was rebuilt");
                used.replace_sandbox().await
            };
            let Err(reason) = replaced.await else { return Ok(used) };
            tracing::debug!("a container is replaced: {reason:#}");
            drop(used);
            host.start(&image).await?
        })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, VecDeque<StartingSession>>> {
        self.by_image.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
