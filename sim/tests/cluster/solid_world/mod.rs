//! These scenarios check contact between characters, rigid bodies, passengers and ships. Players
//! have a round trip of 100 ms, and the border at x = 0 is between two hosts.

mod bodies;
mod contact;
mod passengers;
mod ships;

use throng_client::{ContactRule, Vec3};
use throng_movement::{Bounds, LevelData, Tunables};
use throng_rpc::v1::{Block, Body, Helm, Platform, body, object};
use throng_sim::{Cluster, at, link, to_vec3, v};

/// Between the axes of two characters that touch.
pub(crate) const TOUCHING_M: f64 = 2.0 * 0.34;

pub(crate) fn add_profile(level: &mut LevelData, name: &str, contact: ContactRule) {
    let mut profile = Tunables::default();
    profile.contact = contact;
    level.rules.profiles.insert(name.into(), profile);
}

fn add_wall(level: &mut LevelData, min: Vec3, max: Vec3) {
    level.geometry.meshes[0].push_box(Bounds { min, max });
}

fn join(cluster: &mut Cluster, character: u64, x: f64, z: f64) -> usize {
    let player = cluster.join(character, v(x, 0.02, z));
    cluster[player].link = link(100, 0, 0.0);
    player
}

pub(crate) fn position(cluster: &mut Cluster, character: u64) -> Vec3 {
    to_vec3(cluster.find(character).unwrap().position)
}

pub(crate) fn ball(character_id: u64, centre: Vec3, radius_m: f64) -> Body {
    Body {
        character_id,
        position: Some(centre.to_array().into()),
        shape: Some(body::Shape::SphereRadiusM(radius_m)),
        ..Body::default()
    }
}

/// A cube of 1 m and 20 kg.
pub(crate) fn a_crate(character_id: u64, centre: Vec3) -> Body {
    Body {
        shape: at(1.0, 1.0, 1.0).map(body::Shape::BoxSize),
        mass_kg: 20.0,
        ..ball(character_id, centre, 0.0)
    }
}

/// It is 10 m by 24 m, and its deck is at a height of 3 m.
pub(crate) fn ship(x: f64, z: f64, yaw_deg: f64) -> object::Kind {
    object::Kind::Platform(Platform {
        block: Some(Block {
            centre: at(x, 2.5, z),
            size: at(10.0, 1.0, 24.0),
            yaw_deg,
        }),
        ..Platform::default()
    })
}

pub(crate) fn helm(speed_m_s: f64, turn_deg_s: f64) -> object::Kind {
    object::Kind::Helm(Helm {
        speed_m_s,
        turn_deg_s,
    })
}
