//! The ghost stage: packs the zone's characters for the other hosts whose players might see them.
//! The receiving host turns them back into a publication.

use crate::state::ZoneState;
use crate::state::messages::GhostTarget;
use crate::state::publication::{Publication, PublishedPose, ground_point};
use std::sync::Arc;
use throng_domain::HostId;
use throng_domain::messages::{GhostBatch, PackedGhost, ZoneGhosts};
use throng_movement::Bounds;
use throng_protocol::Pose;
use throng_replication::PackedPose;

/// A ghost's usual size, with a default appearance.
const GHOST_BYTES: usize = 64;

/// Gives each host one copy of each character that the players in its zones might see.
pub(crate) fn pack_ghosts(
    zone: &mut ZoneState,
    publication: &Publication,
    targets: &[GhostTarget],
) {
    let grid = zone.settings.grid();
    let reach_m = zone.settings.ghost_reach_m();
    let Bounds { min, max } = publication.observers;
    for GhostTarget { host, squares } in targets {
        let is_near = |point| {
            squares
                .iter()
                .any(|&square| grid.is_near(square, point, reach_m))
        };
        let mut in_reach = publication
            .packed_poses
            .iter()
            .filter(|pose| is_near(ground_point(&pose.packed.pose)) || is_near(pose.previous_point))
            .peekable();
        if in_reach.peek().is_none() {
            continue;
        }
        // A message without ghosts still tells the other host where the zone runs.
        let mut ghosts = Vec::new();
        if !publication.is_unseen {
            ghosts.reserve(publication.packed_poses.len() * GHOST_BYTES);
            for published in in_reach {
                write_ghost(&published.packed, &mut zone.scratch, &mut ghosts);
            }
        }
        let ghosts = ZoneGhosts {
            source: publication.source,
            ghosts: ghosts.into(),
            observers: min.is_finite().then(|| [min.to_array(), max.to_array()]),
        };
        zone.pending.ghosts.push((*host, ghosts));
    }
}

fn write_ghost(packed: &PackedPose, pose: &mut Vec<u8>, out: &mut Vec<u8>) {
    pose.clear();
    packed.pose.encode(pose);
    let ghost = PackedGhost {
        character: packed.character,
        epoch: packed.epoch,
        is_gone: packed.is_gone,
        pose,
        appearance: packed.appearance.as_deref().unwrap_or_default(),
    };
    ghost.write(out);
}

/// Another host's ghosts, as publications. The shell makes them on the thread that reads the
/// stream, so that the router does no work for each ghost.
pub struct ReceivedGhosts {
    pub(crate) sender: HostId,
    pub(crate) publications: Vec<Arc<Publication>>,
}

impl From<GhostBatch> for ReceivedGhosts {
    fn from(batch: GhostBatch) -> Self {
        Self {
            sender: batch.sender,
            publications: batch.zones.iter().map(unpack).map(Arc::new).collect(),
        }
    }
}

/// A ghost with a corrupt pose is left out.
fn unpack(zone: &ZoneGhosts) -> Publication {
    let mut packed_poses = Vec::with_capacity(PackedGhost::read_all(&zone.ghosts).count());
    for ghost in PackedGhost::read_all(&zone.ghosts) {
        let Ok(pose) = Pose::decode(ghost.pose) else {
            continue;
        };
        let mut packed = PackedPose::new(ghost.character, ghost.epoch, pose, ghost.is_gone);
        if !ghost.appearance.is_empty() {
            packed.appearance = Some(ghost.appearance.into());
        }
        packed_poses.push(PublishedPose {
            packed,
            previous_point: ground_point(&pose),
        });
    }
    Publication {
        source: zone.source,
        packed_poses,
        observers: Bounds::around(zone.observers.into_iter().flatten().map(Into::into)),
        is_unseen: false,
    }
}
