//! These scenarios call the game API as a game's backend would.

pub(crate) mod appearance;
mod bots;
mod characters;
mod errors;
mod events;
mod hit_accuracy;
mod large_batches;
pub(crate) mod modes;
mod npcs;
mod objects;
mod queries;
mod query_routing;
mod relevancy;
mod safe_positions;
mod shots;
mod stored_data;
mod worlds;
