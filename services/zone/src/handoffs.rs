//! The handoff stage, and the other ways in which a zone gains or loses a character.
//!
//! Only an attach from a gateway makes a zone a character's authority. A character that should go
//! elsewhere is frozen, and waits for its gateway to detach it.

use crate::inputs;
use crate::state::ZoneState;
use crate::state::entity::{Entity, Status};
use crate::state::messages::{Attach, Leased};
use crate::state::output::{Clock, FinishedRecall};
use crate::state::publication::ground_point;
use crate::state::settings::HANDOFF_MARGIN_M;
use rustc_hash::FxHashSet;
use throng_authority::Character;
use throng_domain::messages::{self, AddressedInput, Detach, Recall, RefusalReason};
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_movement::Vec3;

/// A character is dropped after this long frozen, or with no word from its gateway.
const ABANDONED_AFTER: Duration = Duration::from_secs(3);
/// A zone on the wrong host keeps a new character for this long, so that two hosts which disagree
/// about placement do not pass it back and forth.
const MIN_STAY: Duration = Duration::from_secs(1);
/// How far the middle of a group of bodies may stray from its zone.
const BODY_MARGIN_M: f64 = 0.5;
/// A body that is farther out than this leaves its group.
const MAX_GROUP_MARGIN_M: f64 = 12.0;
/// A faster body is taken to be alone.
const MAX_GROUP_M_S: f64 = 5.0;
/// Spreads the move of a whole zone to another host over several ticks.
const MAX_EVICTIONS_PER_TICK: usize = 64;

/// Marks the characters that have crossed the zone's border, or that placement wants on another
/// actor. The snapshot stage sends their last record, and freezes them.
pub(crate) fn find_leavers(zone: &mut ZoneState, now: WorldTime) {
    let grid = zone.settings.grid();
    let mut leavers = 0;
    let mut leaving_bodies = Vec::new();
    for entity in zone.entities.awake(zone.ticks) {
        if entity.is_frozen() || !entity.has_been_published {
            continue;
        }
        let margin_m = if entity.is_body() {
            MAX_GROUP_MARGIN_M
        } else {
            HANDOFF_MARGIN_M
        };
        let has_crossed =
            entity.has_left_world() || !grid.is_near(zone.id, ground_point(&entity.pose), margin_m);
        let is_evicted = !entity.belongs_here
            && now >= entity.attached_at + MIN_STAY
            && leavers < MAX_EVICTIONS_PER_TICK;
        if has_crossed {
            // Its events so far took place in this zone's world.
            entity.report_events(now);
            let feet = entity.character.state().feet;
            entity.zone = grid.zone_at(entity.character.world(), [feet.x, feet.z]);
        }
        if has_crossed || is_evicted {
            entity.status = Status::Leaving;
            leavers += 1;
            leaving_bodies.extend(entity.is_body().then_some(entity.id));
        }
    }
    leaving_bodies.extend(find_leaving_groups(zone, now));
    if let Some(bodies) = &mut zone.bodies {
        bodies.hand_off(leaving_bodies);
    }
}

/// Marks and returns the bodies of each touching group whose middle has crossed the border. They go
/// to one zone together, since bodies in different zones cannot move each other.
fn find_leaving_groups(zone: &mut ZoneState, now: WorldTime) -> Vec<CharacterId> {
    let mut leavers = Vec::new();
    let Some(bodies) = &zone.bodies else {
        return leavers;
    };
    let grid = zone.settings.grid();
    let is_outside = |point: Vec3| !grid.is_near(zone.id, [point.x, point.z], BODY_MARGIN_M);
    let mut judged = FxHashSet::default();
    for (id, motion) in bodies.physics.awake() {
        if !is_outside(motion.centre) || judged.contains(&id) {
            continue;
        }
        let group = bodies.physics.group_of(id);
        judged.extend(group.iter().map(|&(id, _)| id));
        let middle = group.iter().map(|(_, it)| it.centre).sum::<Vec3>() / group.len() as f64;
        // The rest of a slow body's group may still be on its way here.
        let is_settling = |entity: &Entity| {
            now < entity.attached_at + MIN_STAY && motion.velocity.length() < MAX_GROUP_M_S
        };
        if !is_outside(middle) || zone.entities.get(CharacterId(id)).is_none_or(is_settling) {
            continue;
        }
        for (id, _) in group {
            if let Some(entity) = zone.entities.get_mut(CharacterId(id))
                && entity.status == Status::Active
                && entity.has_been_published
            {
                entity.report_events(now);
                entity.zone = grid.zone_at(zone.id.world, [middle.x, middle.z]);
                entity.status = Status::Leaving;
                leavers.push(entity.id);
            }
        }
    }
    leavers
}

