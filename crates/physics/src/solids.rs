//! Doors and platforms are kinematic bodies in the pipeline, while they are near a body.

use crate::frame::{Frame, narrow};
use crate::hits::Target;
use crate::tiles::{mesh_collider, surface};
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle};
use rustc_hash::FxHashMap;
use std::ops::Range;
use throng_movement::{Bounds, Quat, Solid, Vec3, World};

/// A shape of this many triangles with eight corners is a box.
const BOX_TRIANGLES: usize = 12;

fn pose_of(solid: &Solid, frame: Frame, time_us: u64) -> Pose {
    let pose = solid.pose(time_us);
    frame.pose(pose.pivot, Quat::from_rotation_y(pose.yaw_rad))
}

/// A box is solid, so that a door which closes on a body pushes it out.
fn collider_of(solid: &Solid) -> Option<ColliderBuilder> {
    let triangles = solid.triangles();
    let corners = Vec::from_iter(triangles.iter().flatten().copied());
    let is_corner_of_box = |corner: &Vec3| (corner.length() - corners[0].length()).abs() < 1e-3;
    if triangles.len() == BOX_TRIANGLES && corners.iter().all(is_corner_of_box) {
        ColliderBuilder::convex_hull(&Vec::from_iter(corners.into_iter().map(narrow)))
    } else {
        mesh_collider(&triangles)
    }
}

/// A platform's number is used again, so the start of its life is part of its name.
type SolidId = (u32, u64);

#[derive(Default)]
pub(crate) struct Solids {
    /// The world's solids that may reach into the zone, as of its `revision`.
    listed: Vec<Solid>,
    revision: u64,
    present: FxHashMap<SolidId, (Solid, RigidBodyHandle)>,
}

/// What the solids near bodies do during one tick.
#[derive(Default)]
pub(crate) struct SolidChanges {
    pub(crate) is_any_moving: bool,
    /// Where one has appeared or vanished.
    pub(crate) switched: Vec<Bounds>,
}

impl Solids {
    pub(crate) fn list(&mut self, world: &World, area: Bounds) {
        if self.revision != world.revision() {
            self.revision = world.revision();
            self.listed = world.solids(area).collect();
        }
    }

    /// Makes the pipeline hold the solids that exist at the end of `span_us`, and are near a body.
    pub(crate) fn follow(
        &mut self,
        rapier: &mut PhysicsWorld,
        frame: Frame,
        span_us: Range<u64>,
        is_near_body: impl Fn(&Bounds) -> bool,
    ) -> SolidChanges {
        let mut changes = SolidChanges::default();
        let mut left_over = std::mem::take(&mut self.present);
        for solid in &self.listed {
            let life_us = solid.life_us();
            let is_now = |time_us: u64| span_us.start < time_us && time_us <= span_us.end;
            if is_now(life_us.start) || is_now(life_us.end) {
                changes.switched.push(solid.bounds(span_us.end));
            }
            if !life_us.contains(&span_us.end) || !is_near_body(&solid.bounds(span_us.end)) {
                continue;
            }
            let id = (solid.platform, life_us.start);
            let handle = left_over.remove(&id).map(|(_, handle)| handle).or_else(|| {
                let body = RigidBodyBuilder::kinematic_position_based();
                let body = body.pose(pose_of(solid, frame, span_us.start));
                let collider = surface(collider_of(solid)?, Target::Platform(solid.platform));
                Some(rapier.insert(body, collider).0)
            });
            changes.is_any_moving |= solid.pose(span_us.start) != solid.pose(span_us.end);
            self.present
                .extend(handle.map(|handle| (id, (solid.clone(), handle))));
        }
        for (_, handle) in left_over.into_values() {
            rapier.remove_body(handle);
        }
        changes
    }

    /// Has the next step take each solid to where it is at `time_us`.
    pub(crate) fn aim(&self, rapier: &mut PhysicsWorld, frame: Frame, time_us: u64) {
        for (solid, handle) in self.present.values() {
            let pose = pose_of(solid, frame, time_us);
            if *rapier.bodies[*handle].position() != pose {
                rapier.bodies[*handle].set_next_kinematic_position(pose);
            }
        }
    }
}
