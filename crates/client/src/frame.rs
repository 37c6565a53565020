//! `Frame` holds what every proxy needs to know about the frame that is being drawn.

use crate::Smoothing;
use throng_movement::{Vec3, World};

pub(crate) struct Frame<'a> {
    pub(crate) world: &'a World,
    pub(crate) smoothing: &'a Smoothing,
    /// The world time at which platforms are drawn.
    pub(crate) time_us: u64,
    /// The world time at which characters are drawn.
    pub(crate) view_time_us: u64,
    /// The world time of the snapshots that are arriving.
    pub(crate) arrival_time_us: u64,
    pub(crate) step_s: f64,
    /// The owner's feet.
    pub(crate) eye: Vec3,
    pub(crate) simulation_distance_m: f64,
}
