//! Local avoidance picks a velocity near the wanted one that passes others instead of through them.
//! Every choice goes on along the way, if only slowly, so no crowd can jam.

use crate::plane::Vec2;

/// Meetings that are farther off than this are ignored.
const HORIZON_S: f32 = 1.2;
/// The room that is left in passing.
const GAP_M: f64 = 0.08;
/// A meeting costs this, divided by the time until it plus [`REACTION_S`]. Standing still costs 1.
const MEETING_COST_S: f32 = 0.5;
const REACTION_S: f32 = 0.15;
/// The cost of still overlapping someone fully after [`REACTION_S`].
const OVERLAP_COST: f32 = 12.0;
/// The cost of a change of velocity by the wanted speed, which keeps a choice from flickering.
const CHANGE_COST: f32 = 0.5;
/// The cost of turning left in oncoming traffic. Keeping right sorts two streams into lanes.
const LEFT_COST: f32 = 0.8;
/// How many of the best choices are checked for walls.
const MAX_PROBES: usize = 4;

/// Shares of the wanted velocity, along it and to its left. The first is the wanted one itself.
const CHOICES: [[f32; 2]; 24] = [
    [1.0, 0.0],
    [0.65, 0.0],
    [0.3, 0.0],
    [0.12, 0.0],
    [0.99, -0.12],
    [0.96, -0.27],
    [0.88, -0.47],
    [0.7, -0.7],
    [0.4, -0.85],
    [0.75, -0.15],
    [0.55, -0.25],
    [0.35, -0.4],
    [0.12, -0.5],
    [0.12, -0.15],
    [0.99, 0.12],
    [0.96, 0.27],
    [0.88, 0.47],
    [0.7, 0.7],
    [0.4, 0.85],
    [0.75, 0.15],
    [0.55, 0.25],
    [0.35, 0.4],
    [0.12, 0.5],
    [0.12, 0.15],
];

/// A character, seen from above.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Disc {
    pub id: u64,
    pub centre: Vec2,
    pub velocity: Vec2,
    pub radius_m: f64,
}

/// The velocity for `own` to take instead of `wanted`. It is no faster. `is_open` says whether a
/// velocity is clear of walls.
pub fn avoid(
    own: &Disc,
    wanted: Vec2,
    others: &[Disc],
    mut is_open: impl FnMut(Vec2) -> bool,
) -> Vec2 {
    let straight = wanted.as_vec2();
    let encounters = others.iter().map(|other| Encounter::of(own, other));
    let is_clear = |encounter: Encounter| encounter.cost(straight.x, straight.y) == 0.0;
    if wanted == Vec2::ZERO || encounters.clone().all(is_clear) {
        return wanted;
    }

    // The loops over these arrays have no branches, and so take several choices at once.
    let xs = CHOICES.map(|[along, left]| straight.x * along - straight.y * left);
    let zs = CHOICES.map(|[along, left]| straight.y * along + straight.x * left);
    let has_oncoming = others.iter().any(|it| it.velocity.dot(wanted) < 0.0);
    let left_cost = if has_oncoming { LEFT_COST } else { 0.0 };
    let present = own.velocity.as_vec2().rotate(straight.with_y(-straight.y));
    let present = present / straight.length_squared();
    let mut costs = CHOICES.map(|choice| {
        let choice = glam::Vec2::from(choice);
        let side_cost = if choice.y > 0.0 { left_cost } else { 0.0 };
        choice.distance(glam::Vec2::X) + CHANGE_COST * choice.distance(present) + side_cost
    });
    for encounter in encounters {
        encounter.add_costs(&xs, &zs, &mut costs);
    }

    for _ in 0..MAX_PROBES {
        let cheapest = (0..costs.len()).min_by_key(|&choice| costs[choice].to_bits());
        let Some(choice @ 1..) = cheapest else {
            break;
        };
        let velocity = Vec2::new(xs[choice].into(), zs[choice].into());
        if CHOICES[choice][1] == 0.0 || is_open(velocity) {
            return velocity;
        }
        costs[choice] = f32::INFINITY;
    }
    wanted
}

/// How one other character lies and moves, as seen by the one who chooses.
#[derive(Clone, Copy)]
struct Encounter {
    offset: glam::Vec2,
    reach_m: f32,
    /// A velocity closes on the other at `gain` times itself, less this.
    drift: glam::Vec2,
    gain: f32,
}

fn meeting_cost(in_s: f32) -> f32 {
    MEETING_COST_S / (in_s + REACTION_S) - MEETING_COST_S / (HORIZON_S + REACTION_S)
}

impl Encounter {
    fn of(own: &Disc, other: &Disc) -> Self {
        let mut offset = other.centre - own.centre;
        if offset == Vec2::ZERO {
            // Two in one spot part along a line that their ids agree on.
            let side_m = if own.id < other.id { GAP_M } else { -GAP_M };
            offset = Vec2::from_angle(f64::from((own.id ^ other.id) as u16)) * side_m;
        }
        // Someone who moves will make half of the change.
        let (drift, gain) = if other.velocity == Vec2::ZERO {
            (Vec2::ZERO, 1.0)
        } else {
            (other.velocity + own.velocity, 2.0)
        };
        Self {
            offset: offset.as_vec2(),
            reach_m: (own.radius_m + other.radius_m + GAP_M) as f32,
            drift: drift.as_vec2(),
            gain,
        }
    }

    fn cost(&self, x: f32, z: f32) -> f32 {
        let mut cost = [0.0];
        self.add_costs(&[x], &[z], &mut cost);
        cost[0]
    }

    /// Adds what it costs to take each velocity.
    fn add_costs<const N: usize>(&self, xs: &[f32; N], zs: &[f32; N], costs: &mut [f32; N]) {
        let closing = |at: usize| glam::Vec2::new(xs[at], zs[at]) * self.gain - self.drift;
        let clearance_m2 = self.offset.length_squared() - self.reach_m * self.reach_m;
        if clearance_m2 <= 0.0 {
            let (towards, distance_m) = self.offset.normalize_and_length();
            for (at, cost) in costs.iter_mut().enumerate() {
                let approach_m_s = towards.dot(closing(at));
                let overlap = 1.0 - (distance_m - REACTION_S * approach_m_s) / self.reach_m;
                *cost += OVERLAP_COST * overlap.max(0.0);
                *cost += meeting_cost(0.0) * f32::from(approach_m_s > 0.0);
            }
            return;
        }
        for (at, cost) in costs.iter_mut().enumerate() {
            let approach = self.offset.dot(closing(at));
            let discriminant = approach * approach - closing(at).length_squared() * clearance_m2;
            let meeting = meeting_cost(clearance_m2 / (approach + discriminant.abs().sqrt()));
            let meets = (approach > 0.0) & (discriminant > 0.0) & (meeting > 0.0);
            *cost += if meets { meeting } else { 0.0 };
        }
    }
}
