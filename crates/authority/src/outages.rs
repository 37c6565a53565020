//! These methods account for time in which an owner's moves could not arrive: between two
//! connections, or while the gateway stalled.

use crate::character::Character;
use crate::data::SessionId;
use crate::stats::MoveStats;
use crate::time::InputTime;
use throng_domain::{Duration, Epoch};
use throng_movement::World;

impl Character {
    /// Names the connection that inputs come from. A new connection has its own session time, and
    /// is owed the time since the last one.
    pub fn connect(&mut self, world: &World, epoch: Epoch, time: InputTime, stats: &mut MoveStats) {
        self.catch_up_with_level(world, time.now, stats);
        let began_at = time.now - time.session_time;
        self.session_began_at = Some(began_at);
        let data = &mut self.data;
        let connection = SessionId::of(epoch);
        let is_new = data.connection != connection;
        data.connection = connection;
        if !is_new || data.appearance.is_npc {
            return;
        }
        let last_session_length = data.budget.filled_to;
        for deadline in &mut data.effect_deadlines {
            *deadline = deadline.saturating_sub(last_session_length);
        }
        data.corrections.corrected_at = None;
        // The absence ends where the session begins, since session time pays for the rest.
        let absence = began_at - data.heard_at;
        data.heard_at = time.now;
        let unexcused = data.budget.restart(absence);
        if !unexcused.is_zero() {
            let session_start = InputTime {
                session_time: Duration::ZERO,
                ..time
            };
            self.force_update(world, unexcused, session_start, stats);
        }
    }

    /// Credits the client with a `stall` of the gateway that ended at `time`, which is not the
    /// client's fault.
    pub fn credit_stall(&mut self, time: InputTime, stall: Duration) {
        self.data.budget.credit(time.session_time, stall);
    }
}
