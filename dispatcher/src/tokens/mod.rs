//! Checks the signature and the claims of a JSON Web Token.

mod key_set;

use gradefleet_engine::json::Field;
use gradefleet_fleet::identity::{AUDIENCE, Claims};
use gradefleet_fleet::settings::Auth;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::value::RawValue;

use self::key_set::KeySet;

/// Whoever has one token can try secrets at leisure, so a shorter one may be guessed.
const SAFE_SECRET_BYTES: usize = 32;
/// The issuer's clock may be this far ahead of ours.
const CLOCK_SKEW_S: u64 = 60;

pub(crate) struct TokenVerifier {
    secrets: Vec<DecodingKey>,
    provider: Option<KeySet>,
    issuer: Option<String>,
}

pub(crate) enum TokenError {
    /// The token is not signed with a known key, or is no JWT at all.
    Unknown,
    /// The signature is right, so the bearer may be told this cause.
    Invalid(String),
    /// The identity provider's keys could not be fetched.
    NoKeys,
}

impl TokenVerifier {
    pub fn new(auth: &Auth) -> anyhow::Result<Self> {
        let secrets = auth.signing_secrets.iter().map(|secret| secret.expose().as_bytes());
        if secrets.clone().any(|secret| secret.len() < SAFE_SECRET_BYTES) {
            tracing::warn!(
                "auth.signing_secrets has one of fewer than {SAFE_SECRET_BYTES} characters, which a \
                 student could guess: make one with `openssl rand -hex 32`"
            );
        }
        Ok(Self {
            secrets: secrets.map(DecodingKey::from_secret).collect::<Result<_, _>>()?,
            provider: auth.jwks_url.clone().map(KeySet::new).transpose()?,
            issuer: auth.issuer.clone(),
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Claims, TokenError> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| TokenError::Unknown)?;
        let mut rules = Validation::new(header.alg);
        rules.set_audience(&[AUDIENCE]);
        rules.set_required_spec_claims(&["exp", "aud"]);
        // The two cancel out for `exp`, so the leeway is only for `nbf`.
        (rules.leeway, rules.reject_tokens_expiring_in_less_than) = (CLOCK_SKEW_S, CLOCK_SKEW_S);
        rules.validate_nbf = true;
        if header.alg == Algorithm::HS256 {
            return read(token, &self.secrets, &rules);
        }
        if let Some(issuer) = &self.issuer {
            rules.set_issuer(&[issuer]);
            rules.required_spec_claims.insert("iss".into());
        }
        let provider = self.provider.as_ref().ok_or(TokenError::Unknown)?;
        read(token, &provider.keys_for(&header).await.ok_or(TokenError::NoKeys)?, &rules)
    }
}

/// Reads the claims of a token that any of the keys has signed.
fn read(token: &str, keys: &[DecodingKey], rules: &Validation) -> Result<Claims, TokenError> {
    for key in keys {
        let claims = match jsonwebtoken::decode::<Box<RawValue>>(token, key, rules) {
            Ok(decoded) => decoded.claims,
            Err(error) => match fault_in_claims(error.kind()) {
                Some(fault) => return Err(TokenError::Invalid(fault)),
                None => continue,
            },
        };
        let claims = Claims::format().read(&Field::root(&claims));
        return claims.map_err(|invalid| TokenError::Invalid(format!("in the token, {invalid}")));
    }
    Err(TokenError::Unknown)
}

fn fault_in_claims(error: &ErrorKind) -> Option<String> {
    Some(match error {
        ErrorKind::ExpiredSignature => "the token has expired".into(),
        ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
        ErrorKind::InvalidAudience => format!("the token's aud must be '{AUDIENCE}'"),
        ErrorKind::InvalidIssuer => "the token's iss is not that of auth.issuer".into(),
        ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
            format!("the token needs a valid {claim}")
        }
        _ => return None,
    })
}
