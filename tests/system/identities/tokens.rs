//! Tests which signed tokens are accepted, and for how long.

use axum::Json;
use axum::http::StatusCode;
use base64::prelude::*;
use gradefleet_fleet::clock::unix_seconds;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::two_courses;
use crate::probes::deploy::SERVERS_IMAGE;
use crate::probes::mock_server::MockServer;
use crate::probes::tokens::{SECRET, claims, signed};
use crate::probes::{docker, retrying};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE};

fn student_with(changes: Value) -> Value {
    let mut all = claims("1", "student", &["a"]).as_object().unwrap().clone();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    all.into()
}

#[tokio::test]
async fn a_token_needs_one_of_the_secrets_and_each_fault_in_its_claims_is_named() {
    let old = "an older secret that is on its way out";
    let fleet =
        Fleet::with_identities(&[("AUTH__SIGNING_SECRETS", &format!("{SECRET},{old}"))]).await;
    let now = unix_seconds();
    for (changes, secret) in [
        (json!({}), old),
        (
            json!({"aud": ["lms", "gradefleet"], "iat": null, "nbf": now + 20, "name": "any"}),
            SECRET,
        ),
        (json!({"sub": 1, "exp": now as f64 + 600.5}), SECRET),
    ] {
        let me = fleet.bearer(&signed(&student_with(changes), secret)).get("/me").await;
        assert_eq!(me, json!({"role": "student", "external_user_id": "1", "courses": ["a"]}));
    }
    for (changes, secret, cause) in [
        (json!({}), "another secret", "send a valid token"),
        (json!({"exp": now - 2}), SECRET, "expired"),
        (json!({"exp": null}), SECRET, "valid exp"),
        (json!({"nbf": now + 3600}), SECRET, "not valid yet"),
        (json!({"aud": "lms"}), SECRET, "aud must be"),
        (json!({"aud": null}), SECRET, "valid aud"),
        (json!({"sub": null}), SECRET, "sub is required"),
        (json!({"role": "submitter"}), SECRET, "role must be"),
        (json!({"courses": "a"}), SECRET, "courses must be a list"),
        (json!({"courses": [""]}), SECRET, "courses[0] must not be empty"),
    ] {
        let (status, reply) = fleet
            .bearer(&signed(&student_with(changes), secret))
            .send("GET /me", &Value::Null)
            .await;
        assert!(
            status == 401 && reply["detail"].as_str().unwrap().contains(cause),
            "{cause}: {reply}"
        );
    }
    let encoded = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let unsigned =
        format!("{}.{}.", encoded(json!({"alg": "none"})), encoded(claims("1", "admin", &[])));
    assert_eq!(fleet.bearer(&unsigned).status("GET /me").await, 401);
}

#[tokio::test]
async fn a_secret_alone_closes_the_api_and_a_signed_token_needs_a_database() {
    let fleet = Fleet::start(&[WITHOUT_DATABASE, ("AUTH__SIGNING_SECRETS", SECRET)]).await;
    assert_eq!(fleet.bearer("").status("GET /configs").await, 401);
    let (status, reply) =
        fleet.as_user("1", "staff", &["a"]).send("GET /configs", &Value::Null).await;
    assert!(status == 501 && reply["detail"].as_str().unwrap().contains("database.url"), "{reply}");
}

/// One of an identity provider's keys.
struct ProviderKey {
    header: Header,
    private: EncodingKey,
}

impl ProviderKey {
    async fn new(id: &str, algorithm: Algorithm) -> Self {
        let (script, read): (_, fn(&[u8]) -> _) = match algorithm {
            Algorithm::RS256 => {
                ("openssl genrsa 2048 | openssl rsa -traditional", EncodingKey::from_rsa_der)
            }
            _ => (
                "openssl ecparam -genkey -name prime256v1 | openssl pkcs8 -topk8 -nocrypt",
                EncodingKey::from_ec_der,
            ),
        };
        let script = format!("{script} -outform DER | base64 -w0");
        let der =
            docker(&["run", "--rm", "--network=none", SERVERS_IMAGE, "sh", "-c", &script]).await;
        let header = Header { kid: Some(id.into()), ..Header::new(algorithm) };
        Self { header, private: read(&BASE64_STANDARD.decode(der).unwrap()) }
    }

    fn public(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.private, self.header.alg).unwrap());
        jwk["kid"] = json!(self.header.kid);
        jwk
    }

    fn sign(&self, issuer: Value) -> String {
        jsonwebtoken::encode(&self.header, &student_with(json!({"iss": issuer})), &self.private)
            .unwrap()
    }
}

