//! These scenarios check that a query asks only the hosts concerned, and that indexes lose nobody.

use throng_domain::HostId;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{CharacterIds, Door, EventKind, Rewind, Sphere};
use throng_sim::{CHEST, Cluster, Link, Setup, at, block, npc, ray, to_vec3, v};

/// A director asks every host for 6 s after a gateway has connected, and a host that a character
/// has left for as long.
const MEMORY_S: f64 = 6.5;

fn sphere(x: f64, z: f64, radius_m: f64) -> Choice {
    Choice::Sphere(Sphere {
        centre: at(x, 0.0, z),
        radius_m,
    })
}

fn one(character: u64) -> Choice {
    Choice::Ids(CharacterIds {
        character_ids: vec![character],
    })
}

fn ids(cluster: &mut Cluster, choice: Choice, rewind: Option<Rewind>) -> Vec<u64> {
    let found = cluster.query_rewound(choice, rewind).unwrap();
    let mut ids = Vec::from_iter(found.iter().map(|character| character.character_id));
    ids.sort_unstable();
    ids
}

/// NPC 1 is on the host west of x = 0, and NPCs 2 and 3 on the one east of it. Two hosts are idle.
fn three_npcs() -> Cluster {
    let mut cluster = Cluster::new(Setup::default());
    cluster.start_host();
    cluster.start_host();
    let places = [(1, -50.0), (2, 50.0), (3, 60.0)];
    let npcs = places.map(|(id, x)| npc(id, at(x, 0.0, 50.0)));
    cluster.spawn(npcs.into()).unwrap();
    cluster.run(MEMORY_S);
    cluster.take_traffic();
    cluster
}

fn hosts_asked(cluster: &mut Cluster) -> u64 {
    cluster.take_traffic().on(Link::DirectorToHost).messages
}

fn host_with(cluster: &Cluster, characters: usize) -> HostId {
    let mut hosts = cluster.hosts().into_iter();
    let host = hosts.find(|&host| cluster.characters_on(host) == characters);
    host.unwrap()
}

#[test]
fn only_the_hosts_of_the_characters_or_of_the_place_are_asked() {
    let mut cluster = three_npcs();
    for (choice, found, asked) in [
        (one(1), vec![1], 1),
        (sphere(50.0, 50.0, 15.0), vec![2, 3], 1),
        (sphere(0.0, 50.0, 55.0), vec![1, 2], 2),
        (sphere(900.0, 900.0, 50.0), vec![], 0),
    ] {
        assert_eq!(ids(&mut cluster, choice, None), found);
        assert_eq!(hosts_asked(&mut cluster), asked);
    }
    let rewind = Some(Rewind {
        character_id: 2,
        view_time_us: cluster.now_us() - 900_000,
    });
    let shot = ray(v(50.0, 0.0, 50.0) + CHEST, v(60.0, 0.0, 50.0) + CHEST);
    assert_eq!(cluster.cast(shot, rewind).unwrap().character_id, 3);
    assert_eq!(hosts_asked(&mut cluster), 1);
}

#[test]
fn a_frozen_host_delays_only_the_queries_that_concern_it() {
    let mut cluster = three_npcs();
    cluster.pause(host_with(&cluster, 1), 10.0);
    let frozen_at_us = cluster.now_us();
    assert_eq!(ids(&mut cluster, sphere(50.0, 50.0, 15.0), None), [2, 3]);
    assert_eq!(cluster.now_us(), frozen_at_us);
    assert_eq!(ids(&mut cluster, sphere(-50.0, 50.0, 15.0), None), [1]);
    assert!(cluster.now_us() > frozen_at_us);
}

