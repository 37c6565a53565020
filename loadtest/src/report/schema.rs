//! These types are the report, as its JSON has it. `docs/loadtest.md` explains each field.

use super::pile::Pile;
use super::timeline::Timeline;
use crate::shard::Shard;
use crate::stats::counters::{Cheating, Track};
use crate::stats::samples::{Metres, Millis};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub(super) const FORMAT_VERSION: u32 = 1;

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
    // Older reports lack those with a default.
    #[serde(default)]
    pub(crate) proxy_age_ms: Millis,
    #[serde(default)]
    pub(crate) far_proxy_error_m: Metres,
    #[serde(default)]
    pub(crate) far_proxy_age_ms: Millis,
    #[serde(default)]
    pub(crate) visible_least: usize,
    #[serde(default)]
    pub(crate) disappearances: u64,
    #[serde(default)]
    pub(crate) passengers: usize,
    #[serde(default)]
    pub(crate) own_seat_error_m: Metres,
    #[serde(default)]
    pub(crate) proxy_seat_error_m: Metres,
    #[serde(default)]
    pub(crate) pile: Option<Pile>,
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
    pub(crate) first_character: u64,
    pub(crate) shard: Shard,
}

/// The outcome of one threshold.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Verdict {
    pub(crate) threshold: String,
    /// None if nothing was measured, which fails.
    pub(crate) value: Option<f64>,
    pub(crate) held: bool,
}

/// The load tester's own resource use.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Generator {
    pub(crate) is_bottleneck: bool,
    /// The reasons why it is the bottleneck, in words.
    pub(crate) strains: Vec<String>,
    pub(crate) threads: usize,
    pub(crate) cpu_seconds: f64,
    pub(crate) cores: f64,
    pub(crate) late_frames: u64,
    pub(crate) lateness_ms: Millis,
    pub(crate) socket_drops: u64,
    pub(crate) packets_sent: u64,
    pub(crate) packets_per_bot_s: f64,
    /// Resident memory before the first bot.
    pub(crate) idle_memory_mb: f64,
    /// Resident memory at its largest.
    pub(crate) memory_mb: f64,
    pub(crate) kb_per_bot: f64,
}

/// The resource use of the whole cluster, including that for players who are not this run's bots.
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

/// The result of a search for capacity.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Capacity {
    pub(crate) bots: usize,
    /// The generator gave out first, or no trial failed.
    pub(crate) is_lower_bound: bool,
    pub(crate) trials: Vec<Trial>,
}

/// One run of a search for capacity. It passed if it has no faults.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Trial {
    pub(crate) bots: usize,
    pub(crate) faults: Vec<String>,
    pub(crate) was_generator_limited: bool,
}
