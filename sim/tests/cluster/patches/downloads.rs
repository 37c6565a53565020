//! How clients come by their levels.

use super::{
    assert_all_are_on, faster, has_waited, hash_of, level_changes, with_noise, with_speed,
};
use std::sync::Arc;
use throng_client::{Disconnect, Event, Input, LevelCache, Options, Vec3, World};
use throng_movement::LevelData;
use throng_sim::{Cluster, Direction, Roamers, Setup, flat_level, link, login, v};

fn large(kilobytes: usize) -> LevelData {
    with_noise(flat_level(), kilobytes)
}

fn dial_bare(cluster: &mut Cluster, character: u64, options: &Options) -> usize {
    cluster.dial(
        character,
        v(10.0, 0.02, 10.0),
        Arc::new(World::empty()),
        options,
    )
}

fn level_bytes(cluster: &Cluster) -> u64 {
    cluster.gateway_metrics.level_bytes.get()
}

#[test]
fn a_ticket_alone_fetches_the_level_over_a_bad_link_and_through_a_lost_gateway() {
    let mut cluster = Cluster::with_level(|level| *level = large(2000));
    let hash = cluster.definition.world.hash();
    let player = dial_bare(&mut cluster, 1, &Options::default());
    cluster[player].link = link(120, 20, 0.05);
    let progress = |cluster: &Cluster| cluster[player].client.level_progress().unwrap_or_default();
    cluster.run_until(10.0, |it| progress(it).received_bytes > 500_000);
    let before = progress(&cluster);
    assert_eq!(before.level_hash, hash);
    cluster.kill(cluster.gateway_of(player));
    cluster.run(2.0);
    assert!(progress(&cluster).received_bytes > before.received_bytes);
    cluster.run_until(30.0, |it| it[player].client.is_playing());

    assert_eq!(level_changes(&cluster[player]), [hash]);
    assert_eq!(cluster[player].client.level_progress(), None);
    // One chunk in twenty is lost, and a window's worth with the gateway.
    assert!(level_bytes(&cluster) < before.total_bytes * 14 / 10);
    cluster[player].link = link(120, 0, 0.0);
    cluster.run(1.0);
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(2.0);
    assert_eq!(cluster[player].corrections(), []);
    assert!(cluster[player].authority_feet().x > 18.0);
}

#[test]
fn other_settings_than_a_client_was_given_cost_no_download_of_the_geometry() {
    let mut cluster = Cluster::with_level(|level| *level = large(500));
    let stale = World::load(&with_speed(large(500), 3.0).bake()).unwrap();
    let player = cluster.dial(1, v(10.0, 0.02, 10.0), Arc::new(stale), &Options::default());
    cluster.run(1.0);
    let pushed = cluster.push_level("", with_speed(large(500), 9.0));
    cluster.run(1.0);
    assert_eq!(
        level_changes(&cluster[player]),
        [hash_of(&large(500)), pushed]
    );
    assert!(level_bytes(&cluster) < 2 * 1000);
}

#[test]
fn a_cached_level_is_not_downloaded_again_unless_its_file_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::default();
    options.level_cache = LevelCache::Folder(folder.path().join("levels"));
    let mut cluster = Cluster::with_level(|level| *level = large(100));
    let mut download = |character| {
        let before = level_bytes(&cluster);
        let player = dial_bare(&mut cluster, character, &options);
        cluster.run_until(5.0, |it| it[player].client.is_playing());
        level_bytes(&cluster) - before
    };
    let whole = download(1);
    assert!(whole > 90_000);
    assert_eq!(download(2), 0);
    for file in std::fs::read_dir(folder.path().join("levels")).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!([download(3), download(4)], [whole, 0]);
}

#[test]
fn downloads_share_the_gateways_rate_and_leave_play_alone() {
    let mut cluster = Cluster::new(Setup {
        download_bytes_per_s: 1e6,
        ..Setup::default()
    });
    let mut roamers = Roamers::join(&mut cluster, 20, 2);
    cluster.run(1.0);
    let before = level_bytes(&cluster);
    let push = cluster.begin_push("", large(1000), 600.0).unwrap();
    roamers.roam(&mut cluster, 5.0);
    // Two gateways, for five seconds.
    assert!((7e6..10e6).contains(&((level_bytes(&cluster) - before) as f64)));
    assert_eq!(cluster.poll_push(&push).unwrap().loading_players, 20);
    roamers.roam(&mut cluster, 10.0);
    cluster.finish_push(&push).unwrap();
    cluster.assert_nobody_noticed(0.15);
    assert!(!cluster.players.iter().any(has_waited));
}

