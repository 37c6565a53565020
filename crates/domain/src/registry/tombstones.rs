//! How long deletions are remembered, and when a copy of the registry may have missed one.

use crate::time::WorldTime;
use std::time::Duration;

/// How long a removed character or a deleted world is remembered. No ticket lasts as long.
pub const TOMBSTONE_LIFE: Duration = Duration::from_secs(600);
/// Allows for clocks that differ, and for writes that reach the store late.
const MARGIN: Duration = Duration::from_secs(30);

/// Whether a copy that was last complete at `synced_at` may lack a tombstone that has since been
/// forgotten. `horizon` is when the newest forgotten tombstone was written.
pub fn may_have_missed(synced_at: WorldTime, horizon: WorldTime) -> bool {
    horizon > synced_at - MARGIN
}

/// Whether a copy is so old that it must be checked against the horizon before it is trusted.
pub fn is_outdated(synced_at: WorldTime, now: WorldTime) -> bool {
    may_have_missed(synced_at, now + MARGIN - TOMBSTONE_LIFE)
}
