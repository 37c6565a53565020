//! These tests cover the search for a free spot near a position that is inside the world.

use super::*;
use throng_collision::Terrain;

const GIANT: u8 = 1;

fn with_giant(mesh: Mesh) -> World {
    let giant = Tunables {
        radius_m: 1.0,
        half_height_m: 3.5,
        ..Tunables::default()
    };
    world_with(mesh, |level| {
        level.rules.profiles.insert("giant".into(), giant);
    })
}

fn push_room(mesh: &mut Mesh, min: Vec3, max: Vec3) {
    let first = mesh.triangles.len();
    mesh.push_box(Bounds { min, max });
    for triangle in &mut mesh.triangles[first..] {
        triangle.reverse();
    }
}

fn push_bottomless_box(mesh: &mut Mesh, min: Vec3, max: Vec3) {
    let first = mesh.triangles.len();
    mesh.push_box(Bounds { min, max });
    mesh.triangles.drain(first + 4..first + 6);
}

#[track_caller]
fn assert_free(world: &World, feet: Vec3) {
    assert_eq!(free_spot(world, 0, 0, feet), Some(feet));
}

/// For a building that reaches 3 m from the origin each way, and is too tall to be left through its
/// roof.
#[track_caller]
fn assert_put_outside(world: &World, feet: Vec3) {
    let spot = free_spot(world, 0, 0, feet).unwrap();
    assert!(max(spot.x.abs(), spot.z.abs()) > 3.0, "{spot}");
    assert_free(world, spot);
}

#[test]
fn a_closed_building_is_left_whatever_it_stands_on() {
    let slab = ground_with_boxes(&[(v(-50.0, -1.0, -50.0), v(50.0, 0.0, 50.0))]);
    let mut hall = Mesh::default();
    push_room(&mut hall, v(-20.0, 0.0, -20.0), v(20.0, 7.0, 20.0));
    for ground in [flat_ground(), slab, hall] {
        for (base_y, has_bottom) in [(0.0, true), (0.0, false), (-0.5, true), (-0.5, false)] {
            let mut mesh = ground.clone();
            if has_bottom {
                mesh.push_box(Bounds {
                    min: v(-3.0, base_y, -3.0),
                    max: v(3.0, 8.0, 3.0),
                });
            } else {
                push_bottomless_box(&mut mesh, v(-3.0, base_y, -3.0), v(3.0, 8.0, 3.0));
            }
            mesh.push_box(Bounds {
                min: v(-2.0, 0.0, 0.5),
                max: v(-1.0, 1.0, 2.0),
            });
            let world = world_of(mesh);
            for feet in [
                Vec3::ZERO,
                v(1.0, HOVER_M, -2.0),
                v(2.9, 0.0, 0.0),
                v(0.0, 3.0, 0.0),
            ] {
                assert_put_outside(&world, feet);
            }
            assert_free(&world, v(3.35, HOVER_M, 0.0));
        }
    }
}

#[test]
fn a_building_without_a_bottom_on_a_slope_is_left() {
    let mut mesh = Mesh::default();
    mesh.push_face(&square(Vec3::ZERO, 50.0).map(|corner| corner.with_y(corner.x * 0.5)));
    push_bottomless_box(&mut mesh, v(-3.0, -2.0, -3.0), v(3.0, 8.0, 3.0));
    assert_put_outside(&world_of(mesh), v(0.0, 0.1, 0.0));
}

#[test]
fn the_middle_of_a_large_building_has_no_free_spot() {
    let world = world_of(ground_with_boxes(&[(
        v(-100.0, 0.0, -100.0),
        v(100.0, 9.0, 100.0),
    )]));
    assert_eq!(free_spot(&world, 0, 0, Vec3::ZERO), None);
    assert_free(&world, Vec3::Y * 9.0);
}

#[test]
fn rooms_and_the_space_under_a_sheet_are_free() {
    let mut inward = Mesh::default();
    push_room(&mut inward, v(-3.0, 0.0, -3.0), v(3.0, 3.0, 3.0));
    let mut hollow = ground_with_boxes(&[(v(-4.0, -1.0, -4.0), v(4.0, 4.0, 4.0))]);
    push_room(&mut hollow, v(-3.0, 0.0, -3.0), v(3.0, 3.0, 3.0));
    let mut two_sided = ground_with_boxes(&[(v(-3.0, 0.0, -3.0), v(3.0, 3.0, 3.0))]);
    push_room(&mut two_sided, v(-3.0, 0.0, -3.0), v(3.0, 3.0, 3.0));
    let of_slabs = ground_with_boxes(&[
        (v(-4.0, 0.0, -4.0), v(-3.0, 3.0, 4.0)),
        (v(3.0, 0.0, -4.0), v(4.0, 3.0, 4.0)),
        (v(-4.0, 0.0, -4.0), v(4.0, 3.0, -3.0)),
        (v(-4.0, 0.0, 3.0), v(4.0, 3.0, 4.0)),
        (v(-4.0, 3.0, -4.0), v(4.0, 4.0, 4.0)),
    ]);
    let mut roofed = flat_ground();
    roofed.push_face(&square(Vec3::Y * 2.0, 400.0));
    let mut upside_down = flat_ground();
    upside_down.triangles = vec![[2, 1, 0], [3, 2, 0]];
    for mesh in [inward, hollow, two_sided, of_slabs, roofed, upside_down] {
        let world = world_of(mesh);
        for feet in [Vec3::ZERO, v(2.6, HOVER_M, -2.6), v(1.0, 0.2, 1.0)] {
            assert_free(&world, feet);
        }
    }
}

