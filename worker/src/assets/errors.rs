//! Tells whose fault an error of the asset store is.

use gradefleet_engine::platform::PlatformError;

const DENIED: &str = "it does not exist, or may not be read: S3 answers 403 for both unless the \
                      credentials have s3:ListBucket as well as s3:GetObject";

/// Students read the message, so the store's address and reply go only to the log.
pub(super) fn explain(error: object_store::Error) -> PlatformError {
    if let Some(remedy) = wrong_setting(&error) {
        tracing::info!("the asset store said: {error}");
        // The operator is at fault and not the assignment, so the submission can be sent again.
        return PlatformError::Unavailable(remedy.into());
    }
    let reply = error.to_string();
    let cause = match (&error, error_code(&reply)) {
        (object_store::Error::NotFound { .. }, _) => {
            return PlatformError::Refused("it does not exist".into());
        }
        // Another worker's clock or token may be sound, so these two are worth another attempt.
        (_, Some("RequestTimeTooSkewed")) => {
            "the asset store says that this machine's clock is wrong"
        }
        (_, Some("ExpiredToken")) => "the asset store says that the session token has expired",
        (object_store::Error::PermissionDenied { .. }, Some("AccessDenied")) => {
            tracing::info!("the asset store said: {reply}");
            return PlatformError::Refused(DENIED.into());
        }
        _ => "the asset store failed",
    };
    tracing::warn!("the asset store failed: {reply}");
    PlatformError::Unavailable(cause.into())
}

/// Says which setting S3 has rejected, if that is what the error means.
pub(super) fn wrong_setting(error: &object_store::Error) -> Option<&'static str> {
    const REGION: &str = "the bucket is in another region: correct assets.s3.region";
    let reply = error.to_string();
    match error_code(&reply) {
        Some(
            "PermanentRedirect"
            | "AuthorizationHeaderMalformed"
            | "InvalidRegion"
            | "IllegalLocationConstraintException",
        ) => Some(REGION),
        Some("NoSuchBucket" | "InvalidBucketName") => {
            Some("the bucket does not exist: correct assets.s3.bucket")
        }
        Some("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken") => Some(
            "the asset store rejects the credentials: correct assets.s3.access_key_id and \
             assets.s3.secret_access_key",
        ),
        // S3's redirect to another region has no location, and the library then drops its body.
        None if reply.contains("redirect without LOCATION") => Some(REGION),
        _ => None,
    }
}

/// The library gives S3's reply only as part of an error's text.
fn error_code(reply: &str) -> Option<&str> {
    Some(reply.split_once("<Code>")?.1.split_once("</Code>")?.0)
}
