//! The real gateway, zone, director and client logic, together on a clock and a network that the tests own.

mod handoffs;
mod links;
mod sessions;
mod sim;
