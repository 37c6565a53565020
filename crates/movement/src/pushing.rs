//! Moving platforms and doors push a character out of their way here, and a character that is
//! crushed is moved to a free position.

use crate::body::Body;
use crate::{Bounds, Mode, State, Vec3, World, seconds};
use std::f64::consts::TAU;
use std::ops::Range;
use throng_collision::scalar::{max, min};

/// How far a platform may sink into a capsule between two checks, as a share of the capsule's
/// radius. Two platforms that close in must together stay under 1, or a face would cross the
/// capsule's axis and push the wrong way.
const SINK_SHARE: f64 = 0.4;
/// The most checks in one move: enough for the tip of the longest platform at the fastest turn.
const MAX_SLICES: u64 = 4096;
/// A character whose last move is older than this counts as absent, and was not pushed in the
/// meantime.
const MAX_ABSENCE_US: u64 = 1_000_000;
/// A platform this near is still in contact.
const CONTACT_M: f64 = 0.01;
const ESCAPE_HEADINGS: u32 = 16;
/// The search for a way out takes steps of this share of the distance so far.
const ESCAPE_GROWTH: f64 = 0.125;
/// An escape direction is blocked if a step along it covers less than this share of its length.
const LEAST_PROGRESS: f64 = 0.01;

/// What the platforms did to a character at one moment.
enum Push {
    Moved(Vec3),
    /// The character was crushed or enclosed, and has been put beside the platform or on top.
    Escaped,
    Trapped,
}

impl World {
    /// Whether a moving platform may reach the character at some time, so that it must keep making
    /// moves.
    #[doc(hidden)]
    pub fn is_in_way_of_platform(&self, state: &State) -> bool {
        let bounds = self
            .tunables(state.profile)
            .capsule(state.is_crouched)
            .swept_bounds(state.feet, Vec3::ZERO);
        self.movers_near(bounds)
            .any(|(_, mover)| mover.moves() && mover.rests_from_us > state.time_us)
    }
}

