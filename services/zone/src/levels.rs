//! The level stage: takes the zone's characters over to a new version of its level. Players change
//! over by their own moves, so this is for NPCs, bodies, and players who have made none in time.

use crate::state::ZoneState;
use crate::state::output::Clock;
use throng_domain::{Duration, WorldTime};

/// A tick spends about this long on it. Those that are left stand still until a later one.
const BUDGET: Duration = Duration::from_millis(1);

pub(crate) fn catch_up(zone: &mut ZoneState, now: WorldTime, clock: Clock) {
    if zone.behind_level.is_empty() {
        return;
    }
    let deadline = clock() + BUDGET;
    while let Some(id) = zone.behind_level.pop() {
        if let Some(entity) = zone.entities.get_mut(id).filter(|it| it.is_simulated()) {
            let stats = &mut zone.pending.stats;
            entity
                .character
                .catch_up_with_level(&zone.world, now, stats);
            entity.next_move_tick = 0;
            entity.has_changed = true;
            entity.has_new_input = true;
            entity.expedite_record();
        }
        if clock() >= deadline {
            break;
        }
    }
}
