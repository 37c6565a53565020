//! The real gateway, zone, director and client logic, together on a clock and a network that the tests own.

mod effects;
mod frames;
mod handoffs;
mod links;
mod proxies;
mod public_levels;
mod sessions;
mod sim;
