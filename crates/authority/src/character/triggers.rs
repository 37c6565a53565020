//! A character's entering and leaving of triggers. For each trigger the two alternate.

use super::Character;
use crate::Happening;
use std::sync::Arc;
use throng_movement::{Triggers, Vec3, World};

impl Character {
    /// Gives it the triggers of its world as they are now. It notices them at its next move, or at [`Self::sense`].
    pub fn set_triggers(&mut self, triggers: &Arc<Triggers>) {
        if let Some(own) = &mut self.triggers {
            *own = triggers.clone();
        }
    }

    /// Leaves the triggers that it is in, and enters no more: it is about to leave their world.
    pub fn leave_triggers(&mut self) {
        self.triggers = None;
        for id in std::mem::take(&mut self.record.triggers) {
            self.happen(Happening::Exited(id));
        }
    }

    /// Notes which triggers it is in where it stands.
    pub fn sense(&mut self, world: &World) {
        self.sense_move_from(world, self.record.state.feet);
    }

    /// Notes the triggers that it has entered or left on its way from `start`, in the order that it did.
    pub(super) fn sense_move_from(&mut self, world: &World, start: Vec3) {
        let Some(triggers) = &self.triggers else {
            return;
        };
        let state = &self.record.state;
        let capsule = world.tunables(state.profile).capsule(state.is_crouched);
        let touches: Vec<_> = triggers.sweep(capsule, start, state.feet).collect();
        let inside = &mut self.record.triggers;
        let mut crossings = Vec::new();
        for &id in inside
            .iter()
            .filter(|&id| touches.binary_search_by_key(id, |touch| touch.id).is_err())
        {
            crossings.push((0.0, Happening::Exited(id)));
        }
        for touch in &touches {
            if inside.binary_search(&touch.id).is_err() {
                crossings.push((touch.from, Happening::Entered(touch.id)));
            }
            crossings.extend(
                touch
                    .until
                    .map(|until| (until, Happening::Exited(touch.id))),
            );
        }
        inside.clear();
        inside.extend(
            touches
                .iter()
                .filter(|touch| touch.until.is_none())
                .map(|touch| touch.id),
        );
        crossings.sort_by(|a, b| f64::total_cmp(&a.0, &b.0));
        for (fraction, happening) in crossings {
            self.happenings
                .push((happening, start.lerp(state.feet, fraction)));
        }
    }
}
