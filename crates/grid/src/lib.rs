//! Spatial indices on the ground plane: one of rectangles that seldom change, and one of points that
//! all move.

mod loose_grid;
mod point_grid;
mod rect;

pub use loose_grid::LooseGrid;
pub use point_grid::{Point, PointGrid, distance_squared};
pub use rect::Rect;
