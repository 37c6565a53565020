//! Keeps what this host's zones have published lately, to answer `Query` and `Cast` and to rewind.
//!
//! A character is in one of its zone's last few publications, unless the zone has stopped
//! publishing it. Only then is its pose copied, so a tick costs no work for each character.

use super::directory::Directory;
use super::last_poses::LastPoses;
use super::pose_excerpt::{PoseExcerpt, WINDOW};
use super::pose_index::{IndexedPublication, is_inside};
use crate::state::output::TickOutput;
use crate::state::publication::Publication;
use crate::state::settings::ZoneSettings;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use throng_domain::messages::{LAST_POSE_LIFE, PoseQuery};
use throng_domain::{CharacterId, Duration, WorldTime, ZoneId, micros};
use throng_movement::Bounds;
use throng_replication::PackedPose;

/// A second of rewind, and the window before that. A zone that has ticked less often keeps as many
/// publications, and so for longer.
const PUBLICATION_LIFE: Duration = Duration::from_millis(1500);

pub(super) struct PoseHistory {
    settings: ZoneSettings,
    /// Each zone's, oldest first.
    publications: BTreeMap<ZoneId, VecDeque<Arc<IndexedPublication>>>,
    last_poses: LastPoses,
}

impl PoseHistory {
    pub(super) fn new(settings: ZoneSettings) -> Self {
        Self {
            settings,
            publications: BTreeMap::new(),
            last_poses: LastPoses::new(settings.grid()),
        }
    }

    /// How many ticks `span` has, counting those at both of its ends.
    fn ticks_in(&self, span: Duration) -> usize {
        micros(span).div_ceil(micros(self.settings.tick_period())) as usize + 1
    }

    pub(super) fn keep_tick(&mut self, now: WorldTime, output: &TickOutput) {
        if !output.publication.packed_poses.is_empty() {
            self.keep(now, output.publication.clone());
        }
        let records = output.handoffs.iter().chain(&output.released);
        let departed = records.map(|record| record.character);
        for character in departed.chain(output.unpublished.iter().copied()) {
            self.keep_last_pose(output.publication.source, character);
        }
    }

    fn keep(&mut self, now: WorldTime, publication: Arc<Publication>) {
        let capacity = self.ticks_in(PUBLICATION_LIFE);
        let kept = self.publications.entry(publication.source).or_default();
        if kept.len() == capacity {
            kept.pop_front();
        }
        kept.push_back(Arc::new(IndexedPublication::new(now, publication)));
    }

    /// Call it whenever `zone` stops publishing a character.
    pub(super) fn keep_last_pose(&mut self, zone: ZoneId, character: CharacterId) {
        let kept = self.publications.get(&zone).into_iter().flatten();
        if let Some(last) = kept.rev().find_map(|indexed| indexed.find(character)) {
            self.last_poses.insert(last.to_owned());
        }
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.publications.retain(|_, kept| {
            kept.retain(|indexed| now < indexed.published_at + LAST_POSE_LIFE);
            !kept.is_empty()
        });
        self.last_poses.expire(now);
    }

    /// The packed poses that `zone` has published in the last moments, newest first.
    pub(super) fn latest_poses(
        &self,
        now: WorldTime,
        zone: ZoneId,
    ) -> impl Iterator<Item = &PackedPose> {
        let kept = self.publications.get(&zone).into_iter().flatten();
        kept.rev()
            .take_while(move |indexed| indexed.published_at + WINDOW >= now)
            .flat_map(|indexed| indexed.publication.packed_poses())
    }

    /// The publications that have each of the zone's characters as of `time`, and all later ones.
    fn publications_since(
        &self,
        now: WorldTime,
        zone: ZoneId,
        time: WorldTime,
    ) -> impl Iterator<Item = &Arc<IndexedPublication>> {
        let look_back = self.ticks_in(WINDOW);
        let kept = self.publications.get(&zone).into_iter();
        kept.flat_map(move |kept| {
            let earlier = kept.partition_point(|indexed| indexed.published_at <= time);
            kept.range(earlier.saturating_sub(look_back)..)
        })
        .filter(move |indexed| now < indexed.published_at + LAST_POSE_LIFE)
    }

    pub(super) fn excerpt(
        &self,
        now: WorldTime,
        directory: &Directory,
        query: PoseQuery,
    ) -> PoseExcerpt {
        let time = query.time.unwrap_or(now);
        let area = Bounds::around(query.area.into_iter().flatten().map(Into::into));
        let mut characters = BTreeSet::from_iter(query.characters.iter().copied());
        let mut zones_near = BTreeSet::new();
        if let Some(squares) = query.squares(self.settings.grid()) {
            zones_near.extend(squares.select(&self.publications).map(|(&zone, _)| zone));
            let last_poses = self.last_poses.near(now, squares);
            let inside = last_poses.filter(|last| is_inside(&last.packed, &area));
            characters.extend(inside.map(|last| last.packed.character));
        }

        let mut zones = zones_near.clone();
        let mut last_poses = Vec::new();
        for &character in &characters {
            let authority = directory.authority(character);
            zones.extend(authority.map(|authority| authority.zone));
            for last in self.last_poses.of(now, character) {
                zones.insert(last.source);
                last_poses.push(last.clone());
            }
        }
        let publications = zones
            .into_iter()
            .flat_map(|zone| self.publications_since(now, zone, time));
        PoseExcerpt {
            publications: publications.cloned().collect(),
            query,
            time,
            area,
            characters,
            zones_near,
            last_poses,
        }
    }
}
