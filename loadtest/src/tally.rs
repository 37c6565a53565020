//! What bots have counted and measured.

use crate::report::{Cheating, Track, add_counts};
use crate::samples::{Metres, Millis};
use std::collections::BTreeMap;

/// Counted for every datagram: an IPv4 header and a UDP header.
const HEADER_BYTES: u64 = 28;

/// Who is there. It covers the whole run.
#[derive(Clone, Default)]
pub(crate) struct Roll {
    pub(crate) playing: u64,
    pub(crate) disconnects: u64,
    pub(crate) join_ms: Millis,
    /// Logins that failed, by label.
    pub(crate) refusals: BTreeMap<String, u64>,
    /// Why bots failed to join or were disconnected, in words.
    pub(crate) failures: BTreeMap<String, u64>,
    pub(crate) tracks: Vec<Track>,
}

/// What they did over some time.
#[derive(Clone, Default)]
pub(crate) struct Measures {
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
    /// Summed over snapshots.
    pub(crate) visible: u64,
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
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) roll: Roll,
    pub(crate) measures: Measures,
}

pub(crate) fn wire_bytes(datagram: &[u8]) -> u64 {
    datagram.len() as u64 + HEADER_BYTES
}

impl Roll {
    pub(crate) fn refuse(&mut self, label: &str, cause: String) {
        *self.refusals.entry(label.to_owned()).or_default() += 1;
        *self.failures.entry(cause).or_default() += 1;
    }

    /// How many logins have succeeded or failed.
    pub(crate) fn settled(&self) -> u64 {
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
