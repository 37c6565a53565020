//! These scenarios check who is seen beyond the view radius, which is 50 m here.

use throng_client::{Event, Input, Vec3};
use throng_rpc::v1::{Change, IssueTicketRequest, Npc, Steering, Visibility};
use throng_sim::{Cluster, SECOND_US, Setup, at, change, link, login, npc, v};

fn join_party(cluster: &mut Cluster, character: u64, x: f64, party: u64) -> usize {
    cluster.join_as(&IssueTicketRequest {
        party,
        ..login(character, at(x, 0.02, 50.0))
    })
}

fn seen_by(cluster: &Cluster, player: usize) -> Vec<u64> {
    let mut ids = Vec::from_iter(cluster[player].client.proxies().map(|(id, _)| id));
    ids.sort_unstable();
    ids
}

fn disappearances(cluster: &Cluster, player: usize, character: u64) -> usize {
    cluster[player].count(&Event::Disappeared { character })
}

#[test]
fn party_members_900_m_apart_on_two_hosts_see_each_other_within_a_second_and_no_stranger() {
    let mut cluster = Cluster::new(Setup::default());
    let west = join_party(&mut cluster, 1, -450.0, 7);
    let east = join_party(&mut cluster, 2, 450.0, 7);
    let stranger = join_party(&mut cluster, 3, 452.0, 8);
    let counts = Vec::from_iter(cluster.hosts().iter().map(|&it| cluster.characters_on(it)));
    assert!(counts == [1, 2] || counts == [2, 1], "{counts:?}");
    for player in [west, east] {
        cluster[player].link = link(100, 10, 0.02);
        cluster[player].input = Input::towards(Vec3::Z);
    }
    cluster.run(1.0);

    // They run to and fro over the border at z = 100, which changes their zones but not hosts.
    for way in [1.0, 1.0, 1.0, 1.0, -1.0, 1.0, -1.0] {
        for player in [west, east, stranger] {
            cluster[player].input = Input::towards(Vec3::Z * way);
        }
        for _ in 0..40 {
            cluster.run(0.05);
            for (viewer, seen) in [(west, east), (east, west)] {
                let seen = &cluster[seen];
                let proxy = cluster[viewer].client.proxy(seen.character).unwrap();
                // A second at the walking speed.
                assert!(proxy.feet().distance(seen.feet()) < 6.0);
                assert!(cluster.now_us() - proxy.received_time_us() < SECOND_US);
            }
        }
    }
    assert!(cluster[west].count(&Event::HandedOff) >= 2);
    assert_eq!(cluster[west].count(&Event::Appeared { character: 3 }), 0);
    assert_eq!(seen_by(&cluster, stranger), [2]);
    assert_eq!(disappearances(&cluster, west, 2), 0);
    assert_eq!(disappearances(&cluster, east, 1), 0);
}

#[test]
fn a_far_member_goes_when_it_leaves_the_party_hides_travels_or_logs_out() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(5, "").unwrap();
    let viewer = join_party(&mut cluster, 1, -450.0, 7);
    let member = join_party(&mut cluster, 2, 450.0, 7);
    let in_party = |party| Change {
        party: Some(party),
        ..change(2)
    };
    let shown_to = |visibility: Visibility| Change {
        visibility: visibility.into(),
        team: Some(4),
        ..change(2)
    };
    let settle = |cluster: &mut Cluster, is_seen: bool| {
        cluster.run(1.0);
        assert_eq!(cluster[viewer].client.proxy(2).is_some(), is_seen);
    };
    for (change, is_seen) in [
        (in_party(0), false),
        (in_party(7), true),
        (shown_to(Visibility::Nobody), false),
        (shown_to(Visibility::Team), false),
        (shown_to(Visibility::Everyone), true),
    ] {
        cluster.update(change).unwrap();
        settle(&mut cluster, is_seen);
    }
    for world in [5, 0] {
        let far = at(450.0, 0.02, 50.0);
        cluster.teleport(2, Some(world), far).unwrap();
        settle(&mut cluster, world == 0);
    }
    cluster.log_out(member);
    settle(&mut cluster, false);
}

#[test]
fn a_giant_is_seen_within_its_view_range_without_a_break_as_it_passes() {
    let mut cluster = Cluster::new(Setup::default());
    let near = cluster.join(1, v(50.0, 0.0, 50.0));
    let far = cluster.join(2, v(1950.0, 0.0, 50.0));
    let too_far = cluster.join(3, v(1950.0, 0.0, 1950.0));
    let dragon = Npc {
        view_range_m: 2000.0,
        ..npc(9, at(-20.0, 0.0, 50.0))
    };
    cluster.spawn(vec![dragon]).unwrap();
    cluster.run(1.0);
    let sights = |cluster: &Cluster| [near, far, too_far].map(|it| seen_by(cluster, it) == [9]);
    assert_eq!(sights(&cluster), [true, true, false]);

    let steering = Steering {
        character_id: 9,
        waypoints: at(120.0, 0.0, 50.0).into_iter().collect(),
        ..Default::default()
    };
    cluster.steer(steering).unwrap();
    cluster.run(26.0);
    for player in [near, far] {
        let drawn = cluster[player].client.proxy(9).unwrap().feet();
        assert!(drawn.distance(v(120.0, 0.0, 50.0)) < 1.0, "{drawn}");
        assert_eq!(disappearances(&cluster, player, 9), 0);
    }

    let shrinking = Change {
        view_range_m: Some(100.0),
        ..change(9)
    };
    cluster.update(shrinking).unwrap();
    cluster.run(1.0);
    assert_eq!(sights(&cluster), [true, false, false]);
}

#[test]
fn a_member_and_a_giant_keep_their_places_in_a_full_view() {
    let mut cluster = Cluster::new(Setup::default());
    let viewer = join_party(&mut cluster, 1, 50.0, 7);
    let crowd = (100..400).map(|id| npc(id, at(40.0 + id as f64 / 20.0, 0.0, 52.0)));
    cluster.spawn(crowd.collect()).unwrap();
    cluster.run(2.0);
    let member = Npc {
        party: 7,
        ..npc(2, at(95.0, 0.0, 50.0))
    };
    let giant = Npc {
        view_range_m: 500.0,
        ..npc(3, at(50.0, 0.0, 95.0))
    };
    let stranger = npc(4, at(94.0, 0.0, 50.0));
    cluster.spawn(vec![member, giant, stranger]).unwrap();
    cluster.run(2.0);
    let seen = seen_by(&cluster, viewer);
    assert_eq!((seen.len(), &seen[..2]), (256, &[2, 3][..]));
    assert!(!seen.contains(&4));
}
