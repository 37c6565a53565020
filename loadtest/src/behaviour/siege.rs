//! A siege has two armies, which start at opposite sides of one field and march into each other.

use super::area::Area;
use super::roamer::Roamer;
use throng_movement::{Vec3, World};
use throng_rpc::v1::WorldInfo;

/// Bots and NPCs together, unless the number of NPCs is given.
pub const SIEGE_CHARACTERS: u32 = 5000;
pub(crate) const MARCH_M_S: f64 = 3.0;
/// The field's side, in view radii. With the overshoot of a turn, all in it see each other.
const SIDE_RADII: f64 = 0.64;
/// How much of the field's width each army's camp takes.
const CAMP_SHARE: f64 = 0.35;

pub(crate) fn field(world: &World, info: &WorldInfo) -> Area {
    let centre = Area::corner_near_spawn(world, info);
    Area::around(world, centre, [SIDE_RADII * info.view_radius_m; 2])
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Army {
    West = 1,
    East = 2,
}

impl Army {
    pub(crate) fn of(index: usize) -> Self {
        [Self::West, Self::East][index % 2]
    }

    pub(crate) fn team(self) -> u32 {
        self as u32
    }

    pub(crate) fn enemy(self) -> Self {
        Self::of(self as usize)
    }

    pub(crate) fn camp(self, mut field: Area) -> Area {
        let width_m = CAMP_SHARE * (field.max[0] - field.min[0]);
        match self {
            Self::West => field.max[0] = field.min[0] + width_m,
            Self::East => field.min[0] = field.max[0] - width_m,
        }
        field
    }

    /// A bot that marches to the middle of the field, and then turns as any roamer does.
    pub(crate) fn soldier(self, field: Area, seed: u64) -> Roamer {
        let heading = match self {
            Self::West => Vec3::X,
            Self::East => Vec3::NEG_X,
        };
        let way_m = (1.0 - CAMP_SHARE) * (field.max[0] - field.min[0]) / 2.0;
        let mut roamer = Roamer::new(field, seed);
        roamer.march(heading, MARCH_M_S, (way_m / MARCH_M_S * 1e6) as u64);
        roamer
    }
}
