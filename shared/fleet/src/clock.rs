//! Times as they are shown. Leases and delays use Redis's clock instead.

/// UTC with microseconds and no zone suffix.
pub fn now() -> String {
    chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S%.6f").to_string()
}
