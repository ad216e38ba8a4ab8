//! Fetches and keeps an identity provider's public keys.

use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

/// A key that the provider withdraws is accepted for at most this long, unless the provider is away.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// Anyone can send a token with an unknown key, which must not flood the provider.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct KeySet {
    url: Url,
    http: reqwest::Client,
    fetched: RwLock<Option<Fetched>>,
    /// When the last fetch ended. It is locked during a fetch.
    last_try: Mutex<Option<Instant>>,
}

struct Fetched {
    at: Instant,
    /// Each key with its id.
    keys: Vec<(Option<String>, DecodingKey)>,
}

impl KeySet {
    pub fn new(url: Url) -> reqwest::Result<Self> {
        let http = reqwest::Client::builder().timeout(TIMEOUT).build()?;
        Ok(Self { url, http, fetched: RwLock::default(), last_try: Mutex::default() })
    }

    /// Returns the keys that may have signed a token, or `None` if the provider has never answered.
    pub async fn keys_for(&self, header: &Header) -> Option<Vec<DecodingKey>> {
        let turn = match self.known(header) {
            Some((keys, age)) if !keys.is_empty() && age < FRESH_FOR => return Some(keys),
            // One request renews old keys, and the others go on with them meanwhile.
            Some((keys, _)) if !keys.is_empty() => self.last_try.try_lock().ok(),
            _ => Some(self.last_try.lock().await),
        };
        if let Some(mut last_try) =
            turn.filter(|last| last.is_none_or(|at| at.elapsed() > LEAST_PAUSE))
        {
            // This is set before too, because a client that hangs up ends the fetch.
            *last_try = Some(Instant::now());
            match self.fetch().await {
                Ok(new) => {
                    *self.fetched.write().unwrap_or_else(PoisonError::into_inner) = Some(new)
                }
                Err(error) => {
                    tracing::warn!("auth.jwks_url: {:#}", anyhow::anyhow!(error.without_url()))
                }
            }
            *last_try = Some(Instant::now());
        }
        self.known(header).map(|(keys, _)| keys)
    }

    /// Returns the matching keys of the last fetch, and their age.
    fn known(&self, header: &Header) -> Option<(Vec<DecodingKey>, Duration)> {
        let fetched = self.fetched.read().unwrap_or_else(PoisonError::into_inner);
        let Fetched { at, keys } = fetched.as_ref()?;
        let matching = keys.iter().filter(|(id, key)| {
            key.family() == header.alg.family()
                && (header.kid.is_none() || id.is_none() || *id == header.kid)
        });
        Some((matching.map(|(_, key)| key.clone()).collect(), at.elapsed()))
    }

    async fn fetch(&self) -> reqwest::Result<Fetched> {
        // Keys are read one by one, since a provider may also list kinds that we do not know.
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<Value>,
        }
        let reply = self.http.get(self.url.clone()).send().await?.error_for_status()?;
        let keys = reply.json::<Document>().await?.keys.into_iter().filter_map(signing_key);
        Ok(Fetched { at: Instant::now(), keys: keys.collect() })
    }
}

/// A symmetric key is left out, because anyone who reads the set could sign with it.
fn signing_key(listed: Value) -> Option<(Option<String>, DecodingKey)> {
    let jwk: Jwk = serde_json::from_value(listed).ok()?;
    let key =
        DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
    let is_for_signing = jwk.common.public_key_use.is_none_or(|it| it == PublicKeyUse::Signature);
    is_for_signing.then_some((jwk.common.key_id, key))
}
