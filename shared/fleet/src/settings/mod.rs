//! Declares every setting with its default. `load` reads them from a file and the environment.

mod image_patterns;
mod load;
mod variable_names;

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use gradefleet_engine::language::{Definition, Language, Languages};
use gradefleet_engine::limits::Ceilings;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use url::Url;

pub use self::image_patterns::ImagePatterns;
pub use self::load::SettingsError;
use crate::request::Lane;

/// Declares a section, with each setting's type and default on one line.
macro_rules! section {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty = $default:expr),+ $(,)? }) => {
        #[derive(Debug, Clone, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$meta])* pub $field: $kind,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }
    };
}

section!(Settings {
    namespace: String = "gradefleet".into(),
    amqp: Amqp = Amqp::default(),
    redis: Redis = Redis::default(),
    database: Database = Database::default(),
    http: Http = Http::default(),
    auth: Auth = Auth::default(),
    quotas: Quotas = Quotas::default(),
    worker: Worker = Worker::default(),
    delivery: Delivery = Delivery::default(),
    sandbox: Sandbox = Sandbox::default(),
    /// The shipped languages, and those that the settings define.
    #[schemars(with = "BTreeMap<String, Definition>")]
    languages: Languages = Languages::shipped(),
    assets: Assets = Assets::default(),
    ai: Ai = Ai::default(),
    webhooks: BTreeMap<String, Webhook> = BTreeMap::new(),
    limits: Ceilings = Ceilings::default(),
    retention: Retention = Retention::default(),
    log: Log = Log::default(),
    telemetry: Telemetry = Telemetry::default(),
});

section!(Amqp { url: Secret = Secret("amqp://127.0.0.1:5672/%2f".into()) });

section!(Redis {
    url: Secret = Secret("redis://127.0.0.1:6379".into()),
    /// How many replicas must have a submission, a result or an assignment before it counts as
    /// stored.
    wait_for_replicas: u16 = 0,
});

section!(Database {
    /// PostgreSQL's address. Without it, Redis keeps the records. Workers never connect to it.
    url: Option<Secret> = None,
});

section!(Http {
    listen: String = "127.0.0.1:8000".into(),
    /// Lets a dispatcher without tokens listen beyond loopback.
    allow_unauthenticated: bool = false,
    #[serde(deserialize_with = "list")]
    cors_origins: Vec<Url> = Vec::new(),
    /// How long `POST /execute` waits for a worker.
    execute_wait_s: u32 = 60,
    /// How much memory the requests, replies and streams that are under way may take together.
    memory_mb: NonZeroU32 = const { NonZeroU32::new(320).unwrap() },
    /// How long a request waits for that memory, and how long a client may stall.
    patience_s: NonZeroU32 = const { NonZeroU32::new(30).unwrap() },
});

section!(Auth {
    #[serde(deserialize_with = "list")]
    staff_tokens: Vec<Secret> = Vec::new(),
    #[serde(deserialize_with = "list")]
    submit_tokens: Vec<Secret> = Vec::new(),
    /// The keys of HS256 tokens. `gradefleet token` signs with the first.
    #[serde(deserialize_with = "list")]
    signing_secrets: Vec<Secret> = Vec::new(),
    /// The address of an identity provider's public keys.
    jwks_url: Option<Url> = None,
    /// The `iss` that the provider's tokens must have.
    issuer: Option<String> = None,
});

// Each is for one user, and zero means no limit.
section!(Quotas {
    student_waiting: u64 = 10,
    student_per_minute: u64 = 20,
    /// This and the next hold for submissions that come with any token but a student's.
    waiting: u64 = 0,
    per_minute: u64 = 0,
});

section!(Worker {
    slots: NonZeroUsize = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
    #[serde(deserialize_with = "list")]
    lanes: Vec<Lane> = Lane::ALL.into(),
    /// The name that the dashboard shows. The default is the host's name.
    name: Option<String> = None,
});

section!(Delivery {
    lease_s: NonZeroU64 = const { NonZeroU64::new(15).unwrap() },
    max_attempts: NonZeroU32 = const { NonZeroU32::new(5).unwrap() },
    #[serde(deserialize_with = "list")]
    retry_delays_s: Vec<u32> = vec![1, 5, 15, 30],
    #[serde(deserialize_with = "list")]
    webhook_delays_s: Vec<u32> = vec![5, 30, 120, 600, 1800, 7200, 21_600, 43_200, 86_400, 86_400],
    rescue_after_s: NonZeroU64 = const { NonZeroU64::new(10).unwrap() },
});

section!(Sandbox {
    isolation: Isolation = Isolation::Auto,
    runtime: Option<String> = None,
    cpus: f64 = 1.0,
    /// How many containers are kept ready for each image in use. The default is `worker.slots`.
    warm: Option<usize> = None,
    /// How many are kept ready for all images together. The default is four times `warm`.
    max_warm: Option<usize> = None,
    sweep_after_s: NonZeroU64 = const { NonZeroU64::new(120).unwrap() },
    #[schemars(with = "BTreeMap<String, String>")]
    images: BTreeMap<Language, String> = BTreeMap::new(),
    #[schemars(with = "Vec<String>")]
    allowed_images: ImagePatterns = ImagePatterns::default(),
    /// How much room the images that a worker has pulled for assignments may take.
    image_cache_mb: u64 = 20_480,
});

