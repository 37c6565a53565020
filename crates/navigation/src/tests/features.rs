//! These tests check doors, water, and what a world file adds: areas, jumps and ladders.

use super::*;
use throng_movement::{Area, Ladder, Link, Platform, Route};

const WEST: Vec3 = Vec3::new(10.0, 0.0, 17.0);
const EAST: Vec3 = Vec3::new(22.0, 0.0, 17.0);

#[test]
fn a_door_closes_its_way_and_opens_it_again_without_another_bake() {
    let [left, right] = wall_with_gap(2.0);
    let mut world = load(&level_of(&[yard(), left, right]));
    let navigator = Navigator::default();
    let query = PathQuery::new(0, WEST, EAST);
    for (is_open, max_bakes) in [(true, 1), (false, 1), (true, 0), (false, 0)] {
        set_door(&mut world, v(16.0, 1.5, 17.0), v(0.05, 3.0, 2.0), is_open);
        let path = navigator.try_find_path(&world, 0, &query, max_bakes);
        if is_open {
            assert_length(&path.unwrap(), 12.0, 0.01);
        } else {
            assert_fails_near(&path.unwrap(), Failure::ClosedDoor, v(15.6, 0.0, 17.0));
        }
    }
}

#[test]
fn a_closed_door_that_lies_over_a_gap_is_a_bridge() {
    let banks = [
        between([1.0, -1.0, 1.0], [14.0, 0.0, 33.0]),
        between([18.0, -1.0, 1.0], [33.0, 0.0, 33.0]),
    ];
    let mut world = load(&level_of(&banks));
    assert_eq!(path(&world, WEST, EAST).failure, Some(Failure::Unreachable));
    set_door(&mut world, v(16.0, -0.1, 17.0), v(5.0, 0.2, 3.0), false);
    assert_length(&path(&world, WEST, EAST), 12.0, 0.01);
}

#[test]
fn a_platform_is_in_the_mesh_for_as_long_as_it_stands_still() {
    let mut level = level_of(&[yard()]);
    let mut wall = Mesh::default();
    wall.push_box(between([-0.5, 0.0, -3.0], [0.5, 3.0, 3.0]));
    level.platforms = vec![Platform {
        mesh: wall,
        waypoints: vec![v(16.0, 0.0, 17.0)],
        ..Platform::default()
    }];
    // Two sides of 5.5 by 3 m, the wall's width, and a berth at each corner.
    let round_m = 2.0 * 5.5f64.hypot(3.0) + 1.0 + 0.3;
    assert_length(&path(&load(&level), WEST, EAST), round_m, 0.3);

    // This one comes down in 10 s, and is in the way from the start.
    let block = Block {
        centre: v(16.0, 2.0, 17.0),
        size: v(1.0, 3.0, 6.0),
        yaw_rad: 0.0,
    };
    let route = Route {
        waypoints: vec![v(16.0, 1.0, 17.0)],
        speed_m_s: 0.1,
        is_one_way: true,
        ..Route::default()
    };
    let mut gate = Object::default();
    gate.change(
        0,
        0,
        Some(Shape::Platform {
            block,
            route,
            deck: None,
        }),
    );
    let mut world = load(&level_of(&[yard()]));
    world.set_object(1, gate);
    let navigator = Navigator::default();
    let [moving, stopped] = [9_000_000, 10_000_000]
        .map(|time_us| navigator.find_path(&world, time_us, &PathQuery::new(0, WEST, EAST)));
    assert_length(&moving, 12.0, 0.01);
    assert_length(&stopped, round_m, 0.3);
}

/// A channel 4 m wide and 5 m deep, whose water is `freeboard_m` below its banks.
fn moat(freeboard_m: f64) -> LevelData {
    let mut level = level_of(&[
        between([1.0, -5.0, 1.0], [14.0, 0.0, 33.0]),
        between([1.0, -6.0, 1.0], [33.0, -5.0, 33.0]),
        between([18.0, -5.0, 1.0], [33.0, 0.0, 33.0]),
    ]);
    level.water = vec![between([14.0, -5.0, 1.0], [18.0, -freeboard_m, 33.0])];
    level
}