/// Drops the characters whose gateways have neither sent an input nor detached them for long.
pub(crate) fn drop_abandoned(zone: &mut ZoneState, now: WorldTime) {
    let abandoned: Vec<_> = zone
        .entities
        .awake(zone.ticks)
        .filter(|entity| now >= entity.active_at + ABANDONED_AFTER + entity.extra_patience())
        .map(|entity| entity.id)
        .collect();
    for id in abandoned {
        if let Some(mut entity) = zone.entities.remove(id) {
            let record = entity.record(now);
            zone.pending.released.push(record);
        }
    }
}

/// Loads a character from its record, and applies the inputs that came after that.
pub(crate) fn attach(zone: &mut ZoneState, now: WorldTime, clock: Clock, message: Attach) {
    let attach = *message.attach;
    let id = attach.record.character;
    let epoch = attach.epoch;
    if zone
        .entities
        .get(id)
        .is_some_and(|held| held.epoch >= epoch)
    {
        return;
    }
    match load_character(zone, now, &attach) {
        Ok(character) => {
            let mut entity = Entity::new(now, zone.id, &zone.world, &attach, character);
            entity.belongs_here = zone.placement.wants(&entity, zone.id);
            entity.leased_until = message.leased_until;
            zone.entities.insert(entity);
        }
        Err(reason) => {
            zone.pending.release_without_record(id, epoch);
            zone.pending.replies.refuse(id, epoch, reason);
            return;
        }
    }
    let replayed = attach.inputs.len();
    for input in attach.inputs {
        let input = Leased {
            input: AddressedInput {
                character: id,
                epoch,
                input: Some(input),
                acknowledged_reports: None,
            },
            leased_until: message.leased_until,
        };
        inputs::apply_single(zone, now, clock, input, &message.destinations);
    }
    if let Some(trace) = attach.trace {
        zone.pending.spans.attached(id, trace, clock(), replayed);
    }
}

fn load_character(
    zone: &mut ZoneState,
    now: WorldTime,
    attach: &messages::Attach,
) -> Result<Character, RefusalReason> {
    let record = &attach.record;
    let login = attach.epoch.login;
    let loaded = Character::attach(
        &zone.world,
        record.character,
        login,
        &record.state,
        &attach.spawn,
        now,
    );
    let mut character = loaded.map_err(|error| {
        tracing::error!(character = record.character.0, %error, "cannot read a character's record");
        RefusalReason::UnreadableRecord
    })?;
    let is_new_login = record.epoch.login != login;
    if is_new_login && zone.overload.refuses_logins() {
        return Err(RefusalReason::Overloaded);
    }
    let time = zone.settings.input_time(now, attach.session_time);
    character.connect(&zone.world, attach.epoch, time, &mut zone.pending.stats);
    Ok(character)
}

/// Gives up a character that has moved to another zone, or has logged out.
pub(crate) fn detach(zone: &mut ZoneState, now: WorldTime, detach: Detach) {
    let is_meant = |entity: &Entity| entity.epoch == detach.epoch;
    let Some(mut entity) = zone.entities.remove_if(detach.character, is_meant) else {
        zone.pending
            .release_without_record(detach.character, detach.epoch);
        return;
    };
    let mut record = entity.record(now);
    if detach.is_logout {
        record = record.ended();
        if let Some(bodies) = &mut zone.bodies {
            bodies.physics.remove_body_and_wake(entity.id.0);
        }
        let last_pose = entity.pack_pose(now, &zone.world, true);
        entity.offer_far_pose(now, &last_pose.packed, &mut zone.pending.far_poses);
        zone.pending.packed_poses.push(last_pose);
    }
    zone.pending.released.push(record);
}

/// Gives up a character that a later session asks for, and tells the earlier session so.
pub(crate) fn recall(zone: &mut ZoneState, now: WorldTime, recall: Recall) {
    let is_older = |entity: &Entity| entity.epoch < recall.epoch;
    let mut leased_by = None;
    if let Some(mut entity) = zone.entities.remove_if(recall.character, is_older) {
        zone.pending
            .replies
            .refuse(entity.id, entity.epoch, RefusalReason::Superseded);
        if !entity.is_frozen() && now < entity.leased_until {
            leased_by = Some(entity.epoch.gateway);
        }
        // A new login may be in another world.
        if entity.epoch.login < recall.epoch.login {
            entity.character.leave_triggers();
        }
        let record = entity.record(now);
        zone.pending.released.push(record);
    }
    zone.pending
        .recalls
        .push(FinishedRecall { recall, leased_by });
}
