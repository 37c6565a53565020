//! These scenarios call the game API as a game's backend would.

mod bots;
mod characters;
mod errors;
mod events;
mod hit_accuracy;
mod large_batches;
mod npcs;
mod queries;
mod query_routing;
mod safe_positions;
mod shots;
mod stored_data;
mod worlds;
