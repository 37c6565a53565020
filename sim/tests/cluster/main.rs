//! These scenarios run the real gateway, zone, director and client logic together in the simulator.
//! They are one test binary, so that they are linked once.

mod decoders;
mod far;
mod game_api;
mod movement;
mod navigation;
mod patches;
mod random_faults;
mod sessions;
mod solid_world;
mod traces;
mod zones;
