//! A cold start is the time in which stored NPCs return to their zones, after all gateways or all
//! hosts were gone.
//!
//! Until an NPC has returned no gateway names a host for it, so a search would seem complete
//! without it.

use throng_domain::{Duration, WorldTime};

/// If no more NPCs return for this long, the rest cannot: their level may have been taken away.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub(super) struct ColdStart {
    fewest_missing: usize,
    gives_up_at: WorldTime,
}

impl ColdStart {
    pub(super) const NEW: Self = Self {
        fewest_missing: usize::MAX,
        gives_up_at: WorldTime::NEVER,
    };

    /// Takes the number of NPCs that are still missing. Returns None once the cold start is over.
    pub(super) fn advance(self, now: WorldTime, missing: usize) -> Option<Self> {
        if missing == 0 {
            None
        } else if missing < self.fewest_missing {
            Some(Self {
                fewest_missing: missing,
                gives_up_at: now + GIVE_UP_AFTER,
            })
        } else {
            (now < self.gives_up_at).then_some(self)
        }
    }
}
