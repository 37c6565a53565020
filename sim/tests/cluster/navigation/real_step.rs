//! These tests check that the real step can follow each kind of path.

use super::*;
use std::path::PathBuf;
use std::sync::Arc;
use throng_domain::EventKind::Blocked;
use throng_movement::{Area, Ladder, Link, Rect, Rules, World};
use throng_navigation::{Navigator, PathQuery};
use throng_sim::{flat_level, random_pairs, v, walk_alone};

fn world_of(boxes: &[Bounds], change: impl FnOnce(&mut LevelData)) -> Arc<World> {
    let mut level = flat_level();
    level.geometry.meshes[0] = Default::default();
    for &bounds in boxes {
        level.geometry.meshes[0].push_box(bounds);
    }
    change(&mut level);
    Arc::new(World::load(&level.bake()).unwrap())
}

#[track_caller]
fn assert_arrives(world: &Arc<World>, from: Vec3, to: Vec3, seconds: f64) -> Vec<Vec3> {
    let walk = walk_alone(world, from, to, seconds);
    let is_there = walk.has_arrived() && walk.end().distance(to) < 0.6;
    assert!(is_there, "{:?} after {:.2?}", walk.ending, walk.trail);
    walk.trail
}

fn yard() -> Bounds {
    between([1.0, -1.0, 1.0], [33.0, 0.0, 33.0])
}

#[test]
fn an_npc_climbs_a_ladder_up_and_down_however_fast_it_runs() {
    let cliff = between([16.0, 0.0, 1.0], [33.0, 8.0, 33.0]);
    for (z, walk_speed_m_s) in [(5.0, 6.0), (17.0, 6.0), (30.0, 6.0), (17.0, 40.0)] {
        let world = world_of(&[yard(), cliff], |level| {
            level.rules.movement.walk_speed_m_s = walk_speed_m_s;
            level.ladders = vec![Ladder {
                bounds: between([15.7, 0.0, 16.5], [16.0, 8.0, 17.5]),
                yaw_rad: 90f64.to_radians(),
                speed_m_s: 3.0,
            }];
        });
        let [foot, top] = [v(15.0, 0.0, z), v(22.0, 8.0, z)];
        assert_arrives(&world, foot, top, 10.0);
        let trail = assert_arrives(&world, top, foot, 10.0);
        // A fall of 8 m would reach 12 m/s.
        assert!(
            trail.windows(2).all(|it| it[0].y - it[1].y < 0.35),
            "{trail:.2?}"
        );
    }
}

#[test]
fn an_npc_jumps_a_chasm_and_drops_onto_a_narrow_ledge() {
    let boxes = [
        between([1.0, -1.0, 1.0], [10.0, 0.0, 33.0]),
        between([17.0, -1.0, 1.0], [25.0, 3.5, 33.0]),
        between([25.0, -1.0, 1.0], [26.6, 0.0, 33.0]),
    ];
    let world = world_of(&boxes, |level| {
        level.navigation.links = vec![Link {
            from: v(9.0, 0.0, 10.0),
            to: v(18.0, 3.5, 10.0),
            is_two_way: true,
            arc_m: 2.75,
        }];
    });
    assert_arrives(&world, v(3.0, 0.0, 20.0), v(25.8, 0.0, 20.0), 10.0);
    assert_arrives(&world, v(22.0, 3.5, 20.0), v(3.0, 0.0, 20.0), 10.0);
}

#[test]
fn an_npc_swims_a_moat_and_dives_to_its_bed() {
    let boxes = [
        between([1.0, -5.0, 1.0], [12.0, 0.0, 33.0]),
        between([1.0, -6.0, 1.0], [33.0, -5.0, 33.0]),
        between([20.0, -5.0, 1.0], [33.0, 0.0, 33.0]),
    ];
    let world = world_of(&boxes, |level| {
        level.water = vec![between([12.0, -5.0, 1.0], [20.0, -0.3, 33.0])];
    });
    let [bank, bed] = [v(25.0, 0.0, 20.0), v(16.0, -4.9, 10.0)];
    assert_arrives(&world, v(5.0, 0.0, 10.0), bank, 12.0);
    assert_arrives(&world, bank, bed, 12.0);
    assert_arrives(&world, bed, bank, 12.0);
}

#[test]
fn an_npc_keeps_to_a_winding_bridge_and_out_of_a_forbidden_area() {
    let bridge = [
        between([2.0, -1.0, 2.0], [20.0, 0.0, 3.5]),
        between([18.5, -1.0, 2.0], [20.0, 0.0, 7.0]),
        between([2.0, -1.0, 5.5], [20.0, 0.0, 7.0]),
    ];
    let world = world_of(&bridge, |_| ());
    assert_arrives(&world, v(3.0, 0.0, 2.7), v(3.0, 0.0, 6.2), 10.0);

    let safe = between([10.0, -1.0, 10.0], [20.0, 3.0, 20.0]);
    let world = world_of(&[yard()], |level| {
        level.navigation.areas = vec![Area {
            bounds: safe,
            cost: None,
        }];
    });
    let mut trail = assert_arrives(&world, v(5.0, 0.0, 15.0), v(25.0, 0.0, 15.0), 10.0);
    let inward = walk_alone(&world, v(5.0, 0.0, 15.0), v(13.0, 0.0, 15.0), 10.0);
    assert!(matches!(inward.ending, Some(Blocked { reason, .. }) if reason == "forbidden"));
    trail.extend(inward.trail);
    assert!(!trail.iter().any(|&it| safe.contains(&Bounds::around([it]))));
}

/// The share of the complete paths between random pairs at whose end an NPC arrives.
fn arrival_share(level: &LevelData, half_side_m: f64, pairs: usize) -> f64 {
    let world = Arc::new(World::load(&level.bake()).unwrap());
    let Bounds { min, max } = world.bounds();
    let area = Rect {
        min: [min.x, min.z].map(|it| it.max(-half_side_m)),
        max: [max.x, max.z].map(|it| it.min(half_side_m)),
    };
    let navigator = Navigator::default();
    let mut arrivals = Vec::new();
    for [from, to] in random_pairs(&world, area, pairs, 1) {
        let query = PathQuery {
            explains: false,
            ..PathQuery::new(0, from, to)
        };
        let path = navigator.find_path(&world, 0, &query);
        if path.failure.is_none() {
            let walk = walk_alone(&world, from, to, 10.0 + path.length_m() / 3.0);
            arrivals.push(f64::from(walk.has_arrived()));
        }
    }
    // Most points of a dungeon are on its roofs.
    assert!(arrivals.len() > pairs / 20);
    arrivals.iter().sum::<f64>() / arrivals.len() as f64
}

#[test]
fn npcs_cross_the_hills_and_the_pond_of_the_built_in_level() {
    assert!(arrival_share(&throng_level::builtin(256, 1), 60.0, 200) >= 0.99);
}

#[test]
#[ignore = "needs the public levels"]
fn npcs_arrive_on_public_levels() {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = std::env::var_os("THRONG_TEST_LEVELS").unwrap_or("../shared/levels".into());
    for file in [
        "recast/dungeon.obj",
        "recast/nav_test.obj",
        "godot/town_model.gltf",
    ] {
        let import = throng_level::import(&root.join(&folder).join(file), Rules::default());
        let share = arrival_share(&import.unwrap().level_data, 90.0, 500);
        assert!(share >= 0.99, "{share} on {file}");
    }
}
