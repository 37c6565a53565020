//! Keeps the last pose of each character that a zone has stopped publishing, by id and by square.

use super::pose_index::Sample;
use crate::state::publication::ground_point;
use std::collections::{BTreeMap, BTreeSet};
use throng_domain::messages::LAST_POSE_LIFE;
use throng_domain::{CharacterId, SquareRange, WorldTime, ZoneGrid, ZoneId};
use throng_replication::PackedPose;

/// A character, and the zone that published it.
type Key = (CharacterId, ZoneId);

pub(super) struct LastPoses {
    grid: ZoneGrid,
    by_character: BTreeMap<Key, Sample<PackedPose>>,
    /// By the square that the pose is in. After a teleport, that is far from the zone that made it.
    by_square: BTreeMap<ZoneId, BTreeSet<Key>>,
}

impl LastPoses {
    pub(super) fn new(grid: ZoneGrid) -> Self {
        Self {
            grid,
            by_character: BTreeMap::new(),
            by_square: BTreeMap::new(),
        }
    }

    pub(super) fn insert(&mut self, last: Sample<PackedPose>) {
        let key = (last.packed.character, last.source);
        let point = ground_point(&last.packed.pose);
        let square = self.grid.zone_at(last.source.world, point);
        self.by_square.entry(square).or_default().insert(key);
        self.by_character.insert(key, last);
    }

    /// One for each zone that has lately had the character.
    pub(super) fn of(
        &self,
        now: WorldTime,
        character: CharacterId,
    ) -> impl Iterator<Item = &Sample<PackedPose>> {
        self.by_character
            .range((character, ZoneId::FIRST)..)
            .take_while(move |((id, _), _)| *id == character)
            .map(|(_, last)| last)
            .filter(move |last| is_alive(now, last))
    }

    /// Those in `squares`, and perhaps some that have replaced one there.
    pub(super) fn near(
        &self,
        now: WorldTime,
        squares: SquareRange,
    ) -> impl Iterator<Item = &Sample<PackedPose>> {
        squares
            .select(&self.by_square)
            .flat_map(|(_, keys)| keys)
            .map(|key| &self.by_character[key])
            .filter(move |last| is_alive(now, last))
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.by_character.retain(|_, last| is_alive(now, last));
        self.by_square.retain(|_, keys| {
            keys.retain(|key| self.by_character.contains_key(key));
            !keys.is_empty()
        });
    }
}

fn is_alive(now: WorldTime, last: &Sample<PackedPose>) -> bool {
    now < last.published_at + LAST_POSE_LIFE
}
