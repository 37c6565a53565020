//! This file starts and ends a character's influences, and sums them for each move.

use crate::ability::FIRST_ABILITY_KEY;
use crate::effect::{ActiveInfluence, MAX_SPEED_M_S};
use crate::{Influence, InfluenceKind, Source, State, Vec3, World, seconds};

/// The most influences on one character. With this many, a correction still fits one datagram.
pub const MAX_INFLUENCES: usize = 8;

/// Root motion that stands in for a character's own velocity.
#[derive(Clone, Copy)]
pub(crate) struct Override {
    pub(crate) velocity: Vec3,
    pub(crate) ending: Option<Ending>,
}

/// How root motion that runs out within a move leaves the character.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    /// The velocity is an average over the whole move. Multiplying it by this gives the velocity at
    /// the root motion's last instant.
    pub(crate) scale: f64,
    pub(crate) is_ability: bool,
}

/// The sum of all influences over one move.
pub(crate) struct InfluenceSum {
    pub(crate) speed_scale: f64,
    /// In newton-seconds.
    pub(crate) impulse: Vec3,
    pub(crate) replaced: Option<Override>,
    /// The velocity that path following asks for.
    pub(crate) followed: Option<Vec3>,
    /// The distance that additive root motion covers.
    pub(crate) drift: Vec3,
}

impl ActiveInfluence {
    fn remaining_us(&self) -> u32 {
        self.influence.duration_us.saturating_sub(self.elapsed_us)
    }

    /// The share of the duration that has elapsed, before and after `span_us` more.
    fn progress(&self, span_us: u32) -> [f64; 2] {
        [self.elapsed_us, self.elapsed_us + span_us]
            .map(|at_us| f64::from(at_us) / f64::from(self.influence.duration_us))
    }

    fn displacement(&self, source: Source, feet: Vec3, span_us: u32) -> Vec3 {
        match source {
            Source::Constant(velocity) => velocity * seconds(span_us),
            Source::Radial {
                centre,
                radius_m,
                speed_m_s,
            } => {
                let distance_m = feet.distance(centre);
                let outward_m = if distance_m <= radius_m {
                    speed_m_s * seconds(span_us)
                } else {
                    0.0
                };
                // A pull ends at the centre instead of shaking across it.
                (feet - centre).normalize_or_zero()
                    * throng_collision::scalar::max(outward_m, -distance_m)
            }
            Source::MoveTo(target) => {
                (target - feet) * (f64::from(span_us) / f64::from(self.remaining_us()))
            }
            Source::JumpArc { offset, height_m } => {
                let [from, to] = self
                    .progress(span_us)
                    .map(|t| offset * t + Vec3::Y * (4.0 * height_m * t * (1.0 - t)));
                to - from
            }
        }
    }

    /// A clip's keys are evenly spread over its duration, and are in the character's own axes.
    fn clip_displacement(&self, keys: &[Vec3], yaw: u16, span_us: u32) -> Vec3 {
        let [from, to] = self.progress(span_us).map(|t| {
            let at = t * (keys.len() - 1) as f64;
            let index = (at as usize).min(keys.len() - 2);
            keys[index] + (keys[index + 1] - keys[index]) * (at - index as f64)
        });
        let (sin, cos) = libm::sincos(crate::angle_rad(yaw));
        let local = to - from;
        Vec3::new(
            local.x * cos + local.z * sin,
            local.y,
            local.z * cos - local.x * sin,
        )
    }
}

impl State {
    pub(crate) fn begin(&mut self, influence: Influence) {
        self.cancel(influence.key);
        if self.influences.len() >= MAX_INFLUENCES {
            let nearest_end = (0..self.influences.len())
                .min_by_key(|&index| self.influences[index].remaining_us());
            self.influences.remove(nearest_end.unwrap_or_default());
        }
        self.influences.push(ActiveInfluence {
            influence,
            elapsed_us: 0,
        });
    }

    pub(crate) fn cancel(&mut self, key: u32) {
        self.influences.retain(|active| active.influence.key != key);
    }

    /// The character's influences, each with its remaining time in microseconds.
    pub fn influences(&self) -> impl ExactSizeIterator<Item = (&Influence, u32)> {
        self.influences
            .iter()
            .map(|active| (&active.influence, active.remaining_us()))
    }

    /// Advances every influence by `duration_us`, drops those that end, and returns their sum.
    pub(crate) fn advance_influences(&mut self, world: &World, duration_us: u32) -> InfluenceSum {
        const CLIP_RANK: u16 = 256;
        let mut sum = InfluenceSum {
            speed_scale: 1.0,
            impulse: Vec3::ZERO,
            replaced: None,
            followed: None,
            drift: Vec3::ZERO,
        };
        let mut top_rank = 0;
        for active in &mut self.influences {
            let span_us = duration_us.min(active.remaining_us());
            let is_last = span_us == active.remaining_us();
            let is_ability = active.influence.key >= FIRST_ABILITY_KEY;
            let mut replace = |rank: u16, displacement: Vec3, stops: bool| {
                if rank >= top_rank {
                    let velocity =
                        (displacement / seconds(duration_us)).clamp_length_max(MAX_SPEED_M_S);
                    let scale = if stops {
                        0.0
                    } else {
                        f64::from(duration_us) / f64::from(span_us)
                    };
                    let ending = is_last.then_some(Ending { scale, is_ability });
                    top_rank = rank;
                    sum.replaced = Some(Override { velocity, ending });
                }
            };
            match active.influence.kind {
                _ if span_us == 0 => {}
                InfluenceKind::SpeedScale(scale) => sum.speed_scale *= scale,
                InfluenceKind::Force(force) => sum.impulse += force * seconds(span_us),
                InfluenceKind::Follow(velocity) => sum.followed = Some(velocity),
                InfluenceKind::Add(source) => {
                    sum.drift += active.displacement(source, self.feet, span_us)
                }
                InfluenceKind::Override {
                    source:
                        Source::Radial {
                            centre, radius_m, ..
                        },
                    ..
                } if self.feet.distance(centre) > radius_m => {}
                InfluenceKind::Override { source, priority } => {
                    let stops = matches!(source, Source::MoveTo(_));
                    replace(
                        priority.into(),
                        active.displacement(source, self.feet, span_us),
                        stops,
                    );
                }
                InfluenceKind::Clip(index) => {
                    if let Some(keys) = world.rules().clips.values().nth(index.into()) {
                        replace(
                            CLIP_RANK,
                            active.clip_displacement(keys, self.yaw, span_us),
                            false,
                        );
                    }
                }
            }
            active.elapsed_us += span_us;
        }
        self.influences.retain(|active| active.remaining_us() > 0);
        let most_drift_m = if top_rank == CLIP_RANK {
            0.0
        } else {
            MAX_SPEED_M_S * seconds(duration_us)
        };
        InfluenceSum {
            drift: sum.drift.clamp_length_max(most_drift_m),
            ..sum
        }
    }
}
