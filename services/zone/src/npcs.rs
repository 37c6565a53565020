//! The NPC stage: moves the characters that have no client, and lets idle ones sleep.

use crate::state::ZoneState;
use throng_domain::WorldTime;

/// Moves each NPC whose turn it is up to `now`, with the same step as a player's.
pub(crate) fn move_npcs(zone: &mut ZoneState, now: WorldTime) {
    let turns = zone.npc_turns(now);
    let turns_if_seen = zone.npc_turns_if(true);
    let scene = zone.scene.get();
    for entity in zone.entities.awake(zone.ticks) {
        let has_turn = entity.is_npc() && zone.ticks >= entity.next_move_tick;
        if !has_turn || entity.is_frozen() || entity.has_left_world() {
            continue;
        }
        entity.next_move_tick = if entity.is_seen_from_afar() {
            turns_if_seen.next_move_tick(entity.id)
        } else {
            turns.next_move_tick(entity.id)
        };
        if now < zone.near_objects.settle_at {
            entity.character.wake();
        }
        let find_target = |target| scene.pose_of(target).copied();
        let stats = &mut zone.pending.stats;
        entity.has_changed |= entity
            .character
            .move_npc(&zone.world, now, find_target, stats);
    }
}

/// Lets every stage skip each NPC until it must next move or be published.
pub(crate) fn put_to_sleep(zone: &mut ZoneState, now: WorldTime) {
    zone.entities.put_to_sleep(zone.ticks, |entity| {
        if !entity.is_npc() || entity.is_frozen() || !entity.belongs_here {
            None
        } else if entity.character.is_idle() && now >= zone.near_objects.settle_at {
            Some(entity.next_refresh_tick)
        } else {
            Some(entity.next_refresh_tick.min(entity.next_move_tick))
        }
    });
}
