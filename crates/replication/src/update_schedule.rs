//! Decides, once for all viewers, which characters need an update in this tick.
//!
//! Clients extrapolate, so a character is sent only when that would go wrong. Viewers fall into
//! three tiers by distance, and each tier has its own rate and tolerance.

use throng_domain::{Duration, WorldTime};
use throng_movement::Mode;
use throng_protocol::Pose;

/// How precisely a character is shown, up to some distance from the viewer.
pub(crate) struct Tier {
    pub(crate) within_cm: f32,
    rate_hz: u32,
    /// How far a client's extrapolation may be out before it gets an update.
    tolerance_cm: f32,
    /// An update goes this often in any case, since clients extrapolate for only a second.
    refresh: Duration,
    /// How fast an update's priority grows while it waits for room in a snapshot.
    pub(crate) urgency: u8,
}

pub(crate) const TIERS: [Tier; 3] = [
    Tier {
        within_cm: 3_000.0,
        rate_hz: 20,
        tolerance_cm: 6.0,
        refresh: Duration::from_millis(400),
        urgency: 4,
    },
    Tier {
        within_cm: 6_000.0,
        rate_hz: 10,
        tolerance_cm: 15.0,
        refresh: Duration::from_millis(600),
        urgency: 2,
    },
    Tier {
        within_cm: f32::INFINITY,
        rate_hz: 5,
        tolerance_cm: 30.0,
        refresh: Duration::from_millis(600),
        urgency: 1,
    },
];
/// The rate of all but the nearest tier, in an overloaded zone.
const THROTTLED_RATE_HZ: u32 = 2;
/// A stop is sent twice. A client that missed it would run the character on until the loss is
/// noticed.
const STOP_REPEAT: Duration = Duration::from_millis(300);
const RESTING_REFRESH: Duration = Duration::from_secs(3);
/// A pose from afar is already old when it arrives, so it is refreshed sooner.
const PINNABLE_REFRESH: Duration = Duration::from_millis(350);
/// A change of velocity counts as the distance that it makes in this time.
const LOOKAHEAD_S: f32 = 0.25;
/// In 256ths of a turn.
const YAW_TOLERANCE: u8 = 2;
/// In the steps of `Pose::pitch`.
const PITCH_TOLERANCE: u8 = 2;

/// Which viewers need an update of a character. There is a bit for each tier, and another for each
/// tier of clients that asked for steady updates.
pub(crate) type DirtyBits = u8;
pub(crate) const DIRTY_FOR_EVERYONE: DirtyBits = u8::MAX;

pub(crate) fn dirty_bit(tier: usize, is_steady: bool) -> DirtyBits {
    1 << (tier + TIERS.len() * usize::from(is_steady))
}

/// For each tier, whether it may be sent an update in this tick.
pub(crate) type Turns = [bool; TIERS.len()];

/// The ticks of one second in which each tier may be sent an update.
pub(crate) struct Cadence(Vec<Turns>);

impl Cadence {
    pub(crate) fn new(tick_hz: u32, is_throttled: bool) -> Self {
        let has_turn = |tick: u32, tier: usize| {
            let rate_hz = if is_throttled && tier > 0 {
                THROTTLED_RATE_HZ
            } else {
                TIERS[tier].rate_hz
            };
            tick * rate_hz % tick_hz < rate_hz
        };
        let turns_at = |tick| std::array::from_fn(|tier| has_turn(tick, tier));
        Self((0..tick_hz).map(turns_at).collect())
    }

    /// The turns of each character of a scene at `tick`. They are staggered, so that snapshots are
    /// of even size.
    pub(crate) fn at(&self, tick: usize) -> impl Iterator<Item = Turns> {
        self.0.iter().copied().cycle().skip(tick % self.0.len())
    }
}

/// For one character: the pose that each tier was last sent, and when it must be sent again.
pub(crate) struct LastSent([(Pose, WorldTime); TIERS.len()]);

impl LastSent {
    pub(crate) fn new(now: WorldTime, pose: Pose) -> Self {
        Self(TIERS.map(|tier| (pose, now + tier.refresh)))
    }

    /// Says which viewers need `pose`, and notes that they are sent it.
    pub(crate) fn update(
        &mut self,
        now: WorldTime,
        pose: &Pose,
        turns: Turns,
        is_pinnable: bool,
    ) -> DirtyBits {
        let mut dirty = 0;
        for (index, tier) in TIERS.iter().enumerate() {
            if !turns[index] {
                continue;
            }
            dirty |= dirty_bit(index, true);
            let (sent, refresh_at) = &mut self.0[index];
            if now >= *refresh_at || !extrapolates_to(sent, pose, tier.tolerance_cm) {
                let refresh = match (sent.is_at_rest(), pose.is_at_rest()) {
                    (true, true) => RESTING_REFRESH,
                    (false, true) => STOP_REPEAT,
                    (_, false) if is_pinnable && index == TIERS.len() - 1 => PINNABLE_REFRESH,
                    (_, false) => tier.refresh,
                };
                *sent = *pose;
                *refresh_at = now + refresh;
                dirty |= dirty_bit(index, false);
            }
        }
        dirty
    }
}

/// Whether a client that extrapolates from `sent` shows `pose` well enough. Height is ignored,
/// since the client follows the ground by itself.
fn extrapolates_to(sent: &Pose, pose: &Pose, tolerance_cm: f32) -> bool {
    if pose.is_at_rest() {
        // A platform carries its riders on the client too, so their world position may differ.
        let feet_cm = if pose.base.is_some() {
            pose.feet_cm
        } else {
            sent.feet_cm
        };
        let shown = Pose {
            stamp: pose.stamp,
            feet_cm,
            ..*sent
        };
        return shown == *pose;
    }
    let elapsed_s = pose.stamp.time_us().saturating_sub(sent.stamp.time_us()) as f32 / 1e6;
    let is_near = |axis: usize| {
        let sent_speed = sent.velocity_cm_s[axis] as f32;
        let moved_cm = pose.feet_cm[axis] as f32 - sent.feet_cm[axis] as f32;
        let position_error_cm = (moved_cm - sent_speed * elapsed_s).abs();
        let speed_error_cm = (pose.velocity_cm_s[axis] as f32 - sent_speed).abs() * LOOKAHEAD_S;
        position_error_cm.max(speed_error_cm) <= tolerance_cm
    };
    let walks_on_fixed_ground =
        |pose: &Pose| pose.mode == Mode::Walking && pose.base.is_none() && !pose.is_at_rest();
    let turned = sent.yaw.wrapping_sub(pose.yaw).cast_signed().unsigned_abs();
    let has_same_posture = sent.is_crouched == pose.is_crouched
        && sent.profile == pose.profile
        && turned <= YAW_TOLERANCE
        && sent.pitch.abs_diff(pose.pitch) <= PITCH_TOLERANCE;
    walks_on_fixed_ground(sent)
        && walks_on_fixed_ground(pose)
        && has_same_posture
        && is_near(0)
        && is_near(2)
}
