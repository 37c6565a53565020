//! Tests of what a custom mode can feel of the level.

use super::*;
use std::sync::Arc;

/// Runs up a wall at 2 m/s while one is within a metre of its feet along +X.
struct WallRun;

impl CustomMode for WallRun {
    fn name(&self) -> &str {
        "wall run"
    }

    fn begins_with_probe(&self, state: &State, _: Input, probe: &mut Probe) -> bool {
        let wall = probe.ray(state.feet, Vec3::X);
        wall.is_some_and(|wall| wall.normal.x < -0.99)
    }

    fn velocity_with_probe(
        &self,
        state: &State,
        _: Input,
        tunables: &Tunables,
        _: f64,
        memory: &mut u64,
        probe: &mut Probe,
    ) -> Option<Vec3> {
        probe.ray(state.feet, Vec3::X)?;
        let swept = probe.sweep(tunables.capsule(false), state.feet, Vec3::X * 500.0)?;
        if *memory == 0 {
            *memory = swept.distance_m.to_bits();
        }
        Some(Vec3::Y * 2.0)
    }
}

#[test]
fn a_custom_mode_finds_a_wall_with_a_ray_measures_it_with_a_sweep_and_ends_at_its_top() {
    let mut level = level_data(ground_with_boxes(&[(v(5.0, 0.0, -9.0), v(9.0, 4.0, 9.0))]));
    level.custom_modes.push("wall run".into());
    let modes: CustomModes = vec![Arc::new(WallRun)];
    let world = World::load_with(&level.bake(), &modes).unwrap();
    Runner::standing(&world, v(3.9, 0.0, 0.0));

    let mut runner = Runner::dropped(&world, v(4.1, 1.0, 0.0));
    runner.hold(Vec3::ZERO, 1.0);
    assert_eq!(runner.state.mode, Mode::Custom(0));
    assert_near(runner.state.feet.y, 3.0, 0.001);
    let gap_m = 0.9 - world.tunables(0).capsule(false).radius_m;
    assert_near(f64::from_bits(runner.state.custom_memory), gap_m, 0.005);
    let path = runner.hold(Vec3::ZERO, 3.0);
    assert!((4.0..4.3).contains(&highest_m(&path)));
}
