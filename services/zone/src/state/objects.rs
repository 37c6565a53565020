//! Follows when the doors, platforms and triggers near a zone change, so that a change elsewhere in
//! the world wakes none of its characters.

use std::collections::BTreeSet;
use throng_domain::{Duration, ObjectId, Rect, WorldTime};
use throng_movement::{Object, World};

/// For how long after an object's change NPCs stay awake. It is longer than the time between two
/// of their moves.
const SETTLE_TIME: Duration = Duration::from_millis(500);

pub(crate) struct NearObjects {
    /// The ground that any part of the zone's characters may be on.
    area: Rect,
    /// The times of the changes that the zone has yet to notice.
    changes_at: BTreeSet<WorldTime>,
    /// Resting NPCs stay awake until this time, to notice the last change.
    pub(crate) settle_at: WorldTime,
}

impl NearObjects {
    pub(crate) fn new(world: &World, area: Rect) -> Self {
        let mut near = Self {
            area,
            changes_at: BTreeSet::new(),
            settle_at: WorldTime::ZERO,
        };
        for id in world.objects_near(area) {
            near.note(world.object(id));
        }
        near
    }

    /// Returns whether the object reaches into the zone.
    fn note(&mut self, object: Option<&Object>) -> bool {
        let Some(object) = object.filter(|object| self.is_near(object)) else {
            return false;
        };
        for phase in object.phases() {
            let time = WorldTime::from_micros(phase.from_us);
            self.changes_at.insert(time);
            self.settle_at = self.settle_at.max(time + SETTLE_TIME);
        }
        true
    }

    fn is_near(&self, object: &Object) -> bool {
        object.reach().is_some_and(|reach| reach.touches(self.area))
    }

    /// Takes the objects that differ between two versions of the world. Returns whether any of them
    /// is near, in either version.
    pub(crate) fn follow(&mut self, before: &World, after: &World, changed: &[ObjectId]) -> bool {
        let mut is_any_near = false;
        for &ObjectId(id) in changed {
            is_any_near |= self.note(after.object(id));
            is_any_near |= before.object(id).is_some_and(|old| self.is_near(old));
        }
        is_any_near
    }

    /// Whether a change has taken effect since the last call.
    pub(crate) fn take_change(&mut self, now: WorldTime) -> bool {
        let mut has_changed = false;
        while self.changes_at.first().is_some_and(|&time| time <= now) {
            self.changes_at.pop_first();
            has_changed = true;
        }
        has_changed
    }
}
