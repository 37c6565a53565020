//! These scenarios check that NPCs keep out of each other's way.

use super::*;
use std::f64::consts::TAU;
use std::ops::Range;
use throng_rpc::v1::CharacterIds;
use throng_rpc::v1::query_request::Choice;
use throng_sim::{Setup, flat_level, v};

const WIDTH_M: f64 = 0.68;

fn least_gap_m(points: &[Vec3]) -> f64 {
    let gaps = (1..points.len()).flat_map(|index| {
        points[..index]
            .iter()
            .map(move |it| it.distance(points[index]))
    });
    gaps.fold(f64::INFINITY, f64::min)
}

/// The widest part of the circle around `centre` that has none of `points`, in degrees.
fn widest_opening_deg(points: &[Vec3], centre: Vec3) -> f64 {
    let angles = points
        .iter()
        .map(|it| (it.z - centre.z).atan2(it.x - centre.x));
    let mut angles = Vec::from_iter(angles);
    angles.sort_by(f64::total_cmp);
    angles.push(angles[0] + TAU);
    let openings = angles.windows(2).map(|pair| pair[1] - pair[0]);
    openings.fold(0.0, f64::max).to_degrees()
}

fn all_feet(cluster: &mut Cluster, ids: Range<u64>) -> Vec<Vec3> {
    let character_ids = ids.collect();
    let found = cluster.query(Choice::Ids(CharacterIds { character_ids }));
    Vec::from_iter(found.unwrap().iter().map(|it| to_vec3(it.position)))
}

/// A pen whose closed end faces the border at x = 0, with NPCs in it that chase character 1.
fn penned_pack(seed: u64, prey: Vec3, ids: Range<u64>, walls: &[[f64; 4]]) -> Cluster {
    let mut level_data = flat_level();
    let pen = [
        [-10.0, 44.0, -9.5, 56.0],
        [-22.0, 43.5, -9.5, 44.0],
        [-22.0, 56.0, -9.5, 56.5],
    ];
    add_walls(&mut level_data, &[&pen, walls].concat());
    let mut cluster = Cluster::new(Setup {
        seed,
        level_data,
        ..Setup::default()
    });
    cluster.join(1, prey);
    let spot = |id: u64| at(-12.0 - (id % 5) as f64, 0.0, 46.0 + (id / 5 % 8) as f64);
    let pack = ids.clone().map(|id| npc(id, spot(id)));
    cluster.spawn(pack.collect()).unwrap();
    for id in ids {
        cluster.steer(chase(id, 1)).unwrap();
    }
    cluster
}

#[test]
fn twenty_chasers_leave_a_pen_cross_a_border_and_surround_a_player() {
    // The last stands so that its ring lies on two hosts.
    for (seed, x) in [(1, 15.0), (2, 8.0), (3, 2.0)] {
        let prey = v(x, 0.0, 50.0);
        let mut cluster = penned_pack(seed, prey, 100..120, &[]);
        let mut events = cluster.watch_events(&NEWS);
        cluster.run(20.0);
        let events = cluster.take_events(&mut events);
        assert_eq!(gist(&events), [(EventKind::Arrived, "", 1); 20]);
        let pack = all_feet(&mut cluster, 100..120);
        assert!(
            pack.iter()
                .all(|it| (0.6..1.8).contains(&it.distance(prey))),
            "{pack:.2?}"
        );
        assert!(least_gap_m(&pack) > 0.75 * WIDTH_M, "{pack:.2?}");
        assert!(widest_opening_deg(&pack, prey) < 45.0, "{pack:.2?}");
        cluster.run(3.0);
        assert_eq!(
            all_feet(&mut cluster, 100..120),
            pack,
            "the pack does not rest"
        );
    }
}

#[test]
fn no_chaser_is_left_in_the_pen_or_comes_to_rest_on_another() {
    for seed in 0..60 {
        let prey = v(
            1.0 + (seed % 30) as f64 * 0.47,
            0.0,
            47.0 + (seed / 30) as f64 * 0.33,
        );
        let mut cluster = penned_pack(seed, prey, 100..120, &[]);
        // The longest way is 50 m, which takes under 9 s. The rest is for giving way.
        cluster.run(13.0);
        let pack = all_feet(&mut cluster, 100..120);
        let is_near = |feet: &Vec3| feet.distance(prey) < 1.8;
        assert!(pack.iter().all(is_near), "{seed}: {pack:.2?}");
        assert!(least_gap_m(&pack) > 0.8 * WIDTH_M, "{seed}: {pack:.2?}");
    }
}

