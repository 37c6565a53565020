//! A long move is simulated in shorter sub-steps, whose length is chosen here.

use throng_collision::scalar::min;

/// Shorter spans are not simulated.
pub(crate) const MIN_STEP_S: f64 = 1e-6;

/// The length of the next sub-step. Halving the last two avoids a sliver at the end.
pub(crate) fn sub_step_s(remaining_s: f64, longest_s: f64) -> f64 {
    if remaining_s > longest_s {
        min(longest_s, remaining_s / 2.0)
    } else {
        remaining_s
    }
}
