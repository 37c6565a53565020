//! Defines the settings that a game chooses for its own client. None needs to agree with the
//! cluster.

use crate::{LevelCache, SharedLevels};
use throng_movement::CustomModes;
use throng_netcode::{MAX_VISIBLE, MIN_VISIBLE};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Extrapolates and smooths other characters. Without it they stay where the last snapshot put
    /// them.
    pub simulate_proxies: bool,
    /// Characters beyond this distance are not simulated either. The default is no limit.
    pub simulation_distance_m: f64,
    /// The most characters to see, if that is under the cluster's own limit. Less than 16 counts as 16.
    pub max_visible: usize,
    pub smoothing: Smoothing,
    /// Asks for updates of others even while extrapolation would do, for a game that interpolates
    /// by itself. It about doubles the download. [`SmoothingMode::Buffered`] implies it.
    pub steady_updates: bool,
    /// Merges frames of like input into one move, which saves bytes and the server's time.
    pub combine_moves: bool,
    /// What the player's link carries, if that is known. A slow one sends less often.
    pub link_bytes_per_s: Option<u32>,
    /// Fetches the levels that the game has not given. Without it, the game answers
    /// [`crate::Event::NeedsLevel`] itself.
    pub fetches_levels: bool,
    pub level_cache: LevelCache,
    /// For a process with many clients, such as a load tester's.
    pub shared_levels: Option<SharedLevels>,
    /// The game's own modes, for the levels that are fetched. Those of a level that it has given
    /// need not be listed.
    pub custom_modes: CustomModes,
    /// For testing: the share of move packets that are not sent.
    pub dropped_move_share: f64,
    /// For testing: move packets are dropped in bursts of this length, instead of one by one.
    pub dropped_move_burst_us: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            simulate_proxies: true,
            simulation_distance_m: f64::INFINITY,
            max_visible: MAX_VISIBLE.into(),
            smoothing: Smoothing::default(),
            steady_updates: false,
            combine_moves: true,
            link_bytes_per_s: None,
            fetches_levels: true,
            level_cache: LevelCache::Usual,
            shared_levels: None,
            custom_modes: CustomModes::new(),
            dropped_move_share: 0.0,
            dropped_move_burst_us: 0,
        }
    }
}

impl Options {
    pub(crate) fn limit_on_visible(&self) -> u16 {
        let (least, most) = (MIN_VISIBLE.into(), MAX_VISIBLE.into());
        self.max_visible.clamp(least, most) as u16
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SmoothingMode {
    /// Each snapshot is shown as a jump.
    Off,
    /// The error fades. It never overshoots, and trails a little after a turn.
    Exponential,
    /// The error shrinks at a constant rate, and may overshoot when a snapshot is late.
    Linear,
    /// Nothing is predicted: characters are drawn in the past, between two snapshots.
    Buffered,
}

/// How other characters are drawn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Smoothing {
    pub mode: SmoothingMode,
    pub position_time_s: f64,
    pub rotation_time_s: f64,
    /// A longer jump adds only this much to the error that is smoothed away.
    pub max_distance_m: f64,
    /// A jump beyond this is not smoothed at all.
    pub snap_distance_m: f64,
    /// The longest that a linear blend takes.
    pub max_gap_s: f64,
    /// How far a linear blend may run past its end, as a share of its length.
    pub overshoot: f64,
    /// How much later than usual a snapshot may come before a buffered character stops to wait for
    /// it.
    pub buffer_s: f64,
    /// Beyond this distance, a walking character is checked for collisions only about eight times a
    /// second, and may dip into a wall in between.
    pub detail_distance_m: f64,
    /// A frame that applies a snapshot extrapolates in a straight line, and leaves the collision
    /// check to the next frame.
    pub skip_prediction_on_update: bool,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self {
            mode: SmoothingMode::Exponential,
            position_time_s: 0.1,
            rotation_time_s: 0.05,
            max_distance_m: 2.56,
            snap_distance_m: 3.84,
            max_gap_s: 0.5,
            overshoot: 0.15,
            buffer_s: 0.1,
            detail_distance_m: 50.0,
            skip_prediction_on_update: false,
        }
    }
}