#[tokio::test]
async fn a_providers_keys_are_fetched_kept_through_its_outage_and_renewed_for_a_new_one() {
    let mut provider = MockServer::start().await;
    let fleet =
        Fleet::with_identities(&[("AUTH__JWKS_URL", &provider.url), ("AUTH__ISSUER", "campus")])
            .await;
    let (first, second) = (
        ProviderKey::new("1", Algorithm::RS256).await,
        ProviderKey::new("2", Algorithm::ES256).await,
    );
    let status = async |token: String| fleet.bearer(&token).status("GET /me").await;
    let accepted = async |key: &ProviderKey| {
        retrying("a key", async || (status(key.sign("campus".into())).await == 200).then_some(()))
            .await;
    };

    let down = async { provider.next().await.answer(StatusCode::BAD_GATEWAY) };
    assert_eq!(tokio::join!(status(first.sign("campus".into())), down).0, 503);
    let symmetric =
        json!({"kty": "oct", "kid": "3", "k": BASE64_URL_SAFE_NO_PAD.encode("published")});
    let keys = json!({"keys": [{"kty": "unheard of"}, symmetric, first.public()]});
    tokio::join!(accepted(&first), async { provider.next().await.answer(Json(keys)) });

    // Nothing answers now, so each of these is decided with the keys at hand.
    let impostor = ProviderKey::new("1", Algorithm::RS256).await.sign("campus".into());
    let refused = [
        first.sign("elsewhere".into()),
        first.sign(Value::Null),
        impostor,
        signed(&student_with(json!({})), "published"),
    ];
    for token in refused {
        assert_eq!(status(token).await, 401);
    }
    assert_eq!(status(first.sign("campus".into())).await, 200);
    assert!(provider.calls.is_empty());

    tokio::join!(accepted(&second), async {
        provider.next().await.answer(Json(json!({"keys": [second.public()]})))
    });
    drop(provider);
    assert_eq!(status(first.sign("campus".into())).await, 401);
}

#[tokio::test]
async fn revoking_ends_a_users_old_tokens_and_streams_but_not_new_ones() {
    let fleet = two_courses(&[]).await;
    let (admin, student) = (fleet.bearer("admin"), fleet.as_user("1", "student", &["a"]));
    let (teacher, undated) =
        (fleet.as_user("1", "admin", &[]), signed(&student_with(json!({"iat": null})), SECRET));
    student.hand_in("1", "a").await;
    let mut trail = student.follow("/submissions/1/events").await;

    admin.call("PUT /revocations/1", &Value::Null).await;
    let (renewed, other) =
        (fleet.as_user("1", "student", &["a"]), fleet.as_user("2", "student", &["a"]));
    for (caller, status) in [
        (&student, 401),
        (&teacher, 401),
        (&fleet.bearer(&undated), 401),
        (&renewed, 200),
        (&other, 200),
    ] {
        assert_eq!(caller.status("GET /me").await, status);
    }
    assert_eq!(trail.rest().await.len(), 1, "the stream ends although nothing was graded");
    admin.call("DELETE /users/1", &Value::Null).await;
    assert_eq!(student.status("GET /me").await, 401, "a revocation outlasts an erasure");
    admin.call("DELETE /revocations/1", &Value::Null).await;
    assert_eq!(student.status("GET /me").await, 200);
}

#[tokio::test]
async fn staff_revoke_only_students_and_only_in_their_own_courses() {
    let fleet = two_courses(&[]).await;
    let (staff, in_both) =
        (fleet.as_user("t", "staff", &["a"]), fleet.as_user("1", "student", &["a", "b"]));
    let (in_one, assistant) =
        (fleet.as_user("1", "student", &["a"]), fleet.as_user("1", "staff", &["a"]));
    assert_eq!(staff.status("PUT /revocations/1?course=b").await, 403);
    assert_eq!(staff.call("PUT /revocations/1", &Value::Null).await["courses"], json!(["a"]));

    assert_eq!([in_both.hand_in("1", "a").await.0, in_both.hand_in("1", "b").await.0], [404, 200]);
    assert_eq!([in_one.status("GET /me").await, assistant.status("GET /me").await], [401, 200]);
    fleet.bearer("admin").call("PUT /revocations/1", &Value::Null).await;
    staff.call("DELETE /revocations/1", &Value::Null).await;
    assert_eq!(in_one.status("GET /me").await, 401, "staff cannot lift an admin's ban");
}

#[tokio::test]
async fn a_stream_ends_when_its_token_expires() {
    let fleet = two_courses(&[]).await;
    fleet.bearer("admin").hand_in("1", "a").await;
    let brief = fleet.bearer(&signed(&student_with(json!({"exp": unix_seconds() + 8})), SECRET));
    assert_eq!(brief.follow("/submissions/1/events").await.rest().await.len(), 1);
}
