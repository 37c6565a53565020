//! Several calls of the API describe a character in their responses, all in this way.

use prost::Message;
use throng_domain::{CharacterId, WorldId};
use throng_movement::World;
use throng_protocol::{Appearance, BodyShape, Pose, Visibility};
use throng_rpc::v1::{self, body_state};

/// Under the 4 MiB that gRPC clients accept by default.
const MAX_RESPONSE_BYTES: usize = 4_000_000;
/// The most that the tag and the length before a character take.
const ITEM_HEADER_BYTES: usize = 3;

/// Leaves out the farthest characters of an answer that a client would refuse for its size.
pub(crate) fn fit_in_one_message(mut response: v1::QueryResponse) -> v1::QueryResponse {
    let mut bytes = 0;
    let first_too_many = response.characters.iter().position(|character| {
        bytes += character.encoded_len() + ITEM_HEADER_BYTES;
        bytes > MAX_RESPONSE_BYTES
    });
    if let Some(count) = first_too_many {
        response.characters.truncate(count);
        response.is_truncated = true;
    }
    response
}

pub(crate) fn character(
    id: CharacterId,
    world: WorldId,
    pose: &Pose,
    appearance: Appearance,
    level: &World,
) -> v1::Character {
    let profile = pose
        .profile
        .checked_sub(1)
        .and_then(|index| level.rules().profiles.keys().nth(index.into()));
    let visibility = match appearance.visibility {
        Visibility::Everyone => v1::Visibility::Everyone,
        Visibility::Team => v1::Visibility::Team,
        Visibility::Nobody => v1::Visibility::Nobody,
    };
    let body = appearance.body.map(|shape| v1::BodyState {
        shape: Some(match shape {
            BodyShape::Sphere { .. } => body_state::Shape::SphereRadiusM(shape.inner_radius_m()),
            BodyShape::Box { .. } => body_state::Shape::BoxSize(shape.size().to_array().into()),
        }),
        orientation: pose.orientation.map(|it| it.rotation().to_array().into()),
    });
    v1::Character {
        body,
        carrier_id: appearance.seat.map_or(0, |seat| seat.carrier),
        character_id: id.0,
        world: world.0,
        position: Some(pose.feet().to_array().into()),
        velocity: Some(pose.velocity().to_array().into()),
        yaw_deg: f64::from(pose.yaw) * 360.0 / 256.0,
        mode: pose.mode.label().into(),
        is_crouched: pose.is_crouched,
        profile: profile.cloned().unwrap_or_default(),
        attributes: appearance.attributes,
        visibility: visibility.into(),
        team: appearance.team,
        is_npc: appearance.is_npc,
        pitch_deg: pose.pitch_rad().to_degrees(),
        animation: appearance.animation.number,
        animation_start_us: appearance.animation.started_at_us,
        abilities: appearance.abilities.map(|flags| v1::Abilities {
            names: level.names().abilities_in(flags),
        }),
        party: appearance.party,
        view_range_m: appearance.view_range_m.into(),
        is_spectator: appearance.is_spectator,
    }
}
