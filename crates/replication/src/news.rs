//! Decides, once for all viewers, which characters are worth an update in this tick.

use throng_movement::Mode;
use throng_protocol::Pose;

/// How well a character is shown up to some distance.
pub(crate) struct Tier {
    pub(crate) within_cm: f32,
    rate_hz: u32,
    /// How far a watcher's extrapolation may be out before it gets an update.
    tolerance_cm: f32,
    /// It gets one this often in any case, since clients extrapolate for only a second.
    refresh_us: u64,
    /// How fast an update's priority grows while it waits for room.
    pub(crate) urgency: u8,
}

pub(crate) const TIERS: [Tier; 3] = [
    Tier {
        within_cm: 3_000.0,
        rate_hz: 20,
        tolerance_cm: 6.0,
        refresh_us: 400_000,
        urgency: 4,
    },
    Tier {
        within_cm: 6_000.0,
        rate_hz: 10,
        tolerance_cm: 15.0,
        refresh_us: 600_000,
        urgency: 2,
    },
    Tier {
        within_cm: f32::INFINITY,
        rate_hz: 5,
        tolerance_cm: 30.0,
        refresh_us: 600_000,
        urgency: 1,
    },
];
/// For all but the nearest tier, in an overloaded zone.
const THINNED_RATE_HZ: u32 = 2;
/// A stop is told twice. A watcher who missed it would run the character on until the loss is noticed.
const STOP_REPEAT_US: u64 = 300_000;
const RESTING_REFRESH_US: u64 = 3_000_000;
/// A change of velocity counts as the distance that it makes in this time.
const LOOKAHEAD_S: f32 = 0.25;
/// In 256ths of a turn.
const YAW_TOLERANCE: u8 = 2;

/// Which viewers should be sent a character: a bit for each tier, and again for those who want steady updates.
pub(crate) type News = u8;
pub(crate) const FOR_EVERYONE: News = u8::MAX;

pub(crate) fn interest(tier: usize, is_steady: bool) -> News {
    1 << (tier + TIERS.len() * usize::from(is_steady))
}

/// When each tier has its turn. Characters take them at different ticks, so that snapshots are of even size.
pub(crate) struct Cadence(Vec<[bool; TIERS.len()]>);

impl Cadence {
    pub(crate) fn new(tick_hz: u32, is_thinned: bool) -> Self {
        let has_turn = |tick: u32, tier: usize| {
            let rate_hz = if is_thinned && tier > 0 {
                THINNED_RATE_HZ
            } else {
                TIERS[tier].rate_hz
            };
            tick * rate_hz % tick_hz < rate_hz
        };
        Self(
            (0..tick_hz)
                .map(|tick| std::array::from_fn(|tier| has_turn(tick, tier)))
                .collect(),
        )
    }

    /// For each character in turn.
    pub(crate) fn at(&self, tick: usize) -> impl Iterator<Item = [bool; TIERS.len()]> {
        self.0.iter().copied().cycle().skip(tick % self.0.len())
    }
}

/// The pose that each tier was last told of, and when it must be told again.
pub(crate) struct Told([(Pose, u64); TIERS.len()]);

impl Told {
    pub(crate) fn new(now_us: u64, pose: Pose) -> Self {
        Self(TIERS.map(|tier| (pose, now_us + tier.refresh_us)))
    }

    pub(crate) fn news(&mut self, now_us: u64, pose: &Pose, turns: [bool; TIERS.len()]) -> News {
        let mut news = 0;
        for (index, ((told, until_us), tier)) in self
            .0
            .iter_mut()
            .zip(&TIERS)
            .enumerate()
            .filter(|(index, _)| turns[*index])
        {
            news |= interest(index, true);
            if now_us >= *until_us || !foretells(told, pose, tier.tolerance_cm) {
                let refresh_us = match (told.is_at_rest(), pose.is_at_rest()) {
                    (true, true) => RESTING_REFRESH_US,
                    (false, true) => STOP_REPEAT_US,
                    (_, false) => tier.refresh_us,
                };
                (*told, *until_us) = (*pose, now_us + refresh_us);
                news |= interest(index, false);
            }
        }
        news
    }
}

/// Whether a watcher who extrapolates from `told` shows `pose` well enough. It follows the ground by itself.
fn foretells(told: &Pose, pose: &Pose, tolerance_cm: f32) -> bool {
    if pose.is_at_rest() {
        let feet_cm = if pose.base.is_some() {
            pose.feet_cm
        } else {
            told.feet_cm
        };
        return Pose {
            stamp: pose.stamp,
            feet_cm,
            ..*told
        } == *pose;
    }
    let elapsed_s = pose.stamp.time_us().saturating_sub(told.stamp.time_us()) as f32 / 1e6;
    let is_near = |axis: usize| {
        let [from, to, old_speed, speed] = [
            told.feet_cm,
            pose.feet_cm,
            told.velocity_cm_s,
            pose.velocity_cm_s,
        ]
        .map(|vector| vector[axis] as f32);
        (to - from - old_speed * elapsed_s)
            .abs()
            .max((speed - old_speed).abs() * LOOKAHEAD_S)
            <= tolerance_cm
    };
    let strides =
        |pose: &Pose| pose.mode == Mode::Walking && pose.base.is_none() && !pose.is_at_rest();
    let looks_alike = (told.is_crouched, told.profile) == (pose.is_crouched, pose.profile)
        && told.yaw.wrapping_sub(pose.yaw).cast_signed().unsigned_abs() <= YAW_TOLERANCE;
    strides(told) && strides(pose) && looks_alike && is_near(0) && is_near(2)
}
