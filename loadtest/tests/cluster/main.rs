//! The real gateway, zone, director and client logic, together on a clock and a network that the tests own.

mod backend;
mod chaos;
mod crowds;
mod decoders;
mod effects;
mod failover;
mod frames;
mod game_batches;
mod game_chaos;
mod game_characters;
mod game_errors;
mod game_events;
mod game_queries;
mod game_shots;
mod game_truth;
mod game_worlds;
mod handoffs;
mod links;
mod overload;
mod proxies;
mod public_levels;
mod resuming;
mod sessions;
mod sim;
mod traces;
mod troupe;
