//! Removes from Redis what the record has erased or has let expire.
//!
//! A sweep takes many small steps, so that Redis is never held up for long. Redis counts them. If
//! it has gone back in time meanwhile, its count falls short, and the sweep does not count as done.

use chrono::{DateTime, Utc};

use super::Coordinator;
use crate::store::StoreError;
use crate::store::records::to_json;
use crate::store::redis_client::{ScriptCall, script};

const PAGE_SIZE: usize = 200;
/// A run's data moves only to places later in this list, so a sweep in this order misses none.
const PLACES: [&str; 4] = ["staged", "window", "results", "events"];

/// One pass over everything in Redis that belongs to a submission.
pub(in crate::store) struct Sweep<'a> {
    coordinator: &'a Coordinator,
    token: String,
    steps: u64,
    places_left: &'static [&'static str],
    /// Where the next page starts, unless it is the first of its place.
    cursor: Option<String>,
}

/// A staged run, an item of the window or an entry of a stream.
pub(in crate::store) struct Found {
    pub submission_id: u64,
    place: &'static str,
    handle: String,
}

impl Coordinator {
    /// Returns the number of the last tombstone that has been applied to Redis, or 0.
    pub(in crate::store) async fn swept_up_to(&self) -> Result<u64, StoreError> {
        let get = redis::Cmd::get(self.redis.key(&["swept-up-to"]));
        Ok(self.redis.query::<Option<u64>>(&get).await?.unwrap_or(0))
    }

    /// Starts a sweep, after seeing to it that the `banned` submissions cannot be staged behind it.
    pub(in crate::store) async fn start_sweep(
        &self,
        banned: &[u64],
    ) -> Result<Sweep<'_>, StoreError> {
        let token = uuid::Uuid::new_v4().to_string();
        let mut sweep =
            Sweep { coordinator: self, token, steps: 0, places_left: &PLACES, cursor: None };
        let banned = to_json(&Vec::from_iter(banned.iter().map(u64::to_string)));
        sweep.step(script!("start_sweep", "allow-oom")).with("banned", banned).run::<()>().await?;
        Ok(sweep)
    }

    /// Removes from the window the results and the trails that are older than the given times.
    pub(in crate::store) async fn expire_history(
        &self,
        results_before: Option<DateTime<Utc>>,
        trails_before: Option<DateTime<Utc>>,
    ) -> Result<(), StoreError> {
        let ms = |time: Option<DateTime<Utc>>| time.map_or(0, |time| time.timestamp_millis());
        let mut next = Some(0_u64);
        while let Some(from) = next {
            next = (self.redis.call(script!("expire_history", "allow-oom")))
                .with("results_before_ms", ms(results_before))
                .with("trails_before_ms", ms(trails_before))
                .with("from", from)
                .with("count", PAGE_SIZE)
                .run()
                .await?;
        }
        Ok(())
    }
}

impl<'a> Sweep<'a> {
    /// Lists more of what Redis holds. Returns `None` at the end.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Found>>, StoreError> {
        let &[place, ref later_places @ ..] = self.places_left else { return Ok(None) };
        let call = self.step(script!("list_for_sweep", "allow-oom")).with("place", place);
        let call = call.with("count", PAGE_SIZE).with_optional("cursor", self.cursor.take());
        let (page, cursor): (Vec<(String, u64)>, Option<String>) = call.run().await?;
        if cursor.is_none() {
            self.places_left = later_places;
        }
        self.cursor = cursor;
        let found = |(handle, submission_id)| Found { submission_id, place, handle };
        Ok(Some(page.into_iter().map(found).collect()))
    }

    /// Removes what a page has listed. A worker that is grading a removed run loses its lease.
    pub async fn remove(&mut self, found: &[Found]) -> Result<(), StoreError> {
        for batch in found.chunks(PAGE_SIZE) {
            let items = batch.iter().map(|it| (it.place, &it.handle, it.submission_id.to_string()));
            let call = self.step(script!("remove_erased", "allow-oom"));
            call.with("items", to_json(&Vec::from_iter(items))).run::<()>().await?;
        }
        Ok(())
    }

    /// Notes that the tombstones up to this number have been applied. Returns false, and notes
    /// nothing, if Redis has lost any step.
    pub async fn finish(mut self, last_tombstone: u64) -> Result<bool, StoreError> {
        let call = self.step(script!("finish_sweep", "allow-oom"));
        call.with("steps", self.steps).with("last_tombstone", last_tombstone).run().await
    }

    fn step(&mut self, script: &'static redis::Script) -> ScriptCall<'a> {
        self.steps += 1;
        self.coordinator.redis.call(script).with("sweep", &self.token)
    }
}
