//! Ghosts: what a zone publishes each tick, and the share of it that goes to each other host.

use crate::Terms;
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet};
use throng_movement::Bounds;
use throng_ownership::{NodeId, Placement, ZoneId};
use throng_protocol::Pose;
use throng_replication::Frame;
use throng_rpc::BatchSize;
use throng_rpc::cluster::{Ghost, MirrorRequest};

/// One tick of one zone's own characters. Zones on the same host share it by reference.
pub struct Publication {
    pub(crate) source: ZoneId,
    /// Each with the ground point of the character's frame before, so that whoever saw that learns where it went.
    pub(crate) frames: Vec<(Frame, [f64; 2])>,
    /// The box around its players and chasing NPCs.
    pub(crate) watchers: Bounds,
    /// Nobody is near enough to see its characters.
    pub(crate) is_unseen: bool,
}

pub(crate) fn ground_point(pose: &Pose) -> [f64; 2] {
    [pose.feet_cm[0], pose.feet_cm[2]].map(|axis| f64::from(axis) / 100.0)
}

impl Publication {
    pub(crate) fn received(request: MirrorRequest) -> Self {
        let frame = |ghost: Ghost| {
            let pose = Pose::decode(&ghost.pose).ok()?;
            let mut frame = Frame::new(ghost.character, ghost.epoch?, pose, ghost.is_gone);
            frame.appearance = (!ghost.appearance.is_empty()).then(|| ghost.appearance[..].into());
            Some((frame, ground_point(&pose)))
        };
        Self {
            source: request.source.unwrap_or_default(),
            frames: request.ghosts.into_iter().filter_map(frame).collect(),
            watchers: Bounds::around(
                request
                    .watchers
                    .iter()
                    .map(|corner| corner.to_array().into()),
            ),
            is_unseen: false,
        }
    }

    /// For each other host, the characters that players in its zones might see, once each.
    /// `strays` gives the hosts that run a zone whatever its placement says.
    pub(crate) fn for_other_hosts(
        &self,
        terms: &Terms,
        placement: &Placement,
        own: NodeId,
        strays: impl Fn(ZoneId) -> Vec<NodeId>,
    ) -> Vec<(NodeId, MirrorRequest)> {
        let (grid, reach_m) = (terms.grid(), terms.ghost_reach_m());
        let mut zones_by_host = BTreeMap::<NodeId, Vec<ZoneId>>::new();
        for zone in grid.around(self.source, terms.neighbour_reach_m()) {
            let placed = (0..placement.actors(zone))
                .filter_map(|actor| placement.host_of(zone.with_actor(actor)));
            for host in BTreeSet::from_iter(placed.chain(strays(zone)))
                .into_iter()
                .filter(|&host| host != own)
            {
                zones_by_host.entry(host).or_default().push(zone);
            }
        }
        let mut requests = Vec::new();
        for (host, zones) in zones_by_host {
            let is_near = |point| zones.iter().any(|&zone| grid.is_near(zone, point, reach_m));
            let wanted = self
                .frames
                .iter()
                .filter(|(frame, before)| is_near(ground_point(&frame.pose)) || is_near(*before));
            let frames: Vec<_> = wanted.map(|(frame, _)| frame).collect();
            if frames.is_empty() {
                continue;
            }
            let corners = [self.watchers.min, self.watchers.max]
                .into_iter()
                .filter(|corner| corner.is_finite());
            let watchers: Vec<_> = corners.map(|corner| corner.to_array().into()).collect();
            let mut unsent = if self.is_unseen {
                Vec::new()
            } else {
                ghosts(&frames)
            }
            .into_iter();
            // Even an empty one tells the other host where the zone runs.
            loop {
                let ghosts = BatchSize::default().fill(|| unsent.next());
                let request = MirrorRequest {
                    source: Some(self.source),
                    ghosts,
                    host: own,
                    watchers: watchers.clone(),
                };
                requests.push((host, request));
                if unsent.len() == 0 {
                    break;
                }
            }
        }
        requests
    }
}

pub(crate) fn ghosts(frames: &[&Frame]) -> Vec<Ghost> {
    let mut poses = Vec::new();
    let encode = |frame: &&Frame| {
        let start = poses.len();
        frame.pose.encode(&mut poses);
        let middle = poses.len();
        poses.extend_from_slice(frame.appearance.as_deref().unwrap_or_default());
        [start..middle, middle..poses.len()]
    };
    let ranges: Vec<_> = frames.iter().map(encode).collect();
    let poses = Bytes::from(poses);
    let ghost = |(frame, [pose, appearance]): (&&Frame, [_; 2])| Ghost {
        character: frame.character,
        epoch: Some(frame.epoch),
        pose: poses.slice(pose),
        appearance: poses.slice(appearance),
        is_gone: frame.is_gone,
    };
    frames.iter().zip(ranges).map(ghost).collect()
}
