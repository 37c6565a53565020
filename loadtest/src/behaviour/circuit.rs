//! A circuit is a circle round a corner of four zones, high over the level, on which ships sail.

use super::area::Area;
use crate::shard::Shard;
use anyhow::ensure;
use std::f64::consts::{PI, TAU};
use throng_movement::{PlatformPose, Vec3, World};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{ListedObject, WorldInfo};

pub(crate) const SHIPS_PER_CIRCUIT: usize = 4;
/// A turn that is in proportion to the speed keeps a ship on its circle, however late a helm comes.
const TURN_DEG_PER_M: f64 = 2.0;
const RADIUS_M: f64 = 180.0 / PI / TURN_DEG_PER_M;
/// No part of a ship gets this far from the corner.
const REACH_M: f64 = 40.0;
/// The first ship starts 10 m before a border.
const START_YAW_DEG: f64 = 70.0;
/// The room over the level's highest point, and between circuits round one corner.
const HEADROOM_M: f64 = 8.0;
/// As many as the most bots need, with 80 on each circuit.
const ENOUGH_CORNERS: usize = 1250;

pub(crate) fn turn_deg_s(speed_m_s: f64) -> f64 {
    speed_m_s * TURN_DEG_PER_M
}

#[derive(Clone, Copy)]
pub(crate) struct Circuit {
    centre: Vec3,
}

impl Circuit {
    /// `count` circuits that no other shard has, clear of the doors and platforms in `objects`.
    pub(crate) fn for_shard(
        count: usize,
        shard: Shard,
        world: &World,
        info: &WorldInfo,
        objects: &[ListedObject],
    ) -> anyhow::Result<Vec<Self>> {
        let corners = corners(world, info);
        ensure!(
            !corners.is_empty(),
            "the ship scenario needs a corner of four zones that is {REACH_M} m inside the level"
        );
        // Once every corner has a circuit, the next ones are a storey higher.
        let candidates = (0..).map(|nth| shard.bot(nth)).map(|index| {
            let storey = (1 + index / corners.len()) as f64;
            let height_m = world.bounds().max.y + storey * HEADROOM_M;
            Self {
                centre: corners[index % corners.len()].with_y(height_m),
            }
        });
        let is_free = |circuit: &Self| !objects.iter().any(|object| circuit.is_blocked_by(object));
        Ok(candidates.filter(is_free).take(count).collect())
    }

    fn is_blocked_by(self, listed: &ListedObject) -> bool {
        let block = match listed.object.as_ref().and_then(|it| it.kind.as_ref()) {
            Some(Kind::Door(door)) => door.block,
            Some(Kind::Platform(platform)) => platform.block,
            _ => None,
        };
        let Some((size, centre)) = block.and_then(|block| block.size).zip(listed.position) else {
            return false;
        };
        let offset = Vec3::from(centre.to_array()) - self.centre;
        offset.y.abs() < (size.y + HEADROOM_M) / 2.0
            && offset.with_y(0.0).length() < REACH_M + size.x.hypot(size.z) / 2.0
    }

    /// Where the ship that has this `place` on the circuit is, once it has sailed `sailed_m`.
    pub(crate) fn pose(self, place: usize, sailed_m: f64) -> PlatformPose {
        let start_rad = START_YAW_DEG.to_radians() + TAU * place as f64 / SHIPS_PER_CIRCUIT as f64;
        let yaw_rad = (start_rad + sailed_m / RADIUS_M).rem_euclid(TAU);
        let (sin, cos) = yaw_rad.sin_cos();
        PlatformPose::new(self.centre + Vec3::new(-cos, 0.0, sin) * RADIUS_M, yaw_rad)
    }
}

/// Corners that have room for a circuit each, nearest to the level's spawn point first.
fn corners(world: &World, info: &WorldInfo) -> Vec<Vec3> {
    let [x, z] = Area::corner_near_spawn(world, info);
    let first = Vec3::new(x, 0.0, z);
    let spacing_m = (2.0 * REACH_M / info.zone_size_m).ceil() * info.zone_size_m;
    let bounds = world.bounds();
    let fits = |corner: &Vec3| {
        let room = (*corner - bounds.min).min(bounds.max - *corner);
        room.x.min(room.z) >= REACH_M
    };
    let mut corners = Vec::new();
    let rings = ((bounds.max - bounds.min).max_element() / spacing_m) as i32 + 1;
    for ring in 0..=rings {
        let steps = (-ring..=ring).flat_map(|x| (-ring..=ring).map(move |z| (x, z)));
        let on_ring = steps.filter(|(x, z)| x.abs().max(z.abs()) == ring);
        let places = on_ring.map(|(x, z)| first + Vec3::new(x.into(), 0.0, z.into()) * spacing_m);
        corners.extend(places.filter(fits));
        if corners.len() >= ENOUGH_CORNERS {
            break;
        }
    }
    corners
}
