//! These scenarios test zones at their borders, under load, and when a server is lost.

mod crowds;
mod failover;
mod handoffs;
mod overload;
mod scale;