#[test]
fn a_swimmer_crosses_a_moat_unless_the_far_bank_is_too_high() {
    let crossing = path(&load(&moat(0.3)), WEST, EAST);
    let links = Vec::from_iter(crossing.links().map(|(_, kind)| kind));
    assert_eq!((crossing.failure, links), (None, vec!["drop", "bank"]));
    let trapped = path(&load(&moat(1.0)), WEST, EAST);
    assert_eq!(trapped.failure, Some(Failure::Unreachable));

    let mut level = moat(0.3);
    level.rules.movement.swim_speed_m_s = 0.0;
    let dry = path(&load(&level), WEST, EAST);
    assert_fails_near(&dry, Failure::Unreachable, v(13.6, 0.0, 17.0));
}

#[test]
fn a_costly_area_is_crossed_only_if_that_is_cheaper_and_a_forbidden_one_never() {
    // Straight on is 12 m, of which 4 are in the area. Round it is two sides of 5 m, and 4.
    let strip = between([14.0, 0.0, 14.0], [18.0, 2.0, 20.0]);
    let paths = [Some(1.25), Some(2.0), None].map(|cost| {
        let mut level = level_of(&[yard()]);
        level.navigation.areas = vec![Area {
            bounds: strip,
            cost,
        }];
        path(&load(&level), WEST, EAST)
    });
    assert_length(&paths[0], 12.0, 0.01);
    assert_length(&paths[1], 14.0, 0.2);
    assert_length(&paths[2], 14.4, 0.3);
}

#[test]
fn a_later_area_opens_a_road_through_a_forbidden_one() {
    let mut level = level_of(&[yard()]);
    level.navigation.areas = vec![Area {
        bounds: between([14.0, -1.0, 0.0], [18.0, 2.0, 34.0]),
        cost: None,
    }];
    assert_fails_near(
        &path(&load(&level), WEST, EAST),
        Failure::Unreachable,
        v(13.7, 0.0, 17.0),
    );
    level.navigation.areas.push(Area {
        bounds: between([13.0, -1.0, 16.0], [19.0, 2.0, 18.0]),
        cost: Some(1.0),
    });
    assert_length(&path(&load(&level), WEST, EAST), 12.0, 0.01);
}

#[test]
fn a_jump_leads_one_way_unless_it_has_two_and_a_ladder_leads_both() {
    let cliff = between([16.0, 0.0, 1.0], [33.0, 8.0, 33.0]);
    let top = EAST.with_y(8.0);
    let kinds = |level: &LevelData| {
        [(WEST, top), (top, WEST)].map(|(from, to)| {
            let path = path(&load(level), from, to);
            path.links().next().map_or(path.reason(), |(_, kind)| kind)
        })
    };
    let mut level = level_of(&[yard(), cliff]);
    assert_eq!(kinds(&level), ["unreachable"; 2]);
    level.navigation.links = vec![Link {
        from: v(12.0, 0.0, 5.0),
        to: v(18.0, 8.0, 5.0),
        is_two_way: false,
        arc_m: 5.0,
    }];
    assert_eq!(kinds(&level), ["jump", "unreachable"]);
    level.navigation.links[0].is_two_way = true;
    assert_eq!(kinds(&level), ["jump"; 2]);
    level.ladders = vec![Ladder {
        bounds: between([15.7, 0.0, 16.5], [16.0, 8.0, 17.5]),
        yaw_rad: 90f64.to_radians(),
        speed_m_s: 3.0,
    }];
    assert_eq!(kinds(&level), ["ladder"; 2]);
    level.navigation.links.clear();
    level.navigation.max_drop_m = 10.0;
    level.rules.movement.walks_off_ledges = false;
    assert_eq!(kinds(&level), ["ladder", "unreachable"]);
}
