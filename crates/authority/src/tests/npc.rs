//! These tests cover characters that have no owner.

use super::pair::{flat_world, spawn_default};
use crate::npc::{Crowd, Surroundings};
use crate::stats::MoveStats;
use throng_domain::WorldTime;
use throng_movement::{Block, Object, Route, Shape, Vec3};

#[test]
fn a_block_pushes_an_npc_that_has_come_to_rest() {
    let block = Block {
        centre: Vec3::new(-10.0, 2.0, 0.0),
        size: Vec3::splat(4.0),
        yaw_rad: 0.0,
    };
    let route = Route {
        waypoints: vec![Vec3::new(50.0, 2.0, 0.0)],
        speed_m_s: 4.0,
        ..Route::default()
    };
    let mut object = Object::default();
    object.change(
        0,
        0,
        Some(Shape::Platform {
            block,
            route,
            deck: None,
        }),
    );
    let mut world = flat_world(|_| ());
    world.set_object(1, object);
    let mut npc = spawn_default(&world);
    for tenths in 1..=50 {
        npc.move_npc(
            &world,
            WorldTime::from_micros(tenths * 100_000),
            Surroundings::nobody(&Crowd::default()),
            &mut MoveStats::default(),
        );
    }
    // After 5 s the block's front is at 12 m.
    assert!(
        (npc.state().feet.x - 12.34).abs() < 1e-3,
        "{}",
        npc.state().feet
    );
}
