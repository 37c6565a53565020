//! Indexes one publication by id and by cell. Each index is built by the first query that needs it,
//! so a tick about which nobody asks costs nothing.

use crate::state::publication::Publication;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use throng_domain::{CharacterId, WorldTime, ZoneId};
use throng_movement::Bounds;
use throng_replication::PackedPose;

/// About as wide as the box around a short cast.
const CELL_SIZE_CM: i32 = 1600;

/// The x and z of a square on the ground.
type Cell = [i32; 2];

/// All that a search by area needs of a pose, which is far larger.
struct Place {
    cell: Cell,
    feet_cm: [i32; 3],
    character: CharacterId,
}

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
    /// Sorted by cell.
    places: OnceLock<Vec<Place>>,
}

impl IndexedPublication {
    pub(super) fn new(published_at: WorldTime, publication: Arc<Publication>) -> Self {
        Self {
            published_at,
            publication,
            row_by_id: OnceLock::new(),
            places: OnceLock::new(),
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

    fn places(&self) -> &[Place] {
        self.places.get_or_init(|| {
            let places = self.publication.packed_poses().map(|packed| Place {
                cell: cell_at(packed.pose.feet_cm),
                feet_cm: packed.pose.feet_cm,
                character: packed.character,
            });
            let mut places = Vec::from_iter(places);
            places.sort_unstable_by_key(|place| place.cell);
            places
        })
    }

    /// Calls `visit` for each character that has its feet between two corners.
    pub(super) fn visit_inside(
        &self,
        [min_cm, max_cm]: [[i32; 3]; 2],
        mut visit: impl FnMut(CharacterId),
    ) {
        let [min_x, min_z] = cell_at(min_cm);
        let [max_x, max_z] = cell_at(max_cm);
        let is_between = |feet_cm: [i32; 3]| {
            (0..3).all(|axis| min_cm[axis] <= feet_cm[axis] && feet_cm[axis] <= max_cm[axis])
        };
        let mut rest = self.places();
        while let Some(place) = rest.first() {
            let [x, z] = place.cell;
            let next_cell = if x > max_x {
                return;
            } else if x < min_x || z < min_z {
                [x.max(min_x), min_z]
            } else if z > max_z {
                [x + 1, min_z]
            } else {
                if is_between(place.feet_cm) {
                    visit(place.character);
                }
                rest = &rest[1..];
                continue;
            };
            rest = &rest[rest.partition_point(|place| place.cell < next_cell)..];
        }
    }
}

fn cell_at([x_cm, _, z_cm]: [i32; 3]) -> Cell {
    [x_cm, z_cm].map(|cm| cm.div_euclid(CELL_SIZE_CM))
}

/// The corners of a box around `area`, in the centimetres that poses have.
pub(super) fn corners_cm(area: &Bounds) -> [[i32; 3]; 2] {
    let corners = [(area.min * 100.0).floor(), (area.max * 100.0).ceil()];
    corners.map(|corner| corner.to_array().map(|cm| cm as i32))
}

pub(super) fn is_inside(packed: &PackedPose, area: &Bounds) -> bool {
    area.touches(&Bounds::around([packed.pose.feet()]))
}
