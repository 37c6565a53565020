//! What a run found. `docs/loadtest.md` explains each field of its JSON.

mod figures;
mod html;
mod plot;
mod sums;
#[cfg(test)]
mod tests;
mod text;
mod timeline;

pub use html::html;
pub(crate) use sums::add_counts;
pub use text::{Progress, comparison};

use crate::Shard;
use crate::samples::{Metres, Millis};
use crate::threshold::Verdict;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use timeline::Timeline;

const FORMAT_VERSION: u32 = 1;

/// Counts and histograms add up. The fields that follow from them are filled in by `derive`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Report {
    pub(crate) version: u32,
    pub(crate) scenario: String,
    pub(crate) parts: Vec<Part>,
    /// None until measuring starts.
    pub(crate) started_unix_s: Option<f64>,
    pub(crate) duration_s: f64,
    pub(crate) bots: usize,
    pub(crate) connected: u64,
    pub(crate) disconnects: u64,
    pub(crate) joins: u64,
    pub(crate) refused: u64,
    pub(crate) refusals: BTreeMap<String, u64>,
    pub(crate) failures: BTreeMap<String, u64>,
    pub(crate) resumes: u64,
    pub(crate) bot_seconds: f64,
    pub(crate) moves: u64,
    pub(crate) riding_moves: u64,
    pub(crate) traced_moves: u64,
    pub(crate) corrections: u64,
    pub(crate) corrections_by_reason: BTreeMap<String, u64>,
    pub(crate) handoffs: u64,
    pub(crate) respawns: u64,
    pub(crate) rollback_m_max: f64,
    pub(crate) snapshots: u64,
    pub(crate) visible_sum: u64,
    pub(crate) visible_mean: f64,
    pub(crate) down_bytes: u64,
    pub(crate) down_bytes_per_s: f64,
    pub(crate) up_bytes: u64,
    pub(crate) up_bytes_per_s: f64,
    pub(crate) ack_ms: Millis,
    pub(crate) rtt_ms: Millis,
    pub(crate) join_ms: Millis,
    pub(crate) snapshot_gap_ms: Millis,
    pub(crate) proxy_error_m: Metres,
    pub(crate) proxy_delay_ms: Millis,
    pub(crate) cheating: BTreeMap<String, Cheating>,
    pub(crate) shots: BTreeMap<String, u64>,
    pub(crate) shot_ms: Millis,
    pub(crate) generator: Generator,
    pub(crate) servers: Servers,
    pub(crate) thresholds: Vec<Verdict>,
    pub(crate) capacity: Option<Capacity>,
    pub(crate) timeline: Timeline,
    pub(crate) zone_size_m: f64,
    pub(crate) tracks: Vec<Track>,
}

/// Names one generator's bots.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Part {
    first_character: u64,
    shard: Shard,
}

/// Where a bot's feet were when it joined, and at the end.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Track {
    pub(crate) character: u64,
    pub(crate) first: [f64; 3],
    pub(crate) last: [f64; 3],
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Cheating {
    pub(crate) distance_m: f64,
    pub(crate) seconds: f64,
    pub(crate) corrections: u64,
    speed_m_s: f64,
    /// As a share of the honest bots' speed.
    gain: f64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Generator {
    pub(crate) is_bottleneck: bool,
    /// Why it is.
    strains: Vec<String>,
    threads: usize,
    cpu_seconds: f64,
    cores: f64,
    late_frames: u64,
    lateness_ms: Millis,
    socket_drops: u64,
    packets_sent: u64,
    packets_per_bot_s: f64,
    /// Before its first bot, and at its largest.
    idle_memory_mb: f64,
    memory_mb: f64,
    kb_per_bot: f64,
}

/// The whole cluster, whoever's players it has.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Servers {
    /// For how long the director answered.
    pub(crate) seconds: f64,
    pub(crate) processes: usize,
    pub(crate) cpu_seconds: f64,
    pub(crate) player_seconds: f64,
    pub(crate) cores: f64,
    pub(crate) us_per_player_s: f64,
    pub(crate) memory_mb: f64,
    pub(crate) tick_ms: Millis,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Capacity {
    bots: usize,
    /// The generator gave out first, or no trial failed.
    is_lower_bound: bool,
    trials: Vec<Trial>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Trial {
    pub(crate) bots: usize,
    pub(crate) faults: Vec<String>,
    pub(crate) was_generator_limited: bool,
}
