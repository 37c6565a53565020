//! `ContactHistory` keeps the last two seconds of the poses of those who push or block, in and
//! around one zone.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use throng_domain::{CharacterId, Duration, WorldTime, micros};
use throng_grid::{Point, PointGrid};
use throng_movement::{Bounds, CharacterContacts, ContactSearch, Rect, Vec3, World};
use throng_protocol::{Appearance, MAX_EXTRAPOLATION_US, Pose, Visibility};

const LENGTH: Duration = Duration::from_secs(2);
/// What a client draws comes from the poses of this long before its view time, through its
/// extrapolation and its smoothing.
const DRAWN_FROM: Duration = Duration::from_millis(500);
/// How far from those a moving character may be drawn, for rounding and for updates that were saved.
const TOLERANCE: Vec3 = Vec3::new(0.15, 1.0, 0.15);
const CELL_CM: f32 = 400.0;
/// An NPC extrapolates another's pose by up to this.
const MAX_GUESS_S: f64 = 0.15;
/// Covers that guess, and the difference in height between two that touch.
const SEARCH_MARGIN_M: f64 = 2.0;

pub(super) struct Track {
    pub(super) character: u64,
    /// Oldest first. It is never empty.
    pub(super) poses: VecDeque<Pose>,
    only_for_team: Option<u32>,
    is_npc: bool,
    /// Since when it has been kept without a break.
    since: WorldTime,
    updated_at: WorldTime,
}

impl Track {
    pub(super) fn latest(&self) -> &Pose {
        &self.poses[self.poses.len() - 1]
    }

    pub(super) fn is_visible_to(&self, team: u32) -> bool {
        self.only_for_team.is_none_or(|only| only == team)
    }

    /// Whether it reaches back as far as all that a client draws at `view_time` comes from.
    pub(super) fn covers(&self, view_time: WorldTime) -> bool {
        self.since + DRAWN_FROM <= view_time
    }

    /// A box around all places where an honest client may have drawn its feet at `view_time`, with
    /// platforms as at `time_us`. It is a point for a character that has stood still.
    pub(super) fn drawn_within(&self, world: &World, view_time: WorldTime, time_us: u64) -> Bounds {
        let view_us = view_time.as_micros();
        let count_until = |us: u64| self.poses.partition_point(|it| it.stamp.time_us() <= us);
        let first = count_until(view_us.saturating_sub(micros(DRAWN_FROM))).saturating_sub(1);
        let shown = count_until(view_us).saturating_sub(1);
        let last = (shown + 1).min(self.poses.len() - 1);
        let extrapolated = self.poses.range(first..=last).map(|pose| {
            let age_s = pose.age_s(view_us.min(pose.stamp.time_us() + MAX_EXTRAPOLATION_US));
            pose.feet_after(age_s.max(0.0), world, time_us)
        });
        let buffered = self.poses[shown].feet_after(0.0, world, time_us);
        let bounds = Bounds::around(extrapolated.chain([buffered]));
        if bounds.min == bounds.max && self.poses[shown].base.is_none() {
            bounds
        } else {
            bounds.grown(TOLERANCE)
        }
    }
}

pub struct ContactHistory {
    tracks: Vec<Track>,
    index_of: FxHashMap<u64, usize>,
    /// Of the tracks whose characters are still here.
    grid: PointGrid,
    /// When it was last empty.
    since: WorldTime,
    updated_at: WorldTime,
}

/// Heights are left out, so that a search finds characters of any size.
fn ground_point(feet: Vec3) -> Point {
    (feet.with_y(0.0) * 100.0).as_vec3().to_array()
}

impl ContactHistory {
    /// The square `area` should hold most of the characters.
    pub fn new(area: Rect) -> Self {
        let corner_cm = area.min.map(|axis| axis as f32 * 100.0);
        let side_cm = (area.max[0] - area.min[0]) as f32 * 100.0;
        Self {
            tracks: Vec::new(),
            index_of: FxHashMap::default(),
            grid: PointGrid::new(corner_cm, side_cm, CELL_CM),
            since: WorldTime::ZERO,
            updated_at: WorldTime::ZERO,
        }
    }

