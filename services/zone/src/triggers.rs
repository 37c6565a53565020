//! The trigger stage: notes which trigger volumes each character has entered or left.
//!
//! A move sweeps the triggers by itself, so that a thin one catches a fast character. This stage
//! catches the rest, such as a trigger that appears around a character at rest.

use crate::state::ZoneState;
use std::sync::Arc;
use throng_domain::WorldTime;
use throng_movement::Triggers;

pub(crate) fn detect_crossings(zone: &mut ZoneState) {
    for entity in zone.entities.awake(zone.ticks) {
        if entity.must_be_published(zone.ticks) {
            entity.character.update_triggers(&zone.world);
        }
    }
}

/// Gives every character the zone's present triggers, if any object has changed.
pub(crate) fn refresh(zone: &mut ZoneState, now: WorldTime) {
    if now < zone.triggers_change_at {
        return;
    }
    let now_us = now.as_micros();
    let changes_us = zone
        .world
        .objects()
        .filter_map(|(_, object)| object.next_change_us(now_us));
    zone.triggers_change_at = changes_us
        .min()
        .map_or(WorldTime::NEVER, WorldTime::from_micros);
    let bounds = zone.settings.character_bounds(zone.id);
    zone.triggers = Arc::new(Triggers::new(&zone.world, now_us, bounds));
    for entity in zone.entities.wake_all() {
        entity.character.set_triggers(&zone.triggers);
        entity.has_changed = true;
    }
}
