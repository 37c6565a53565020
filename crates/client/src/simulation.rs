//! [`Simulation`] moves one character offline, with no cluster.

use crate::{DrawnPose, Input, Mode, State, World};
use std::sync::Arc;
use throng_movement::{Cache, Effect, step};

/// Runs the movement step offline: for a menu, a test, or to check that an engine gets the same
/// bits as the servers.
pub struct Simulation {
    level: Arc<World>,
    cache: Cache,
    state: State,
    /// For the next move.
    effect: Option<Effect>,
}

impl Simulation {
    /// Drops a character at the level's first spawn point, at world time 0.
    pub fn new(level: Arc<World>) -> Self {
        Self {
            state: State::dropped_at(level.spawn_point(0), 0),
            cache: Cache::default(),
            effect: None,
            level,
        }
    }

    /// Makes one move. As in play, a move lasts at most the level's `max_move_us`.
    pub fn step(&mut self, input: Input, duration_us: u32) {
        let time_us = self.state.time_us + u64::from(duration_us);
        let duration_us = duration_us.min(self.level.rules().network.max_move_us);
        step(
            &self.level,
            &mut self.cache,
            &mut self.state,
            input,
            duration_us,
            time_us,
            self.effect.take().as_slice(),
        );
    }

    /// Sets the mode at the start of the next move, as a game's backend would.
    pub fn set_mode(&mut self, mode: Mode) {
        self.effect = Some(Effect::SetMode(mode));
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn pose(&self) -> DrawnPose {
        DrawnPose::of_state(&self.level, &self.state)
    }
}