impl Body<'_> {
    /// Lets the platforms carry and push the character from `from_us` to the end of the move, and
    /// leaves it out of any overlap. Returns how far they turned it, in 65,536ths.
    pub(crate) fn meet_platforms(&mut self, from_us: u64, duration_us: u32) -> u16 {
        if self.state.platform.is_none()
            && self
                .surroundings
                .movers_near(self.bounds())
                .next()
                .is_none()
        {
            self.push_out(self.tunables.max_push_out_m);
            return 0;
        }
        let to_us = self.state.time_us;
        let was_away = to_us - from_us > MAX_ABSENCE_US;
        let mut now_us = if was_away {
            to_us.saturating_sub(duration_us.into()).max(from_us)
        } else {
            from_us
        };
        let shortest_us = (to_us - now_us).div_ceil(MAX_SLICES).max(1);
        let mut carried_to_us = from_us;
        let mut turned = 0u16;
        let mut pushed = Vec3::ZERO;
        let mut last_push = Vec3::ZERO;
        let mut is_trapped = false;
        loop {
            let slice_us = self.safe_span_us(now_us..to_us).max(shortest_us);
            now_us = now_us.saturating_add(slice_us).min(to_us);
            self.state.time_us = now_us;
            self.surroundings.time_us = now_us;
            turned = turned.wrapping_add(self.follow_platform(carried_to_us));
            // The search for a way out is costly, so after a failure it is tried only once more, at
            // the end of the move.
            match self.leave_platforms(carried_to_us, !is_trapped || now_us == to_us) {
                Push::Moved(push) if push == Vec3::ZERO => {}
                Push::Moved(push) => {
                    pushed += push;
                    last_push = push;
                }
                Push::Escaped => pushed = Vec3::ZERO,
                Push::Trapped => is_trapped = true,
            }
            carried_to_us = now_us;
            if now_us == to_us {
                break;
            }
        }
        if self.state.mode != Mode::Walking && duration_us > 0 {
            self.head_start_m_s = self.push_still_felt(pushed, last_push) / seconds(duration_us);
        }
        turned
    }

    fn bounds(&self) -> Bounds {
        self.capsule.swept_bounds(self.state.feet, Vec3::ZERO)
    }

    /// How much of `span_us` may pass before a platform could have sunk too far into the capsule.
    fn safe_span_us(&mut self, span_us: Range<u64>) -> u64 {
        let capsule = self.capsule;
        let feet = self.state.feet;
        let mut safe_s = f64::INFINITY;
        for mover in self.surroundings.movers_near(self.bounds()) {
            if mover.moves()
                && mover.life_us.start <= span_us.end
                && mover.life_us.end > span_us.start
            {
                let local =
                    capsule.swept_bounds(mover.pose(span_us.start).to_local(feet), Vec3::ZERO);
                let shape = mover.level.bounds();
                let gap_m = (shape.min - local.max)
                    .max(local.min - shape.max)
                    .max(Vec3::ZERO)
                    .length();
                safe_s = min(
                    safe_s,
                    (gap_m + capsule.radius_m * SINK_SHARE) / mover.top_speed_m_s,
                );
            }
        }
        (safe_s * 1e6) as u64
    }

    /// The part of `pushed` along the normal of the platform that made `last_push`. Zero if that
    /// platform is no longer in contact.
    fn push_still_felt(&mut self, pushed: Vec3, last_push: Vec3) -> Vec3 {
        let Some(way) = last_push.try_normalize() else {
            return Vec3::ZERO;
        };
        let behind = self.sweep_shape(self.capsule, self.state.feet, way * -CONTACT_M);
        match behind.filter(|hit| hit.platform.is_some()) {
            Some(hit) => hit.normal * max(pushed.dot(hit.normal), 0.0),
            None => Vec3::ZERO,
        }
    }

    /// Moves the character out of the platforms at their current poses. `since_us` is the time of
    /// the previous check.
    fn leave_platforms(&mut self, since_us: u64, may_escape: bool) -> Push {
        let start = self.state.feet;
        let sealing = self
            .surroundings
            .platform_sealing(start + Vec3::Y * self.capsule.half_height_m);
        if sealing.is_none() && self.push_out(self.tunables.max_push_out_m) {
            return Push::Moved(self.state.feet - start);
        }
        let platform = sealing.or_else(|| {
            self.surroundings
                .fastest_platform_overlapping(self.capsule, start)
        });
        let Some(mover) = self.surroundings.world.mover(platform) else {
            return Push::Trapped;
        };
        self.events.stuck = true;
        self.state.feet = start;
        // A door that was closed already is a wall like any other.
        let may_cross = sealing.is_some() || mover.moves() || mover.life_us.start > since_us;
        let shape = mover.level.bounds();
        let reach_m = shape.min.distance(shape.max) + 2.0 * self.capsule.half_height_m;
        if may_escape && let Some(feet) = self.way_out_of(platform.filter(|_| may_cross), reach_m) {
            self.state.feet = feet;
            return Push::Escaped;
        }
        Push::Trapped
    }

    /// The nearest free place, up or to a side, that can be reached by passing through nothing but
    /// `crossed`.
    fn way_out_of(&mut self, crossed: Option<u32>, reach_m: f64) -> Option<Vec3> {
        let headings = (0..ESCAPE_HEADINGS)
            .map(|nth| libm::sincos(f64::from(nth) * TAU / f64::from(ESCAPE_HEADINGS)));
        let ways = headings.map(|(x, z)| Vec3::new(x, 0.0, z)).chain([Vec3::Y]);
        let mut probes: Vec<_> = ways.map(|way| (way, self.state.feet)).collect();
        let mut searched_m = 0.0;
        while searched_m < reach_m && !probes.is_empty() {
            let step_m = max(self.capsule.radius_m / 2.0, searched_m * ESCAPE_GROWTH);
            searched_m += step_m;
            for (way, from) in std::mem::take(&mut probes) {
                self.surroundings.ignored = crossed;
                let mut feet = self.slid_from(from, way * step_m);
                self.surroundings.ignored = None;
                let centre = feet + Vec3::Y * self.capsule.half_height_m;
                if self.surroundings.overlap(self.capsule, feet).is_none()
                    && self.surroundings.platform_sealing(centre).is_none()
                {
                    let back = from - feet;
                    self.sweep_from(&mut feet, back);
                    return Some(feet);
                } else if feet.distance(from) > step_m * LEAST_PROGRESS {
                    probes.push((way, feet));
                }
            }
        }
        None
    }
}
