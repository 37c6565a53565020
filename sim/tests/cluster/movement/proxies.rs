//! These scenarios check how a client draws other characters, in each smoothing mode.

use std::collections::VecDeque;
use std::f64::consts::{FRAC_PI_2, TAU};
use throng_client::{Event, Input, Mode, Vec3};
use throng_collision::Mesh;
use throng_domain::Layout;
use throng_loadtest::{Area, Roamer};
use throng_movement::{Bounds, Platform};
use throng_sim::{Cluster, Direction, SMOOTHING_MODES, Setup, link, v};

/// Joins one watcher for each mode, as characters 10 and up.
fn join_watchers(cluster: &mut Cluster, feet: Vec3) -> Vec<usize> {
    let join = |(character, mode)| {
        cluster.join_with(character, feet, |options| options.smoothing.mode = mode)
    };
    (10..).zip(SMOOTHING_MODES).map(join).collect()
}

#[test]
fn only_characters_within_the_simulation_distance_move_between_snapshots() {
    let mut cluster = Cluster::new(Setup::default());
    let walkers = [(1, 60.0), (2, 80.0)].map(|(id, z)| cluster.join(id, v(45.0, 0.0, z)));
    let watcher = cluster.join_with(3, v(50.0, 0.0, 50.0), |options| {
        options.simulation_distance_m = 20.0
    });
    for walker in walkers {
        cluster[walker].input = Input::towards(Vec3::X);
    }
    let mut has_moved = [false; 2];
    for _ in 0..20 {
        cluster.run(0.07);
        for (character, has_moved) in (1..).zip(&mut has_moved) {
            let seen = cluster[watcher].client.proxy(character).unwrap();
            *has_moved |= seen.feet() != seen.received_feet();
        }
    }
    assert_eq!(has_moved, [true, false]);
}

#[test]
fn a_final_place_and_facing_arrive_though_the_last_updates_are_lost() {
    for is_link_bad in [false, true] {
        let mut cluster = Cluster::new(Setup::default());
        let walker = cluster.join(1, v(20.0, 0.0, 50.0));
        let watchers = join_watchers(&mut cluster, v(20.0, 0.0, 60.0));
        cluster[walker].input = Input::towards(Vec3::X);
        cluster.run_until(3.0, |cluster| cluster[walker].feet().x > 29.0);
        for &watcher in &watchers {
            let mut snapshots = 0;
            cluster[watcher].filter = Box::new(move |direction, _| {
                snapshots += u32::from(direction == Direction::Down);
                direction == Direction::Up || snapshots > 10
            });
            cluster[watcher].link = if is_link_bad {
                link(500, 40, 0.2)
            } else {
                link(2, 0, 0.0)
            };
        }
        cluster.run(0.2);
        cluster[walker].input = Input::default().looking(FRAC_PI_2, 0.0);
        cluster.run(2.0);
        for watcher in watchers {
            let seen = cluster[watcher].client.proxy(1).unwrap();
            assert!(
                (seen.feet() - cluster[walker].feet()).abs().max_element() <= 0.005,
                "{}",
                seen.feet()
            );
            assert!((seen.yaw_rad() - FRAC_PI_2).abs() <= TAU / 512.0);
        }
    }
}

