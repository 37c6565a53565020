//! Decides whether two consecutive frames may go to the authority as one move.

use throng_movement::{Input, State, Vec3};

/// Inputs within about 5 degrees of each other count as the same direction.
const SAME_DIRECTION_COS: f64 = 0.996;
/// Speed limits that differ by less than this are alike.
const SAME_LIMIT_M_S: f64 = 0.1;

/// Each move is given by the state that it starts from, and its input. `speed_m_s` is the limit
/// under full input.
pub(crate) fn can_combine(
    (start, first): (&State, Input),
    (middle, second): (&State, Input),
    speed_m_s: f64,
) -> bool {
    let stance = |state: &State| {
        (
            state.mode,
            state.platform,
            state.is_crouched,
            state.velocity == Vec3::ZERO,
        )
    };
    let old = first.wish();
    let new = second.wish();
    first.flags == second.flags
        && stance(start) == stance(middle)
        && start.influences().len() + middle.influences().len() == 0
        && (old == Vec3::ZERO) == (new == Vec3::ZERO)
        && old.dot(new) >= SAME_DIRECTION_COS * old.length() * new.length()
        && (old.length() - new.length()).abs() * speed_m_s <= SAME_LIMIT_M_S
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_movement::Mode;

    #[test]
    fn only_like_moves_from_like_states_combine() {
        let resting = State::default();
        let mut running = resting.clone();
        running.velocity = Vec3::X;
        let mut flying = running.clone();
        flying.mode = Mode::Flying;
        let turned = |degrees: f64| Input::towards(Vec3::X.rotate_y(degrees.to_radians()));
        let after_running =
            |state, input| can_combine((&running, turned(0.0)), (state, input), 6.0);
        // The cosine of 5.1 degrees is 0.996.
        assert!(
            after_running(&running, turned(5.0).looking(1.0, 1.0))
                && !after_running(&running, turned(5.2))
        );
        assert!(after_running(&running, Input::towards(Vec3::X * 0.99)));
        assert!(!after_running(&running, Input::towards(Vec3::X * 0.98)));
        assert!(!after_running(
            &running,
            turned(0.0).with(Input::CROUCH, true)
        ));
        assert!(!after_running(&resting, turned(0.0)) && !after_running(&flying, turned(0.0)));
    }
}
