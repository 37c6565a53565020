//! Remembers where zones run, so as to tell each zone which other hosts need its ghosts. Also
//! encodes the ghosts that answer a query.

use crate::state::messages::GhostTarget;
use crate::state::publication::Publication;
use crate::state::settings::ZoneSettings;
use bytes::Bytes;
use std::collections::BTreeMap;
use std::sync::Arc;
use throng_domain::messages::Ghost;
use throng_domain::{Duration, HostId, Placement, WorldTime, ZoneId};
use throng_protocol::AppearanceRef;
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

    /// The squares near `source` that each other host should run, or is running in any case.
    pub(super) fn targets(
        &self,
        now: WorldTime,
        source: ZoneId,
        placement: &Placement,
    ) -> Vec<GhostTarget> {
        let mut squares_by_host = BTreeMap::<HostId, Vec<ZoneId>>::new();
        for square in self.settings.neighbourhood(source) {
            let placed = (0..placement.actors(square))
                .filter_map(|actor| placement.host_of(square.with_actor(actor)));
            let running = self.recent_in(now, square).map(|(host, _)| host);
            for host in placed.chain(running).filter(|&host| host != self.this_host) {
                let squares = squares_by_host.entry(host).or_default();
                if squares.last() != Some(&square) {
                    squares.push(square);
                }
            }
        }
        let targets = squares_by_host.into_iter();
        targets
            .map(|(host, squares)| GhostTarget { host, squares })
            .collect()
    }
}

/// Encodes packed poses as ghosts, whose bytes are all slices of one buffer.
pub(super) fn encode(packed_poses: &[&PackedPose], omits_attributes: bool) -> Vec<Ghost> {
    let mut buffer = Vec::new();
    let mut ranges = Vec::with_capacity(packed_poses.len());
    for packed in packed_poses {
        let start = buffer.len();
        packed.pose.encode(&mut buffer);
        let middle = buffer.len();
        let appearance = packed.appearance.as_deref().unwrap_or_default();
        let mut length = appearance.len();
        if omits_attributes {
            length -= AppearanceRef(appearance).attributes().0.len();
        }
        buffer.extend_from_slice(&appearance[..length]);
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
