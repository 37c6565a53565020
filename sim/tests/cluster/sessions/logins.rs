//! These scenarios log players in and out.

use throng_client::{Disconnect, Event, Goodbye, Input, Vec3};
use throng_sim::{Cluster, Setup, v};

/// Returns a player that has walked over the border at x = 0 and stopped.
fn wander(cluster: &mut Cluster) -> usize {
    let player = cluster.join(1, v(-5.0, 0.0, 50.0));
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(3.0);
    cluster[player].input = Input::default();
    cluster.run(0.2);
    player
}

#[test]
fn a_character_returns_where_it_left() {
    // A quick return uses the host's copy, and a late one uses the store.
    for away_s in [0.01, 60.0] {
        let mut cluster = Cluster::new(Setup::default());
        let first = wander(&mut cluster);
        cluster.log_out(first);
        cluster.run(away_s);
        let second = cluster.join(1, v(900.0, 0.0, 900.0));
        assert!(cluster[first].feet().x > 10.0);
        assert!(cluster[second].feet().distance(cluster[first].feet()) < 0.01);
    }
}

#[test]
fn a_second_login_replaces_the_first_and_watchers_see_one_character() {
    let mut cluster = Cluster::new(Setup::default());
    let watcher = cluster.join(2, v(0.0, 0.0, 60.0));
    let mut playing = wander(&mut cluster);
    // Gateways take turns, so the second login goes through the other gateway. The third has
    // another login before it, and goes through the same gateway as the second.
    for others in [0, 1] {
        for _ in 0..others {
            cluster.join(3, v(900.0, 0.0, 0.0));
        }
        let next = cluster.join(1, Vec3::ZERO);
        assert_eq!(
            cluster[playing].disconnect(),
            Some(&Disconnect::Goodbye(Goodbye::Replaced))
        );
        assert!(cluster[next].feet().distance(cluster[playing].feet()) < 0.01);
        playing = next;
    }
    cluster.run(5.0);
    assert!(cluster[playing].client.is_playing());
    assert!(cluster[watcher].client.proxies().len() == 1);
    cluster.log_out(playing);
    cluster.run(0.5);
    let counts = [
        Event::Appeared { character: 1 },
        Event::Disappeared { character: 1 },
    ];
    assert_eq!(counts.map(|event| cluster[watcher].count(&event)), [1, 1]);
}
