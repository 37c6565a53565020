//! These scenarios check that players outlast random faults.
//!
//! An even seed has one fault at a time, and no player may be corrected. An odd seed has many at
//! once, and the cluster must recover. In both, nobody may be disconnected and no state may leak.

use super::run::{Run, assert_every_seed_passes, failures_of};
use throng_client::{Disconnect, Goodbye};
use throng_sim::PlantedBug;

fn play(run: &mut Run) {
    run.play();
    assert_recovered(run);
}

fn assert_recovered(run: &mut Run) {
    let cluster = &mut run.cluster;
    for (index, player) in cluster.players.iter().enumerate() {
        let has_rival = cluster
            .players
            .iter()
            .filter(|other| other.character == player.character)
            .count()
            > 1;
        let is_expected = match player.disconnect() {
            None => player.client.is_playing(),
            Some(Disconnect::LoggedOut) => true,
            // A client that missed its goodbye is told so when it resumes, or finds the later login
            // over as well.
            Some(Disconnect::Goodbye(Goodbye::Replaced) | Disconnect::Closed) if has_rival => true,
            Some(_) => run.is_harsh && player.client.owner().is_none(),
        };
        assert!(
            is_expected,
            "player {index} was disconnected: {:?}",
            player.disconnect()
        );
        assert!(
            run.is_harsh || player.corrections().is_empty(),
            "player {index} was corrected: {:?}",
            player.corrections()
        );
    }
    for player in &mut cluster.players {
        player.link.loss = 0.0;
    }
    cluster.assert_agreement();
    for player in 0..cluster.players.len() {
        cluster.log_out(player);
    }
    cluster.run(37.0);
    assert_eq!(
        [
            cluster.leftovers() as u64,
            cluster.zone_metrics.panics.get()
        ],
        [0, 0],
        "leftovers and panics"
    );
}

#[test]
fn every_seed_keeps_the_invariants_and_recovers() {
    assert_every_seed_passes("0..300", play);
}

#[test]
fn players_on_websockets_recover_as_well() {
    assert_every_seed_passes("0..60", |run| {
        for player in run.cluster.players.iter_mut().step_by(2) {
            player.use_websockets();
            // A stream stalls for each loss, which past a point is a correction by itself.
            player.link.loss = player.link.loss.min(if run.is_harsh { 0.05 } else { 0.0 });
        }
        play(run);
    });
}

#[test]
fn a_seed_repeats_its_run() {
    let [first, second] = [(); 2].map(|()| {
        let mut run = Run::new(7, None);
        run.play();
        run.cluster
            .players
            .into_iter()
            .map(|player| (player.client.owner().cloned(), player.events))
            .collect::<Vec<_>>()
    });
    assert!(first == second);
}

#[test]
fn broken_fencing_is_caught() {
    assert!(
        failures_of(0..100, Some(PlantedBug::EndlessLeases), play)
            .any(|failure| failure.contains("a stale authority published"))
    );
}

#[test]
fn moves_that_are_not_sent_again_are_caught() {
    assert!(
        failures_of(0..100, Some(PlantedBug::AttachWithoutInputs), play)
            .any(|failure| failure.contains("was corrected"))
    );
}