/// A link that sends `bytes_per_s`, and queues the rest. Returns the longest wait in that queue.
fn longest_queue_s(bytes_per_s: f64) -> f64 {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(10.0, 0.0, 10.0));
    cluster[player].link = link(60, 0, 0.0);
    cluster[player].downlink_bytes_per_s = Some(bytes_per_s);
    let mut longest_us = 0;
    let push = cluster.begin_push("", large(1000), 600.0).unwrap();
    cluster[player].input = Input::towards(Vec3::Z);
    // It uses at least half of the link.
    cluster.run_with_frames(2.0 + 2.0 * 1e6 / bytes_per_s, |player, _| {
        longest_us = longest_us.max(player.answered_in_us);
    });
    assert_eq!(
        cluster[player].client.world().hash(),
        cluster.poll_push(&push).unwrap().hash
    );
    assert_eq!(cluster[player].corrections(), []);
    // Without a queue, a move is answered within the round trip, a tick and a turn.
    longest_us as f64 / 1e6 - 0.06 - 0.05 - 0.01
}

#[test]
fn a_download_fills_no_queue_on_a_slow_link() {
    for bytes_per_s in [64e3, 250e3, 1e6] {
        let queue_s = longest_queue_s(bytes_per_s);
        assert!(queue_s < 0.2, "{queue_s} s at {bytes_per_s} B/s");
    }
}

#[test]
fn a_client_that_is_late_stands_still_until_it_has_the_level_and_then_plays_on() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(10.0, 0.0, 10.0));
    cluster[player].input = Input::towards(Vec3::Z);
    cluster[player].filter = Box::new(|way, bytes| way == Direction::Up || bytes.len() < 1000);
    let push = cluster
        .begin_push("", with_noise(faster(), 50), 3.0)
        .unwrap();
    let hash = cluster.finish_push(&push).unwrap().hash;
    cluster.run(2.0);
    let stood_at = cluster[player].feet();
    cluster.run(8.0);
    assert_eq!(cluster[player].feet(), stood_at);
    let needs_level = Event::NeedsLevel {
        world: 0,
        level_hash: hash,
    };
    assert_eq!(cluster[player].count(&needs_level), 1);

    cluster[player].filter = Box::new(|_, _| true);
    cluster.run(8.0);
    assert!((cluster.newest_state(1).velocity.z - 9.0).abs() < 1e-6);
    assert!(
        cluster[player].corrections().len() <= 1,
        "{:?}",
        cluster[player].corrections()
    );
    cluster.assert_agreement();
    assert_all_are_on(&mut cluster, hash);
}

#[test]
fn a_client_that_was_frozen_through_two_pushes_catches_up() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(10.0, 0.0, 10.0));
    cluster[player].frozen_until_us = cluster.now_us() + 8_000_000;
    cluster.push_level("", with_noise(flat_level(), 10));
    let hash = cluster.push_level("", with_noise(faster(), 20));
    cluster.run(10.0);
    cluster.assert_agreement();
    assert_all_are_on(&mut cluster, hash);
    assert_eq!(cluster[player].disconnect(), None);
}

#[test]
fn an_expired_ticket_is_told_so_within_a_round_trip() {
    let mut cluster = Cluster::new(Setup::default());
    let ticket = cluster.ticket(&login(1, None)).unwrap();
    cluster.run(61.0);
    let player = cluster.dial_with(1, &ticket, Arc::new(World::empty()), &Options::default());
    cluster[player].link = link(100, 0, 0.0);
    cluster.run(0.15);
    assert_eq!(
        cluster[player].disconnect(),
        Some(&Disconnect::TicketExpired)
    );
    assert_eq!(level_bytes(&cluster), 0);
}