#[test]
fn leaving_and_entering_sight_on_a_reordering_link_ends_in_agreement() {
    let mut cluster = Cluster::new(Setup::default());
    let [runner, watcher] =
        [(1, 45.0), (2, 0.0)].map(|(character, x)| cluster.join(character, v(x - 20.0, 0.0, 50.0)));
    cluster[watcher].link = link(200, 100, 0.2);
    for (trip, sign) in [1.0, -1.0].repeat(100).into_iter().enumerate() {
        let passes = |distance_m: f64| {
            move |cluster: &Cluster| (cluster[runner].feet().x + 20.0 - distance_m) * sign > 0.0
        };
        cluster[runner].input = Input::towards(Vec3::X * sign);
        cluster.run_until(5.0, passes(52.0));
        // The removal is first sent within 0.25 s of this, and again as soon as it is known to be
        // lost.
        let mut snapshots = if sign > 0.0 { 0 } else { 100 };
        cluster[watcher].filter = Box::new(move |direction, _| {
            snapshots += u32::from(direction == Direction::Down);
            direction == Direction::Up || snapshots > 15
        });
        cluster.run_until(5.0, passes(52.5 + 7.5 * sign));
        // Half of the snapshots are lost or overtaken, so a change may take many tries.
        cluster[runner].input = Input::default();
        cluster.run_until(5.0, |cluster| {
            cluster[watcher].client.proxies().len() == usize::from(sign < 0.0)
        });
        if trip % 25 == 0 {
            cluster.run(2.0);
            assert_eq!(
                cluster[watcher].client.proxies().len(),
                usize::from(sign < 0.0),
                "after trip {trip}"
            );
        }
    }
    cluster.run(2.0);
    let [appeared, disappeared] = [
        Event::Appeared { character: 1 },
        Event::Disappeared { character: 1 },
    ];
    assert_eq!(
        [appeared, disappeared].map(|event| cluster[watcher].count(&event)),
        [101, 100]
    );
}

#[test]
fn smoothing_is_even_and_keeps_out_of_walls() {
    let mut cluster = Cluster::with_level(|level| {
        level.geometry.meshes[0].push_box(Bounds {
            min: v(18.0, 0.0, 48.0),
            max: v(22.0, 3.0, 52.0),
        });
    });
    let runner = cluster.join(1, v(17.0, 0.0, 47.0));
    let watchers = join_watchers(&mut cluster, v(20.0, 0.0, 5.0));
    for &watcher in &watchers {
        cluster[watcher].link = link(100, 20, 0.1);
    }
    let mut last = [None; 4];
    let mut longest_steps_m = [0.0f64; 4];
    cluster.run_with_frames(30.0, |player, _| {
        if player.character == 1 {
            // The runner circles the pillar, leaning on it.
            let outward = (player.feet() - v(20.0, 0.0, 50.0)).with_y(0.0).normalize();
            player.input = Input::towards(outward.rotate_y(2.0));
            return;
        }
        let mode = player.character as usize - 10;
        let feet = player.client.proxy(1).unwrap().feet();
        let from_wall_m = ((feet - v(20.0, 0.0, 50.0)).abs() - 2.0)
            .max(Vec3::ZERO)
            .with_y(0.0)
            .length();
        assert!(
            from_wall_m > 0.33,
            "{:?} drew it {from_wall_m} m from the wall",
            SMOOTHING_MODES[mode]
        );
        if let Some(before) = last[mode] {
            longest_steps_m[mode] = longest_steps_m[mode].max(feet.distance(before));
        }
        last[mode] = Some(feet);
    });
    // A frame of running is 0.1 m.
    assert!(
        longest_steps_m[0] > 0.4
            && longest_steps_m[1..]
                .iter()
                .all(|&step_m| step_m < longest_steps_m[0] * 0.7),
        "{longest_steps_m:?}"
    );
    assert_eq!(cluster[runner].corrections(), []);
}

