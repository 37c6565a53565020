//! The view log keeps what clients' recent actions say they were drawing, in addition to the view
//! time that a `Rewind` carries.
//!
//! A client draws doors and platforms at its own character's time, since that may stand on one, and
//! other characters somewhat earlier. A rider is drawn by both times at once, so a rewind needs the
//! two.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use throng_domain::{Action, CharacterId, Duration, WorldTime};

const MAX_REWIND: Duration = Duration::from_secs(1);
/// How far a client's clock may be ahead of this director's.
const MAX_LEAD: Duration = Duration::from_millis(100);

/// The times to which a query may rewind.
pub(crate) fn rewind_range(now: WorldTime) -> RangeInclusive<WorldTime> {
    now - MAX_REWIND..=now + MAX_LEAD
}

/// Platform times, by character and view time.
#[derive(Default)]
pub(crate) struct ViewLog(BTreeMap<(CharacterId, WorldTime), WorldTime>);

impl ViewLog {
    pub(super) fn note(&mut self, now: WorldTime, character: CharacterId, action: &Action) {
        // The client chooses both times, and may see a door no farther back than it may see a
        // character.
        let allowed = rewind_range(now);
        if allowed.contains(&action.view_time) {
            let platform_time = action.platform_time.clamp(*allowed.start(), *allowed.end());
            self.0.insert((character, action.view_time), platform_time);
        }
    }

    /// A view time that no action had, as when a backend follows a projectile, gets the lead of the
    /// last action before it.
    pub(crate) fn platform_time(&self, character: CharacterId, view_time: WorldTime) -> WorldTime {
        let recent = (character, view_time - MAX_REWIND)..=(character, view_time);
        match self.0.range(recent).next_back() {
            Some((&(_, noted), &platform_time)) => platform_time + (view_time - noted),
            None => view_time,
        }
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.0
            .retain(|&(_, view_time), _| view_time + 2 * MAX_REWIND >= now);
    }
}
