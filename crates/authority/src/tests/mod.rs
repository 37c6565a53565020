//! These tests drive one character through the public API. `stored` has tests of its own.

mod abilities;
mod budget;
mod connections;
mod effects;
mod moves;
mod npc;
pub(crate) mod pair;
