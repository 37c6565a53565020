//! Indexes one publication by id and by cell. Each index is built by the first query that needs it,
//! so a tick about which nobody asks costs nothing.

use super::pose_grid::{Place, PoseGrid};
use crate::state::publication::Publication;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use throng_domain::{CharacterId, WorldTime, ZoneId};
use throng_movement::Bounds;
use throng_replication::PackedPose;

/// A packed pose, owned or borrowed, with where and when it was published.
#[derive(Clone, Copy)]
pub(super) struct Sample<P> {
    pub(super) packed: P,
    pub(super) source: ZoneId,
    pub(super) published_at: WorldTime,
}

impl Sample<&PackedPose> {
    pub(super) fn to_owned(self) -> Sample<PackedPose> {
        Sample {
            packed: self.packed.clone(),
            source: self.source,
            published_at: self.published_at,
        }
    }

    pub(super) fn is_newer_than(self, other: Self) -> bool {
        (self.packed.epoch, self.published_at) > (other.packed.epoch, other.published_at)
    }
}

impl Sample<PackedPose> {
    pub(super) fn as_ref(&self) -> Sample<&PackedPose> {
        Sample {
            packed: &self.packed,
            source: self.source,
            published_at: self.published_at,
        }
    }
}

pub(super) struct IndexedPublication {
    pub(super) published_at: WorldTime,
    pub(super) publication: Arc<Publication>,
    row_by_id: OnceLock<FxHashMap<CharacterId, u32>>,
    grid: OnceLock<PoseGrid>,
}

impl IndexedPublication {
    pub(super) fn new(published_at: WorldTime, publication: Arc<Publication>) -> Self {
        Self {
            published_at,
            publication,
            row_by_id: OnceLock::new(),
            grid: OnceLock::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.publication.packed_poses.len()
    }

    fn sample(&self, row: u32) -> Sample<&PackedPose> {
        Sample {
            packed: &self.publication.packed_poses[row as usize].packed,
            source: self.publication.source,
            published_at: self.published_at,
        }
    }

    pub(super) fn samples(&self) -> impl DoubleEndedIterator<Item = Sample<&PackedPose>> {
        (0..self.len() as u32).map(|row| self.sample(row))
    }

    /// One who logs out and in again within a tick has two poses. This is the later.
    pub(super) fn find(&self, character: CharacterId) -> Option<Sample<&PackedPose>> {
        let rows = self.row_by_id.get_or_init(|| {
            let ids = self.publication.packed_poses().map(|it| it.character);
            ids.zip(0..).collect()
        });
        rows.get(&character).map(|&row| self.sample(row))
    }

    pub(super) fn grid(&self) -> &PoseGrid {
        self.grid.get_or_init(|| {
            let places = self.publication.packed_poses().map(|packed| Place {
                feet_cm: packed.pose.feet_cm,
                character: packed.character,
            });
            PoseGrid::new(places.collect())
        })
    }
}

/// The corners of a box around `area`, in the centimetres that poses have.
pub(super) fn corners_cm(area: &Bounds) -> [[i32; 3]; 2] {
    let corners = [(area.min * 100.0).floor(), (area.max * 100.0).ceil()];
    corners.map(|corner| corner.to_array().map(|cm| cm as i32))
}

pub(super) fn is_inside(packed: &PackedPose, area: &Bounds) -> bool {
    area.touches(&Bounds::around([packed.pose.feet()]))
}
