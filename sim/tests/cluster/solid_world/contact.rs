use super::{TOUCHING_M, add_profile, add_wall, join, position};
use throng_client::{ContactRule, Input, Options, Reason, SmoothingMode, Vec3};
use throng_loadtest::Area;
use throng_movement::Link;
use throng_rpc::v1::{Change, EventKind, Npc, Steering, Visibility};
use throng_sim::{Cluster, Roamers, SMOOTHING_MODES, at, change, link, npc, v};

const GUARD: u64 = 900;

fn cluster_with(rule: ContactRule) -> Cluster {
    Cluster::with_level(|level| {
        level.rules.movement.contact = rule;
        add_profile(level, "ghost", ContactRule::Pass);
        add_profile(level, "soft", ContactRule::Push);
        // A wall along x = 1, with a doorway of 1 m at z = 80.
        add_wall(level, v(0.9, 0.0, 70.0), v(1.1, 3.0, 79.5));
        add_wall(level, v(0.9, 0.0, 80.5), v(1.1, 3.0, 90.0));
    })
}

fn run_east(cluster: &mut Cluster, player: usize, seconds: f64) {
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(seconds);
}

#[test]
fn a_runner_stops_at_a_standing_npc_or_player_uncorrected_on_either_side_of_a_border() {
    for mode in SMOOTHING_MODES {
        for (x, is_npc) in [(30.0, true), (30.0, false), (0.3, true), (0.3, false)] {
            let mut cluster = cluster_with(ContactRule::Block);
            if is_npc {
                cluster.spawn(vec![npc(GUARD, at(x, 0.02, 50.0))]).unwrap();
            } else {
                join(&mut cluster, GUARD, x, 50.0);
            }
            let mut options = Options::default();
            options.smoothing.mode = mode;
            let world = cluster.definition.world.clone();
            let runner = cluster.dial(1, v(x - 10.0, 0.02, 50.0), world, &options);
            cluster[runner].link = link(100, 10, 0.02);
            cluster.run(3.0);
            run_east(&mut cluster, runner, 4.0);
            assert!((cluster[runner].feet().x - (x - TOUCHING_M)).abs() < 0.003);
            assert!((cluster[runner].authority_feet().x - (x - TOUCHING_M)).abs() < 0.003);
            assert_eq!(cluster[runner].corrections(), []);
            assert_eq!(position(&mut cluster, GUARD).x, x);
        }
    }
}

#[test]
fn a_client_that_names_no_blockers_does_not_get_past_a_guard_in_a_doorway() {
    for ignores_corrections in [false, true] {
        let mut cluster = cluster_with(ContactRule::Block);
        cluster
            .spawn(vec![npc(GUARD, at(1.0, 0.02, 80.0))])
            .unwrap();
        let cheat = join(&mut cluster, 1, -5.0, 80.0);
        cluster.run(1.0);
        let mut watcher = cluster.watch_events(&[EventKind::Suspected]);
        cluster[cheat].client.ignore_contact();
        cluster[cheat]
            .client
            .set_ignores_corrections(ignores_corrections);
        cluster.run_with_frames(20.0, |player, now_us| {
            let sway = (now_us as f64 / 2e5).sin() * 0.5 + 80.0 - player.feet().z;
            let jumps = now_us % 1_500_000 < 20_000;
            player.input = Input::towards(v(1.0, 0.0, sway)).with(Input::JUMP, jumps);
            assert!(player.authority_feet().x < 0.7);
        });
        if !ignores_corrections {
            assert!(!cluster.take_events(&mut watcher).is_empty());
            assert!(cluster[cheat].corrections().contains(&Reason::Position));
        }
    }
}

#[test]
fn a_hidden_guard_or_one_whose_profile_passes_blocks_nobody() {
    let hidden = Change {
        visibility: Visibility::Nobody.into(),
        ..change(GUARD)
    };
    let of_another_team = Change {
        visibility: Visibility::Team.into(),
        team: Some(7),
        ..change(GUARD)
    };
    let passing = Change {
        profile: Some("ghost".into()),
        ..change(GUARD)
    };
    for change in [hidden, of_another_team, passing] {
        let mut cluster = cluster_with(ContactRule::Block);
        cluster
            .spawn(vec![npc(GUARD, at(1.0, 0.02, 80.0))])
            .unwrap();
        let runner = join(&mut cluster, 1, -5.0, 80.0);
        cluster.run(3.0);
        cluster.update(change).unwrap();
        run_east(&mut cluster, runner, 3.0);
        assert!(cluster[runner].authority_feet().x > 5.0);
        assert_eq!(cluster[runner].corrections(), []);
    }
}

