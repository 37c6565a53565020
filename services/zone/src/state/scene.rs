//! A zone's scene, which is kept up only while a player or an NPC in the zone observes it.
//!
//! A zone with nothing but wandering NPCs only keeps a short backlog of publications, from which
//! the scene is built when an observer arrives.

use super::publication::{Publication, PublishedPose, ground_point};
use super::settings::ZoneSettings;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_domain::{Duration, WorldTime, ZoneId};
use throng_movement::{Bounds, Rect};
use throng_replication::{PackedPose, Scene, ViewContext};

/// Every character is published within this time, so a backlog this long has them all.
const BACKLOG_LENGTH: Duration = Duration::from_millis(500);
/// The scene is dropped once nobody has observed it for this long.
const LINGER: Duration = Duration::from_secs(3);

/// How many poses are taken in the time that one entry takes to load from memory.
const PREFETCH_AHEAD: usize = 8;

pub(crate) struct LazyScene {
    zone: ZoneId,
    settings: ZoneSettings,
    scene: Scene,
    /// When the zone last had an observer. None while publications go to the backlog.
    observed_at: Option<WorldTime>,
    /// When an observer in any zone was last near enough to see into this one.
    seen_at: Option<WorldTime>,
    /// Since when that has been so without a break.
    seen_since: WorldTime,
    /// Only a zone with bodies needs `motion_at`.
    pub(crate) tracks_motion: bool,
    /// When somebody who moves in or next to the zone was last added to the scene.
    motion_at: WorldTime,
    backlog: VecDeque<(WorldTime, Arc<Publication>)>,
}

impl LazyScene {
    pub(crate) fn new(zone: ZoneId, settings: ZoneSettings) -> Self {
        Self {
            zone,
            settings,
            scene: empty_scene(zone, settings),
            observed_at: None,
            seen_at: None,
            seen_since: WorldTime::ZERO,
            tracks_motion: false,
            motion_at: WorldTime::ZERO,
            backlog: VecDeque::new(),
        }
    }

    pub(crate) fn get(&self) -> &Scene {
        &self.scene
    }

    /// Whether anybody, here or in a neighbouring zone, may be looking at this zone's characters.
    pub(crate) fn is_seen(&self, now: WorldTime) -> bool {
        let last_looked_at = self.observed_at.max(self.seen_at);
        last_looked_at.is_some_and(|time| now <= time + LINGER)
    }

    /// Whether an observer in any zone has lately been near enough to see into this one.
    pub(crate) fn is_in_sight(&self, now: WorldTime) -> bool {
        self.seen_at.is_some_and(|time| now <= time + LINGER)
    }

    pub(crate) fn has_been_seen_for(&self, span: Duration, now: WorldTime) -> bool {
        self.is_in_sight(now) && self.seen_since + span <= now
    }

    /// Whether somebody in the scene has lately moved in or next to the zone.
    pub(crate) fn has_motion(&self, now: WorldTime) -> bool {
        now <= self.motion_at + BACKLOG_LENGTH
    }

    fn note_motion(&mut self, now: WorldTime, publication: &Publication) {
        let area = self.settings.character_area(self.zone);
        let moves_here = |published: &PublishedPose| {
            published.may_be_moving()
                && area.touches(Rect::at(ground_point(&published.packed.pose)))
        };
        if self.motion_at < now && publication.packed_poses.iter().any(moves_here) {
            self.motion_at = now;
        }
    }

    /// Builds or drops the scene as needed. Call it once a tick, before the scene is read.
    pub(crate) fn set_observed(&mut self, now: WorldTime, has_observer: bool) {
        while self
            .backlog
            .front()
            .is_some_and(|(time, _)| *time + BACKLOG_LENGTH < now)
        {
            self.backlog.pop_front();
        }
        if has_observer {
            self.observed_at = Some(now);
            for (time, publication) in std::mem::take(&mut self.backlog) {
                self.add(time, publication);
            }
        } else if self.observed_at.is_some_and(|time| time + LINGER < now) {
            self.observed_at = None;
            self.scene = empty_scene(self.zone, self.settings);
        }
    }

    pub(crate) fn add(&mut self, now: WorldTime, publication: Arc<Publication>) {
        if self.is_within_sight_of(publication.observers) {
            if !self.is_in_sight(now) {
                self.seen_since = now;
            }
            self.seen_at = self.seen_at.max(Some(now));
        }
        if self.observed_at.is_none() {
            self.backlog.push_back((now, publication));
            return;
        }
        if self.tracks_motion {
            self.note_motion(now, &publication);
        }
        let grid = self.settings.grid();
        let reach_m = self.settings.ghost_reach_m();
        let is_own = publication.source == self.zone;
        let mut ahead = publication.packed_poses().skip(PREFETCH_AHEAD);
        for packed in publication.packed_poses() {
            if let Some(later) = ahead.next() {
                self.scene.prefetch(later.character);
            }
            let is_wanted =
                || is_own || grid.is_near(self.zone, ground_point(&packed.pose), reach_m);
            self.scene.publish(now, packed, is_wanted);
        }
    }

    /// Takes those of `poses` that are in the `parties` of the zone's players, or within their view
    /// range of the zone.
    pub(crate) fn add_far(
        &mut self,
        now: WorldTime,
        poses: &[PackedPose],
        parties: &FxHashSet<u64>,
    ) {
        let grid = self.settings.grid();
        for packed in poses {
            let is_wanted = || {
                let appearance = packed.appearance_without_attributes();
                let reach_m = ZoneSettings::reach_m(appearance.view_range_m.into());
                (appearance.party != 0 && parties.contains(&appearance.party))
                    || grid.is_near(self.zone, ground_point(&packed.pose), reach_m)
            };
            self.scene.publish(now, packed, is_wanted);
        }
    }

    pub(crate) fn prepare(&mut self, now: WorldTime, context: &ViewContext) {
        self.scene.prepare(now, context);
    }

    pub(crate) fn is_within_sight_of(&self, Bounds { min, max }: Bounds) -> bool {
        let grid = self.settings.grid();
        let [x, z] = grid.corner(self.zone);
        let nearest = [x.max(min.x).min(max.x), z.max(min.z).min(max.z)];
        min.is_finite() && grid.is_near(self.zone, nearest, self.settings.ghost_reach_m())
    }
}

fn empty_scene(zone: ZoneId, settings: ZoneSettings) -> Scene {
    let reach_m = settings.ghost_reach_m();
    let corner_m = settings.grid().corner(zone).map(|axis| axis - reach_m);
    let side_m = settings.layout.zone_size_m + 2.0 * reach_m;
    Scene::new(corner_m, side_m, settings.layout.view_radius_m)
}
