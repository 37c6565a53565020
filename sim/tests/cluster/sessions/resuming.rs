//! These scenarios cut a client off from its gateway, and check that its session resumes.

use std::cell::RefCell;
use std::rc::Rc;
use throng_client::{Disconnect, Event, Goodbye, Input, Vec3};
use throng_sim::{Cluster, Direction, SECOND_US, Setup, v};

/// Returns the cluster, a player that walks slowly, and a player that sees it.
fn watched_runner(has_one_gateway: bool) -> (Cluster, usize, usize) {
    let mut cluster = Cluster::new(Setup::default());
    if has_one_gateway {
        cluster.kill(cluster.gateways()[0]);
        cluster.run(5.0);
    }
    let [runner, watcher] = [1, 2].map(|character| cluster.join(character, v(50.0, 0.0, 50.0)));
    cluster[runner].input = Input::towards(Vec3::X * 0.1);
    cluster.run(0.5);
    (cluster, runner, watcher)
}

#[track_caller]
fn assert_one_unbroken_character(cluster: &mut Cluster, watcher: usize) {
    cluster.assert_agreement();
    let counts = [
        Event::Appeared { character: 1 },
        Event::Disappeared { character: 1 },
    ];
    assert_eq!(counts.map(|event| cluster[watcher].count(&event)), [1, 0]);
}

#[test]
fn a_client_whose_address_changes_goes_on_and_a_late_packet_does_not_switch_it_back() {
    for has_one_gateway in [false, true] {
        let (mut cluster, runner, watcher) = watched_runner(has_one_gateway);
        let old_address = cluster[runner].address;
        let old_gateway = cluster[runner].client.gateways()[0];
        let delayed = Rc::new(RefCell::new(None));
        let held = delayed.clone();
        cluster[runner].filter = Box::new(move |direction, datagram| {
            let is_held = direction == Direction::Up && held.borrow().is_none();
            if is_held {
                held.replace(Some(datagram.to_vec()));
            }
            !is_held
        });
        cluster.run(0.1);
        cluster[runner].address.set_port(500);
        cluster.run(10.0);
        cluster[runner]
            .address
            .set_ip([7, 0, 0, runner as u8].into());
        cluster.run(3.0);
        cluster.send_to_gateway(old_address, old_gateway, delayed.take().unwrap());
        cluster.run(3.0);
        assert_eq!(cluster[runner].count(&Event::Resumed), 2);
        assert_eq!(cluster[runner].disconnect(), None);
        assert!(cluster[runner].longest_snapshot_gap_us < 2 * SECOND_US);
        assert_one_unbroken_character(&mut cluster, watcher);
    }
}

#[test]
fn a_client_whose_port_goes_nowhere_opens_another() {
    let (mut cluster, runner, watcher) = watched_runner(true);
    cluster[runner].dead_port = Some(cluster[runner].address.port());
    cluster.run(10.0 + 2.0);
    assert_eq!(cluster[runner].count(&Event::Resumed), 1);
    assert_eq!(cluster[runner].disconnect(), None);
    assert_one_unbroken_character(&mut cluster, watcher);
}

#[test]
fn a_game_that_keeps_its_port_can_resume_on_the_same_gateway() {
    let (mut cluster, runner, watcher) = watched_runner(true);
    cluster[runner].keeps_port = true;
    cluster[runner].link.loss = 1.0;
    cluster.run(4.0);
    cluster[runner].link.loss = 0.0;
    cluster.run_until(0.5, |cluster| cluster[runner].count(&Event::Resumed) == 1);
    assert_one_unbroken_character(&mut cluster, watcher);
}

#[test]
fn the_only_gateway_can_be_restarted() {
    let (mut cluster, runner, watcher) = watched_runner(true);
    let address = cluster[runner].client.gateways()[0];
    cluster.drain_gateway(cluster.gateway_of(runner));
    // The gateway waits a moment for a replacement to be listed, and holds its port meanwhile.
    cluster.run_until(2.0, |cluster| cluster.gateways().is_empty());
    cluster.run(1.0);
    for _ in 0..address.port() {
        cluster.start_gateway();
    }
    cluster.run(3.0);
    assert_eq!(
        [runner, watcher].map(|player| cluster[player].count(&Event::Resumed)),
        [1, 1]
    );
    cluster.assert_nobody_noticed(2.0);
}

#[test]
fn a_client_whose_ticket_lists_only_a_draining_gateway_learns_of_the_others_from_it() {
    let (mut cluster, runner, watcher) = watched_runner(true);
    let draining = cluster.gateway_of(runner);
    // The ticket that lists the new gateway goes to the runner's old port.
    let port = cluster[runner].address.port();
    cluster[runner].address.set_port(port + 100);
    let replacement = cluster.start_gateway();
    cluster.drain_gateway(draining);
    cluster.run(12.0);
    assert_eq!(cluster[runner].disconnect(), None);
    assert_eq!(cluster.gateway_of(runner), replacement);
    assert_one_unbroken_character(&mut cluster, watcher);
}

#[test]
fn a_ticket_is_renewed_so_that_a_long_session_can_still_resume() {
    let (mut cluster, runner, _) = watched_runner(false);
    cluster[runner].input = Input::default();
    cluster.run(300.0);
    cluster.kill(cluster.gateway_of(runner));
    cluster.run_until(1.5, |cluster| cluster[runner].count(&Event::Resumed) == 1);
}

#[test]
fn a_session_that_has_ended_cannot_be_resumed() {
    // Hosts remember the end of a session for 30 s, and the store for good.
    for frozen_s in [12, 50] {
        let mut cluster = Cluster::new(Setup::default());
        let player = cluster.join(1, v(50.0, 0.0, 50.0));
        cluster[player].frozen_until_us = cluster.now_us() + frozen_s * SECOND_US;
        cluster.run(frozen_s as f64 + 3.0);
        assert_eq!(
            cluster[player].disconnect(),
            Some(&Disconnect::Goodbye(Goodbye::Ended))
        );
        assert_eq!(cluster.footprint(), (0, 0));
    }
}

#[test]
fn a_client_that_crashed_can_log_in_again_at_any_time_through_either_gateway() {
    for (away_s, other_logins) in [(1.0, 0), (1.0, 1), (9.9, 0), (9.9, 1)] {
        let (mut cluster, runner, watcher) = watched_runner(false);
        cluster[runner].frozen_until_us = u64::MAX / 2;
        for _ in 0..other_logins {
            cluster.dial(
                3,
                v(900.0, 0.0, 0.0),
                cluster.definition.world.clone(),
                &Default::default(),
            );
        }
        cluster.run(away_s);
        let again = cluster.join(1, Vec3::ZERO);
        assert_eq!(
            cluster.gateway_of(again) == cluster.gateway_of(runner),
            other_logins == 0
        );
        cluster.run(30.0);
        assert!(cluster[again].client.is_playing());
        assert!(cluster[again].feet().distance(cluster[runner].feet()) < 0.1);
        assert_eq!(cluster[watcher].client.proxies().len(), 1);
        assert_eq!(cluster.character_count(), 2 + other_logins);
    }
}

#[test]
fn a_gateway_that_reaches_no_host_sends_its_players_to_one_that_does() {
    let (mut cluster, runner, watcher) = watched_runner(false);
    let gateway = cluster.gateway_of(runner);
    for host in cluster.hosts() {
        cluster.partition(gateway, host);
    }
    cluster.run(3.0);
    assert_ne!(cluster.gateway_of(runner), gateway);
    assert_eq!(cluster[runner].corrections(), []);
    assert_one_unbroken_character(&mut cluster, watcher);
}
