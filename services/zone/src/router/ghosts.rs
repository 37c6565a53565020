//! Chooses which of a zone's characters each other host gets as ghosts, and converts between packed
//! poses and ghosts.

use crate::state::publication::{Publication, PublishedPose, ground_point};
use crate::state::settings::ZoneSettings;
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_domain::messages::{Ghost, GhostBatch};
use throng_domain::{Duration, HostId, Placement, WorldTime, ZoneId};
use throng_movement::Bounds;
use throng_protocol::Pose;
use throng_replication::PackedPose;

/// A publication that is older than this is not shown to a zone that has just started.
const RECENT: Duration = Duration::from_millis(500);

pub(super) struct GhostExchange {
    this_host: HostId,
    settings: ZoneSettings,
    /// The last publication of each zone on each host, and when it came.
    last: BTreeMap<(ZoneId, HostId), (WorldTime, Arc<Publication>)>,
}

impl GhostExchange {
    pub(super) fn new(this_host: HostId, settings: ZoneSettings) -> Self {
        Self {
            this_host,
            settings,
            last: BTreeMap::new(),
        }
    }

    pub(super) fn remember(
        &mut self,
        now: WorldTime,
        maker: HostId,
        publication: Arc<Publication>,
    ) {
        self.last
            .insert((publication.source, maker), (now, publication));
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.last.retain(|_, (time, _)| now < *time + RECENT);
    }

    /// The recent publications that a zone which has just started should be shown.
    pub(super) fn recent_near(
        &self,
        now: WorldTime,
        zone: ZoneId,
    ) -> impl Iterator<Item = &Arc<Publication>> {
        self.settings
            .neighbourhood(zone)
            .flat_map(move |square| self.recent_in(now, square))
            .map(|(_, publication)| publication)
    }

    /// The recent publications of all of a square's actors, each with the host that made it.
    fn recent_in(
        &self,
        now: WorldTime,
        square: ZoneId,
    ) -> impl Iterator<Item = (HostId, &Arc<Publication>)> {
        let first = (square.with_actor(0), HostId(0));
        let last = (square.with_actor(u32::MAX), HostId(u32::MAX));
        self.last
            .range(first..=last)
            .filter(move |(_, (time, _))| now < *time + RECENT)
            .map(|(&(_, host), (_, publication))| (host, publication))
    }

    /// For each other host, one copy of each character that the players in its zones might see.
    pub(super) fn for_other_hosts(
        &self,
        now: WorldTime,
        publication: &Publication,
        placement: &Placement,
    ) -> Vec<(HostId, GhostBatch)> {
        let grid = self.settings.grid();
        let reach_m = self.settings.ghost_reach_m();
        let Bounds { min, max } = publication.observers;
        let mut batches = Vec::new();
        for (host, squares) in self.neighbours_by_host(now, publication.source, placement) {
            let is_near = |point| {
                squares
                    .iter()
                    .any(|&square| grid.is_near(square, point, reach_m))
            };
            let mut packed_poses = Vec::new();
            for PublishedPose {
                packed,
                previous_point,
            } in &publication.packed_poses
            {
                if is_near(ground_point(&packed.pose)) || is_near(*previous_point) {
                    packed_poses.push(packed);
                }
            }
            if packed_poses.is_empty() {
                continue;
            }
            // A batch without ghosts still tells the other host where the zone runs.
            if publication.is_unseen {
                packed_poses.clear();
            }
            let batch = GhostBatch {
                sender: self.this_host,
                source: publication.source,
                ghosts: encode(&packed_poses),
                observers: min.is_finite().then(|| [min.to_array(), max.to_array()]),
            };
            batches.push((host, batch));
        }
        batches
    }

    /// The squares near `source` that each other host should run, or is running in any case.
    fn neighbours_by_host(
        &self,
        now: WorldTime,
        source: ZoneId,
        placement: &Placement,
    ) -> BTreeMap<HostId, Vec<ZoneId>> {
        let mut squares_by_host = BTreeMap::<HostId, Vec<ZoneId>>::new();
        for square in self.settings.neighbourhood(source) {
            let placed = (0..placement.actors(square))
                .filter_map(|actor| placement.host_of(square.with_actor(actor)));
            let running = self.recent_in(now, square).map(|(host, _)| host);
            for host in BTreeSet::from_iter(placed.chain(running)) {
                if host != self.this_host {
                    squares_by_host.entry(host).or_default().push(square);
                }
            }
        }
        squares_by_host
    }
}

/// Encodes packed poses as ghosts, whose bytes are all slices of one buffer.
pub(super) fn encode(packed_poses: &[&PackedPose]) -> Vec<Ghost> {
    let mut buffer = Vec::new();
    let mut ranges = Vec::with_capacity(packed_poses.len());
    for packed in packed_poses {
        let start = buffer.len();
        packed.pose.encode(&mut buffer);
        let middle = buffer.len();
        buffer.extend_from_slice(packed.appearance.as_deref().unwrap_or_default());
        ranges.push((start..middle, middle..buffer.len()));
    }
    let buffer = Bytes::from(buffer);
    let ghosts = packed_poses
        .iter()
        .zip(ranges)
        .map(|(packed, (pose, appearance))| Ghost {
            character: packed.character,
            epoch: packed.epoch,
            pose: buffer.slice(pose),
            appearance: buffer.slice(appearance),
            is_gone: packed.is_gone,
        });
    ghosts.collect()
}

/// Turns another host's batch back into a publication. A ghost with a corrupt pose is left out.
pub(super) fn decode(batch: GhostBatch) -> Publication {
    let mut packed_poses = Vec::with_capacity(batch.ghosts.len());
    for ghost in batch.ghosts {
        let Ok(pose) = Pose::decode(&ghost.pose) else {
            continue;
        };
        let mut packed = PackedPose::new(ghost.character, ghost.epoch, pose, ghost.is_gone);
        if !ghost.appearance.is_empty() {
            packed.appearance = Some(ghost.appearance[..].into());
        }
        packed_poses.push(PublishedPose {
            packed,
            previous_point: ground_point(&pose),
        });
    }
    Publication {
        source: batch.source,
        packed_poses,
        observers: Bounds::around(batch.observers.into_iter().flatten().map(Into::into)),
        is_unseen: false,
    }
}