#[test]
fn an_npc_stops_at_a_blocking_player_and_is_pushed_aside_by_a_soft_one() {
    let mut cluster = cluster_with(ContactRule::Block);
    let player = join(&mut cluster, 1, 0.3, 50.0);
    let soft = Npc {
        profile: "soft".into(),
        ..npc(GUARD + 1, at(-20.0, 0.02, 60.0))
    };
    let npcs = vec![npc(GUARD, at(-6.0, 0.02, 50.0)), soft];
    cluster.spawn(npcs).unwrap();
    cluster.run(2.0);
    let walk = Steering {
        character_id: GUARD,
        waypoints: vec![at(10.0, 0.0, 50.0).unwrap()],
        ..Steering::default()
    };
    cluster.steer(walk).unwrap();
    cluster.run(3.0);
    assert!((position(&mut cluster, GUARD).x - (0.3 - TOUCHING_M)).abs() < 0.02);

    cluster.teleport(1, None, at(-20.1, 0.02, 60.0)).unwrap();
    cluster.run(3.0);
    let pushed = position(&mut cluster, GUARD + 1);
    let feet = cluster[player].feet();
    assert!(pushed.x > -19.85 && feet.x < -20.2, "{pushed} {feet}");
    assert!((TOUCHING_M - 0.01..1.3).contains(&pushed.distance(feet)));
    assert_eq!(cluster[player].corrections(), [Reason::Teleport]);
}

#[test]
fn npcs_block_each_other_across_a_border_with_no_player_in_sight() {
    let mut cluster = cluster_with(ContactRule::Block);
    let npcs = vec![
        npc(GUARD, at(0.3, 0.02, 50.0)),
        npc(1, at(-6.0, 0.02, 50.0)),
    ];
    cluster.spawn(npcs).unwrap();
    let walk = Steering {
        character_id: 1,
        waypoints: vec![at(10.0, 0.0, 50.0).unwrap()],
        ..Steering::default()
    };
    cluster.steer(walk).unwrap();
    cluster.run(4.0);
    assert!((position(&mut cluster, 1).x - (0.3 - TOUCHING_M)).abs() < 0.02);
}

#[test]
fn a_pack_that_pushes_or_blocks_takes_one_jump_without_jamming() {
    for rule in [ContactRule::Push, ContactRule::Block] {
        let mut cluster = Cluster::with_level(|level| {
            level.rules.movement.contact = rule;
            add_wall(level, v(30.0, 0.0, 40.0), v(50.0, 2.0, 60.0));
            level.navigation.links.push(Link {
                from: v(28.0, 0.0, 50.0),
                to: v(31.5, 2.0, 50.0),
                is_two_way: false,
                arc_m: 1.5,
            });
        });
        let spot = |nth: u64, x: f64, y| at(x, y, 44.0 + 1.5 * nth as f64);
        let pack = (0..8).map(|nth| npc(nth + 1, spot(nth, 20.0, 0.02)));
        cluster.spawn(pack.collect()).unwrap();
        let mut watcher = cluster.watch_events(&[EventKind::Arrived, EventKind::Blocked]);
        let go_up = |nth: u64| Steering {
            character_id: nth + 1,
            destination: spot(nth, 42.0, 2.0),
            ..Steering::default()
        };
        cluster.steer_all((0..8).map(go_up).collect()).unwrap();
        cluster.run(20.0);
        let events = cluster.take_events(&mut watcher);
        let kinds = Vec::from_iter(events.iter().map(|event| event.kind()));
        assert_eq!(kinds, [EventKind::Arrived; 8], "{rule}");
    }
}

