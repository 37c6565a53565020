//! Notices when stored NPCs have yet to return to their zones, after all gateways or all hosts were gone.
//!
//! Until then no gateway names a host for them, so a search would pass for whole without them.

use super::Game;
use throng_rpc::cluster::fact::Body;

/// If no more return for this long, the rest cannot: their level may have been taken away.
const PATIENCE_US: u64 = 3_000_000;

#[derive(Clone, Copy)]
pub(super) struct ColdStart {
    fewest_missing: usize,
    gives_up_at_us: u64,
}

impl ColdStart {
    pub(super) const BEGUN: Self = Self {
        fewest_missing: usize::MAX,
        gives_up_at_us: u64::MAX,
    };
}

impl Game {
    pub(super) fn awaits_stored_npcs(&self) -> bool {
        self.cold_start.is_some()
            && (!self.has_read_facts() || self.missing_npcs().next().is_some())
    }

    pub(super) fn poll_cold_start(&mut self, now_us: u64) {
        if !self.has_hosts {
            self.cold_start = Some(ColdStart::BEGUN);
        }
        let Some(ColdStart {
            fewest_missing,
            gives_up_at_us,
        }) = self.cold_start
        else {
            return;
        };
        // Nobody adopts a dead gateway's NPCs while it is still listed.
        let are_all_linked = self
            .listed
            .iter()
            .flatten()
            .all(|gateway| self.links.contains_key(gateway));
        if !(self.has_hosts && self.has_read_facts() && are_all_linked) || self.links.is_empty() {
            self.cold_start = Some(ColdStart::BEGUN);
            return;
        }
        let missing = self.missing_npcs().count();
        if missing == 0 || (missing >= fewest_missing && now_us >= gives_up_at_us) {
            self.cold_start = None;
        } else if missing < fewest_missing {
            self.cold_start = Some(ColdStart {
                fewest_missing: missing,
                gives_up_at_us: now_us + PATIENCE_US,
            });
        }
    }

    fn missing_npcs(&self) -> impl Iterator<Item = u64> {
        let births = self
            .facts()
            .characters()
            .filter(|fact| matches!(fact.body, Some(Body::Birth(_))));
        births
            .map(|fact| fact.key().id)
            .filter(|&npc| !self.roll.is_served(npc))
    }
}
