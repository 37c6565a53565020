//! What clients' recent actions say they were drawing, beyond the view time that a `Rewind` carries.
//!
//! A client draws doors and platforms at its own character's time, since that may stand on one, and other characters
//! somewhat earlier. A rider is drawn by both times at once, so a rewind needs the two.

use super::inquiries::{MAX_LEAD_US, MAX_REWIND_US};
use std::collections::BTreeMap;
use throng_rpc::v1::Action;

/// Platform times, by character and view time.
#[derive(Default)]
pub(super) struct ViewLog(BTreeMap<(u64, u64), u64>);

impl ViewLog {
    pub(super) fn note(&mut self, now_us: u64, character: u64, action: &Action) {
        // The client chooses both times, and may see a door no farther back than it may see a character.
        let earliest_us = now_us.saturating_sub(MAX_REWIND_US);
        let latest_us = now_us + MAX_LEAD_US;
        if (earliest_us..=latest_us).contains(&action.view_time_us) {
            self.0.insert(
                (character, action.view_time_us),
                action.platform_time_us.clamp(earliest_us, latest_us),
            );
        }
    }

    /// A view time that is no action's, as when a backend follows a projectile, gets the lead of the last one before it.
    pub(super) fn platform_time_us(&self, character: u64, view_time_us: u64) -> u64 {
        let earliest_us = view_time_us.saturating_sub(MAX_REWIND_US);
        match self
            .0
            .range((character, earliest_us)..=(character, view_time_us))
            .next_back()
        {
            Some((&(_, noted_us), platform_time_us)) => {
                platform_time_us + (view_time_us - noted_us)
            }
            None => view_time_us,
        }
    }

    pub(super) fn expire(&mut self, now_us: u64) {
        self.0
            .retain(|&(_, view_time_us), _| view_time_us + 2 * MAX_REWIND_US >= now_us);
    }
}
