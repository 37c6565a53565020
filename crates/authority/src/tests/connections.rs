//! These tests cover what a character keeps from one login or connection to the next.

use super::pair::{FRAME_US, Pair, attach, input_time};
use crate::command::CharacterCommand;
use crate::spawn::SpawnOptions;
use crate::stats::MoveStats;
use throng_movement::{Effect, Influence, InfluenceKind, Input, Vec3};
use throng_stored::Unreadable;

#[test]
fn a_record_continues_its_login_and_gives_another_only_its_place() {
    let mut pair = Pair::running();
    let mut saved = Vec::new();
    pair.character.save(&mut saved);
    let log_in = |login, spawn: SpawnOptions| {
        attach(
            &pair.world,
            login,
            &saved,
            &spawn.encode(&Default::default()).concat(),
        )
        .unwrap()
    };
    let elsewhere = SpawnOptions {
        feet: Some(Vec3::Z),
        ..SpawnOptions::default()
    };
    let relocated = SpawnOptions {
        relocate: true,
        ..elsewhere.clone()
    };
    let returned = log_in(2, elsewhere);
    assert_eq!(
        (returned.state().feet, returned.last_move()),
        (pair.owner.feet, None)
    );
    assert_eq!(log_in(2, relocated.clone()).state().feet, Vec3::Z);

    pair.character = log_in(1, relocated);
    pair.run(10);
    assert_eq!(
        (pair.character.state(), pair.stats.corrections.len()),
        (&pair.owner, 0)
    );
    saved[0] = 9;
    assert_eq!(
        attach(&pair.world, 1, &saved, &[]).err(),
        Some(Unreadable::Version(9))
    );
}

#[test]
fn logging_in_again_does_not_shed_a_root() {
    let mut pair = Pair::running();
    let root = Influence {
        key: 1,
        duration_us: 9_000_000,
        kind: InfluenceKind::SpeedScale(0.0),
    };
    pair.command(CharacterCommand::Affect {
        effect: Effect::Begin(root),
        lead_us: 0,
    });
    pair.run(50);
    let mut saved = Vec::new();
    pair.character.save(&mut saved);
    let returned = attach(
        &pair.world,
        2,
        &saved,
        &SpawnOptions::default().encode(&Default::default()).concat(),
    )
    .unwrap();
    assert_eq!(
        returned.state().influences().collect::<Vec<_>>(),
        [(&root, 8_000_000)]
    );
}

#[test]
fn a_new_connection_may_make_up_the_time_that_it_was_held_but_no_more_and_not_later() {
    // Held for 2 s, on top of a burst of 0.5 s that the last move before had taken 20 ms of.
    for (idle_frames, granted) in [(0, 124), (110, 25)] {
        let mut pair = Pair::running();
        // The attach comes 0.4 s into the new session.
        pair.connect(7, input_time(400_000, pair.server_us + 2_400_000));
        pair.server_us = 0;
        pair.stats = MoveStats::default();
        for _ in 0..idle_frames {
            let packet = pair.predict(Input::default(), 2000);
            pair.deliver(&packet, FRAME_US);
        }
        for _ in 0..200 {
            let packet = pair.walk();
            pair.deliver(&packet, 0);
        }
        assert!(
            (granted - 1..=granted).contains(&(pair.stats.simulated - idle_frames)),
            "{:?}",
            pair.stats
        );
    }
}

#[test]
fn an_input_that_is_replayed_late_does_not_shorten_the_time_between_connections() {
    let mut pair = Pair::running();
    pair.connect(7, input_time(0, pair.server_us));
    let later = input_time(0, pair.server_us + 2_000_000);
    pair.character
        .force_update_if_due(&pair.world, later, &mut pair.stats);
    pair.connect(8, later);
    pair.server_us = 0;
    pair.stats = MoveStats::default();
    for _ in 0..200 {
        let packet = pair.walk();
        pair.deliver(&packet, 0);
    }
    // The 2 s, and 0.48 s of the burst, in moves of 20 ms.
    assert!(
        (123..=124).contains(&pair.stats.simulated),
        "{:?}",
        pair.stats
    );
}

#[test]
fn resuming_again_and_again_does_not_keep_a_character_in_the_air() {
    let mut pair = Pair::running();
    pair.command(CharacterCommand::Teleport((Vec3::Y * 50.0).into()));
    let mut heights = Vec::new();
    for gateway in 1..=32 {
        pair.server_us += 500_000;
        pair.connect(gateway, input_time(0, pair.server_us));
        heights.push(pair.character.state().feet.y);
    }
    // Twelve seconds are excused, and a fall of 50 m takes 3.2 s.
    assert!(
        heights[23] == 50.0 && heights[24] < 50.0 && heights[31] < 0.1,
        "{heights:?}"
    );
}