#[test]
fn a_pack_that_is_too_large_or_meets_a_wall_stands_in_rows() {
    let prey = v(15.0, 0.0, 50.0);
    let wall = [[15.5, 40.0, 16.0, 60.0]];
    let corridor = [[8.0, 48.5, 22.0, 49.0], [8.0, 51.0, 22.0, 51.5]];
    for (ids, walls) in [
        (100..140, &[][..]),
        (100..112, &wall),
        (100..108, &corridor),
    ] {
        let mut cluster = penned_pack(1, prey, ids.clone(), walls);
        let mut events = cluster.watch_events(&[EventKind::Blocked]);
        cluster.run(25.0);
        let pack = all_feet(&mut cluster, ids);
        assert!(pack.iter().all(|it| it.distance(prey) < 3.0), "{pack:.2?}");
        assert!(least_gap_m(&pack) > 0.75 * WIDTH_M, "{pack:.2?}");
        assert_eq!(cluster.take_events(&mut events), []);
    }
}

#[test]
fn giants_that_do_not_all_fit_come_to_rest_apart() {
    let mut cluster = Cluster::with_level(|level| {
        level.rules.movement.radius_m = 3.0;
        level.rules.movement.half_height_m = 4.0;
    });
    cluster.spawn(vec![npc(1, at(50.0, 0.0, 50.0))]).unwrap();
    for id in 100..103 {
        send(
            &mut cluster,
            [25.0, 40.0 + (id - 100) as f64 * 8.0],
            chase(id, 1),
        );
    }
    cluster.run(15.0);
    let pack = all_feet(&mut cluster, 100..103);
    assert!(least_gap_m(&pack) > 5.0, "{pack:.2?}");
    cluster.run(2.0);
    assert_eq!(all_feet(&mut cluster, 100..103), pack);
}

#[test]
fn two_streams_pass_in_a_corridor() {
    let corridor = [[35.0, 48.0, 65.0, 48.5], [35.0, 51.5, 65.0, 52.0]];
    let mut cluster = Cluster::with_level(|level| add_walls(level, &corridor));
    let mut events = cluster.watch_events(&NEWS);
    let start = |id: u64| {
        let side = if id < 110 { -1.0 } else { 1.0 };
        [
            side * (9.0 + (id % 10 / 2) as f64 * 1.2),
            49.5 + (id % 2) as f64,
        ]
    };
    let npcs = (100..120).map(|id| npc(id, at(50.0 + start(id)[0], 0.0, start(id)[1])));
    cluster.spawn(npcs.collect()).unwrap();
    let steerings = (100..120).map(|id| Steering {
        speed_m_s: 3.0,
        ..go_to(
            id,
            50.0 + start(id)[0] - 24.0f64.copysign(start(id)[0]),
            start(id)[1],
        )
    });
    cluster.steer_all(steerings.collect()).unwrap();
    // Each is in the way of five who come towards it.
    let mut least_m = f64::INFINITY;
    for _ in 0..300 {
        cluster.run(0.05);
        least_m = least_m.min(least_gap_m(&all_feet(&mut cluster, 100..120)));
    }
    assert!(least_m > WIDTH_M / 2.0, "{least_m}");
    let events = cluster.take_events(&mut events);
    assert_eq!(gist(&events), [(EventKind::Arrived, "", 0); 20]);
}

#[test]
fn those_with_one_destination_gather_round_it() {
    let mut cluster = Cluster::with_level(|_| ());
    let mut events = cluster.watch_events(&NEWS);
    for id in 100..115 {
        let start = [20.0 + (id % 3) as f64, 40.0 + (id % 5) as f64];
        send(&mut cluster, start, go_to(id, 40.0, 50.0));
    }
    cluster.run(12.0);
    let events = cluster.take_events(&mut events);
    assert_eq!(gist(&events), [(EventKind::Arrived, "", 0); 15]);
    let group = all_feet(&mut cluster, 100..115);
    assert!(
        group.iter().all(|it| it.distance(v(40.0, 0.0, 50.0)) < 3.5),
        "{group:.2?}"
    );
    assert!(least_gap_m(&group) > 0.75 * WIDTH_M, "{group:.2?}");
}

#[test]
fn nobody_is_crowded_off_a_bridge() {
    let mut cluster = Cluster::with_level(|level| {
        let bridge = between([10.0, 9.0, 49.2], [50.0, 10.0, 50.8]);
        level.geometry.meshes[0].push_box(bridge);
    });
    let x_of = |id: u64| if id < 106 { 12.0 } else { 43.0 } + (id % 6) as f64;
    let npcs = (100..112).map(|id| npc(id, at(x_of(id), 10.0, 50.0)));
    cluster.spawn(npcs.collect()).unwrap();
    let steerings = (100..112).map(|id| Steering {
        destination: at(60.0 - x_of(id), 10.0, 50.0),
        ..go_to(id, 0.0, 0.0)
    });
    let mut events = cluster.watch_events(&NEWS);
    cluster.steer_all(steerings.collect()).unwrap();
    cluster.run(15.0);
    assert!(all_feet(&mut cluster, 100..112).iter().all(|it| it.y > 9.5));
    let events = cluster.take_events(&mut events);
    assert_eq!(gist(&events), [(EventKind::Arrived, "", 0); 12]);
}
