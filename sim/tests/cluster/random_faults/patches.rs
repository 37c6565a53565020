//! These scenarios check that a push ends on one version with everyone in it, whatever dies.

use super::run::{Run, assert_every_seed_passes, level};
use crate::patches::{assert_all_are_on, hash_of, with_noise, with_speed};
use throng_sim::{Cluster, Roamers, Setup, at, flat_level, link, npc};

#[derive(Clone, Copy, Debug)]
enum Victim {
    Director,
    Store,
    Host(usize),
    Gateway(usize),
}

/// Kills `victim` at `moment_s` of a push. Returns whether the push had been done by then.
fn kill_during_push(victim: Victim, moment_s: f64) -> bool {
    let seed = (moment_s * 1000.0) as u64;
    let mut cluster = Cluster::new(Setup {
        seed,
        ..Setup::default()
    });
    let mut roamers = Roamers::join(&mut cluster, 4, seed);
    for player in &mut cluster.players {
        player.link = link(60, 0, 0.0);
    }
    let level = with_noise(with_speed(flat_level(), 9.0), 100);
    let hash = hash_of(&level);
    cluster.begin_push("", level, 600.0).unwrap();
    roamers.roam(&mut cluster, moment_s);
    let was_done = cluster.stored_hash("") == Some(hash);
    match victim {
        Victim::Director => cluster.director.is_down = true,
        Victim::Store => cluster.store.restart_empty(),
        Victim::Host(nth) => cluster.kill(cluster.hosts()[nth]),
        Victim::Gateway(nth) => cluster.kill(cluster.gateways()[nth]),
    }
    roamers.roam(&mut cluster, 1.0);
    cluster.director.is_down = false;
    match victim {
        Victim::Host(_) => _ = cluster.start_host(),
        Victim::Gateway(_) => _ = cluster.start_gateway(),
        Victim::Director | Victim::Store => {}
    }
    roamers.roam(&mut cluster, 9.0);

    println!("{victim:?} died at {moment_s} s");
    cluster.assert_agreement();
    assert_all_are_on(&mut cluster, hash);
    for player in &cluster.players {
        assert_eq!(player.disconnect(), None);
        // A client that is between gateways hears of the change late.
        if !matches!(victim, Victim::Gateway(_)) {
            assert_eq!(player.corrections(), []);
        }
    }
    was_done
}

#[test]
fn any_one_process_may_die_at_any_moment_of_a_push() {
    use Victim::*;
    for victim in [Director, Store, Host(0), Host(1), Gateway(0), Gateway(1)] {
        let moments_s = (0..50).map(|nth| 0.047 * f64::from(nth));
        let were_done = Vec::from_iter(moments_s.map(|it| kill_during_push(victim, it)));
        assert!(!were_done[0] && were_done[49], "the moments span the push");
    }
}

fn play(run: &mut Run) {
    run.cluster
        .spawn(vec![npc(100, at(0.0, 0.0, 400.0))])
        .unwrap();
    let mut turns = 0;
    run.backend = Box::new(move |cluster| {
        turns += 1;
        if turns % 47 == 0 {
            let speed_m_s = 4.0 + f64::from(turns % 5);
            let patched = with_noise(with_speed(level(), speed_m_s), 10 + turns as usize / 100);
            _ = cluster.begin_push("", patched, 600.0);
        }
    });
    run.play();
    run.backend = Box::new(|_| ());
    run.roam(25.0);

    let cluster = &mut run.cluster;
    assert_eq!(cluster.find(100).unwrap().position.unwrap().z, 400.0);
    cluster.remove(100, "").unwrap();
    cluster.assert_agreement();
    let hash = cluster.stored_hash("").unwrap();
    assert_ne!(hash, cluster.definition.world.hash());
    assert_all_are_on(cluster, hash);
}

#[test]
fn every_seed_of_pushes_among_faults_ends_on_one_version() {
    assert_every_seed_passes("140..170", play);
}
