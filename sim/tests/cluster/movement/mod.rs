//! These scenarios test prediction, corrections, and how clients draw other characters.

mod bad_links;
mod effects;
mod frame_rates;
mod proxies;
mod public_levels;
