//! The trigger stage: notes which trigger volumes each character has entered or left.
//!
//! A move sweeps the triggers by itself, so that a thin one catches a fast character. This stage
//! catches the rest, such as a trigger that appears around a character at rest.

use crate::state::{ZoneState, objects};
use std::sync::Arc;
use throng_domain::WorldTime;
use throng_movement::{Object, Triggers, World};

pub(crate) fn detect_crossings(zone: &mut ZoneState) {
    for entity in zone.entities.awake(zone.ticks) {
        if entity.must_be_published(zone.ticks) {
            entity.character.update_triggers(&zone.world);
        }
    }
}

/// Gives every character the present triggers, if any has changed. Far ones count too, since a
/// teleport may lead into one. Only a change near the zone wakes its characters.
pub(crate) fn refresh(zone: &mut ZoneState, now: WorldTime) {
    let has_near_change = now >= zone.near_objects_change_at;
    if now < zone.triggers_change_at && !has_near_change {
        return;
    }
    let bounds = zone.settings.character_bounds(zone.id);
    zone.triggers_change_at = next_change(&zone.world, now, objects::has_trigger);
    zone.triggers = Arc::new(Triggers::new(&zone.world, now.as_micros(), bounds));
    for entity in zone.entities.iter_mut() {
        entity.character.set_triggers(&zone.triggers);
    }
    if has_near_change {
        zone.near_objects_change_at =
            next_change(&zone.world, now, |object| objects::reaches(object, &bounds));
        for entity in zone.entities.wake_all() {
            entity.has_changed = true;
        }
    }
}

fn next_change(world: &World, now: WorldTime, counts: impl Fn(&Object) -> bool) -> WorldTime {
    let changes_us = world
        .objects()
        .filter(|(_, object)| counts(object))
        .filter_map(|(_, object)| object.next_change_us(now.as_micros()));
    changes_us
        .min()
        .map_or(WorldTime::NEVER, WorldTime::from_micros)
}