#[test]
fn a_crater_is_free_and_the_inside_of_a_hill_is_not() {
    let world = |sign: f32| {
        let height_m =
            |sample: i32| sign * 0.3 * ((sample / 41 - 20) as f32).hypot((sample % 41 - 20) as f32);
        let heights_m = (0..41 * 41).map(height_m).collect();
        let terrains = vec![Terrain {
            origin: v(-20.0, 0.0, -20.0),
            cell_m: [1.0; 2],
            samples_along_z: 41,
            heights_m,
        }];
        load(&LevelData {
            geometry: Geometry {
                meshes: vec![],
                terrains,
            },
            ..level_data(Mesh::default())
        })
    };
    assert_free(&world(1.0), Vec3::Y * 0.1);
    assert_free(&world(-1.0), Vec3::Y * 0.1);
    for depth_m in [0.2, 1.0, 1.6, 3.0] {
        let spot = free_spot(&world(-1.0), 0, 0, Vec3::NEG_Y * depth_m).unwrap();
        assert!(
            spot.y > -0.3 * spot.with_y(0.0).length() - 0.05,
            "{spot} from {depth_m} m down"
        );
    }
    assert_eq!(free_spot(&world(-1.0), 0, 0, Vec3::NEG_Y * 5.5), None);
}

#[test]
fn feet_under_a_floor_are_lifted_onto_it() {
    let slab = ground_with_boxes(&[(v(-50.0, -1.0, -50.0), v(50.0, 0.0, 50.0))]);
    for world in [flat_ground(), slab].map(world_of) {
        for depth_m in [0.01, 0.3, 0.5, 0.7, 1.2, 1.6] {
            let spot = free_spot(&world, 0, 0, v(1.0, -depth_m, 2.0));
            assert!(
                spot.is_some_and(|spot| (-1e-4..0.25).contains(&spot.y)),
                "{spot:?} from {depth_m} m down"
            );
        }
    }
}

#[test]
fn a_giant_leaves_a_tunnel_by_its_mouth_or_not_at_all() {
    for rock_m in [0.1, 0.6, 20.0] {
        let world = with_giant(ground_with_boxes(&[
            (v(-30.0, 0.0, -1.5 - rock_m), v(30.0, 3.0, -1.5)),
            (v(-30.0, 0.0, 1.5), v(30.0, 3.0, 1.5 + rock_m)),
            (
                v(-30.0, 3.0, -1.5 - rock_m),
                v(30.0, 3.0 + rock_m, 1.5 + rock_m),
            ),
        ]));
        assert_free(&world, Vec3::ZERO);
        for feet in [Vec3::ZERO, v(0.0, -0.2, 1.0), v(0.0, 1.0, 0.0)] {
            assert_eq!(
                free_spot(&world, 0, GIANT, feet),
                None,
                "{rock_m} m of rock"
            );
        }
        assert!(
            free_spot(&world, 0, GIANT, Vec3::X * 29.0)
                .unwrap()
                .distance(Vec3::X * 31.0)
                < 1e-9
        );
    }
}

#[test]
fn a_crouched_character_fits_where_a_standing_one_does_not() {
    let world = world_of(ground_with_boxes(&[(v(-9.0, 1.0, -9.0), v(9.0, 1.2, 9.0))]));
    assert_eq!(
        free_spot_for(&world, 0, world.tunables(0).capsule(true), Vec3::ZERO),
        Some(Vec3::ZERO)
    );
    assert_eq!(free_spot(&world, 0, 0, Vec3::ZERO), None);
}

#[test]
fn a_door_or_a_platform_encloses_only_while_it_is_there() {
    let block = Block {
        centre: Vec3::Y * 4.0,
        size: v(6.0, 8.0, 6.0),
        yaw_rad: 0.0,
    };
    let route = Route {
        waypoints: vec![v(100.0, 4.0, 0.0)],
        speed_m_s: 10.0,
        ..Route::default()
    };
    for shape in [
        Shape::Door {
            block,
            is_open: false,
        },
        Shape::Platform {
            block,
            route,
            deck: None,
        },
    ] {
        let mut object = Object::default();
        object.change(0, 0, Some(shape));
        object.change(0, 9_000_000, None);
        let mut world = world_of(flat_ground());
        world.set_object(1, object);
        assert_put_outside(&world, Vec3::ZERO);
        assert_eq!(
            free_spot(&world, 9_000_000, 0, Vec3::ZERO),
            Some(Vec3::ZERO)
        );
    }
}
