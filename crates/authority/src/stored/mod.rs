//! This folder converts characters and NPCs' spawn options to and from their stored format, the
//! protobuf messages of `proto/throng/stored`. No other part of the crate uses protobuf.
//!
//! To add a field, give it a new number in `Character` in `character.proto`. The compiler then asks
//! for it in `encode` and `load` in `character.rs`. Records that were stored without the field read
//! as its default.

mod body;
mod character;
mod effect;
mod movement;
mod names;
mod parts;
mod passenger;
mod spawn;
mod steering;
#[cfg(test)]
mod tests;