    /// Whether the zone has been looking for so short a time that it may not know of everyone whom
    /// its players see.
    pub(super) fn is_short(&self, now: WorldTime) -> bool {
        self.tracks.is_empty() || now < self.since + LENGTH
    }

    /// Takes the latest pose of everyone whose profile pushes or blocks. Call it once a tick.
    pub fn update<'a>(
        &mut self,
        now: WorldTime,
        present: impl Iterator<Item = (CharacterId, &'a Pose, Appearance)>,
    ) {
        if self.tracks.is_empty() {
            self.since = now;
        }
        for (CharacterId(character), pose, appearance) in present {
            if appearance.is_visible_to(appearance.team) && appearance.seat.is_none() {
                self.add(now, character, *pose, &appearance);
            }
        }
        self.updated_at = now;
        let count = self.tracks.len();
        self.tracks.retain(|track| now < track.updated_at + LENGTH);
        if self.tracks.len() < count {
            self.index_of = self.tracks.iter().map(|it| it.character).zip(0..).collect();
        }
        let here = self.tracks.iter().zip(0..);
        let here = here.filter(|(track, _)| track.updated_at == now);
        self.grid
            .rebuild(here.map(|(track, index)| (ground_point(track.latest().feet()), index)));
    }

    fn add(&mut self, now: WorldTime, character: u64, pose: Pose, appearance: &Appearance) {
        let only_for_team = (appearance.visibility == Visibility::Team).then_some(appearance.team);
        let index = *self.index_of.entry(character).or_insert_with(|| {
            self.tracks.push(Track {
                character,
                poses: VecDeque::from([pose]),
                only_for_team,
                is_npc: appearance.is_npc,
                since: now,
                updated_at: now,
            });
            self.tracks.len() - 1
        });
        let track = &mut self.tracks[index];
        if track.updated_at < self.updated_at || track.only_for_team != only_for_team {
            track.since = now;
        }
        track.updated_at = now;
        track.only_for_team = only_for_team;
        if pose != *track.latest() && pose.stamp >= track.latest().stamp {
            track.poses.push_back(pose);
        }
        let is_too_old = |second: &Pose| second.age_s(now.as_micros()) > LENGTH.as_secs_f64();
        // A host whose clock is far ahead must not make a track grow without bound.
        while track.poses.get(1).is_some_and(is_too_old) || track.poses.len() > u8::MAX.into() {
            track.poses.pop_front();
        }
    }

    /// It may have just left, or been hidden.
    pub(super) fn track_of(&self, character: u64) -> Option<&Track> {
        Some(&self.tracks[*self.index_of.get(&character)?])
    }

    /// Those who have just left or been hidden, whom a client may still be drawing.
    pub(super) fn departed(&self) -> impl Iterator<Item = &Track> {
        let tracks = self.tracks.iter();
        tracks.filter(|track| track.updated_at < self.updated_at)
    }

    /// Visits the others that `team` sees, up to `margin_m` beyond the radius of the search.
    pub(super) fn near(
        &self,
        search: &ContactSearch,
        team: u32,
        margin_m: f64,
        mut visit: impl FnMut(&Track),
    ) {
        if self.tracks.is_empty() {
            return;
        }
        let radius_cm = (search.radius_m() + margin_m) as f32 * 100.0;
        self.grid
            .within(ground_point(search.feet), radius_cm, |index, _| {
                let track = &self.tracks[index as usize];
                if track.character != search.character && track.is_visible_to(team) {
                    visit(track);
                }
            });
    }

    /// Whom an NPC of `team` meets in a move that ends at `time_us`.
    pub(crate) fn meet(
        &self,
        search: &ContactSearch,
        team: u32,
        passes_npcs: bool,
        time_us: u64,
    ) -> CharacterContacts {
        let mut others = Vec::new();
        self.near(search, team, SEARCH_MARGIN_M, |track| {
            if passes_npcs && track.is_npc {
                return;
            }
            let pose = track.latest();
            let age_s = pose.age_s(time_us).clamp(0.0, MAX_GUESS_S);
            let feet = pose.feet_after(age_s, search.world, time_us);
            others.push(pose.capsule_of(track.character).at(feet));
        });
        search.contacts(others)
    }
}
