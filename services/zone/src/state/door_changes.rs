//! Follows when doors anywhere in the world open and close, and when platforms start and stop, since
//! a path may pass a far one.

use std::collections::BTreeMap;
use throng_domain::{ObjectId, Rect, WorldTime};
use throng_movement::{Shape, World};
use throng_navigation::OBJECT_LEAD_US;

/// Changes of one moment beyond this many are merged, so that each NPC checks few areas.
const MAX_AREAS: usize = 16;

/// The ground of each change, by the time from which searches see it.
#[derive(Default)]
pub(crate) struct DoorChanges(BTreeMap<WorldTime, Vec<Rect>>);

impl DoorChanges {
    /// Takes objects that have changed in `world`, or that may be about to.
    pub(crate) fn follow(&mut self, world: &World, changed: impl Iterator<Item = ObjectId>) {
        for ObjectId(id) in changed {
            let Some(object) = world.object(id) else {
                continue;
            };
            let shapes = || object.phases().iter().flat_map(|phase| &phase.shape);
            let is_solid = shapes().any(|shape| !matches!(shape, Shape::Trigger(_)));
            let Some(reach) = object.reach().filter(|_| is_solid) else {
                continue;
            };
            let mut times_us = Vec::from_iter(object.phases().iter().map(|phase| phase.from_us));
            // Asking builds the object's colliders, which a far door never needs.
            if shapes().any(|it| matches!(it, Shape::Platform { route, .. } if route.is_one_way)) {
                times_us.extend(world.resting_times_us(id));
            }
            for time_us in times_us {
                let due_at = WorldTime::from_micros(time_us.saturating_sub(OBJECT_LEAD_US));
                push_merging(self.0.entry(due_at).or_default(), reach);
            }
        }
    }

    /// Takes a platform that has been steered on. Paths treat it as level while it lies still.
    pub(crate) fn follow_course(&mut self, before: &World, after: &World, id: u32) {
        let Some(object) = after.object(id) else {
            return;
        };
        let time_us = object.changes_at_us();
        let lies_still = |world: &World| world.resting_times_us(id).last() <= Some(time_us);
        if let Some(reach) = object
            .reach()
            .filter(|_| lies_still(before) != lies_still(after))
        {
            let due_at = WorldTime::from_micros(time_us.saturating_sub(OBJECT_LEAD_US));
            push_merging(self.0.entry(due_at).or_default(), reach);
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
