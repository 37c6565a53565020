//! These modules make up one bot, which is a `player::Bot`. They do no socket I/O.

pub(crate) mod cheat;
pub(crate) mod context;
pub(crate) mod move_traces;
pub(crate) mod passenger;
pub(crate) mod player;
pub(crate) mod position_history;
mod shooter;
mod watcher;
