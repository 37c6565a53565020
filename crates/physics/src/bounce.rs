//! Makes a ball's bounce exact. rapier bounces it at the end of a step, from wherever the step
//! began, which can be out by a fifth of the height.

use crate::body::Body;
use crate::frame::{narrow, widen};
use crate::hits::{MIN_HIT_M_S, impact_speed_m_s, lag_m_s, touched};
use rapier3d::prelude::PhysicsWorld;
use throng_movement::Vec3;
use throng_protocol::BodyShape;

/// Normals that are nearer than this, as a cosine, belong to one surface.
const SAME_SURFACE_COS: f64 = 0.999;

/// Corrects a ball that has bounced off one surface, which no ball moves, in the last step. Its
/// motion must still be that from before the step.
pub(crate) fn correct_bounce(rapier: &mut PhysicsWorld, body: &Body, origin: Vec3) -> Option<()> {
    let restitution = body.settings.restitution;
    if restitution == 0.0 || !matches!(body.settings.shape, BodyShape::Sphere { .. }) {
        return None;
    }
    let mut touches = touched(rapier, body);
    let first = touches.next()?;
    let normal = first.normal;
    let other = first.collider.parent().map(|parent| &rapier.bodies[parent]);
    if other.is_some_and(|other| other.is_dynamic())
        || touches.any(|touch| touch.normal.dot(normal) < SAME_SURFACE_COS)
    {
        return None;
    }
    drop(touches);
    let ball = &rapier.bodies[body.handle];
    let surface_velocity = other.map(|other| other.velocity_at_point(ball.translation()));
    let surface_m_s = widen(surface_velocity.unwrap_or_default()).dot(normal);
    let step_s = f64::from(rapier.integration_parameters.dt);
    let closing_m_s = surface_m_s - body.motion.velocity.dot(normal);
    if closing_m_s < MIN_HIT_M_S {
        return None;
    }
    let outgoing_m_s = restitution * impact_speed_m_s(rapier, body, &first, closing_m_s);
    let moved = origin + widen(ball.translation()) - body.motion.centre;
    let gap_m = first.gap_m + moved.dot(normal) - surface_m_s * step_s;
    let velocity = widen(ball.linvel()).reject_from_normalized(normal)
        + normal * (outgoing_m_s + surface_m_s + lag_m_s(rapier, body, normal));
    let centre = ball.translation() - narrow(normal * gap_m);

    let ball = &mut rapier.bodies[body.handle];
    ball.set_translation(centre, false);
    ball.set_linvel(narrow(velocity), false);
    Some(())
}
