//! These scenarios check that players in a crowd keep sight of all of it, whatever dies.

use super::run::{Run, assert_every_seed_passes};
use crate::far::{assert_drawn_in_place, disappeared, halt, march, soldier};

/// With the players, that leaves about 70 of them far.
const SOLDIERS: usize = 320;

fn play(run: &mut Run) {
    run.forbid_logins_and_logouts();
    for player in &mut run.cluster.players {
        player.client.start_simulating_proxies();
    }
    march(&mut run.cluster, SOLDIERS, 14.0);
    run.roam(3.0);
    for player in &mut run.cluster.players {
        player.events.clear();
    }
    run.play();
    run.roam(5.0);
    halt(&mut run.cluster, SOLDIERS);
    for player in &mut run.cluster.players {
        player.link.loss = 0.0;
        player.input = Default::default();
    }
    run.cluster.run(12.0);

    // Pages go from each host to each gateway, and have no other way.
    let may_lose_sight = run.is_harsh || run.has_cut_off_a_gateway();
    for index in 0..run.cluster.players.len() {
        let player = &run.cluster[index];
        assert_eq!(player.disconnect(), None);
        let lost = disappeared(player);
        let lost_soldiers = (0..SOLDIERS).filter(|&nth| lost.contains(&soldier(nth)));
        assert!(
            may_lose_sight || lost_soldiers.count() == 0,
            "player {index} lost sight of {}",
            lost.len()
        );
        assert_drawn_in_place(&mut run.cluster, index, SOLDIERS);
    }
}

#[test]
fn every_seed_of_faults_leaves_far_characters_in_sight_and_in_place() {
    assert_every_seed_passes("200..206", play);
}
