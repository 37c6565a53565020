//! These tests cover the time budget and forced updates: fast, slow and silent clients.

use super::pair::{FRAME_US, Pair};
use crate::command::CharacterCommand;
use throng_movement::{Input, Mode, Vec3};
use throng_protocol::Reason;

#[test]
fn a_fast_clock_is_flagged_when_the_burst_is_spent_and_gains_no_more() {
    let mut pair = Pair::new(|rules| {
        rules.network.budget_burst_us = 250_000;
        rules.network.budget_drift = 0.0;
    });
    let mut flagged_at_us = None;
    for _ in 0..10_000 {
        let packet = pair.predict(Input::towards(Vec3::X), 2400);
        pair.deliver(&packet, 2000);
        if flagged_at_us.is_none() && pair.stats.over_budget > 0 {
            flagged_at_us = Some(pair.server_us);
        }
    }
    // 0.25 s at 20% too fast, less the first move, which found the budget already full.
    assert_eq!(flagged_at_us, Some(1_242_000));
    assert!(pair.x() <= 6.0 * (20.0 + 0.25));
    assert_eq!(pair.take_correction(), Some(Reason::Budget));
}

#[test]
fn honest_bursts_never_trip_the_budget() {
    let mut pair = Pair::running();
    for burst in (1..=12).cycle().take(300) {
        let packets: Vec<_> = (0..burst).map(|_| pair.walk()).collect();
        pair.wait(burst * FRAME_US);
        for packet in &packets {
            pair.deliver(packet, 0);
        }
    }
    assert_eq!(
        (pair.stats.over_budget, pair.stats.corrections.len()),
        (0, 0)
    );
}

#[test]
fn a_flood_of_tiny_moves_is_limited_to_the_budget() {
    let mut pair = Pair::new(|_| ());
    for _ in 0..10_000 {
        let packet = pair.predict(Input::default(), 1);
        pair.deliver(&packet, 100);
    }
    // The burst and one second, at 2 ms a move.
    assert!(
        (750..=756).contains(&pair.stats.simulated),
        "{}",
        pair.stats.simulated
    );
}

#[test]
fn a_silent_client_lands_and_stops_and_its_late_moves_are_retired() {
    let mut pair = Pair::running();
    let jump = pair.predict(Input::towards(Vec3::X).with(Input::JUMP, true), FRAME_US);
    pair.deliver(&jump, FRAME_US);
    pair.wait(250_000);
    assert_eq!(pair.stats.forced_updates, 0);
    for _ in 0..15 {
        pair.wait(50_000);
    }
    assert_eq!(
        (pair.character.state().mode, pair.character.state().velocity),
        (Mode::Walking, Vec3::ZERO)
    );

    let stopped_x = pair.x();
    for _ in 0..50 {
        let late = pair.walk();
        pair.deliver(&late, 0);
    }
    assert_eq!(
        (pair.stats.retired, pair.x(), pair.take_correction()),
        (50, stopped_x, None)
    );
    pair.run(1);
    assert_eq!(pair.take_correction(), Some(Reason::ForcedUpdate));
}

#[test]
fn tiny_moves_do_not_hold_a_character_in_the_air() {
    let mut pair = Pair::running();
    pair.command(CharacterCommand::Teleport((Vec3::Y * 4.0).into()));
    for _ in 0..8 {
        let packet = pair.predict(Input::default(), 2000);
        pair.deliver(&packet, 200_000);
    }
    assert_eq!(pair.character.state().mode, Mode::Walking);
}

#[test]
fn a_stream_of_the_shortest_moves_does_not_hold_a_character_in_the_air() {
    let mut pair = Pair::running();
    pair.command(CharacterCommand::Teleport((Vec3::Y * 4.0).into()));
    for _ in 0..600 {
        let packet = pair.predict(Input::default(), 1);
        pair.deliver(&packet, 2000);
    }
    assert_eq!(pair.character.state().mode, Mode::Walking);
}

#[test]
fn a_client_that_is_slow_to_start_is_not_moved_on() {
    let mut pair = Pair::new(|_| ());
    pair.wait(1_800_000);
    pair.run(10);
    assert_eq!(
        (pair.stats.forced_updates, pair.stats.corrections.len()),
        (0, 0)
    );
}
