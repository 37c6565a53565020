//! `ObjectTable` holds a world's objects, by id and by place. Clones share their memory, so a
//! change costs about the same however many objects there are.

use crate::deck::Decks;
use crate::object::object_of;
use crate::platform::Mover;
use crate::{Bounds, Object, Shape, Vec3};
use rpds::RedBlackTreeMapSync;
use std::sync::{Arc, OnceLock};
use throng_grid::{LooseGrid, Rect};

type NumberedMover = (u32, Arc<Mover>);

struct Row {
    object: Object,
    /// Made on first use, so that an object which nobody comes near has no colliders.
    movers: OnceLock<Vec<NumberedMover>>,
}

#[derive(Clone, Default)]
pub(crate) struct ObjectTable {
    rows: RedBlackTreeMapSync<u32, Row>,
    doors_and_platforms: LooseGrid,
    triggers: LooseGrid,
    /// The models that the level has for platforms.
    pub(crate) decks: Decks,
}

pub(crate) fn ground_of(bounds: &Bounds) -> Rect {
    Rect {
        min: [bounds.min.x, bounds.min.z],
        max: [bounds.max.x, bounds.max.z],
    }
}

fn ids_in(grid: &LooseGrid, area: Rect) -> Vec<u32> {
    let mut ids = Vec::from_iter(grid.touching(area).into_iter().map(|(id, _)| id));
    ids.sort_unstable();
    ids
}

impl ObjectTable {
    pub(crate) fn new(decks: Decks) -> Self {
        Self {
            decks,
            ..Self::default()
        }
    }

    /// An object without phases is removed.
    pub(crate) fn set(&mut self, id: u32, object: Object) {
        let old = self.rows.get(&id).map(|row| &row.object);
        let grids = [
            (&mut self.doors_and_platforms, false),
            (&mut self.triggers, true),
        ];
        for (grid, is_trigger) in grids {
            let reach = |object: &Object| object.reach_of(|shape| shape.is_trigger() == is_trigger);
            grid.replace(id, old.and_then(reach), reach(&object));
        }
        if object.phases().is_empty() {
            self.rows.remove_mut(&id);
        } else {
            let movers = OnceLock::new();
            self.rows.insert_mut(id, Row { object, movers });
        }
    }

    pub(crate) fn get(&self, id: u32) -> Option<&Object> {
        Some(&self.rows.get(&id)?.object)
    }

    /// By rising id.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Object)> {
        self.rows.iter().map(|(&id, row)| (id, &row.object))
    }

    /// The colliders of an object's solid phases, earliest first.
    pub(crate) fn movers_of(&self, id: u32) -> &[NumberedMover] {
        let Some(row) = self.rows.get(&id) else {
            return &[];
        };
        row.movers.get_or_init(|| {
            let movers = row.object.movers(id, &self.decks);
            movers
                .map(|(platform, mover)| (platform, Arc::new(mover)))
                .collect()
        })
    }

    pub(crate) fn mover(&self, platform: u32) -> Option<&Mover> {
        let mut movers = self.movers_of(object_of(platform)?).iter();
        let (_, mover) = movers.find(|(number, _)| *number == platform)?;
        Some(mover)
    }

    /// The colliders of the objects that may reach into `area`, by rising id.
    pub(crate) fn movers_near(&self, area: Rect) -> impl Iterator<Item = &NumberedMover> {
        let ids = ids_in(&self.doors_and_platforms, area);
        ids.into_iter().flat_map(|id| self.movers_of(id))
    }

    pub(crate) fn has_triggers(&self) -> bool {
        !self.triggers.is_empty()
    }

    /// The objects that are triggers in some phase, and may reach into `area`, by rising id.
    pub(crate) fn triggers_near(&self, area: Rect) -> Vec<u32> {
        ids_in(&self.triggers, area)
    }

    /// All objects that may reach into `area`, by rising id.
    pub(crate) fn near(&self, area: Rect) -> Vec<u32> {
        let mut ids = ids_in(&self.doors_and_platforms, area);
        ids.extend(self.triggers_near(area));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Sums up which doors and platforms are within `reach_m` of `feet` at `time_us`, and since
    /// when each has had its shape. Zero if there are none.
    pub(crate) fn checksum_near(&self, feet: Vec3, reach_m: f64, time_us: u64) -> u32 {
        let area = Rect::at([feet.x, feet.z]).grown(reach_m);
        let is_near = |shape: &Shape| !shape.is_trigger() && shape.reach().touches(area);
        let mut checksum = crc32fast::Hasher::new();
        for id in ids_in(&self.doors_and_platforms, area) {
            if let Some(phase) = self.get(id).and_then(|object| object.phase_at(time_us))
                && phase.shape.as_ref().is_some_and(is_near)
            {
                checksum.update(&id.to_le_bytes());
                checksum.update(&phase.from_us.to_le_bytes());
            }
        }
        checksum.finalize()
    }
}
