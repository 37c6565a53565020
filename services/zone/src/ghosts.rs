//! The ghost stage: packs the zone's characters for the other hosts whose players might see them.
//! The receiving host turns them back into a publication.

use crate::state::ZoneState;
use crate::state::messages::GhostTarget;
use crate::state::publication::{Publication, PublishedPose, ground_point};
use bytes::Bytes;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use throng_domain::messages::{FULL_BUFFER_BYTES, GhostBatch, PackedGhost, ZoneGhosts};
use throng_domain::{HostId, PartyId, WorldId};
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
        let mut writer = GhostWriter::default();
        if !publication.is_unseen {
            let expected_bytes = publication.packed_poses.len() * GHOST_BYTES;
            writer.buffer.reserve(expected_bytes);
            for published in in_reach {
                writer.write(&published.packed);
            }
        }
        for ghosts in writer.finish() {
            let ghosts = ZoneGhosts {
                source: publication.source,
                ghosts,
                observers: min.is_finite().then(|| [min.to_array(), max.to_array()]),
            };
            zone.pending.ghosts.push((*host, ghosts));
        }
    }
}

/// Packs ghosts into buffers, each of which fits a message.
#[derive(Default)]
pub(crate) struct GhostWriter {
    full_buffers: Vec<Bytes>,
    buffer: Vec<u8>,
    /// Kept only for its memory.
    pose: Vec<u8>,
}

impl GhostWriter {
    pub(crate) fn write(&mut self, packed: &PackedPose) {
        if self.buffer.len() >= FULL_BUFFER_BYTES {
            let full = std::mem::take(&mut self.buffer);
            self.full_buffers.push(full.into());
        }
        self.pose.clear();
        packed.pose.encode(&mut self.pose);
        let ghost = PackedGhost {
            character: packed.character,
            epoch: packed.epoch,
            is_gone: packed.is_gone,
            pose: &self.pose,
            appearance: packed.appearance.as_deref().unwrap_or_default(),
        };
        ghost.write(&mut self.buffer);
    }

    /// One buffer at least.
    pub(crate) fn finish(self) -> impl Iterator<Item = Bytes> {
        self.full_buffers.into_iter().chain([self.buffer.into()])
    }
}

/// Another host's ghosts, as publications. The shell makes them on the thread that reads the
/// stream, so that the router does no work for each ghost.
pub struct ReceivedGhosts {
    pub(crate) sender: HostId,
    pub(crate) publications: Vec<Arc<Publication>>,
    pub(crate) far: Vec<(WorldId, Vec<PackedPose>)>,
    pub(crate) subscriptions: Vec<(WorldId, PartyId)>,
}

impl From<GhostBatch> for ReceivedGhosts {
    fn from(batch: GhostBatch) -> Self {
        let far = batch.far.iter();
        Self {
            far: far
                .map(|far| (far.world, read_ghosts(&far.ghosts).collect()))
                .collect(),
            subscriptions: batch.subscriptions,
            sender: batch.sender,
            publications: batch.zones.iter().map(unpack).map(Arc::new).collect(),
        }
    }
}

/// A ghost with a corrupt pose is left out.
fn read_ghosts(bytes: &[u8]) -> impl Iterator<Item = PackedPose> {
    // NPCs of one kind look alike, and share one copy.
    let mut appearances = FxHashMap::<_, Arc<[u8]>>::default();
    PackedGhost::read_all(bytes).filter_map(move |ghost| {
        let pose = Pose::decode(ghost.pose).ok()?;
        let mut packed = PackedPose::new(ghost.character, ghost.epoch, pose, ghost.is_gone);
        if !ghost.appearance.is_empty() {
            let shared = appearances.entry(ghost.appearance);
            packed.appearance = Some(shared.or_insert_with(|| ghost.appearance.into()).clone());
        }
        Some(packed)
    })
}

fn unpack(zone: &ZoneGhosts) -> Publication {
    let mut packed_poses = Vec::with_capacity(PackedGhost::read_all(&zone.ghosts).count());
    for packed in read_ghosts(&zone.ghosts) {
        packed_poses.push(PublishedPose {
            previous_point: ground_point(&packed.pose),
            packed,
        });
    }
    Publication {
        source: zone.source,
        packed_poses,
        observers: Bounds::around(zone.observers.into_iter().flatten().map(Into::into)),
        is_unseen: false,
    }
}
