//! What a bot does: where it starts, and how it steers.

use crate::words::unknown;
use crate::{Area, Roamer};
use anyhow::{Context, ensure};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::str::FromStr;
use throng_movement::{Input, State, Vec3, World};
use throng_rpc::v1::WorldInfo;

/// With the overshoot of a turn, its diagonal is under 50 m.
const CROWD_SIDE_M: f64 = 33.0;
/// A handoff comes 2 m past the border.
const BORDER_WIDTH_M: f64 = 7.0;
/// A rider is dropped from this far over a platform's pivot, and strolls this far from it.
const DROP_M: f64 = 1.0;
const STROLL_M: f64 = 1.2;
/// About how long it takes from a ticket to the landing.
const JOINING_US: u64 = 450_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scenario {
    Roam,
    Crowd,
    Border,
    Churn,
    Platforms,
    Cheaters,
    Game,
}

impl FromStr for Scenario {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL
            .into_iter()
            .find(|scenario| scenario.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| unknown("scenario", name, Self::ALL.map(Self::name)))
    }
}

impl Scenario {
    const ALL: [Self; 7] = [
        Self::Roam,
        Self::Crowd,
        Self::Border,
        Self::Churn,
        Self::Platforms,
        Self::Cheaters,
        Self::Game,
    ];

    pub(crate) fn name(self) -> &'static str {
        [
            "roam",
            "crowd",
            "border",
            "churn",
            "platforms",
            "cheaters",
            "game",
        ][self as usize]
    }

    pub(crate) fn is_spread_out(self) -> bool {
        matches!(self, Self::Roam | Self::Churn | Self::Cheaters | Self::Game)
    }

    /// Where so many bots play.
    pub(crate) fn area(self, bots: usize, world: &World, info: &WorldInfo) -> Area {
        let ([x, z], half_zone_m) = (Area::corner_near_spawn(world, info), info.zone_size_m / 2.0);
        match self {
            Self::Crowd => {
                Area::around(world, [x + half_zone_m, z + half_zone_m], [CROWD_SIDE_M; 2])
            }
            // Each sees about 100 others along the strip.
            Self::Border => Area::around(
                world,
                [x, z],
                [
                    BORDER_WIDTH_M,
                    bots.max(10) as f64 * info.view_radius_m / 50.0,
                ],
            ),
            _ => Area::for_bots(bots, world, info),
        }
    }

    /// A bot's steering, and where its feet start.
    pub(crate) fn cast(
        self,
        world: &World,
        area: Area,
        seed: u64,
        world_us: u64,
    ) -> anyhow::Result<(Steering, Vec3)> {
        if self == Self::Platforms {
            let (mut rng, poses) = (
                SmallRng::seed_from_u64(seed),
                (0..).map_while(|nth| world.platform_pose(nth, world_us + JOINING_US)),
            );
            let poses: Vec<_> = poses.collect();
            ensure!(
                !poses.is_empty(),
                "the platforms scenario needs a level with moving platforms"
            );
            let platform = rng.random_range(0..poses.len());
            let rider = Rider {
                platform: platform as u16,
                rng,
                goal: Vec3::ZERO,
                stroll_at_us: 0,
            };
            return Ok((
                Steering::Ride(rider),
                poses[platform].pivot + Vec3::Y * DROP_M,
            ));
        }
        let mut roamer = Roamer::new(area, seed);
        roamer.keeps_crossing = self == Self::Border;
        let feet = roamer
            .find_spawn(world)
            .context("the bots found no walkable ground in the level")?;
        Ok((Steering::Roam(roamer), feet))
    }
}

pub(crate) enum Steering {
    Roam(Roamer),
    Ride(Rider),
}

impl Steering {
    pub(crate) fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        match self {
            Self::Roam(roamer) => roamer.steer(now_us, world, state),
            Self::Ride(rider) => rider.steer(now_us, world, state),
        }
    }
}

/// Strolls about on one platform, jumps now and then, and chases it after falling off.
pub(crate) struct Rider {
    platform: u16,
    rng: SmallRng,
    /// In the platform's own frame.
    goal: Vec3,
    stroll_at_us: u64,
}

impl Rider {
    fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        let sets_off = now_us >= self.stroll_at_us;
        if sets_off {
            let [x, z] = [(); 2].map(|()| self.rng.random_range(-STROLL_M..STROLL_M));
            (self.goal, self.stroll_at_us) = (
                Vec3::new(x, 0.0, z),
                now_us + self.rng.random_range(500_000..1_500_000),
            );
        }
        let goal = world
            .platform_pose(self.platform, state.time_us)
            .map_or(state.feet, |pose| pose.to_world(self.goal));
        let jumps = sets_off && (state.platform.is_none() || self.rng.random_bool(0.1));
        Input::towards((goal - state.feet).with_y(0.0) / (2.0 * STROLL_M)).with(Input::JUMP, jumps)
    }
}
