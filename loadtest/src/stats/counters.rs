//! Each worker thread has one set of these counters and histograms, which its bots update.

use super::samples::{Metres, Millis};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The keys of [`Measurements::shots`], which are also the backend's replies to a shot.
pub(crate) const SHOT_RESULTS: [&str; 4] = ["hit", "blocked", "missed", "failed"];
/// The keys of [`Measurements::cheating`].
pub(crate) const HONEST: &str = "honest";
pub(crate) const FAST_CLOCK: &str = "fast_clock";
pub(crate) const FALSE_POSITION: &str = "false_position";

/// Where a bot's feet were when it joined, and at the end.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Track {
    pub(crate) character: u64,
    pub(crate) first: [f64; 3],
    pub(crate) last: [f64; 3],
    /// Whom it was a passenger of at the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) carrier: Option<u64>,
    /// How many characters it saw at the end.
    #[serde(default)]
    pub(crate) visible: usize,
    /// It is a bot of the `pile` scenario.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_piled: bool,
}

/// How fast the authority let the bots of one kind of cheat go.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Cheating {
    pub(crate) distance_m: f64,
    pub(crate) seconds: f64,
    pub(crate) corrections: u64,
    pub(crate) speed_m_s: f64,
    /// As a share of the honest bots' speed.
    pub(crate) gain: f64,
}

/// Logins and disconnects since the start of the run.
#[derive(Clone, Default)]
pub(crate) struct SessionStats {
    pub(crate) playing: u64,
    pub(crate) disconnects: u64,
    pub(crate) join_ms: Millis,
    /// Logins that failed, by label.
    pub(crate) refusals: BTreeMap<String, u64>,
    /// Why bots failed to join or were disconnected, in words.
    pub(crate) failures: BTreeMap<String, u64>,
    pub(crate) tracks: Vec<Track>,
}

/// What bots measured since the last sample was taken.
#[derive(Clone, Default)]
pub(crate) struct Measurements {
    pub(crate) played_us: u64,
    pub(crate) moves: u64,
    pub(crate) riding_moves: u64,
    pub(crate) traced_moves: u64,
    pub(crate) corrections: BTreeMap<String, u64>,
    pub(crate) cheating: BTreeMap<String, Cheating>,
    pub(crate) shots: BTreeMap<String, u64>,
    pub(crate) shot_ms: Millis,
    pub(crate) handoffs: u64,
    pub(crate) resumes: u64,
    pub(crate) respawns: u64,
    pub(crate) rollback_m_max: f64,
    pub(crate) snapshots: u64,
    /// Characters in view, summed over snapshots.
    pub(crate) visible: u64,
    pub(crate) disappearances: u64,
    pub(crate) down_bytes: u64,
    pub(crate) up_bytes: u64,
    pub(crate) packets_sent: u64,
    pub(crate) socket_drops: u64,
    pub(crate) late_frames: u64,
    /// The threads' CPU time.
    pub(crate) busy_us: u64,
    pub(crate) lateness_ms: Millis,
    pub(crate) ack_ms: Millis,
    pub(crate) rtt_ms: Millis,
    pub(crate) snapshot_gap_ms: Millis,
    pub(crate) proxy_error_m: Metres,
    pub(crate) proxy_delay_ms: Millis,
    pub(crate) proxy_age_ms: Millis,
    pub(crate) far_proxy_error_m: Metres,
    pub(crate) far_proxy_age_ms: Millis,
    pub(crate) own_seat_error_m: Metres,
    pub(crate) proxy_seat_error_m: Metres,
}

#[derive(Clone, Default)]
pub(crate) struct Stats {
    pub(crate) sessions: SessionStats,
    pub(crate) measurements: Measurements,
}

/// Saturates, because a report that is read from a file may hold any number.
pub(crate) fn add_count(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

pub(crate) fn add_counts(sums: &mut BTreeMap<String, u64>, more: &BTreeMap<String, u64>) {
    for (name, &count) in more {
        add_count(sums.entry(name.clone()).or_default(), count);
    }
}

impl SessionStats {
    pub(crate) fn record_refusal(&mut self, label: &str, cause: String) {
        *self.refusals.entry(label.to_owned()).or_default() += 1;
        *self.failures.entry(cause).or_default() += 1;
    }

    /// How many logins have succeeded or failed.
    pub(crate) fn finished_logins(&self) -> u64 {
        self.join_ms.count() + self.refusals.values().sum::<u64>()
    }

    pub(crate) fn add(&mut self, more: &Self) {
        self.playing += more.playing;
        self.disconnects += more.disconnects;
        self.join_ms.add(&more.join_ms);
        add_counts(&mut self.refusals, &more.refusals);
        add_counts(&mut self.failures, &more.failures);
        self.tracks.extend(&more.tracks);
    }
}
