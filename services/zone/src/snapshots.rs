//! The snapshot stage: writes each player's snapshot, and tells each character's gateway enough to
//! continue it in another zone.

use crate::state::ZoneState;
use crate::state::entity::{Entity, Status};
use crate::state::output::Clock;
use bytes::Bytes;
use throng_domain::messages::{PackedResult, RecordUpdate, TickResult};
use throng_domain::{Duration, WorldTime};
use throng_movement::World;
use throng_replication::Viewer;

/// A player's record is updated this often, and its gateway's log covers the time between. Longer
/// would lengthen that log, and the replay after a failover.
const RECORD_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) fn write_snapshots(zone: &mut ZoneState, now: WorldTime, clock: Clock) {
    let pending = &mut zone.pending;
    let snapshot = &mut zone.scratch;
    let mut entities = zone.entities.awake(zone.ticks).peekable();
    while let Some(entity) = entities.next() {
        if let Some(view) = entities.peek().and_then(|next| next.view.as_ref()) {
            view.prefetch();
        }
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
        let traced_from = (!entity.traces.is_empty()).then(&mut *clock);

        snapshot.clear();
        if let Some(viewer) = viewer(entity, &zone.world, now)
            && let Some(view) = &mut entity.view
        {
            view.write_snapshot(
                now,
                zone.scene.get(),
                &mut zone.view_context,
                viewer,
                snapshot,
            );
        }
        let has_record =
            needs_whole_record(entity) || entity.is_npc() || now >= entity.record_due_at;
        if has_record {
            entity.character.forget_old_commands(now);
            entity.record_due_at = now + RECORD_INTERVAL;
        }
        entity.has_new_input = false;

        if needs_whole_record(entity) {
            let result = whole_result(entity, now, snapshot);
            if result.is_frozen {
                pending.handoffs.push(result.record.clone());
            }
            if let Some(start) = traced_from {
                pending
                    .spans
                    .answered(entity.id, &result.traces, start..clock());
            }
            zone.results.push_single(result);
        } else {
            let result = PackedResult {
                character: entity.id,
                epoch: entity.epoch,
                sequence: entity.sequence,
                feet: entity.character.state().feet.to_array(),
                snapshot,
                record: has_record.then(|| record_update(entity, &mut zone.hot_state)),
            };
            zone.results.push_packed(zone.id, &result);
        }
    }
}

/// A player has a result in every tick. An NPC's record is sent only if there is news.
fn has_result(entity: &Entity) -> bool {
    !entity.is_npc()
        || entity.has_new_input
        || entity.outbox.has_unsent()
        || entity.status == Status::Leaving
}

/// The cold part of a state changes only by a command, and every command makes a report. So a
/// gateway that has acknowledged all reports under this epoch has the cold part too. Only a whole
/// record says whether a body is asleep.
fn needs_whole_record(entity: &Entity) -> bool {
    !entity.outbox.is_acknowledged()
        || !entity.traces.is_empty()
        || entity.status == Status::Leaving
        || entity.is_body()
}

/// Freezes a character that is leaving.
fn whole_result(entity: &mut Entity, now: WorldTime, snapshot: &[u8]) -> TickResult {
    let record = entity.record(now);
    entity.outbox.mark_sent();
    if entity.status == Status::Leaving {
        entity.freeze(now);
    }
    TickResult {
        record,
        feet: entity.character.state().feet.to_array(),
        snapshot: Bytes::copy_from_slice(snapshot),
        traces: std::mem::take(&mut entity.traces),
        is_frozen: entity.is_frozen(),
    }
}

fn record_update<'a>(entity: &Entity, hot_state: &'a mut Vec<u8>) -> RecordUpdate<'a> {
    let cold_bytes = entity.character.save_hot_part(hot_state);
    RecordUpdate {
        pose_time: entity.pose_stamp(),
        hot_state,
        cold_bytes: cold_bytes as u32,
    }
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
        party: entity.character.appearance().party,
        carrier: entity.carrier(),
        reply: entity.character.reply(world, now),
        effects: entity.character.coming_effects().to_vec(),
    })
}
