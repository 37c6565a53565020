//! These methods walk the legs of a route: round its corners, and over its links.

use super::situation::{Drive, Situation};
use super::steering::Route;
use throng_movement::{Effect, Influence, InfluenceKind, Mode, Source, Vec3};
use throng_navigation::{Leg, Traversal, Vec2, ground, nearest_on_segment, raised};

/// Below the keys of abilities, and above those of the game's effects.
const JUMP_KEY: u32 = 1 << 31;
const REACHED_M: f64 = 0.15;
/// An NPC that gets no nearer to the end of its route than this has reached it too.
const HELD_UP_M: f64 = 0.35;
const HELD_UP_M_S: f64 = 0.05;
/// An NPC aims this far outside each corner.
const CORNER_BERTH_M: f64 = 0.15;
/// A corner that avoidance has made the NPC miss by up to this still counts as passed.
const MISSED_CORNER_M: f64 = 2.0;
/// An NPC that is farther than this from its leg has been pushed off its route.
const STRAYED_M: f64 = 3.0;
/// How near to its ends a link begins and is over.
const LINK_REACH_M: f64 = 0.5;
const LINK_APPROACH_M: f64 = 1.5;
/// The speed over an edge, slow enough to catch a ladder.
const EDGE_SPEED_M_S: f64 = 2.0;
/// A falling NPC aims to be over its landing within this time.
const AIM_S: f64 = 0.25;
const MAX_JUMP_SPEED_M_S: f64 = 20.0;
/// A turn of over 60° is taken at this speed, since it would carry a runner well off its path.
const SHARP_TURN_COS: f64 = 0.5;
const SHARP_TURN_M_S: f64 = 3.0;

impl Route {
    pub(super) fn remaining_m(&self, feet: Vec3) -> f64 {
        let mut from = feet;
        let lengths_m = self.legs.iter().rev().map(|leg| {
            let from = std::mem::replace(&mut from, leg.to);
            from.distance(leg.to)
        });
        lengths_m.sum()
    }

    fn next_leg(&self) -> Option<&Leg> {
        self.legs.iter().nth_back(1)
    }

    /// Whether the NPC is on a link, or about to start on one.
    pub(super) fn is_at_link(&self, feet: Vec3) -> bool {
        let is_link = |leg: &Leg| leg.traversal != Traversal::Walk;
        self.legs.last().is_some_and(|leg| {
            let is_near_end = ground(leg.to - feet).length() <= LINK_APPROACH_M;
            is_link(leg) || (is_near_end && self.next_leg().is_some_and(is_link))
        })
    }

    /// Drops the legs that the NPC has finished.
    pub(super) fn advance(&mut self, situation: &Situation) {
        while let Some(&leg) = self.legs.last()
            && self.has_finished(leg, situation)
        {
            self.from = leg.to;
            self.legs.pop();
        }
    }

    fn has_finished(&self, leg: Leg, situation: &Situation) -> bool {
        let state = situation.state;
        let way = ground(leg.to - state.feet);
        if !is_level_with(leg.to, situation) {
            return false;
        } else if leg.traversal != Traversal::Walk {
            let is_nearer = state.feet.distance(leg.to) < state.feet.distance(self.from);
            return situation.has_footing() && is_nearer && way.length() <= LINK_REACH_M;
        }
        let Some(next) = self.next_leg() else {
            // The mesh's edge may be a little closer to a wall than the capsule can go.
            let is_held_up = ground(state.velocity).dot(way.normalize_or_zero()) < HELD_UP_M_S;
            return way.length() <= REACHED_M || (is_held_up && way.length() <= HELD_UP_M);
        };
        if next.traversal != Traversal::Walk {
            return situation.has_footing() && way.length() <= LINK_REACH_M / 2.0;
        }
        let stride_m = ground(state.velocity).length() * situation.step_s;
        let before = ground(leg.to - self.from);
        let after = ground(next.to - leg.to);
        // From the outer side of the next leg's line, the corner is no longer in the way.
        let is_outside = before.perp_dot(after) * after.perp_dot(way) >= 0.0;
        way.length() <= REACHED_M.max(stride_m / 2.0)
            || (is_outside && way.length() <= MISSED_CORNER_M)
    }

