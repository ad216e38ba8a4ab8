//! Keeps a pool for each image of containers that are ready, or are being started or wiped.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gradefleet_fleet::settings::Isolation;

use super::session::Session;
use super::{Host, StartingSession};

pub(super) struct WarmPools {
    pub host: Arc<Host>,
    /// How many containers are kept for an image that is in use.
    size: usize,
    by_image: Mutex<HashMap<String, VecDeque<StartingSession>>>,
}

impl WarmPools {
    pub fn new(host: Arc<Host>, size: usize) -> Self {
        Self { host, size, by_image: Mutex::default() }
    }

    pub fn next(&self, image: &str) -> Option<StartingSession> {
        let mut warm_pools = self.lock();
        let pool = warm_pools.entry(image.to_owned()).or_default();
        let ready = pool.iter().position(StartingSession::is_finished);
        let next = pool.remove(ready.unwrap_or(0));
        // Starting a container slows the job beside it, so most are started when a job has ended.
        if pool.is_empty() && self.host.settings.isolation == Isolation::Fresh {
            self.refill(pool, image, self.size.min(1));
        }
        next
    }

    /// Takes back a container whose job has ended. It is wiped for the next one, or else replaced.
    pub fn release(&self, image: &str, used: Option<Session>) {
        let mut warm_pools = self.lock();
        let pool = warm_pools.entry(image.to_owned()).or_default();
        match (self.host.settings.isolation, used) {
            (Isolation::Fresh, _) => self.refill(pool, image, self.size),
            (Isolation::Recycled, Some(used)) if pool.len() < self.size => {
                pool.push_back(self.recycle(image, used));
            }
            (Isolation::Recycled, _) => self.refill(pool, image, self.size.min(1)),
        }
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    fn refill(&self, pool: &mut VecDeque<StartingSession>, image: &str, count: usize) {
        pool.extend((pool.len()..count).map(|_| self.host.start(image)));
    }

    fn recycle(&self, image: &str, mut used: Session) -> StartingSession {
        let (host, image) = (self.host.clone(), image.to_owned());
        self.host.tasks.spawn(async move {
            let Err(reason) = used.recycle().await else { return Ok(used) };
            tracing::debug!("a container is replaced: {reason:#}");
            drop(used);
            host.start(&image).await?
        })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, VecDeque<StartingSession>>> {
        self.by_image.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
