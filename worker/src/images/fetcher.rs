//! Gets missing images in the background, each once however many jobs ask for it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bollard::Docker;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use gradefleet_engine::language::Language;
use gradefleet_engine::platform::PlatformError;
use gradefleet_fleet::settings::Settings;
use tokio::sync::Notify;

use super::stock::Recipe;
use super::{LONGEST_FETCH, cache, registry};

/// A job keeps its slot for this long while its image is being fetched.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);
/// A job that has given up its slot asks again after this long.
pub(crate) const RECHECK: Duration = Duration::from_secs(5);
/// A slow failure is kept until a job has come back for it, which may take long behind a backlog. It is
/// then kept a little longer, for the other jobs that have waited.
const UNREAD_FAILURE_LIFETIME: Duration = Duration::from_secs(600);
const READ_FAILURE_LIFETIME: Duration = RECHECK.saturating_mul(2);

type Fetch = Shared<BoxFuture<'static, Result<(), PlatformError>>>;

pub(crate) struct Fetcher {
    docker: Docker,
    /// The operator's own choice of images, which are never removed.
    permanent: HashSet<String>,
    state: Mutex<State>,
    /// It is notified after each image that is pulled for an assignment.
    pub pulled: Notify,
}

#[derive(Default)]
struct State {
    fetches: HashMap<String, Fetch>,
    /// The times at which failed fetches are forgotten.
    expiries: HashMap<String, Instant>,
    /// The images that were there when they were last looked for.
    present: HashMap<String, Usage>,
}

#[derive(Clone)]
pub(crate) struct Usage {
    pub id: String,
    pub last: Instant,
    /// This is false from its pull until a job comes back for it.
    pub has_served: bool,
}

impl Fetcher {
    pub fn new(docker: Docker, settings: &Settings) -> Self {
        let of_languages = settings.languages.all().iter().map(|it| it.definition().image.clone());
        let permanent = of_languages.chain(settings.sandbox.images.values().cloned()).collect();
        let fetcher = Self { docker, permanent, state: Mutex::default(), pulled: Notify::new() };
        // Whoever opens a pool gets these first, so no job needs to ask Docker about them.
        for language in Language::CORE {
            let image = super::for_language(&settings.sandbox, language).to_owned();
            let usage = Usage { id: String::new(), last: Instant::now(), has_served: true };
            fetcher.lock().present.insert(image, usage);
        }
        fetcher
    }

    /// Returns true if the image is missing, and takes longer to get than a job should wait.
    pub async fn is_on_its_way(self: &Arc<Self>, image: &str) -> bool {
        // A busy Docker may be slow even to say that it has the image, and that is no reason to leave.
        let is_missing = !self.is_present(image)
            && super::exists(&self.docker, image).await.is_ok_and(|exists| !exists);
        if !is_missing {
            return false;
        }
        // Only the job that starts the fetch waits, or a class of them would fill every slot.
        let is_under_way = self.lock().fetches.contains_key(image);
        let patience = if is_under_way { Duration::ZERO } else { PATIENCE };
        tokio::time::timeout(patience, self.fetch(image)).await.is_err()
    }

    /// Waits until the image is there, and notes that a job uses it.
    pub async fn take(self: &Arc<Self>, image: &str) -> Result<(), PlatformError> {
        if !self.is_present(image)
            && let Err(failure) = self.fetch(image).await
        {
            let soon = Instant::now() + READ_FAILURE_LIFETIME;
            self.lock().expiries.entry(image.into()).and_modify(|time| *time = soon.min(*time));
            return Err(failure);
        }
        if let Some(usage) = self.lock().present.get_mut(image) {
            (usage.last, usage.has_served) = (Instant::now(), true);
        }
        Ok(())
    }

    /// Returns the fetch that is under way, or starts one. It goes on if nobody waits for it.
    pub fn fetch(self: &Arc<Self>, image: &str) -> Fetch {
        let start = || {
            let task = tokio::spawn(self.clone().run(image.to_owned()));
            let lost = |_| Err(PlatformError::Unavailable("an image was not fetched".into()));
            task.map(move |ended| ended.unwrap_or_else(lost)).boxed().shared()
        };
        let State { fetches, expiries, .. } = &mut *self.lock();
        for (expired, _) in expiries.extract_if(|_, time| *time <= Instant::now()) {
            fetches.remove(&expired);
        }
        fetches.entry(image.to_owned()).or_insert_with(start).clone()
    }

    /// Returns the names under which jobs know the image with this id, and how they have used it.
    pub fn usage_of(&self, id: &str) -> Vec<(String, Usage)> {
        let state = self.lock();
        let named = state.present.iter().filter(|(_, usage)| usage.id == id);
        named.map(|(name, usage)| (name.clone(), usage.clone())).collect()
    }

    pub fn forget(&self, image: &str) {
        self.lock().present.remove(image);
    }

    async fn run(self: Arc<Self>, image: String) -> Result<(), PlatformError> {
        let started = Instant::now();
        let fetched = tokio::time::timeout(LONGEST_FETCH, Box::pin(self.get(&image))).await;
        let fetched =
            fetched.unwrap_or_else(|_| Err(anyhow::anyhow!("{image} took too long to get")));
        if fetched.is_err() && started.elapsed() > PATIENCE {
            self.lock().expiries.insert(image, Instant::now() + UNREAD_FAILURE_LIFETIME);
        } else {
            self.lock().fetches.remove(&image);
        }
        fetched.map_err(|error| {
            tracing::warn!("{error:#}");
            let cause = crate::docker::first_line(&error);
            match registry::is_unknown(&error) {
                true => PlatformError::Refused(cause),
                false => PlatformError::Unavailable(cause),
            }
        })
    }

    async fn get(&self, image: &str) -> anyhow::Result<()> {
        let announce = |news: &str| {
            tracing::info!("{news}");
            // Somebody else may have removed it, and further jobs must not wait for it in their slots.
            self.forget(image);
        };
        let is_new = super::ensure(&self.docker, image, &announce).await?;
        let id = self.docker.inspect_image(image).await?.id.unwrap_or_default();
        let usage = Usage { id: id.clone(), last: Instant::now(), has_served: !is_new };
        self.lock().present.insert(image.to_owned(), usage);
        if is_new && Recipe::of(image).is_none() && !self.permanent.contains(image) {
            cache::mark(&self.docker, image, &id).await?;
            self.pulled.notify_one();
        }
        Ok(())
    }

    pub fn is_present(&self, image: &str) -> bool {
        self.lock().present.contains_key(image)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
