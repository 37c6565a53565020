//! A spatial index of rectangles on the ground plane, for the movement step and the gateway.

mod loose_grid;
mod rect;

pub use loose_grid::LooseGrid;
pub use rect::Rect;