#[test]
fn a_rewind_finds_those_who_have_since_left_the_host_or_the_world() {
    let mut cluster = three_npcs();
    let rewind = Some(Rewind {
        character_id: 0,
        view_time_us: cluster.now_us(),
    });
    cluster.run(0.45);
    cluster.teleport(2, None, at(-250.0, 0.0, 50.0)).unwrap();
    cluster.remove(3, "").unwrap();
    cluster.run(0.3);
    assert_eq!(ids(&mut cluster, sphere(50.0, 50.0, 15.0), rewind), [2, 3]);
    let then = cluster.query_rewound(one(2), rewind).unwrap();
    assert_eq!(to_vec3(then[0].position).x, 50.0);
    assert_eq!(cluster.query(sphere(50.0, 50.0, 15.0)).unwrap(), []);

    cluster.run(MEMORY_S);
    cluster.take_traffic();
    assert_eq!(to_vec3(cluster.find(2).unwrap().position).x, -250.0);
    assert_eq!(hosts_asked(&mut cluster), 1);
}

#[test]
fn a_sphere_finds_exactly_those_within_it_across_cells_and_zones() {
    let mut cluster = Cluster::new(Setup::default());
    // A grid 8 m apart has characters on the very edges of cells and of zones.
    let place = |id: u64| [id % 30, id / 30].map(|index| (index as f64 - 15.0) * 8.0);
    let npcs = (1..900).map(|id| npc(id, at(place(id)[0], 0.0, place(id)[1])));
    cluster.spawn(npcs.collect()).unwrap();
    cluster.run(MEMORY_S);
    for (x, z) in [(0.0, 0.0), (-16.0, 32.0), (96.0, -96.0), (-104.0, -8.0)] {
        // No distance on the grid is within a capsule's radius above any of these.
        for radius_m in [1.0, 8.1, 16.1, 24.1, 5000.0] {
            let is_within = |&id: &u64| (place(id)[0] - x).hypot(place(id)[1] - z) <= radius_m;
            let expected = Vec::from_iter((1..900).filter(is_within));
            assert_eq!(ids(&mut cluster, sphere(x, z, radius_m), None), expected);
            cluster.run(0.03);
        }
    }
}

#[test]
fn a_player_whose_gateway_is_frozen_is_found_while_others_in_its_zone_go_on() {
    let mut cluster = Cluster::new(Setup::default());
    let cut_off = cluster.join(1, v(50.0, 0.0, 50.0));
    let other = cluster.join(2, v(52.0, 0.0, 50.0));
    assert_ne!(cluster.gateway_of(cut_off), cluster.gateway_of(other));
    cluster.run(MEMORY_S);
    cluster[cut_off].frozen_until_us = u64::MAX / 2;
    cluster.pause(cluster.gateway_of(cut_off), 10.0);
    for _ in 0..35 {
        cluster.run(0.1);
        assert_eq!(ids(&mut cluster, sphere(50.0, 50.0, 5.0), None), [1, 2]);
        assert_eq!(ids(&mut cluster, one(1), None), [1]);
    }
}

#[test]
fn an_object_wakes_only_the_zones_that_it_reaches_but_a_teleport_still_meets_a_far_trigger() {
    let mut cluster = three_npcs();
    // An NPC at rest is published every 0.4 s, and once more when it is woken.
    let publications = |cluster: &mut Cluster| {
        cluster.run(2.0);
        cluster.take_traffic().on(Link::Ghosts).messages
    };
    let door = |x| {
        Some(Kind::Door(Door {
            block: Some(block(at(x, 1.0, 80.0), at(2.0, 2.0, 0.2))),
            is_open: false,
        }))
    };
    let trigger = Kind::Trigger(block(at(650.0, 1.0, 50.0), at(4.0, 4.0, 4.0)));
    let at_rest = publications(&mut cluster);
    cluster.set_object(0, 1, door(650.0)).unwrap();
    cluster.set_object(0, 2, Some(trigger)).unwrap();
    assert_eq!(publications(&mut cluster), at_rest);
    cluster.set_object(0, 3, door(50.0)).unwrap();
    assert!(publications(&mut cluster) > at_rest);

    let mut watcher = cluster.watch_events(&[EventKind::EnteredTrigger]);
    cluster.teleport(1, None, at(650.0, 0.0, 50.0)).unwrap();
    cluster.run(0.5);
    let events = cluster.take_events(&mut watcher);
    let entered = events.iter().map(|it| (it.character_id, it.object_id));
    assert_eq!(Vec::from_iter(entered), [(1, 2)]);
}
