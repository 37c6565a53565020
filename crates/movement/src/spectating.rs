//! A spectator flies through everything, and stops when it is not steered, as a camera does.

use crate::body::Body;
use crate::influences::InfluenceSum;
use crate::{Input, Mode};

impl Body<'_> {
    /// One whole move. Speed changes and root motion apply, but no push does.
    pub(crate) fn spectate(&mut self, input: Input, influences: &InfluenceSum, duration_s: f64) {
        if self.state.mode == Mode::None {
            return;
        }
        let tunables = self.tunables;
        let state = &mut *self.state;
        state.mode = Mode::Flying;
        let wanted = input.wish() * (tunables.fly_speed_m_s * self.speed_scale);
        let change = wanted - state.velocity;
        let rate_m_s2 =
            tunables.acceleration_m_s2 + tunables.ground_friction_per_s * change.length();
        state.velocity = match influences.replaced {
            Some(replaced) => replaced.velocity,
            None => state.velocity + change.clamp_length_max(rate_m_s2 * duration_s),
        };
        let feet = state.feet + state.velocity * duration_s + influences.drift;
        state.feet = self.surroundings.world.nearest_in_bounds(feet);
        if let Some(replaced) = influences.replaced
            && let Some(ending) = replaced.ending
        {
            self.end_root_motion(replaced.velocity, ending);
        }
    }
}
