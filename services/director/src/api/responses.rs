//! Several calls of the API describe a character in their responses, all in this way.

use throng_domain::{CharacterId, WorldId};
use throng_movement::World;
use throng_protocol::{Appearance, Pose, Visibility};
use throng_rpc::v1;

pub(super) fn character(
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
    v1::Character {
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
    }
}
