//! Signs webhook calls as the Standard Webhooks specification defines.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gradefleet_fleet::settings::Secret;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const MIN_KEY_BYTES: usize = 24;

/// Signs with every secret of a webhook, so that its receiver can change keys without a gap.
pub struct Signer(Vec<Hmac<Sha256>>);

impl Signer {
    /// Returns `None` if there is no secret, or if any secret is malformed.
    pub fn new(secrets: &[Secret]) -> Option<Self> {
        let keyed = |secret: &Secret| {
            let key =
                BASE64_STANDARD.decode(secret.expose().trim().strip_prefix("whsec_")?).ok()?;
            Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= MIN_KEY_BYTES)
        };
        let keys: Vec<_> = secrets.iter().map(keyed).collect::<Option<_>>()?;
        (!keys.is_empty()).then_some(Self(keys))
    }

    /// Returns the value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, timestamp: u64, body: &str) -> String {
        let signatures = self.0.iter().map(|key| {
            let mac = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        });
        Vec::from_iter(signatures).join(" ")
    }
}
