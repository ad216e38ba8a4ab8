//! Keeps the images that were pulled for assignments within `sandbox.image_cache_mb`.

use std::time::Duration;

use bollard::errors::Error;

use super::warm_pools::WarmPools;
use crate::images::cache;

/// An image that has just been pulled stays for this long, so that the job that asked for it finds it.
const AWAITED_FOR: Duration = Duration::from_secs(120);

/// Removes the images that were used longest ago. Returns true if the rest are within the limit.
pub(super) async fn evict(warm_pools: &WarmPools) -> Result<bool, Error> {
    let host = &warm_pools.host;
    let pulled = cache::list(&host.docker).await?;
    let size = |bytes: i64| bytes.max(0) as u64;
    let total: u64 = pulled.iter().map(|image| size(image.size)).sum();
    let mut excess = total.saturating_sub(host.settings.image_cache_mb.saturating_mul(1 << 20));

    let mut pulled = Vec::from_iter(pulled.iter().map(|it| (it, host.images.usage_of(&it.id))));
    pulled.sort_by_key(|(_, names)| names.iter().map(|(_, usage)| usage.last).max());
    // The last one stays even if it alone is too large, or each of its jobs would pull it again.
    pulled.pop();
    let mut is_done = true;
    for (image, names) in pulled {
        if excess == 0 {
            break;
        } else if names.iter().any(|(_, it)| !it.has_served && it.last.elapsed() < AWAITED_FOR) {
            is_done = false;
            continue;
        }
        for (name, _) in &names {
            warm_pools.clear_image(name);
            host.forget_image(name).await;
        }
        let removed = cache::remove(&host.docker, image).await;
        // Our own containers take only a moment to go, and a newer image must not pay for that. Those of
        // another worker on the same Docker may stay.
        if removed.is_ok() || !names.is_empty() {
            excess = excess.saturating_sub(size(image.size));
        }
        match removed {
            Ok(()) => tracing::info!(id = image.id, "removed the least recently used image"),
            Err(error) => {
                tracing::debug!(id = image.id, "an image stays for now: {error}");
                is_done = false;
            }
        }
    }
    Ok(is_done)
}
