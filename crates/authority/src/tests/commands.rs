//! These tests cover the encoding of commands.

use crate::command::{Change, CharacterCommand};
use crate::steering::{Goal, Steering};
use throng_domain::CharacterId;
use throng_movement::{Effect, Vec3};
use throng_protocol::WorldRef;
use throng_stored::Unreadable;

#[test]
fn each_kind_of_command_keeps_its_number_and_comes_back_the_same() {
    let to = WorldRef {
        world: 3,
        level_hash: 4,
    };
    let chase = Steering {
        goal: Goal::Chase {
            character: CharacterId(5),
            has_arrived: false,
        },
        arrival_radius_m: 1.5,
        speed_m_s: 2.0,
    };
    let affect = CharacterCommand::Affect {
        effect: Effect::Cancel(1),
        lead_us: 200_000,
    };
    for (kind, command) in [
        (0, CharacterCommand::Teleport(Vec3::X)),
        (1, affect),
        (4, CharacterCommand::Travel(to, Vec3::X)),
        (5, CharacterCommand::Change(Change::default())),
        (6, CharacterCommand::Steer(Some(chase))),
        (7, CharacterCommand::Evacuate(to)),
    ] {
        let bytes = command.encode();
        assert_eq!(bytes[..2], [1, kind]);
        assert_eq!(CharacterCommand::decode(&bytes), Ok(command));
    }
    assert_eq!(CharacterCommand::decode(&[1, 2]), Err(Unreadable::Corrupt));
}