#[test]
fn a_rider_of_a_turning_deck_is_not_corrected_and_is_seen_on_it_across_a_border() {
    let mut cluster = Cluster::with_level(|level| {
        let mut mesh = Mesh::default();
        mesh.push_box(Bounds {
            min: v(-12.0, -0.2, -12.0),
            max: v(12.0, 0.0, 12.0),
        });
        let waypoints = vec![v(-25.0, 3.0, 50.0), v(25.0, 3.0, 50.0)];
        level.platforms.push(Platform {
            mesh,
            waypoints,
            speed_m_s: 5.0,
            pause_s: 5.0,
            turn_deg_s: 6.0,
            ..Platform::default()
        });
    });
    let world = cluster.definition.world.clone();
    let watchers = join_watchers(&mut cluster, v(0.0, 0.0, 70.0));
    let rider = cluster.join(
        1,
        world
            .platform_pose(0, cluster.now_us())
            .unwrap()
            .to_world(Vec3::X * 8.0),
    );
    for &player in watchers.iter().chain([&rider]) {
        cluster[player].link = link(150, 0, 0.0);
    }
    cluster.run(1.0);
    let mut rider_on_deck = None;
    let mut airborne_frames = 0;
    cluster.run_with_frames(60.0, |player, now_us| {
        let deck = world
            .platform_pose(0, player.client.world_time_us().unwrap())
            .unwrap();
        if player.character == 1 {
            // The rider jumps in the middle of each trip and each stop.
            player.input = Input::default().with(
                Input::JUMP,
                (now_us + 2_500_000) % 7_500_000 / 100_000 == 45,
            );
            rider_on_deck = Some(deck.to_local(player.feet()));
            return;
        }
        let proxy = player.client.proxy(1).unwrap();
        let Some(rider_on_deck) = rider_on_deck else {
            return;
        };
        let seen = deck.to_local(proxy.feet());
        assert!(
            (seen - rider_on_deck).with_y(0.0).length() < 0.1,
            "{seen} for {rider_on_deck}"
        );
        assert!(
            (-0.05..1.05).contains(&seen.y),
            "{seen} for {rider_on_deck}"
        );
        airborne_frames += usize::from(proxy.mode() == Mode::Falling);
    });
    assert!(airborne_frames > 1000);
    assert!((rider_on_deck.unwrap().length() - 8.0).abs() < 0.5);
    assert!(cluster[rider].count(&Event::HandedOff) >= 4);
    assert_eq!(cluster[rider].corrections(), []);
}

/// How far each frame drew each of 30 roamers from its own path of the last second, in rising
/// order.
fn errors_at_a_zone_corner_m(view_radius_m: f64, round_trip_ms: u64) -> Vec<f64> {
    let layout = Layout {
        zone_size_m: 100.0,
        view_radius_m,
        max_visible: 256,
        tick_hz: 20,
    };
    let mut cluster = Cluster::new(Setup {
        layout,
        ..Setup::default()
    });
    let world = cluster.definition.world.clone();
    let mut roamers = Vec::new();
    for character in 1..=30 {
        let mut roamer = Roamer::new(
            Area {
                min: [-16.0; 2],
                max: [16.0; 2],
            },
            character,
        );
        let mut options = throng_client::Options::default();
        options.simulate_proxies = character <= 10;
        let player = cluster.dial(
            character,
            roamer.find_spawn(&world).unwrap(),
            world.clone(),
            &options,
        );
        cluster[player].link = link(round_trip_ms, round_trip_ms / 10, 0.0);
        roamers.push(roamer);
    }
    cluster.run(2.0);
    let mut paths: Vec<_> = cluster
        .players
        .iter()
        .map(|player| VecDeque::from([player.feet(); 60]))
        .collect();
    let mut errors_m = Vec::new();
    cluster.run_with_frames(20.0, |player, now_us| {
        let index = player.character as usize - 1;
        player.input = roamers[index].steer(now_us, &world, player.client.owner().unwrap());
        paths[index].pop_front();
        paths[index].push_back(player.feet());
        for (character, proxy) in player.client.proxies().filter(|_| player.character <= 10) {
            let distances_m = paths[character as usize - 1]
                .iter()
                .map(|feet| feet.distance(proxy.feet()));
            errors_m.push(distances_m.fold(f64::INFINITY, f64::min));
        }
    });
    assert!(
        cluster.players[..10]
            .iter()
            .map(|player| player.count(&Event::HandedOff))
            .sum::<usize>()
            > 30
    );
    errors_m.sort_by(f64::total_cmp);
    errors_m
}

#[test]
fn proxies_keep_to_their_paths_through_the_handoffs_of_their_watchers() {
    for (view_radius_m, round_trip_ms) in
        [(100.0, 2), (100.0, 100), (15.0, 2), (15.0, 100), (8.0, 2)]
    {
        let errors_m = errors_at_a_zone_corner_m(view_radius_m, round_trip_ms);
        let p99_m = errors_m[errors_m.len() * 99 / 100];
        let max_m = errors_m[errors_m.len() - 1];
        println!(
            "Within {view_radius_m} m, at {round_trip_ms} ms: p99 {p99_m:.3} m, max {max_m:.3} m"
        );
        assert!(max_m < 1.0);
    }
}