    /// Whether the NPC has been pushed off its leg, or has fallen from it.
    pub(super) fn has_strayed(&self, situation: &Situation) -> bool {
        let Some(leg) = self.legs.last().filter(|_| situation.has_footing()) else {
            return false;
        };
        let [from, to, at] = [self.from, leg.to, situation.state.feet].map(ground);
        let is_at_end = at.distance(to) <= LINK_REACH_M;
        let has_missed_end = match leg.traversal {
            Traversal::Walk => is_at_end && !is_level_with(leg.to, situation),
            Traversal::Jump { .. } => !is_jumping(situation) && !self.is_at_start(situation),
            _ => false,
        };
        has_missed_end || at.distance(nearest_on_segment(from, to, at)) > STRAYED_M
    }

    /// Whether a wall is between the NPC and its leg, as when it has given way at the wall's end.
    pub(super) fn is_cut_off(&self, situation: &mut Situation) -> bool {
        let is_walk = |leg: &&Leg| leg.traversal == Traversal::Walk;
        let Some(leg) = self.legs.last().filter(is_walk) else {
            return false;
        };
        let feet = situation.state.feet;
        let nearest = nearest_on_segment(ground(self.from), ground(leg.to), ground(feet));
        // No wall fits between it and a leg that is this near.
        let least_m = situation.tunables().radius_m + CORNER_BERTH_M;
        situation.state.mode == Mode::Walking
            && ground(feet).distance(nearest) > least_m
            && !situation.has_clear_line_to(raised(nearest, feet.y))
    }

    fn is_at_start(&self, situation: &Situation) -> bool {
        let away_m = ground(self.from - situation.state.feet).length();
        away_m <= LINK_REACH_M && is_level_with(self.from, situation)
    }

    /// The move along the present leg, if there is one.
    pub(super) fn drive(&self, situation: &mut Situation, speed_m_s: f64) -> Option<Drive> {
        let leg = *self.legs.last()?;
        let state = situation.state;
        let way = ground(leg.to - state.feet);
        // It must not slow down on its way over an edge.
        let onward = raised(way.normalize_or_zero() * (way.length() + 1.0), 0.0);
        let over_edge = Drive::along(onward, speed_m_s.min(EDGE_SPEED_M_S));
        Some(match (leg.traversal, state.mode) {
            (Traversal::Walk, _) => self.walk(leg, situation, speed_m_s),
            (Traversal::Drop | Traversal::Bank, Mode::Falling) => Drive {
                effect: Some(aim_at(way)),
                ..over_edge
            },
            (Traversal::Drop, _) => over_edge,
            (Traversal::Bank, mode) => Drive {
                jumps: mode == Mode::Swimming,
                ..Drive::along(onward + Vec3::Y * depth_m(situation), speed_m_s)
            },
            (Traversal::Ladder, mode) => self.climb(leg, mode, over_edge),
            (Traversal::Jump { arc_m }, _) => Drive {
                effect: self.take_off(leg.to, arc_m, situation),
                ..Drive::along(onward, 0.0)
            },
        })
    }

