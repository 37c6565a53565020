use super::*;

fn pool(buoyancy: f64) -> World {
    world_with(flat_ground(), |level| {
        level.water.push(Bounds { min: v(-400.0, 0.0, -400.0), max: v(400.0, 50.0, 400.0) });
        level.rules.movement.buoyancy = buoyancy;
    })
}

#[test]
fn a_flyer_has_no_gravity_and_coasts_against_drag() {
    let world = world_of(flat_ground());
    let (mut runner, way) = (Runner::standing(&world, Vec3::ZERO), v(0.6, 0.8, 0.0));
    runner.hold_after(Effect::SetMode(Mode::Flying), way, 1.0);
    assert!(runner.state.velocity.distance(way * 6.0) < 1e-3);
    // Friction brakes at twice its half, and drags at its half.
    assert_near(runner.hold(Vec3::ZERO, 1.0)[59].velocity.length(), 6.0 * libm::exp(-0.45), 0.005);
}

#[test]
fn a_swimmer_sinks_by_what_buoyancy_leaves_of_gravity() {
    for (buoyancy, speed_m_s) in [(1.0, 0.0), (0.5, -4.9 * 0.1)] {
        let world = pool(buoyancy);
        let end = &Runner::dropped(&world, Vec3::Y * 20.0).hold(Vec3::ZERO, 0.1)[5];
        assert_eq!(end.mode, Mode::Swimming);
        assert_near(end.velocity.y, speed_m_s, 0.01);
    }
}

#[test]
fn a_swimmer_keeps_to_its_speed_stops_at_the_surface_and_can_jump_out() {
    let world = pool(1.0);
    let mut runner = Runner::dropped(&world, Vec3::Y * 45.0);
    assert_near(runner.hold(Vec3::X, 1.0)[59].velocity.x, 3.0, 1e-9);
    assert!(!runner.jump(Vec3::ZERO).jumped);
    assert!(runner.hold(Vec3::Y, 4.0).iter().all(|state| state.mode == Mode::Swimming));
    assert_near(runner.state.feet.y, 50.0 - 0.88, 0.01);
    assert!(runner.jump(Vec3::ZERO).jumped);
    assert_near(highest_m(&runner.hold(Vec3::ZERO, 1.0)), 50.0 - 0.88 + 0.9, 0.01);
}

#[test]
fn nothing_moves_a_character_that_has_no_mode() {
    let world = world_of(flat_ground());
    let mut runner = Runner::dropped(&world, Vec3::Y * 5.0);
    assert_eq!(runner.hold_after(Effect::SetMode(Mode::None), Vec3::X, 1.0)[59].feet, Vec3::Y * 5.0);
    assert_eq!(runner.hold_after(Effect::SetMode(Mode::Walking), Vec3::ZERO, 2.0)[119].mode, Mode::Walking);
}
