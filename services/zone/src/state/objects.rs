//! Tells which doors, platforms and triggers concern a zone, so that a change elsewhere in the
//! world wakes none of its characters.

use std::collections::BTreeMap;
use throng_movement::{Bounds, Object, Shape, Vec3, World};

/// Whether any of the object's shapes, recent or to come, reaches into `bounds` on its route.
pub(crate) fn reaches(object: &Object, bounds: &Bounds) -> bool {
    shapes(object).any(|shape| {
        let block = shape.block();
        let waypoints: &[Vec3] = match shape {
            Shape::Platform { route, .. } => &route.waypoints,
            _ => &[],
        };
        let centres = Bounds::around(waypoints.iter().copied().chain([block.centre]));
        let half_size = block.bounds().max - block.centre;
        centres.grown(half_size).touches(bounds)
    })
}

pub(crate) fn has_trigger(object: &Object) -> bool {
    shapes(object).any(|shape| matches!(shape, Shape::Trigger(_)))
}

fn shapes(object: &Object) -> impl Iterator<Item = &Shape> {
    let phases = object.phases().iter();
    phases.filter_map(|phase| phase.shape.as_ref())
}

/// Both versions of each object that differs between two versions of a world.
pub(crate) fn changed<'a>(before: &'a World, after: &'a World) -> Vec<&'a Object> {
    let mut earlier = BTreeMap::from_iter(before.objects());
    let mut changed = Vec::new();
    for (id, object) in after.objects() {
        let replaced = earlier.remove(&id);
        if replaced != Some(object) {
            changed.push(object);
            changed.extend(replaced);
        }
    }
    changed.extend(earlier.into_values());
    changed
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_movement::{Block, Route};

    fn platform(waypoints: Vec<Vec3>) -> Object {
        let shape = Shape::Platform {
            // Its diagonal is 10 m, so it reaches 5 m from its centre as it turns.
            block: Block {
                centre: Vec3::ZERO,
                size: Vec3::new(6.0, 1.0, 8.0),
                yaw_rad: 0.0,
            },
            route: Route {
                waypoints,
                ..Route::default()
            },
        };
        let mut object = Object::default();
        object.change(0, 1, Some(shape));
        object
    }

    #[test]
    fn a_platform_reaches_all_along_its_route_and_still_does_just_after_its_removal() {
        let at = |x| Bounds::around([Vec3::new(x, 0.0, 0.0)]);
        let mut ferry = platform(vec![Vec3::X * 300.0]);
        ferry.change(2, 3, None);
        let reached = [-5.1, -4.9, 150.0, 304.9, 305.1].map(|x| reaches(&ferry, &at(x)));
        assert_eq!(reached, [false, true, true, true, false]);
        assert!(!reaches(&platform(Vec::new()), &at(150.0)));
    }
}
