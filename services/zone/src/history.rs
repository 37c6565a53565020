//! What a host's zones have published lately, for queries and for rewinding.

use crate::mirror::{Publication, ghosts};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::{Bounds, Vec3};
use throng_ownership::{ZoneGrid, ZoneId};
use throng_replication::Frame;
use throng_rpc::cluster::{LocateRequest, LocateResponse, Sighting};

/// A second of rewind, and the reach before that.
const KEPT_US: u64 = 1_500_000;
/// A character is published at least this often, unless its tick is late or it is changing owner.
const REACH_US: u64 = 450_000;
/// A character's last frame stands for it this long, which outlasts a failover, a resume and an NPC's adoption.
const LAST_FRAME_US: u64 = 6_000_000;

/// A frame, the zone that published it, and when.
type Published<F> = (F, ZoneId, u64);

#[derive(Default)]
pub(crate) struct History {
    /// Oldest first, each with its time.
    publications: VecDeque<(u64, Arc<Publication>)>,
    /// By character.
    last_frames: FxHashMap<u64, Published<Frame>>,
}

/// The part of a history that can answer one request. It is read without the host's lock.
pub struct Excerpt {
    request: LocateRequest,
    is_rewind: bool,
    bounds: Bounds,
    publications: Vec<(u64, Arc<Publication>)>,
    /// Those that were asked for, and are too far from the time to be among the publications.
    last_frames: Vec<Published<Frame>>,
}

impl History {
    pub(crate) fn keep(&mut self, now_us: u64, publication: Arc<Publication>) {
        self.expire_publications(now_us);
        for (frame, _) in &publication.frames {
            if self
                .last_frames
                .get(&frame.character)
                .is_none_or(|(last, ..)| last.epoch <= frame.epoch)
            {
                self.last_frames
                    .insert(frame.character, (frame.clone(), publication.source, now_us));
            }
        }
        self.publications.push_back((now_us, publication));
    }

    fn expire_publications(&mut self, now_us: u64) {
        while self
            .publications
            .pop_front_if(|(at_us, _)| *at_us + KEPT_US < now_us)
            .is_some()
        {}
    }

    pub(crate) fn expire(&mut self, now_us: u64) {
        self.expire_publications(now_us);
        self.last_frames
            .retain(|_, (_, _, at_us)| now_us < *at_us + LAST_FRAME_US);
    }

    /// Newest first.
    pub(crate) fn latest(&self, now_us: u64) -> impl Iterator<Item = &Publication> {
        self.publications
            .iter()
            .rev()
            .take_while(move |(at_us, _)| at_us + REACH_US >= now_us)
            .map(|(_, shown)| &**shown)
    }

    pub(crate) fn excerpt(
        &self,
        now_us: u64,
        grid: ZoneGrid,
        mut request: LocateRequest,
    ) -> Excerpt {
        let is_rewind = request.time_us != 0;
        if !is_rewind {
            request.time_us = now_us;
        }
        let bounds = Bounds::around(
            request
                .min
                .into_iter()
                .chain(request.max)
                .map(|corner| corner.to_array().into()),
        );
        let is_wanted = |(at_us, publication): &&(u64, Arc<Publication>)| {
            // A character that has just been teleported is published once by the zone that it leaves.
            let ([x, z], size_m) = (grid.corner(publication.source), grid.size_m);
            let square = Bounds::around([
                Vec3::new(x, f64::MIN, z),
                Vec3::new(x + size_m, f64::MAX, z + size_m),
            ]);
            let is_near = publication.source.world == request.world
                && square.grown(Vec3::splat(16.0)).touches(&bounds);
            at_us.abs_diff(request.time_us) <= REACH_US
                && (is_near || !request.characters.is_empty())
        };
        let publications = self
            .publications
            .iter()
            .filter(is_wanted)
            .cloned()
            .collect();
        let is_distant = |(_, _, at_us): &&Published<Frame>| {
            at_us.abs_diff(request.time_us) > REACH_US && now_us < at_us + LAST_FRAME_US
        };
        let is_inside = |(frame, source, _): &&Published<Frame>| {
            source.world == request.world && holds(&bounds, frame)
        };
        let inside = self
            .last_frames
            .values()
            .filter(is_distant)
            .filter(is_inside);
        let named = request
            .characters
            .iter()
            .filter_map(|id| self.last_frames.get(id))
            .filter(is_distant);
        let last_frames = inside.chain(named).cloned().collect();
        Excerpt {
            request,
            is_rewind,
            bounds,
            publications,
            last_frames,
        }
    }
}

impl Excerpt {
    pub fn read(&self) -> LocateResponse {
        let LocateRequest {
            characters,
            world,
            time_us,
            ..
        } = &self.request;
        let frames = || {
            let shown = self.publications.iter();
            shown.flat_map(|(at_us, all)| {
                all.frames
                    .iter()
                    .map(move |(frame, _)| (frame, all.source, *at_us))
            })
        };
        // Whoever has been inside at any time, so that an old pose inside never stands for one who has left since.
        let inside =
            frames().filter(|(frame, of, _)| of.world == *world && holds(&self.bounds, frame));
        let inside = inside
            .map(|(frame, ..)| frame)
            .chain(self.last_frames.iter().map(|(frame, ..)| frame));
        let mut found: FxHashMap<u64, [Option<_>; 2]> = inside
            .map(|frame| frame.character)
            .chain(characters.clone())
            .map(|id| (id, [None; 2]))
            .collect();
        for sighting @ (frame, _, at_us) in frames() {
            // Clients draw a pose at its stamp, but drop a character as soon as they hear that it has gone.
            let shown_at_us = if self.is_rewind && !frame.is_gone {
                frame.pose.stamp.time_us()
            } else {
                at_us
            };
            match found.get_mut(&frame.character) {
                Some([before, _]) if shown_at_us <= *time_us => *before = Some(sighting),
                Some([_, after]) => _ = after.get_or_insert(sighting),
                None => {}
            }
        }
        let unseen = self
            .last_frames
            .iter()
            .filter(|(frame, ..)| matches!(found[&frame.character], [None, None]));
        let distant_sightings = sightings(
            unseen
                .map(|(frame, source, at_us)| (frame, *source, *at_us))
                .collect(),
        );
        LocateResponse {
            sightings: sightings(found.into_values().flatten().flatten().collect()),
            distant_sightings,
        }
    }
}

fn holds(bounds: &Bounds, frame: &Frame) -> bool {
    bounds.touches(&Bounds::around([frame.pose.feet()]))
}

fn sightings(found: Vec<Published<&Frame>>) -> Vec<Sighting> {
    let ghosts = ghosts(&Vec::from_iter(found.iter().map(|&(frame, ..)| frame)));
    let sighting = |(ghost, (_, source, time_us))| Sighting {
        ghost: Some(ghost),
        source: Some(source),
        time_us,
    };
    ghosts.into_iter().zip(found).map(sighting).collect()
}
