//! Characters, and the bodies of other zones, are kinematic bodies in the pipeline while they are
//! near one of this zone's.

use crate::frame::Frame;
use crate::hits::Target;
use crate::shape::Placed;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};
use rustc_hash::FxHashMap;

/// An obstacle that has gone farther than this in one tick has been put there, and sweeps nothing
/// aside on its way.
const MAX_STRIDE_M: f64 = 2.0;
/// A character that walks into a crate should push it, and not drag it up or along.
const FRICTION: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Obstacle {
    pub id: u64,
    /// Where it is at the end of the tick.
    pub placed: Placed,
}

struct Present {
    handle: RigidBodyHandle,
    from: Placed,
    to: Placed,
}

#[derive(Default)]
pub(crate) struct Obstacles(FxHashMap<u64, Present>);

impl Obstacles {
    /// Leaves each where the last tick has taken it.
    pub(crate) fn stop(&mut self) {
        for present in self.0.values_mut() {
            present.from = present.to;
        }
    }

    /// Makes the pipeline hold just these. Returns whether any has moved or left.
    pub(crate) fn follow(
        &mut self,
        rapier: &mut PhysicsWorld,
        frame: Frame,
        obstacles: impl Iterator<Item = Obstacle>,
    ) -> bool {
        let mut left_over = std::mem::take(&mut self.0);
        let mut has_changed = false;
        for Obstacle { id, placed: to } in obstacles {
            let leads_on = |old: &Present| {
                old.to.shape == to.shape && old.to.centre.distance(to.centre) <= MAX_STRIDE_M
            };
            let (handle, from) = match left_over.get(&id).filter(|old| leads_on(old)) {
                Some(&Present {
                    handle, to: from, ..
                }) => {
                    left_over.remove(&id);
                    (handle, from)
                }
                None => (insert(rapier, frame, id, &to), to),
            };
            has_changed |= from != to;
            self.0.insert(id, Present { handle, from, to });
        }
        has_changed |= !left_over.is_empty();
        for old in left_over.into_values() {
            rapier.remove_body(old.handle);
        }
        has_changed
    }

    /// Has the next step take each obstacle to this `share` of its way.
    pub(crate) fn aim(&self, rapier: &mut PhysicsWorld, frame: Frame, share: f64) {
        for Present { handle, from, to } in self.0.values().filter(|it| it.from != it.to) {
            let pose = frame.pose(from.centre.lerp(to.centre, share), to.rotation);
            rapier.bodies[*handle].set_next_kinematic_position(pose);
        }
    }
}

fn insert(rapier: &mut PhysicsWorld, frame: Frame, id: u64, placed: &Placed) -> RigidBodyHandle {
    let body = RigidBodyBuilder::kinematic_position_based();
    let body = body.pose(frame.pose(placed.centre, placed.rotation));
    let collider = ColliderBuilder::new(placed.shape.shared())
        .friction(FRICTION)
        .user_data(Target::Character(id).encode());
    rapier.insert(body, collider).0
}
