//! A scenario decides where its bots start and how they steer.

use super::area::Area;
use super::rider::{Rider, Vessel};
use super::roamer::Roamer;
use super::siege::{self, Army};
use crate::parse::unknown;
use anyhow::{Context, ensure};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::str::FromStr;
use throng_movement::{ContactRule, Input, State, Vec3, World};
use throng_rpc::v1::WorldInfo;

/// With the overshoot of a turn, the crowd's diagonal is under 50 m.
const CROWD_SIDE_M: f64 = 33.0;
const MELEE_SIDE_M: f64 = 30.0;
/// A handoff comes 2 m past the border.
const BORDER_WIDTH_M: f64 = 7.0;
/// A rider is dropped from this far over a platform's pivot.
const DROP_M: f64 = 1.0;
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
    Hunt,
    Melee,
    Pile,
    Bodies,
    Mounts,
    Ship,
    Siege,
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
    const ALL: [Self; 14] = [
        Self::Roam,
        Self::Crowd,
        Self::Border,
        Self::Churn,
        Self::Platforms,
        Self::Cheaters,
        Self::Game,
        Self::Hunt,
        Self::Melee,
        Self::Pile,
        Self::Bodies,
        Self::Mounts,
        Self::Ship,
        Self::Siege,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Roam => "roam",
            Self::Crowd => "crowd",
            Self::Border => "border",
            Self::Churn => "churn",
            Self::Platforms => "platforms",
            Self::Cheaters => "cheaters",
            Self::Game => "game",
            Self::Hunt => "hunt",
            Self::Melee => "melee",
            Self::Pile => "pile",
            Self::Bodies => "bodies",
            Self::Mounts => "mounts",
            Self::Ship => "ship",
            Self::Siege => "siege",
        }
    }

    pub(crate) fn is_spread_out(self) -> bool {
        !matches!(
            self,
            Self::Crowd
                | Self::Border
                | Self::Platforms
                | Self::Melee
                | Self::Pile
                | Self::Ship
                | Self::Siege
        )
    }

    /// Fails if the scenario would measure nothing in this world.
    pub(crate) fn check(self, world: &World) -> anyhow::Result<()> {
        let needed = match self {
            Self::Melee => "block",
            Self::Pile => "push",
            _ => return Ok(()),
        };
        ensure!(
            world.rules().movement.contact != ContactRule::Pass,
            "the {} scenario needs contact between characters, but the level's `contact` is \"pass\": \
             start the director with THRONG_MOVEMENT_CONTACT={needed}, or set it under [movement]",
            self.name()
        );
        Ok(())
    }

    /// The area in which `bots` bots of this scenario play.
    pub(crate) fn area(self, bots: usize, world: &World, info: &WorldInfo) -> Area {
        let [x, z] = Area::corner_near_spawn(world, info);
        let half_zone_m = info.zone_size_m / 2.0;
        match self {
            Self::Crowd => {
                Area::around(world, [x + half_zone_m, z + half_zone_m], [CROWD_SIDE_M; 2])
            }
            Self::Melee | Self::Pile => {
                Area::around(world, [x + half_zone_m, z + half_zone_m], [MELEE_SIDE_M; 2])
            }
            // Each bot sees about 100 others along the strip.
            Self::Border => Area::around(
                world,
                [x, z],
                [
                    BORDER_WIDTH_M,
                    bots.max(10) as f64 * info.view_radius_m / 50.0,
                ],
            ),
            Self::Siege => siege::field(world, info),
            _ => Area::for_bots(bots, world, info),
        }
    }

    /// A bot's steering, and where its feet start. A ship's bots are placed by its fleet instead.
    pub(crate) fn place_bot(
        self,
        world: &World,
        area: Area,
        army: Army,
        seed: u64,
        world_us: u64,
    ) -> anyhow::Result<(Steering, Vec3)> {
        if self == Self::Platforms {
            let mut rng = SmallRng::seed_from_u64(seed);
            let poses: Vec<_> = (0..)
                .map_while(|nth| world.platform_pose(nth, world_us + JOINING_US))
                .collect();
            ensure!(
                !poses.is_empty(),
                "the platforms scenario needs a level with moving platforms"
            );
            let platform = rng.random_range(0..poses.len());
            let rider = Rider::new(Vessel::Platform(platform as u16), rng);
            return Ok((
                Steering::Ride(rider),
                poses[platform].pivot + Vec3::Y * DROP_M,
            ));
        }
        let start = if self == Self::Siege {
            army.camp(area)
        } else {
            area
        };
        let mut roamer = Roamer::new(start, seed);
        roamer.keeps_crossing = self == Self::Border;
        let feet = roamer
            .find_spawn(world)
            .context("the bots found no walkable ground in the level")?;
        let steering = match self {
            Self::Pile => Steering::Idle,
            Self::Siege => Steering::Roam(army.soldier(area, !seed)),
            _ => Steering::Roam(roamer),
        };
        Ok((steering, feet))
    }
}

pub(crate) enum Steering {
    Roam(Roamer),
    Ride(Rider),
    Idle,
}

impl Steering {
    pub(crate) fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        match self {
            Self::Roam(roamer) => roamer.steer(now_us, world, state),
            Self::Idle => state.neutral_input(),
            Self::Ride(rider) => rider.steer(now_us, world, state),
        }
    }
}
