//! Signatures as Standard Webhooks defines them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gradefleet_fleet::settings::Secret;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const MIN_KEY_BYTES: usize = 24;

pub struct Signer(Vec<Hmac<Sha256>>);

impl Signer {
    /// `None` unless there is a secret and all are well formed.
    pub fn new(secrets: &[Secret]) -> Option<Self> {
        let keyed = |secret: &Secret| {
            let key =
                BASE64_STANDARD.decode(secret.expose().trim().strip_prefix("whsec_")?).ok()?;
            Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= MIN_KEY_BYTES)
        };
        let keys: Vec<_> = secrets.iter().map(keyed).collect::<Option<_>>()?;
        (!keys.is_empty()).then_some(Self(keys))
    }

    /// The value of `webhook-signature`.
    pub fn sign(&self, id: &str, timestamp: u64, body: &str) -> String {
        let signatures = self.0.iter().map(|key| {
            let mac = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        });
        Vec::from_iter(signatures).join(" ")
    }
}