#[test]
fn a_player_that_is_put_among_overlapping_guards_can_walk_out_in_any_direction() {
    for nth in 0..8 {
        let mut cluster = cluster_with(ContactRule::Block);
        let ring = (0..3).map(|nth| {
            let offset = Vec3::X.rotate_y(nth as f64 * 2.1) * 0.5;
            npc(GUARD + nth, at(30.0 + offset.x, 0.02, 50.0 + offset.z))
        });
        cluster.spawn(ring.collect()).unwrap();
        let player = join(&mut cluster, 1, 30.0, 50.0);
        cluster.run(3.0);
        cluster[player].input = Input::towards(Vec3::X.rotate_y(f64::from(nth) * 0.8 + 0.1));
        cluster.run(3.0);
        assert!(cluster[player].feet().distance(v(30.0, 0.0, 50.0)) > 5.0);
        assert_eq!(cluster[player].corrections(), []);
    }
}

fn lag_everyone(cluster: &mut Cluster) {
    for player in &mut cluster.players {
        player.link = link(100, 10, 0.0);
    }
}

fn least_distance_m(cluster: &Cluster) -> f64 {
    let feet = Vec::from_iter(cluster.players.iter().map(|player| player.feet()));
    let pairs = (0..feet.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs.fold(f64::MAX, |least, (a, b)| {
        least.min(feet[a].distance(feet[b]))
    })
}

#[test]
fn a_hundred_pushing_players_in_one_spot_on_a_border_spread_out_uncorrected() {
    let mut cluster = cluster_with(ContactRule::Push);
    let world = cluster.definition.world.clone();
    for character in 1..=100 {
        let mut options = Options::default();
        options.simulate_proxies = character % 4 == 0;
        cluster.dial(character, v(0.5, 0.02, 30.0), world.clone(), &options);
    }
    lag_everyone(&mut cluster);
    cluster.run(20.0);
    let least_m = least_distance_m(&cluster);
    assert!(least_m > 0.9 * TOUCHING_M, "{least_m}");
    for player in &cluster.players {
        assert_eq!(player.corrections(), []);
        assert!(player.feet().distance(v(0.5, 0.0, 30.0)) < 10.0);
    }
}

#[test]
fn a_blocking_crowd_in_a_pen_on_a_border_is_hardly_corrected_and_stays_inside() {
    // As dense as 200 in a square of 30 m.
    let half_m = 9.5;
    let mut cluster = Cluster::with_level(|level| {
        level.rules.movement.contact = ContactRule::Block;
        for side in [-half_m, half_m] {
            add_wall(level, v(side - 0.01, 0.0, -12.0), v(side + 0.01, 9.0, 12.0));
            add_wall(level, v(-12.0, 0.0, side - 0.01), v(12.0, 9.0, side + 0.01));
        }
    });
    let inside = Area {
        min: [-9.0; 2],
        max: [9.0; 2],
    };
    let mut roamers = Roamers::new(inside, 80, 1);
    let world = cluster.definition.world.clone();
    for nth in 0..80 {
        let mut options = Options::default();
        options.simulate_proxies = nth % 2 == 0;
        if nth % 8 == 0 {
            options.smoothing.mode = SmoothingMode::Buffered;
        }
        let feet = v((nth % 9 * 2) as f64 - 8.0, 0.02, (nth / 9 * 2) as f64 - 8.0);
        cluster.dial(nth + 1, feet, world.clone(), &options);
    }
    lag_everyone(&mut cluster);
    let mut ways_m = [0.0; 80];
    roamers.roam(&mut cluster, 2.0);
    for _ in 0..40 {
        let before = Vec::from_iter(cluster.players.iter().map(|player| player.feet()));
        roamers.roam(&mut cluster, 0.5);
        for (index, player) in cluster.players.iter().enumerate() {
            ways_m[index] += player.feet().distance(before[index]);
            assert!(player.authority_feet().with_y(0.0).abs().max_element() < half_m);
        }
    }
    let moves: u64 = cluster.players.iter().map(|it| it.client.moves()).sum();
    let corrections: usize = cluster
        .players
        .iter()
        .map(|it| it.corrections().len())
        .sum();
    assert!(
        corrections as u64 * 1000 < moves,
        "{corrections} of {moves}"
    );
    assert!(ways_m.iter().all(|&way_m| way_m > 20.0), "{ways_m:?}");
}
