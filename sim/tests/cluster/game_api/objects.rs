//! These scenarios check that clients get the doors and platforms around them, and in time.

use throng_client::{Event, Input, Reason, Vec3};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::*;
use throng_sim::{Cluster, Setup, at, block, door, link, npc, to_vec3, v};

/// The view radius, and the margin that is sent beyond it.
const SENT_WITHIN_M: f64 = 50.0 + 64.0;

/// Doors in a square of `side` by `side` around the origin, 12 m apart.
fn doors(side: u32) -> impl Iterator<Item = (u32, Kind)> {
    let place_m = move |index: u32| (f64::from(index) - f64::from(side / 2)) * 12.0;
    (0..side * side).map(move |nth| (nth + 1, door(place_m(nth % side), place_m(nth / side))))
}

fn centres(cluster: &Cluster, player: usize) -> Vec<Vec3> {
    let objects = cluster[player].client.objects();
    objects.map(|object| object.centre).collect()
}

#[test]
fn among_100_000_objects_a_login_gets_those_near_it_and_hears_nothing_of_far_changes() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.set_objects(doors(317));
    cluster.run(1.0);
    let player = cluster.join(1, v(3.0, 0.0, 3.0));
    cluster.run(1.0);
    // Along each axis, the doors from -108 m to 108 m are within 114 m of the player.
    assert_eq!(centres(&cluster, player).len(), 19 * 19);
    assert!(cluster[player].received_bytes < 19 * 19 * 100);

    cluster[player].events.clear();
    let nearest = 158 * 317 + 158 + 1;
    cluster.set_objects([1, nearest].map(|id| (id, Kind::IsOpen(true))));
    cluster.run(1.0);
    let changed = Event::ObjectChanged { object: nearest };
    assert_eq!(cluster[player].events, [changed]);

    let far = v(1503.0, 0.02, -1497.0);
    let position = Some(far.to_array().into());
    cluster.teleport(1, None, position).unwrap();
    cluster.run(2.0);
    let centres = centres(&cluster, player);
    assert_eq!(centres.len(), 19 * 19);
    assert!(
        centres
            .iter()
            .all(|&it| (it - far).abs().max_element() < SENT_WITHIN_M)
    );
}

#[test]
fn a_player_who_is_teleported_to_a_platform_before_a_door_is_corrected_only_by_the_teleport() {
    for seed in 0..10 {
        let mut cluster = Cluster::new(Setup {
            seed,
            ..Setup::default()
        });
        let deck = Kind::Platform(Platform {
            block: Some(block(at(898.0, 0.5, 50.0), at(6.0, 1.0, 6.0))),
            ..Default::default()
        });
        cluster.set_objects([(1, door(900.0, 50.0)), (2, deck)]);
        let player = cluster.join(1, v(50.0, 0.0, 50.0));
        cluster[player].link = link(100, 10, 0.02);
        cluster[player].input = Input::towards(Vec3::X);
        cluster.run(1.0);
        assert_eq!(centres(&cluster, player), []);
        cluster.teleport(1, None, at(899.0, 1.03, 50.0)).unwrap();
        cluster.run(3.0);
        let feet = cluster[player].feet();
        assert!(feet.x < 899.8 && feet.y > 1.0, "{feet}");
        assert_eq!(cluster[player].corrections(), [Reason::Teleport]);
    }
}

#[test]
fn a_player_at_100_m_s_stops_at_a_far_door_with_no_correction_and_forgets_those_behind() {
    let mut cluster = Cluster::with_level(|level| {
        level.rules.movement.walk_speed_m_s = 100.0;
        level.rules.movement.acceleration_m_s2 = 200.0;
    });
    cluster.set_objects(doors(100).chain([(20_000, door(500.0, 6.0))]));
    let player = cluster.join(1, v(-590.0, 0.0, 6.0));
    cluster[player].link = link(100, 10, 0.02);
    cluster.run(1.0);
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(15.0);
    assert!((499.0..499.8).contains(&cluster[player].feet().x));
    assert_eq!(cluster[player].corrections(), []);
    assert!(centres(&cluster, player).iter().all(|it| it.x > 250.0));
}

#[test]
fn one_call_sends_a_lift_and_its_rider_to_a_floor_even_from_half_way_to_another() {
    let mut cluster = Cluster::new(Setup::default());
    let lift = Kind::Platform(Platform {
        block: Some(block(at(50.0, 0.1, 50.0), at(4.0, 0.2, 4.0))),
        speed_m_s: 4.0,
        ..Default::default()
    });
    cluster.set_objects([(1, lift)]);
    cluster.run(0.5);
    let rider = cluster.join(1, v(50.0, 0.2, 50.0));
    cluster[rider].link = link(100, 10, 0.02);
    cluster.run(1.0);
    let send_to = |cluster: &mut Cluster, y| {
        let floor = MoveTo {
            position: at(50.0, y, 50.0),
            speed_m_s: 0.0,
        };
        cluster.set_objects([(1, Kind::MoveTo(floor))]);
    };
    send_to(&mut cluster, 30.0);
    cluster.run(4.3);
    assert!((cluster[rider].feet().y - 16.0).abs() < 0.5);
    send_to(&mut cluster, 10.0);
    for _ in 0..2 {
        cluster.run(10.0);
        assert!((cluster[rider].feet().y - 10.1).abs() < 0.03);
    }
    assert_eq!(cluster[rider].corrections(), []);
    assert_eq!(cluster[rider].count(&Event::LeftLedge), 0);
    let listed = list_objects(&mut cluster, 0).objects;
    assert_eq!(to_vec3(listed[0].position), v(50.0, 10.0, 50.0));
}

fn list_objects(cluster: &mut Cluster, after_object_id: u32) -> ListObjectsResponse {
    let request = ListObjectsRequest {
        world: 0,
        after_object_id,
    };
    let listed = cluster.with_game(|game, now| game.list_objects(now, &request));
    listed.unwrap()
}

#[test]
fn objects_are_listed_in_pages_and_worlds_with_their_populations() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.set_objects(doors(35));
    cluster.set_object(0, 2, None).unwrap();
    let pages = [0, 1001].map(|after| list_objects(&mut cluster, after));
    assert_eq!(pages.each_ref().map(|page| page.has_more), [true, false]);
    let listed = pages.into_iter().flat_map(|page| page.objects);
    let listed = listed.map(|it| it.object.unwrap());
    let expected = doors(35).filter(|(id, _)| *id != 2);
    assert!(
        listed
            .map(|it| (it.object_id, it.kind.unwrap()))
            .eq(expected)
    );

    for world in [5, 6] {
        cluster.create_world(world, "").unwrap();
    }
    cluster.delete_world(6).unwrap();
    cluster.join(1, v(3.0, 0.0, 3.0));
    let guard = Npc {
        world: 5,
        ..npc(9, None)
    };
    cluster.spawn(vec![guard]).unwrap();
    let listed = cluster.with_game(|game, _| Ok(game.list_worlds())).unwrap();
    let rows = listed
        .worlds
        .iter()
        .map(|it| (it.world, it.players, it.npcs));
    assert_eq!(Vec::from_iter(rows), [(0, 1, 0), (5, 0, 1)]);
}
