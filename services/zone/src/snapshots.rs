//! The snapshot stage: writes each player's snapshot, and each character's record for its gateway.

use crate::state::ZoneState;
use crate::state::entity::{Entity, Status};
use crate::state::output::Clock;
use bytes::Bytes;
use throng_domain::WorldTime;
use throng_domain::messages::TickResult;
use throng_movement::World;
use throng_replication::Viewer;

pub(crate) fn write_snapshots(zone: &mut ZoneState, now: WorldTime, clock: Clock) {
    let pending = &mut zone.pending;
    for entity in zone.entities.awake(zone.ticks) {
        // A gateway that has a record from this host tells queries to look here, so the record
        // waits until there is a pose to find.
        if entity.is_frozen() || !entity.has_been_published {
            continue;
        }
        entity.report_events(now);
        pending.shed_reports += entity.outbox.take_shed();
        if !has_result(entity) {
            continue;
        }
        let traces = std::mem::take(&mut entity.traces);
        let traced_from = (!traces.is_empty()).then(&mut *clock);

        let mut snapshot = Bytes::new();
        if let Some(viewer) = viewer(entity, &zone.world, now)
            && let Some(view) = &mut entity.view
        {
            let scene = zone.scene.get();
            snapshot = zone
                .arena
                .write(|out| view.write_snapshot(now, scene, &mut zone.view_context, viewer, out));
        }
        entity.character.forget_old_commands(now);
        let record = entity.record(now, &mut zone.arena);
        entity.has_new_input = false;
        entity.outbox.mark_sent();

        if entity.status == Status::Leaving {
            entity.freeze(now);
            pending.handoffs.push(record.clone());
        }
        if let Some(start) = traced_from {
            pending.spans.answered(entity.id, &traces, start..clock());
        }
        let batch = pending.replies.for_gateway(entity.epoch.gateway);
        batch.results.push(TickResult {
            record,
            snapshot,
            traces,
            is_frozen: entity.is_frozen(),
        });
    }
}

/// A player has a result in every tick. An NPC's record is sent only if there is news.
fn has_result(entity: &Entity) -> bool {
    !entity.is_npc()
        || entity.has_new_input
        || entity.outbox.has_unsent()
        || entity.status == Status::Leaving
}

/// The part of a snapshot that is about the player itself, above all the acknowledgement or the
/// correction of its moves. None if nothing is to be sent to a client from this zone.
fn viewer(entity: &mut Entity, world: &World, now: WorldTime) -> Option<Viewer> {
    if entity.is_npc() || entity.has_left_world() {
        return None;
    }
    Some(Viewer {
        character: entity.id,
        pose: entity.pose,
        team: entity.character.appearance().team,
        reply: entity.character.reply(world, now),
        effects: entity.character.coming_effects().to_vec(),
    })
}
