//! These scenarios check the limits on what a player sees: the cluster's, the client's and the
//! link's.

use super::*;

#[test]
fn the_lower_of_the_clusters_limit_and_the_clients_holds_and_keeps_the_nearest() {
    for (allowed, wanted) in [
        (256, 8192),
        (400, 8192),
        (8192, 400),
        (100, 400),
        (8192, 40),
    ] {
        let mut cluster = Cluster::new(setup(allowed));
        stand(&mut cluster, SOLDIERS, 0.15);
        let player = cluster.join_with(1, Vec3::ZERO, |options| options.max_visible = wanted);
        let limit = wanted.min(allowed.into());
        cluster.run(1.0);
        cluster.run_with_frames(3.0, |player, _| {
            assert!(player.client.proxies().len() <= limit)
        });
        let seen = seen_by(&cluster[player]);
        assert_eq!(seen.len(), limit);
        // One that is shown keeps its place against any that is less than a fifth nearer.
        assert!(seen.is_superset(&soldiers(0..limit * 3 / 4)));
        let has_pages = cluster.gateway_metrics.page_bytes.get() > 0;
        assert_eq!(has_pages, limit > 256);
    }
}

#[test]
fn a_client_may_change_its_limit_while_it_plays() {
    let mut cluster = Cluster::new(setup(8192));
    march(&mut cluster, SOLDIERS, 32.0);
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    for (wanted, most) in [(300, 300), (0, 16), (usize::MAX, SOLDIERS)] {
        cluster[player].client.set_max_visible(wanted);
        cluster.run(3.0);
        let seen = seen_by(&cluster[player]).len();
        assert!((most * 3 / 4..=most).contains(&seen), "{seen} of {wanted}");
    }
    assert_eq!(seen_by(&cluster[player]), soldiers(0..SOLDIERS));
}

#[test]
fn a_limit_is_met_exactly_in_every_frame_of_a_larger_crowd() {
    let mut cluster = Cluster::new(setup(400));
    march(&mut cluster, 1000, 16.0);
    watch(&mut cluster, 1, Vec3::ZERO);
    cluster.run_with_frames(4.0, |player, _| assert_eq!(seen_by(player).len(), 400));
}

#[test]
fn a_player_who_is_in_no_crowd_gets_no_pages() {
    let mut cluster = Cluster::new(setup(8192));
    stand(&mut cluster, 150, 0.3);
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    assert_eq!(seen_by(&cluster[player]), soldiers(0..150));
    assert_eq!(cluster.gateway_metrics.page_bytes.get(), 0);
}

#[test]
fn a_weak_link_gets_pages_less_often_and_its_snapshots_as_before() {
    const ARMY: usize = 2500;
    let mut cluster = Cluster::new(Setup {
        is_benchmark: true,
        ..setup(8192)
    });
    march(&mut cluster, ARMY, 32.0);
    let strong = watch(&mut cluster, 1, Vec3::ZERO);
    let bare = cluster.join_with(2, Vec3::ZERO, |options| options.max_visible = 256);
    cluster.run(1.0);
    let download = |cluster: &mut Cluster, seconds: f64, players: [usize; 2]| {
        let before = players.map(|player| cluster[player].received_bytes);
        cluster.run(seconds);
        [0, 1].map(|nth| (cluster[players[nth]].received_bytes - before[nth]) as f64 / seconds)
    };
    let [all_bytes_per_s, near_bytes_per_s] = download(&mut cluster, 2.0, [strong, bare]);

    // Both links have room for snapshots and for half of the pages, and only one asks for those.
    let weak = watch(&mut cluster, 3, Vec3::ZERO);
    for player in [bare, weak] {
        cluster[player].link = link(100, 0, 0.0);
        cluster[player].downlink_bytes_per_s = Some((all_bytes_per_s + near_bytes_per_s) / 2.0);
    }
    cluster[weak].events.clear();
    let snapshots_before = cluster[weak].client.snapshots();
    cluster.run(10.0);
    let mut waits_ms = [Vec::new(), Vec::new(), Vec::new()];
    cluster.run_with_frames(30.0, |player, _| {
        waits_ms[player.character as usize - 1].push(player.answered_in_us as f64 / 1e3);
    });
    assert!(cluster[weak].client.snapshots() - snapshots_before >= 40 * 20 - 4);
    assert_eq!(cluster[weak].corrections(), []);
    let [_, bare_ms, weak_ms] =
        waits_ms.map(|waits| waits.iter().sum::<f64>() / waits.len() as f64);
    // One datagram of pages takes 80 ms on this link. Unchecked, they would add 10 s by the end.
    assert!(weak_ms < bare_ms + 80.0, "{weak_ms} ms against {bare_ms}");
    assert!(seen_by(&cluster[weak]).is_superset(&soldiers(0..ARMY)));
    assert_eq!(disappeared(&cluster[weak]), [0; 0]);
}

#[test]
fn what_a_lossy_link_has_lost_is_made_good() {
    for (loss, keeps_sight) in [(0.08, true), (0.3, false)] {
        let mut cluster = Cluster::new(setup(8192));
        march(&mut cluster, SOLDIERS, 32.0);
        let player = watch(&mut cluster, 1, Vec3::ZERO);
        cluster[player].link = link(150, 40, loss);
        cluster[player].events.clear();
        cluster.run(10.0);
        halt(&mut cluster, SOLDIERS);
        cluster.run(5.0);
        cluster[player].link.loss = 0.0;
        cluster.run(8.0);
        assert_drawn_in_place(&mut cluster, player, SOLDIERS);
        assert!(!keeps_sight || disappeared(&cluster[player]).is_empty());
    }
}
