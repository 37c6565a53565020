//! A steered platform's course is a list of helm settings. Each makes an arc that starts where the
//! last one ended, so the platform's pose is still a function of world time.

use crate::{Block, Bounds, PlatformPose, Vec3, WORLD_EXTENT_M};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// A platform stops this long after its last helm. That bounds the ground which it may cover, and
/// stops a ship whose backend has died.
pub const HELM_LIFE_US: u64 = 60_000_000;
/// The box around an arc is found from points that are this far apart.
const SAMPLE_M: f64 = 16.0;

/// One setting of a platform's speed and turn. It is in whole numbers, since clients are sent the
/// last few seconds of the course at each change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Helm {
    /// Since the helm before, or since the phase began.
    pub after_us: u64,
    pub speed_cm_s: i16,
    pub turn_centideg_s: i16,
}

impl Helm {
    pub fn speed_m_s(self) -> f64 {
        f64::from(self.speed_cm_s) / 100.0
    }

    pub fn turn_deg_s(self) -> f64 {
        f64::from(self.turn_centideg_s) / 100.0
    }

    fn turn_rad_s(self) -> f64 {
        self.turn_deg_s() / 360.0 * TAU
    }
}

struct Arc {
    /// Since the phase began.
    from_us: u64,
    start: Vec3,
    start_yaw_rad: f64,
    helm: Helm,
}

impl Arc {
    fn pose_after(&self, elapsed_us: u64) -> PlatformPose {
        let elapsed_s = elapsed_us.min(HELM_LIFE_US) as f64 / 1e6;
        let half_turn_rad = self.helm.turn_rad_s() * elapsed_s / 2.0;
        let mut chord_m = self.helm.speed_m_s() * elapsed_s;
        if half_turn_rad != 0.0 {
            chord_m *= libm::sin(half_turn_rad) / half_turn_rad;
        }
        let (x, z) = libm::sincos(self.start_yaw_rad + half_turn_rad);
        let extent = Vec3::splat(WORLD_EXTENT_M);
        PlatformPose::new(
            (self.start + Vec3::new(x, 0.0, z) * chord_m).clamp(-extent, extent),
            (self.start_yaw_rad + 2.0 * half_turn_rad).rem_euclid(TAU),
        )
    }
}

/// It has one arc at least. Its times count from the start of its phase.
pub(crate) struct Course(Vec<Arc>);

impl Course {
    /// The platform is at `block` until the first helm. None if there is no helm.
    pub(crate) fn new(block: Block, helms: &[Helm]) -> Option<Self> {
        let (&first, rest) = helms.split_first()?;
        let mut arcs = vec![Arc {
            from_us: first.after_us,
            start: block.centre,
            start_yaw_rad: block.yaw_rad,
            helm: first,
        }];
        for &helm in rest {
            let last = &arcs[arcs.len() - 1];
            let end = last.pose_after(helm.after_us);
            arcs.push(Arc {
                from_us: last.from_us.saturating_add(helm.after_us),
                start: end.pivot,
                start_yaw_rad: end.yaw_rad,
                helm,
            });
        }
        Some(Self(arcs))
    }

    fn index_at(&self, time_us: u64) -> usize {
        let begun = self.0.partition_point(|arc| arc.from_us <= time_us);
        begun.saturating_sub(1)
    }

    pub(crate) fn pose(&self, time_us: u64) -> PlatformPose {
        let arc = &self.0[self.index_at(time_us)];
        arc.pose_after(time_us.saturating_sub(arc.from_us))
    }

    /// A box that holds the pivot at all times.
    pub(crate) fn range(&self) -> Bounds {
        let next_helms = self.0.iter().skip(1).map(|next| next.helm.after_us);
        let points = self.0.iter().zip(next_helms.chain([HELM_LIFE_US]));
        let points = points.flat_map(|(arc, lasts_us)| {
            let lasts_us = lasts_us.min(HELM_LIFE_US);
            let length_m = arc.helm.speed_m_s().abs() * lasts_us as f64 / 1e6;
            let samples = (length_m / SAMPLE_M) as u64 + 1;
            (0..=samples).map(move |nth| arc.pose_after(lasts_us * nth / samples).pivot)
        });
        Bounds::around(points).grown(Vec3::splat(SAMPLE_M / 2.0).with_y(0.0))
    }

    /// Of any point within `radius_m` of the pivot.
    pub(crate) fn top_speed_m_s(&self, radius_m: f64) -> f64 {
        let speed_m_s = |helm: Helm| helm.speed_m_s().abs() + helm.turn_rad_s().abs() * radius_m;
        let speeds = self.0.iter().map(|arc| speed_m_s(arc.helm));
        speeds.fold(0.0, throng_collision::scalar::max)
    }

    pub(crate) fn last_helm_us(&self) -> u64 {
        self.0[self.0.len() - 1].from_us
    }

    pub(crate) fn rests_from_us(&self) -> u64 {
        let last = self.0[self.0.len() - 1].helm;
        let moves = last.speed_cm_s != 0 || last.turn_centideg_s != 0;
        self.last_helm_us()
            .saturating_add(if moves { HELM_LIFE_US } else { 0 })
    }

    /// The block and the helms of this course once `helm` has taken over at `from_us`, and what was
    /// over by `keep_from_us` is forgotten. Every pose between those times keeps its bits.
    pub(crate) fn steered(
        &self,
        block: Block,
        keep_from_us: u64,
        from_us: u64,
        helm: Helm,
    ) -> (Block, Vec<Helm>) {
        let last = self.index_at(from_us.saturating_sub(1));
        let kept = &self.0[self.index_at(keep_from_us).min(last)..=last];
        let mut helms = Vec::from_iter(kept.iter().map(|arc| arc.helm));
        helms[0].after_us = kept[0].from_us;
        helms.push(Helm {
            after_us: from_us.saturating_sub(self.0[last].from_us),
            ..helm
        });
        let block = Block {
            centre: kept[0].start,
            yaw_rad: kept[0].start_yaw_rad,
            ..block
        };
        (block, helms)
    }
}
