//! These constructors and constants keep the values in scenarios short.

use throng_client::{SmoothingMode, Vec3};
use throng_loadtest::LinkProfile;
use throng_rpc::v1::{
    Abilities, Block, Change, Door, Effect, IssueTicketRequest, Npc, Sweep, Vector3, effect, object,
};

pub const SECOND_US: u64 = 1_000_000;
/// From a character's feet to its chest.
pub const CHEST: Vec3 = Vec3::new(0.0, 0.9, 0.0);
pub const SMOOTHING_MODES: [SmoothingMode; 4] = [
    SmoothingMode::Off,
    SmoothingMode::Exponential,
    SmoothingMode::Linear,
    SmoothingMode::Buffered,
];

/// A vector for a level or a client.
pub fn v(x: f64, y: f64, z: f64) -> Vec3 {
    Vec3::new(x, y, z)
}

/// A vector for the game API.
pub fn at(x: f64, y: f64, z: f64) -> Option<Vector3> {
    Some(Vector3 { x, y, z })
}

/// Converts a vector from the game API, which must be set.
pub fn to_vec3(vector: Option<Vector3>) -> Vec3 {
    vector.unwrap().to_array().into()
}

pub fn link(round_trip_ms: u64, jitter_ms: u64, loss: f64) -> LinkProfile {
    LinkProfile {
        round_trip_us: round_trip_ms * 1000,
        jitter_us: jitter_ms * 1000,
        loss,
    }
}

pub fn npc(character_id: u64, position: Option<Vector3>) -> Npc {
    Npc {
        character_id,
        position,
        ..Npc::default()
    }
}

/// A ticket for a new character at `position`.
pub fn login(character_id: u64, position: Option<Vector3>) -> IssueTicketRequest {
    IssueTicketRequest {
        character_id,
        position,
        ..IssueTicketRequest::default()
    }
}

/// A change of nothing.
pub fn change(character_id: u64) -> Change {
    Change {
        character_id,
        ..Change::default()
    }
}

pub fn abilities(names: &[&str]) -> Option<Abilities> {
    let names = names.iter().map(|&name| name.into()).collect();
    Some(Abilities { names })
}

/// A closed door, which is 4 m wide along z and 3 m high, and stands on the flat level.
pub fn door(x: f64, z: f64) -> object::Kind {
    object::Kind::Door(Door {
        block: Some(block(at(x, 1.5, z), at(0.4, 3.0, 4.0))),
        is_open: false,
    })
}

pub fn effect(character_id: u64, kind: effect::Kind) -> Effect {
    Effect {
        character_id,
        kind: Some(kind),
        ..Effect::default()
    }
}

pub fn block(centre: Option<Vector3>, size: Option<Vector3>) -> Block {
    Block {
        centre,
        size,
        yaw_deg: 0.0,
    }
}

/// A sweep of 80 m with no radius.
pub fn ray(from: Vec3, through: Vec3) -> Sweep {
    let to = from + (through - from).normalize() * 80.0;
    Sweep {
        from: Some(from.to_array().into()),
        to: Some(to.to_array().into()),
        ..Sweep::default()
    }
}
