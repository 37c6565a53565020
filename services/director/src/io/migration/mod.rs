//! A director migrates a store of format 1, once, before it serves anything.

mod gate;
mod passes;
#[cfg(test)]
mod tests;

pub(super) use gate::{Gate, NEED};
