//! What a host's zones have published lately, for queries and for rewinding.

use crate::mirror::{Publication, ghosts};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::{Bounds, Vec3};
use throng_ownership::ZoneGrid;
use throng_replication::Frame;
use throng_rpc::cluster::{LocateRequest, LocateResponse, Sighting};

/// A second of rewind, and the reach before that.
const KEPT_US: u64 = 1_500_000;
/// Every character is published at least this often, even across a handoff.
const REACH_US: u64 = 450_000;

/// Oldest first, each with its time.
#[derive(Default)]
pub(crate) struct History(VecDeque<(u64, Arc<Publication>)>);

/// The part of a history that can answer one request. It is read without the host's lock.
pub struct Excerpt {
    request: LocateRequest,
    bounds: Bounds,
    publications: Vec<(u64, Arc<Publication>)>,
}

impl History {
    pub(crate) fn keep(&mut self, now_us: u64, publication: Arc<Publication>) {
        self.expire(now_us);
        self.0.push_back((now_us, publication));
    }

    pub(crate) fn expire(&mut self, now_us: u64) {
        while self.0.pop_front_if(|(at_us, _)| *at_us + KEPT_US < now_us).is_some() {}
    }

    /// Newest first.
    pub(crate) fn latest(&self, now_us: u64) -> impl Iterator<Item = &Publication> {
        self.0.iter().rev().take_while(move |(at_us, _)| at_us + REACH_US >= now_us).map(|(_, shown)| &**shown)
    }

    pub(crate) fn excerpt(&self, now_us: u64, grid: ZoneGrid, mut request: LocateRequest) -> Excerpt {
        if request.time_us == 0 {
            request.time_us = now_us;
        }
        let bounds = Bounds::around(request.min.into_iter().chain(request.max).map(|corner| corner.to_array().into()));
        let is_wanted = |(at_us, publication): &&(u64, Arc<Publication>)| {
            // A character that has just been teleported is published once by the zone that it leaves.
            let ([x, z], size_m) = (grid.corner(publication.source), grid.size_m);
            let square = Bounds::around([Vec3::new(x, f64::MIN, z), Vec3::new(x + size_m, f64::MAX, z + size_m)]);
            let is_near = publication.source.world == request.world && square.grown(Vec3::splat(16.0)).touches(&bounds);
            at_us.abs_diff(request.time_us) <= REACH_US && (is_near || !request.characters.is_empty())
        };
        Excerpt { publications: self.0.iter().filter(is_wanted).cloned().collect(), bounds, request }
    }
}

impl Excerpt {
    pub fn read(&self) -> LocateResponse {
        let LocateRequest { characters, world, time_us, .. } = &self.request;
        let frames = || {
            let shown = self.publications.iter();
            shown.flat_map(|(at_us, all)| all.frames.iter().map(move |(frame, _)| (frame, all.source, *at_us)))
        };
        // Whoever has been inside at any time, so that an old pose inside never stands for one who has left since.
        let is_inside = |frame: &Frame| self.bounds.touches(&Bounds::around([frame.pose.feet()]));
        let inside =
            frames().filter(|(frame, of, _)| of.world == *world && is_inside(frame)).map(|(frame, ..)| frame.character);
        let mut found: FxHashMap<u64, [Option<_>; 2]> =
            inside.chain(characters.clone()).map(|id| (id, [None; 2])).collect();
        for sighting @ (frame, _, at_us) in frames() {
            match found.get_mut(&frame.character) {
                Some([before, _]) if at_us <= *time_us => *before = Some(sighting),
                Some([_, after]) => _ = after.get_or_insert(sighting),
                None => {}
            }
        }
        let found: Vec<_> = found.into_values().flatten().flatten().collect();
        let ghosts = ghosts(&Vec::from_iter(found.iter().map(|&(frame, ..)| frame)));
        let sighting = |(ghost, (_, source, time_us))| Sighting { ghost: Some(ghost), source: Some(source), time_us };
        LocateResponse { sightings: ghosts.into_iter().zip(found).map(sighting).collect() }
    }
}
