//! These tests cover how moves are applied, checked, corrected and acknowledged.

use super::pair::{FRAME_US, Pair};
use crate::command::CharacterCommand;
use crate::replay::Replay;
use crate::stats::MoveStats;
use throng_movement::{Cache, Input, Mode, State, Vec3, step};
use throng_protocol::{MoveResult, Reason, Reply};

#[test]
fn honest_moves_are_applied_once_and_acknowledged() {
    let mut pair = Pair::running();
    let first = pair.walk();
    let mut second = pair.walk();
    second.moves.insert(0, first.moves[0]);
    for packet in [&second, &first, &second] {
        pair.deliver(packet, FRAME_US);
    }
    assert_eq!(
        pair.stats,
        MoveStats {
            simulated: 52,
            ..MoveStats::default()
        }
    );
    assert_eq!(pair.reply(), Reply::Ack(pair.last.number));
    assert_eq!(pair.character.state(), &pair.owner);
}

#[test]
fn the_error_check_compares_position_mode_and_velocity() {
    let verdict = |lie: fn(&mut State)| {
        let mut pair = Pair::running();
        let mut packet = pair.walk();
        lie(&mut pair.owner);
        packet.outcome = MoveResult::of(&pair.owner);
        pair.deliver(&packet, FRAME_US);
        pair.take_correction()
    };
    assert_eq!(verdict(|state| state.feet.z += 0.017), None);
    assert_eq!(
        verdict(|state| state.feet.z += 0.018),
        Some(Reason::Position)
    );
    assert_eq!(
        verdict(|state| state.mode = Mode::Falling),
        Some(Reason::Mode)
    );
    assert_eq!(verdict(|state| state.velocity.z += 0.09), None);
    assert_eq!(
        verdict(|state| state.velocity.z += 0.11),
        Some(Reason::Velocity)
    );
}

#[test]
fn one_error_costs_one_correction_however_long_it_takes_to_arrive() {
    let mut pair = Pair::running();
    pair.owner.feet.z += 1.0;
    pair.run(20);
    assert_eq!(pair.take_correction(), Some(Reason::Position));
    pair.run(20);
    assert_eq!(
        (pair.take_correction(), pair.stats.corrections.len()),
        (None, 1)
    );
}

#[test]
fn the_move_after_a_loss_covers_the_gap_up_to_the_cap() {
    let mut pair = Pair::running();
    let start_x = pair.x();
    for _ in 0..9 {
        pair.walk();
    }
    let tenth = pair.walk();
    pair.deliver(&tenth, 200_000);
    assert!((pair.x() - start_x - 6.0 * 0.125).abs() < 1e-9);
    assert_eq!(
        (pair.stats.lost, pair.take_correction()),
        (9, Some(Reason::Loss))
    );
}

#[test]
fn moves_before_the_owner_has_its_state_cause_no_motion() {
    let mut pair = Pair::new(|_| ());
    pair.correction = 0;
    pair.run(10);
    assert_eq!(
        (pair.x(), pair.stats.retired, pair.take_correction()),
        (0.0, 10, Some(Reason::Spawn))
    );
    pair.run(10);
    assert_eq!(
        (pair.character.state(), pair.stats.corrections.len()),
        (&pair.owner, 0)
    );
}

#[test]
fn corrections_keep_their_intervals() {
    assert_eq!(Pair::new(|_| ()).drift(0.1, 12), [20, 120, 220]);
    assert_eq!(Pair::new(|_| ()).drift(0.2, 12), [20, 80, 140, 200]);
    assert_eq!(
        Pair::new(|rules| rules.network.check_interval_us = 200_000).drift(0.2, 12),
        [20, 220]
    );
}

#[test]
fn acknowledgements_keep_their_interval() {
    let mut pair = Pair::new(|rules| rules.network.ack_interval_us = 100_000);
    let mut answered = Vec::new();
    for frame in 1..=15 {
        pair.run(1);
        if pair.reply() != Reply::None {
            answered.push(frame);
        }
    }
    assert_eq!(answered, [5, 10, 15]);
}

#[test]
fn a_trusted_position_is_adopted_only_within_the_threshold() {
    let mut pair = Pair::new(|rules| rules.network.trusts_client_position = true);
    pair.run(10);
    assert!(pair.drift(0.01, 10).is_empty());
    assert!((pair.character.state().feet.z - 0.1).abs() < 1e-9);
    assert_eq!(pair.drift(0.02, 1).len(), 1);
}

#[test]
fn a_share_of_checks_can_be_made_to_fail() {
    let mut pair = Pair::new(|rules| {
        rules.network.failed_check_share = 0.1;
        rules.network.correction_interval_us = 0;
    });
    assert!((160..240).contains(&pair.drift(0.0, 2000).len()));
}

#[test]
fn a_large_correction_names_its_cause_and_keeps_moves_that_end_where_the_authority_did() {
    let mut pair = Pair::running();
    pair.run(100);
    for _ in 0..10 {
        pair.predict(Input::towards(Vec3::Z), FRAME_US);
    }
    let packet = pair.walk();
    pair.deliver(&packet, 11 * FRAME_US);
    let [correction] = &pair.stats.corrections[..] else {
        panic!("{:?}", pair.stats)
    };
    assert!(
        correction.explanation().starts_with("Loss")
            && correction.explanation().contains("(10 of them)")
    );
    assert!(
        correction.from.distance(pair.owner.feet) < 1e-4
            && correction.to == pair.character.state().feet
    );

    let replay = Replay::decode(&correction.replay.as_ref().unwrap().encode()).unwrap();
    // Of 151 moves, the last whole page of 32 and the 23 after it.
    assert_eq!(replay.moves.len(), 55);
    let mut state = replay.state;
    for next in replay.moves {
        step(
            &pair.world,
            &mut Cache::default(),
            &mut state,
            next.input,
            next.duration_us,
            next.time_us,
            &next.effects,
        );
    }
    assert_eq!(&state, pair.character.state());
}

#[test]
fn falling_out_of_the_world_respawns() {
    let mut pair = Pair::running();
    pair.command(CharacterCommand::Teleport(
        Vec3::new(1000.0, -19.9, 0.0).into(),
    ));
    assert_eq!(pair.take_correction(), Some(Reason::Teleport));
    pair.run(10);
    assert_eq!(pair.take_correction(), Some(Reason::Respawn));
    assert!(pair.owner.feet.length() < 0.1);
}
