//! The publish stage: shows the zone's characters to others, and takes in its neighbours' ghosts.

use crate::state::ZoneState;
use crate::state::entity::Entity;
use crate::state::publication::Publication;
use rustc_hash::FxHashSet;
use std::sync::Arc;
use throng_domain::{Duration, WorldTime};
use throng_movement::Bounds;
use throng_replication::PackedPose;

/// An NPC's inputs come only once a second, so its lease is this much longer than a player's.
const NPC_EXTRA_LEASE: Duration = Duration::from_millis(2400);

/// Adds the far poses that the zone's players might see to the scene.
pub(crate) fn receive_far_poses(zone: &mut ZoneState, now: WorldTime, far: &[Arc<[PackedPose]>]) {
    if far.is_empty() {
        return;
    }
    let players = zone.entities.awake(zone.ticks).filter(|it| !it.is_npc());
    let parties: FxHashSet<_> = players.map(|it| it.character.appearance().party).collect();
    if !parties.is_empty() {
        for poses in far {
            zone.scene.add_far(now, poses, &parties);
        }
    }
}

/// Adds what neighbouring zones have published to the scene.
pub(crate) fn receive_ghosts(zone: &mut ZoneState, now: WorldTime, ghosts: Vec<Arc<Publication>>) {
    zone.pending.messages += ghosts.len();
    zone.scene.tracks_motion = zone.entities.has_bodies();
    for publication in ghosts {
        zone.scene.add(now, publication);
    }
    // Wanderers and sentries have nobody to notice, or to be seen overlapping by, until one is near.
    let is_in_sight = zone.scene.is_in_sight(now);
    let needs_scene = |entity: &Entity| {
        entity.is_observer()
            || (is_in_sight && entity.character.minds_others())
            || (zone.contacts.is_some() && entity.character.has_contact(&zone.world))
    };
    let has_observer = zone.entities.has_bodies_and_others()
        || (is_in_sight && zone.entities.has_bodies())
        || zone
            .entities
            .awake(zone.ticks)
            .any(|entity| needs_scene(entity));
    zone.scene.set_observed(now, has_observer);
}

/// Packs each character's pose, and readies the scene for the snapshots. Returns the
/// packed poses, for the neighbouring zones and for queries.
pub(crate) fn publish_poses(zone: &mut ZoneState, now: WorldTime) -> Arc<Publication> {
    let npc_turns = zone.npc_turns(now);
    let mut has_players = false;
    let mut observers = Bounds::default();
    zone.pending.packed_poses.reserve(zone.last_pose_count);
    for entity in zone.entities.awake(zone.ticks) {
        if !entity.must_be_published(zone.ticks) {
            continue;
        }
        let mut leased_until = entity.leased_until;
        if entity.is_npc() {
            leased_until += NPC_EXTRA_LEASE + entity.extra_patience();
            entity.next_refresh_tick = npc_turns.next_refresh_tick(entity.id);
        } else {
            has_players = true;
        }
        if entity.is_observer() {
            let feet = entity.character.state().feet;
            observers.min = observers.min.min(feet);
            observers.max = observers.max.max(feet);
        }
        let packed = entity.pack_pose(now, &zone.world, entity.is_gone());
        // Past its lease, the gateway may have given the character to another host.
        let is_leased = now < leased_until;
        if is_leased {
            entity.has_been_published = true;
            entity.offer_far_pose(now, &packed.packed, &mut zone.pending.far_poses);
            zone.pending.packed_poses.push(packed);
        } else if !entity.is_withheld {
            zone.pending.unpublished.push(entity.id);
        }
        entity.is_withheld = !is_leased;
        entity.has_changed = !is_leased;
    }
    zone.last_pose_count = zone.pending.packed_poses.len();
    let publication = Arc::new(Publication {
        source: zone.id,
        packed_poses: std::mem::take(&mut zone.pending.packed_poses),
        observers,
        is_unseen: !zone.scene.is_seen(now),
    });
    zone.scene.add(now, publication.clone());
    // With no player to write a snapshot for, the scene only has to drop those who have left.
    if has_players
        || zone
            .ticks
            .is_multiple_of(zone.settings.layout.tick_hz.into())
    {
        zone.scene.prepare(now, &zone.view_context);
    }
    publication
}