section!(Assets {
    dir: Option<PathBuf> = None,
    s3: Option<S3> = None,
    cache_mb: u64 = 256,
    cache_s: u64 = 60,
    /// The largest asset.
    max_mb: u64 = 2048,
    /// The folder in which a worker keeps pushed and large assets.
    disk_cache_dir: Option<PathBuf> = None,
    disk_cache_mb: u64 = 4096,
});

section!(S3 {
    bucket: String = String::new(),
    endpoint: Option<String> = None,
    region: Option<String> = None,
    access_key_id: Option<String> = None,
    secret_access_key: Option<Secret> = None,
});

section!(Ai {
    /// This is `None` if it comes from an `OPENAI_BASE_URL` that cannot be used.
    base_url: Option<Url> = Url::parse("https://api.openai.com/v1").ok(),
    api_key: Option<Secret> = None,
    model: String = "gpt-6.1-terra".into(),
    protocol: AiProtocol = AiProtocol::Responses,
    timeout_s: NonZeroU64 = const { NonZeroU64::new(120).unwrap() },
});

section!(Webhook {
    url: Secret = Secret(String::new()),
    /// The keys that sign each call. There are several while one replaces another. Only dispatchers
    /// need them.
    #[serde(deserialize_with = "list")]
    secrets: Vec<Secret> = Vec::new(),
});

section!(Retention {
    // Zero days means for ever.
    files_days: u32 = 0,
    trails_days: u32 = 30,
    results_days: u32 = 0,
    events: NonZeroU64 = const { NonZeroU64::new(10_000).unwrap() },
    /// How much of Redis's memory the streams of finished work may take.
    history_mb: Option<u32> = None,
});

section!(Log {
    format: LogFormat = LogFormat::Text,
    filter: Option<String> = None,
});

section!(Telemetry {
    /// The address that serves metrics and probes. It asks for no token.
    listen: Option<String> = None,
    otlp_endpoint: Option<Url> = None,
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// Each submission gets a new container.
    Fresh,
    /// Another name for `auto`.
    Recycled,
    /// Each submission gets new namespaces and folders, in a container that stays.
    Nested,
    /// `nested` where Docker allows it, and otherwise `fresh`.
    Auto,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AiProtocol {
    Responses,
    ChatCompletions,
}

/// A value that must not reach a log.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<secret>")
    }
}

/// Reads a TOML list, or the comma-separated text that an environment variable holds.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    let mut value = config::Value::deserialize(input)?;
    if let config::ValueKind::String(text) = &value.kind {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        value = items.collect::<Vec<_>>().into();
    }
    value.try_deserialize().map_err(serde::de::Error::custom)
}

impl Auth {
    pub fn has_tokens(&self) -> bool {
        !(self.staff_tokens.is_empty() && self.submit_tokens.is_empty())
            || self.takes_signed_tokens()
    }

    pub fn takes_signed_tokens(&self) -> bool {
        !self.signing_secrets.is_empty() || self.jwks_url.is_some()
    }
}

impl Ai {
    /// Returns the model's address, or says why there is none.
    pub fn endpoint(&self) -> Result<&Url, &'static str> {
        self.base_url.as_ref().ok_or(
            "OPENAI_BASE_URL is not an address that starts with http:// or https://: \
             correct it, or set ai.base_url",
        )
    }
}

impl Delivery {
    pub fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_s.get())
    }

    pub fn rescue_after(&self) -> Duration {
        Duration::from_secs(self.rescue_after_s.get())
    }

    /// Returns the wait before the next attempt, when `failures` attempts failed before this one.
    /// The last delay repeats.
    pub fn retry_delay(&self, failures: u32) -> Duration {
        self.delays().take(failures as usize + 1).last().unwrap_or_default()
    }

    /// Rounds a wait up to one of the retry delays, because each length of delay needs a queue of
    /// its own.
    pub fn delay_covering(&self, wait: Duration) -> Duration {
        let covering = self.delays().filter(|&delay| delay >= wait).min();
        covering.or(self.delays().max()).unwrap_or_default().max(Duration::from_secs(1))
    }

    fn delays(&self) -> impl Iterator<Item = Duration> {
        self.retry_delays_s.iter().map(|&seconds| Duration::from_secs(seconds.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_retry_delay_repeats_and_waits_round_up() {
        let delivery = Delivery::default();
        let retries = [0, 1, 3, 9].map(|failures| delivery.retry_delay(failures).as_secs());
        let waits = [0, 2, 99].map(|s| delivery.delay_covering(Duration::from_secs(s)).as_secs());
        assert_eq!((retries, waits), ([1, 5, 30, 30], [1, 5, 30]));
    }
}
