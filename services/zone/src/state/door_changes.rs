//! Follows when doors anywhere in the world open and close, since a path may pass a far one.

use std::collections::BTreeMap;
use throng_domain::{ObjectId, Rect, WorldTime};
use throng_movement::{Object, World};
use throng_navigation::{OBJECT_LEAD_US, shapes_paths};

/// Changes of one moment beyond this many are merged, so that each NPC checks few areas.
const MAX_AREAS: usize = 16;

/// The ground of each change, by the time from which searches see it.
#[derive(Default)]
pub(crate) struct DoorChanges(BTreeMap<WorldTime, Vec<Rect>>);

fn is_in_mesh(object: &Object) -> bool {
    let mut shapes = object.phases().iter().flat_map(|phase| &phase.shape);
    shapes.any(shapes_paths)
}

impl DoorChanges {
    /// Takes objects that have changed in `world`, or that may be about to.
    pub(crate) fn follow(&mut self, world: &World, changed: impl Iterator<Item = ObjectId>) {
        let objects = changed.filter_map(|id| world.object(id.0));
        for object in objects.filter(|object| is_in_mesh(object)) {
            let Some(reach) = object.reach() else {
                continue;
            };
            for phase in object.phases() {
                let due_at = WorldTime::from_micros(phase.from_us.saturating_sub(OBJECT_LEAD_US));
                let areas = self.0.entry(due_at).or_default();
                push_merging(areas, reach);
            }
        }
    }

    /// Where doors have changed since the last call.
    pub(crate) fn take_due(&mut self, now: WorldTime) -> Vec<Rect> {
        let mut areas = Vec::new();
        while let Some(due) = self.0.first_entry().filter(|first| *first.key() <= now) {
            for area in due.remove() {
                push_merging(&mut areas, area);
            }
        }
        areas
    }
}

fn push_merging(areas: &mut Vec<Rect>, area: Rect) {
    match areas.get_mut(MAX_AREAS - 1) {
        Some(last) => *last = last.union(area),
        None => areas.push(area),
    }
}
