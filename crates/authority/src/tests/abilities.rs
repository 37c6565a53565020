//! Tests that the authority decides which abilities a character has.

use super::pair::{FRAME_US, Pair};
use crate::command::{Change, CharacterCommand};
use throng_movement::{Ability, Input, Vec3};

#[test]
fn a_client_that_grants_itself_a_sprint_and_a_dash_moves_at_the_usual_speed() {
    let mut pair = Pair::new(|rules| {
        let mut sprint = Ability::default();
        sprint.speed_scale = 2.0;
        let mut dash = Ability::default();
        dash.flag = 1;
        dash.dash_speed_m_s = 30.0;
        rules.abilities = [("sprint".into(), sprint), ("dash".into(), dash)].into();
    });
    pair.command(CharacterCommand::Change(Change {
        abilities: Some(0),
        ..Change::default()
    }));
    pair.run(100);
    let start_m = pair.x();
    let mut corrections = 0;
    for frame in 0..250 {
        pair.owner.abilities = None;
        let input = Input::towards(Vec3::X)
            .with(Input::spare(0), true)
            .with(Input::spare(1), frame % 2 == 0);
        let packet = pair.predict(input, FRAME_US);
        pair.deliver(&packet, FRAME_US);
        corrections += pair.take_correction().iter().count();
    }
    // Five seconds at 6 m/s.
    assert!((pair.x() - start_m - 30.0).abs() < 0.01);
    assert!(corrections > 0);
}