    fn walk(&self, leg: Leg, situation: &mut Situation, mut speed_m_s: f64) -> Drive {
        let feet = situation.state.feet;
        let mut way = ground(leg.to - feet);
        if let Some(next) = self.next_leg()
            && next.traversal == Traversal::Walk
        {
            let after = ground(next.to - leg.to);
            // The mesh's corners may be closer to a wall than the capsule can go.
            let turn = after.normalize_or_zero() - ground(leg.to - self.from).normalize_or_zero();
            way -= turn.normalize_or_zero() * CORNER_BERTH_M;
            let is_sharp = way.normalize_or_zero().dot(after.normalize_or_zero()) < SHARP_TURN_COS;
            if is_sharp && way.length() < 2.0 * situation.pace_m_s(speed_m_s) * situation.step_s {
                speed_m_s = speed_m_s.min(SHARP_TURN_M_S);
            }
            // It slows for the end of the walk, and not for each corner.
            let walks = self.legs.iter().rev().skip(1);
            let mut from = leg.to;
            let beyond_m: f64 = walks
                .take_while(|leg| leg.traversal == Traversal::Walk)
                .take(4)
                .map(|leg| std::mem::replace(&mut from, leg.to).distance(leg.to))
                .sum();
            way += way.normalize_or_zero() * beyond_m;
        }
        let rise_m = depth_m(situation);
        let is_hopping = situation.state.mode == Mode::Falling && situation.state.jumps > 0;
        Drive {
            effect: is_hopping.then(|| aim_at(ground(leg.to - feet))),
            lowest_y: Some(self.from.y.min(leg.to.y).min(feet.y)),
            ..Drive::along(raised(way, rise_m), speed_m_s)
        }
    }

    /// Pushing towards a ladder's wall climbs it, and pulling away descends.
    fn climb(&self, leg: Leg, mode: Mode, over_edge: Drive) -> Drive {
        let across = ground(leg.to - self.from).normalize_or_zero();
        match mode {
            Mode::Climbing => Drive::along(raised(across * f64::from(u16::MAX), 0.0), f64::MAX),
            _ => over_edge,
        }
    }

    fn take_off(&self, to: Vec3, arc_m: f64, situation: &Situation) -> Option<Effect> {
        if !situation.has_footing() || is_jumping(situation) || !self.is_at_start(situation) {
            return None;
        }
        let offset = to + Vec3::Y * REACHED_M - situation.state.feet;
        let gravity_m_s2 = situation.tunables().gravity_m_s2.max(1.0);
        let flight_s = (8.0 * arc_m / gravity_m_s2).sqrt();
        let duration_s = flight_s.max(offset.length() / MAX_JUMP_SPEED_M_S);
        Some(Effect::Begin(Influence {
            key: JUMP_KEY,
            duration_us: (duration_s * 1e6) as u32,
            kind: InfluenceKind::Override {
                source: Source::JumpArc {
                    offset,
                    height_m: arc_m,
                },
                priority: 0,
            },
        }))
    }
}

/// How far a swimmer has to rise, since paths cross water at its surface.
fn depth_m(situation: &mut Situation) -> f64 {
    if situation.state.mode != Mode::Swimming {
        return 0.0;
    }
    let half_height_m = situation.tunables().half_height_m;
    let overhead = situation.state.feet + Vec3::Y * (4.0 * half_height_m);
    let depth_m = situation.way_to(overhead).y;
    // Treading water holds it a little under.
    if depth_m > half_height_m / 2.0 {
        depth_m
    } else {
        0.0
    }
}

fn is_jumping(situation: &Situation) -> bool {
    let mut influences = situation.state.influences.iter();
    influences.any(|active| active.influence.key == JUMP_KEY)
}

/// Whether the NPC is on the floor of `point`, or swims at it.
fn is_level_with(point: Vec3, situation: &Situation) -> bool {
    let tunables = situation.tunables();
    let rise_m = point.y - situation.state.feet.y;
    situation.state.mode == Mode::Swimming && rise_m > 0.0
        || rise_m.abs() <= tunables.half_height_m + tunables.step_height_m
}

/// Air has too little grip for an input to land a fall where the path goes on.
fn aim_at(way: Vec2) -> Effect {
    Effect::Launch {
        velocity: raised((way / AIM_S).clamp_length_max(EDGE_SPEED_M_S), 0.0),
        replaces_horizontal: true,
        replaces_vertical: false,
    }
}
