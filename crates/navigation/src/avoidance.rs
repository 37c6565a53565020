//! Local avoidance picks a velocity near the wanted one that passes others instead of through them.
//! Every choice goes on along the way, if only slowly, so no crowd can jam.

use crate::plane::Vec2;

/// Meetings that are farther off than this are ignored.
const HORIZON_S: f64 = 1.2;
/// The room that is left in passing.
const GAP_M: f64 = 0.08;
/// A meeting costs this, divided by the time until it plus [`REACTION_S`]. Standing still costs 1.
const MEETING_COST_S: f64 = 0.5;
const REACTION_S: f64 = 0.15;
/// The cost of still overlapping someone fully after [`REACTION_S`].
const OVERLAP_COST: f64 = 12.0;
/// The cost of a change of velocity by the wanted speed, which keeps a choice from flickering.
const CHANGE_COST: f64 = 0.5;
/// The cost of turning left in oncoming traffic. Keeping right sorts two streams into lanes.
const LEFT_COST: f64 = 0.8;
/// How many of the best choices are checked for walls.
const MAX_PROBES: usize = 4;

/// Shares of the wanted velocity, along it and to one side.
const CHOICES: [[f64; 2]; 11] = [
    [0.99, 0.12],
    [0.96, 0.27],
    [0.88, 0.47],
    [0.71, 0.71],
    [0.4, 0.85],
    [0.65, 0.0],
    [0.55, 0.25],
    [0.35, 0.4],
    [0.12, 0.5],
    [0.3, 0.05],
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
    let speed_m_s = wanted.length();
    let danger = |velocity| {
        others
            .iter()
            .map(|it| danger(own, velocity, it))
            .sum::<f64>()
    };
    if speed_m_s == 0.0 || danger(wanted) == 0.0 {
        return wanted;
    }
    let cost = |velocity: Vec2| {
        let change_m_s = velocity.distance(wanted) + CHANGE_COST * velocity.distance(own.velocity);
        change_m_s / speed_m_s + danger(velocity)
    };
    let has_oncoming = others.iter().any(|it| it.velocity.dot(wanted) < 0.0);
    let left_cost = if has_oncoming { LEFT_COST } else { 0.0 };
    let mut choices: [_; 2 * CHOICES.len()] = std::array::from_fn(|index| {
        let [along, aside] = CHOICES[index / 2];
        let is_left = index % 2 == 1;
        let side = if is_left { aside } else { -aside };
        let velocity = wanted.rotate(Vec2::new(along, side).clamp_length_max(1.0));
        (cost(velocity) + left_cost * f64::from(is_left), velocity)
    });
    choices.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let straight_cost = cost(wanted);
    let better = choices.iter().take_while(|(cost, _)| *cost < straight_cost);
    let mut velocities = better.take(MAX_PROBES).map(|&(_, velocity)| velocity);
    let open = velocities.find(|&velocity| is_open(velocity));
    open.unwrap_or(wanted)
}

/// What it costs `own` to take `velocity` near `other`.
fn danger(own: &Disc, velocity: Vec2, other: &Disc) -> f64 {
    let reach_m = own.radius_m + other.radius_m + GAP_M;
    let mut offset = other.centre - own.centre;
    if offset == Vec2::ZERO {
        // Two in one spot part along a line that their ids agree on.
        let side_m = if own.id < other.id { GAP_M } else { -GAP_M };
        offset = Vec2::from_angle(f64::from((own.id ^ other.id) as u16)) * side_m;
    }
    // Someone who moves will make half of the change.
    let mut closing = velocity - other.velocity;
    if other.velocity != Vec2::ZERO {
        closing += velocity - own.velocity;
    }
    let meeting_cost = |in_s: f64| {
        MEETING_COST_S / (in_s + REACTION_S) - MEETING_COST_S / (HORIZON_S + REACTION_S)
    };
    let clearance_m2 = offset.length_squared() - reach_m * reach_m;
    let approach = offset.dot(closing);
    if clearance_m2 <= 0.0 {
        let later_m = offset.length() - REACTION_S * approach / offset.length();
        let overlap = (1.0 - later_m / reach_m).max(0.0);
        return OVERLAP_COST * overlap + meeting_cost(0.0) * f64::from(approach > 0.0);
    }
    let discriminant = approach * approach - closing.length_squared() * clearance_m2;
    if approach <= 0.0 || discriminant <= 0.0 {
        return 0.0;
    }
    let meet_s = clearance_m2 / (approach + discriminant.sqrt());
    meeting_cost(meet_s).max(0.0)
}
