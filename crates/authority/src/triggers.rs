//! A character reports the triggers that it enters and exits. For each trigger, the two kinds of
//! event alternate.

use crate::character::Character;
use throng_domain::{EventKind, ObjectId, WorldTime};
use throng_movement::{Vec3, World};

impl Character {
    /// Exits every trigger and enters no more, because the character is about to leave its world.
    pub fn leave_triggers(&mut self) {
        self.ignores_triggers = true;
        for id in std::mem::take(&mut self.data.triggers) {
            self.emit(EventKind::ExitedTrigger(id));
        }
    }

    /// Enters and exits triggers according to where the character stands.
    pub fn update_triggers(&mut self, world: &World, now: WorldTime) {
        self.sweep_triggers(self.own_version(world), now, self.data.state.feet);
    }

    /// Reports the triggers that the character entered or exited on its way from `start`, in the
    /// order that it did.
    pub(crate) fn sweep_triggers(&mut self, world: &World, now: WorldTime, start: Vec3) {
        if self.ignores_triggers || (!world.has_triggers() && self.data.triggers.is_empty()) {
            return;
        }
        let state = &self.data.state;
        let mut capsule = world.tunables(state.profile).capsule(state.is_crouched);
        let mut to_bottom = Vec3::ZERO;
        // A body counts as the largest sphere inside it.
        if let Some(shape) = self.data.appearance.body {
            capsule.radius_m = shape.inner_radius_m();
            capsule.half_height_m = capsule.radius_m;
            to_bottom.y = -capsule.radius_m;
        }
        let [from, to] = [start, state.feet].map(|point| point + to_bottom);
        let touches = world.sweep_triggers(now.as_micros(), capsule, from, to);
        let inside = &mut self.data.triggers;
        // Each event comes with the fraction of the way at which it happened.
        let mut crossings = Vec::new();
        for &id in inside.iter() {
            let found = touches.binary_search_by_key(&id.0, |touch| touch.id);
            if found.is_err() {
                crossings.push((0.0, EventKind::ExitedTrigger(id)));
            }
        }
        for touch in &touches {
            let id = ObjectId(touch.id);
            if inside.binary_search(&id).is_err() {
                crossings.push((touch.from, EventKind::EnteredTrigger(id)));
            }
            if let Some(until) = touch.until {
                crossings.push((until, EventKind::ExitedTrigger(id)));
            }
        }
        inside.clear();
        for touch in &touches {
            if touch.until.is_none() {
                inside.push(ObjectId(touch.id));
            }
        }
        crossings.sort_by(|a, b| f64::total_cmp(&a.0, &b.0));
        for (fraction, event) in crossings {
            self.events.push((event, start.lerp(state.feet, fraction)));
        }
    }
}
