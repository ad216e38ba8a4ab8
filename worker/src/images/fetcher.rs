//! Gets missing images in the background, each once however many jobs ask for it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bollard::Docker;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use gradefleet_engine::platform::PlatformError;
use gradefleet_fleet::settings::Settings;
use tokio::sync::Notify;

use super::stock::Recipe;
use super::{LONGEST_FETCH, cache, registry};

/// A job keeps its slot for this long while its image is being fetched.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);
/// A job that has given up its slot asks again after this long.
pub(crate) const RECHECK: Duration = Duration::from_secs(5);
/// A failure is kept until a job has come back for it, which may take long behind a backlog. It is
/// then kept a little longer, for the other jobs that have waited.
const UNREAD_FAILURE_LIFETIME: Duration = Duration::from_secs(600);
const READ_FAILURE_LIFETIME: Duration = RECHECK.saturating_mul(2);
/// Jobs keep coming back for a permanent image, so a failure to get one is kept longer once read.
const PERMANENT_IMAGE_FAILURE_LIFETIME: Duration = Duration::from_secs(30);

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

/// Why an image cannot be used now.
pub(crate) enum Absence {
    /// It takes longer to get than a job should wait.
    OnItsWay,
    NotFetched(PlatformError),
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
        Self { docker, permanent, state: Mutex::default(), pulled: Notify::new() }
    }

    /// Starts to get the image if it is missing, and says why a job cannot use it now.
    pub async fn absence_of(self: &Arc<Self>, image: &str) -> Option<Absence> {
        if self.is_present(image) {
            return None;
        }
        // A busy Docker may be slow even to say that it has the image, and that is no reason to leave.
        if super::exists(&self.docker, image).await.ok()? {
            self.forget_failure_after(image, Duration::ZERO);
            return None;
        }
        // Only the job that starts the fetch waits, or a class of them would fill every slot.
        let is_under_way = self.lock().fetches.contains_key(image);
        let patience = if is_under_way { Duration::ZERO } else { PATIENCE };
        match tokio::time::timeout(patience, self.fetch(image)).await {
            Ok(fetched) => fetched.err().map(Absence::NotFetched),
            Err(_) => Some(Absence::OnItsWay),
        }
    }

    /// Waits until the image is there, and notes that a job uses it.
    pub async fn take(self: &Arc<Self>, image: &str) -> Result<(), PlatformError> {
        if !self.is_present(image) {
            self.fetch(image).await?;
        }
        if let Some(usage) = self.lock().present.get_mut(image) {
            (usage.last, usage.has_served) = (Instant::now(), true);
        }
        Ok(())
    }

    /// Asks Docker even about an image that it has had, and gets the image if it is missing. Callers
    /// share one fetch, which goes on if nobody waits for it.
    pub async fn fetch(self: &Arc<Self>, image: &str) -> Result<(), PlatformError> {
        let start = || {
            let task = tokio::spawn(self.clone().run(image.to_owned()));
            let lost = |_| Err(PlatformError::Unavailable("an image was not fetched".into()));
            task.map(move |ended| ended.unwrap_or_else(lost)).boxed().shared()
        };
        let fetch = {
            let State { fetches, expiries, .. } = &mut *self.lock();
            for (expired, _) in expiries.extract_if(|_, time| *time <= Instant::now()) {
                fetches.remove(&expired);
            }
            fetches.entry(image.to_owned()).or_insert_with(start).clone()
        };
        fetch.await.inspect_err(|_| {
            let lifetime = match self.is_permanent(image) {
                true => PERMANENT_IMAGE_FAILURE_LIFETIME,
                false => READ_FAILURE_LIFETIME,
            };
            self.forget_failure_after(image, lifetime);
        })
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

    fn forget_failure_after(&self, image: &str, wait: Duration) {
        let latest = Instant::now() + wait;
        self.lock().expiries.entry(image.into()).and_modify(|time| *time = latest.min(*time));
    }

    fn is_permanent(&self, image: &str) -> bool {
        self.permanent.contains(image) || Recipe::of(image).is_some()
    }

    async fn run(self: Arc<Self>, image: String) -> Result<(), PlatformError> {
        let started = Instant::now();
        let fetched = tokio::time::timeout(LONGEST_FETCH, Box::pin(self.get(&image))).await;
        let fetched =
            fetched.unwrap_or_else(|_| Err(anyhow::anyhow!("{image} took too long to get")));
        // A failure of Docker itself is not kept, or it would outlast the outage.
        if fetched.is_err()
            && (started.elapsed() > PATIENCE || self.is_permanent(&image))
            && super::exists(&self.docker, &image).await.is_ok_and(|exists| !exists)
        {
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
        if is_new && !self.is_permanent(image) {
            cache::mark(&self.docker, image, &id).await?;
            self.pulled.notify_one();
        }
        Ok(())
    }

    fn is_present(&self, image: &str) -> bool {
        self.lock().present.contains_key(image)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
