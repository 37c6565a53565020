//! Reads from the pipeline's contacts what a body has hit, and what it lies on.

use crate::body::Body;
use crate::frame::widen;
use rapier3d::prelude::{
    Collider, ColliderHandle, PairFilterContext, PhysicsHooks, PhysicsWorld, RigidBodyHandle,
    SolverFlags,
};
use throng_movement::Vec3;

/// A slower contact is resting, rolling or sliding.
pub(crate) const MIN_HIT_M_S: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Level,
    /// A door or a platform, by its platform number.
    Platform(u32),
    /// A character or a body.
    Character(u64),
}

impl Target {
    /// As a collider's user data.
    pub(crate) fn encode(self) -> u128 {
        match self {
            Self::Level => 0,
            Self::Platform(platform) => 1 << 64 | u128::from(platform),
            Self::Character(id) => 2 << 64 | u128::from(id),
        }
    }

    pub(crate) fn of(collider: &Collider) -> Self {
        match collider.user_data >> 64 {
            0 => Self::Level,
            1 => Self::Platform(collider.user_data as u32),
            _ => Self::Character(collider.user_data as u64),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub body: u64,
    pub target: Target,
    /// Where the body's centre was.
    pub centre: Vec3,
    /// Of the target's surface.
    pub normal: Vec3,
    /// How fast the two were closing along the normal.
    pub speed_m_s: f64,
}

/// A contact, as it was when the last step began.
pub(crate) struct Touch<'a> {
    pub(crate) collider: &'a Collider,
    /// Of that collider's surface.
    pub(crate) normal: Vec3,
    /// It is negative for an overlap.
    pub(crate) gap_m: f64,
}

pub(crate) fn touched<'a>(
    rapier: &'a PhysicsWorld,
    body: &Body,
) -> impl Iterator<Item = Touch<'a>> + use<'a> {
    let own = body.collider;
    let pairs = rapier.narrow_phase.contact_pairs_with(own);
    pairs.flat_map(move |pair| {
        let (other, sign) = if pair.collider1 == own {
            (pair.collider2, -1.0)
        } else {
            (pair.collider1, 1.0)
        };
        let manifolds = pair.solver_manifolds().iter();
        let active = manifolds.filter(|it| it.data.num_active_contacts() > 0);
        active.filter_map(move |manifold| {
            Some(Touch {
                collider: rapier.colliders.get(other)?,
                normal: widen(manifold.data.normal) * sign,
                gap_m: manifold.find_deepest_contact()?.dist.into(),
            })
        })
    })
}

/// How much faster a body approaches a surface with this `normal` than rapier says, whose
/// velocities are half a sub-step behind its positions.
pub(crate) fn lag_m_s(rapier: &PhysicsWorld, body: &Body, normal: Vec3) -> f64 {
    let parameters = &rapier.integration_parameters;
    let sub_step_s = f64::from(parameters.dt) / parameters.num_solver_iterations as f64;
    pull_m_s2(rapier, body, normal) * sub_step_s / 2.0
}

/// Gravity's acceleration of a body towards a surface.
fn pull_m_s2(rapier: &PhysicsWorld, body: &Body, normal: Vec3) -> f64 {
    -widen(rapier.gravity).dot(normal) * body.settings.gravity_scale
}

/// The speed at the very surface, of a body that was closing at `closing_m_s` a little before it or
/// inside it.
pub(crate) fn impact_speed_m_s(
    rapier: &PhysicsWorld,
    body: &Body,
    touch: &Touch,
    closing_m_s: f64,
) -> f64 {
    let speed_m_s = closing_m_s + lag_m_s(rapier, body, touch.normal);
    let gain = 2.0 * pull_m_s2(rapier, body, touch.normal) * touch.gap_m;
    (speed_m_s * speed_m_s + gain).max(0.0).sqrt()
}

/// The hits of the last step. The motions of all bodies must still be those from before it.
pub(crate) fn hits_of<'a>(
    rapier: &'a PhysicsWorld,
    (id, body): (u64, &'a Body),
    body_with: impl Fn(u64) -> Option<&'a Body> + 'a,
) -> impl Iterator<Item = Hit> + 'a {
    let own_body = &rapier.bodies[body.handle];
    touched(rapier, body).filter_map(move |touch| {
        let Touch {
            collider,
            normal,
            gap_m,
        } = touch;
        let target = Target::of(collider);
        let other = match target {
            Target::Character(other_id) => body_with(other_id).map(|other| (other_id, other)),
            _ => None,
        };
        let other_velocity = match (other, collider.parent()) {
            (Some((_, other)), _) => other.motion.velocity,
            (None, Some(parent)) => {
                widen(rapier.bodies[parent].velocity_at_point(own_body.translation()))
            }
            (None, None) => Vec3::ZERO,
        };
        let closing = body.motion.velocity - other_velocity;
        let closing_m_s = -closing.dot(normal);
        if closing_m_s < MIN_HIT_M_S {
            return None;
        }
        let speed_m_s = match other {
            Some(_) => closing_m_s,
            None => impact_speed_m_s(rapier, body, &touch, closing_m_s),
        };
        let hit = Hit {
            body: id,
            target,
            centre: body.motion.centre + body.motion.velocity * (gap_m / closing_m_s),
            normal,
            speed_m_s,
        };
        // Of two bodies, the faster one reports the hit.
        let rank = |id: u64, body: &Body| (body.motion.velocity.length(), id);
        Some(match other {
            Some((other_id, other)) if rank(other_id, other) > rank(id, body) => Hit {
                body: other_id,
                target: Target::Character(id),
                centre: other.motion.centre,
                normal: -normal,
                speed_m_s,
            },
            _ => hit,
        })
    })
}

/// Lets a body pass through the character that its user data names.
pub(crate) struct IgnoredCharacters;

impl PhysicsHooks for IgnoredCharacters {
    fn filter_contact_pair(&self, pair: &PairFilterContext) -> Option<SolverFlags> {
        let ignores = |body: Option<RigidBodyHandle>, other: ColliderHandle| {
            let ignored = body.map(|body| Target::Character(pair.bodies[body].user_data as u64));
            ignored == Some(Target::of(&pair.colliders[other]))
        };
        let is_ignored =
            ignores(pair.rigid_body1, pair.collider2) || ignores(pair.rigid_body2, pair.collider1);
        (!is_ignored).then_some(SolverFlags::COMPUTE_RIGID_IMPULSES)
    }
}
