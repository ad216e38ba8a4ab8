//! For each image, the containers that are ready or on their way.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gradefleet_fleet::settings::Isolation;

use super::session::Session;
use super::{Host, Starting};

pub(super) struct Shelves {
    pub host: Arc<Host>,
    /// How many are kept for an image in use.
    size: usize,
    by_image: Mutex<HashMap<String, VecDeque<Starting>>>,
}

impl Shelves {
    pub fn new(host: Arc<Host>, size: usize) -> Self {
        Self { host, size, by_image: Mutex::default() }
    }

    pub fn next(&self, image: &str) -> Option<Starting> {
        let mut shelves = self.lock();
        let shelf = shelves.entry(image.to_owned()).or_default();
        let ready = shelf.iter().position(Starting::is_finished);
        let next = shelf.remove(ready.unwrap_or(0));
        // Starting a container slows the job beside it, so that waits for the job's end if it can.
        if shelf.is_empty() && self.host.settings.isolation == Isolation::Fresh {
            self.refill(shelf, image, self.size.min(1));
        }
        next
    }

    /// `used` is wiped for the next submission, or else dropped.
    pub fn give_back(&self, image: &str, used: Option<Session>) {
        let mut shelves = self.lock();
        let shelf = shelves.entry(image.to_owned()).or_default();
        match (self.host.settings.isolation, used) {
            (Isolation::Fresh, _) => self.refill(shelf, image, self.size),
            (Isolation::Recycled, Some(used)) if shelf.len() < self.size => {
                shelf.push_back(self.recycle(image, used));
            }
            (Isolation::Recycled, _) => self.refill(shelf, image, self.size.min(1)),
        }
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    fn refill(&self, shelf: &mut VecDeque<Starting>, image: &str, count: usize) {
        shelf.extend((shelf.len()..count).map(|_| self.host.start(image)));
    }

    fn recycle(&self, image: &str, mut used: Session) -> Starting {
        let (host, image) = (self.host.clone(), image.to_owned());
        self.host.tasks.spawn(async move {
            let Err(reason) = used.recycle().await else { return Ok(used) };
            tracing::debug!("a container is replaced: {reason:#}");
            drop(used);
            host.start(&image).await?
        })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, VecDeque<Starting>>> {
        self.by_image.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
