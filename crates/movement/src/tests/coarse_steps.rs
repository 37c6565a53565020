//! This test covers `step_coarsely`, the cheaper step that NPCs use.

use super::*;

#[test]
fn coarse_steps_at_a_run_go_up_and_down_stairs() {
    let stair = |nth: f64| {
        (
            v(2.0 + 0.3 * nth, 0.0, -5.0),
            v(12.0 - 0.3 * nth, 0.18 * (nth + 1.0), 5.0),
        )
    };
    let world = world_of(ground_with_boxes(&Vec::from_iter(
        (0..10).map(f64::from).map(stair),
    )));
    let Runner {
        mut cache,
        mut state,
        ..
    } = Runner::standing(&world, Vec3::ZERO);
    let mut highest_m = 0.0f64;
    for _ in 0..40 {
        let arguments = crate::StepArguments {
            input: Input::towards(Vec3::X),
            duration_us: 100_000,
            time_us: 0,
            effects: &[],
            contacts: &crate::CharacterContacts::NONE,
        };
        crate::step_coarsely(&world, &mut cache, &mut state, arguments);
        highest_m = max(highest_m, state.feet.y);
    }
    assert_near(highest_m, 1.8 + HOVER_M, 0.01);
    assert!(state.feet.x > 18.0 && state.feet.y < 0.1, "{}", state.feet);
}
