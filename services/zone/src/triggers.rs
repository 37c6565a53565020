//! The trigger stage: notes which trigger volumes each character has entered or left.
//!
//! A move sweeps the triggers by itself, so that a thin one catches a fast character. This stage
//! catches the rest, such as a trigger that appears around a character at rest.

use crate::state::ZoneState;
use throng_domain::WorldTime;

pub(crate) fn detect_crossings(zone: &mut ZoneState, now: WorldTime) {
    if zone.near_objects.take_change(now) {
        for entity in zone.entities.wake_all() {
            entity.has_changed = true;
        }
    }
    for entity in zone.entities.awake(zone.ticks) {
        if entity.must_be_published(zone.ticks) {
            entity.character.update_triggers(&zone.world, now);
        }
    }
}
