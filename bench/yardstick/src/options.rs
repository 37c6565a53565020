//! `Options` holds the settings of one benchmark run.

pub struct Options {
    pub players: usize,
    /// Side of a terrain cell, as in Throng's built-in level.
    pub cell_m: f32,
    /// Updates distant characters at half the rate.
    pub far_half_rate: bool,
}
