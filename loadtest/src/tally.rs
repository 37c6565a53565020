//! What the bots of one thread have measured.

use hdrhistogram::Histogram;
use std::collections::BTreeMap;

/// Counted for every datagram: an IPv4 header and a UDP header.
const HEADER_BYTES: u64 = 28;

/// Whole millionths of a unit, such as microseconds or micrometres, to three digits.
#[derive(Clone)]
pub(crate) struct Samples(pub(crate) Histogram<u64>);

impl Default for Samples {
    fn default() -> Self {
        Self(Histogram::new_with_max(1 << 40, 3).expect("the bounds are valid"))
    }
}

impl Samples {
    pub(crate) fn record(&mut self, millionths: u64) {
        self.0.saturating_record(millionths);
    }

    fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("both have the same bounds");
    }
}

/// Who is there. It covers the whole run.
#[derive(Clone, Default)]
pub(crate) struct Roll {
    pub(crate) playing: usize,
    pub(crate) never_joined: usize,
    pub(crate) disconnects: usize,
    /// Why bots failed to join or were disconnected, and how many.
    pub(crate) failures: BTreeMap<String, usize>,
}

/// What they did. It is cleared when the measured part of the run begins.
#[derive(Clone, Default)]
pub(crate) struct Measures {
    pub(crate) moves: u64,
    pub(crate) traced_moves: u64,
    pub(crate) corrections: BTreeMap<&'static str, u64>,
    pub(crate) handoffs: u64,
    pub(crate) resumes: u64,
    pub(crate) respawns: u64,
    pub(crate) rollback_m_max: f64,
    pub(crate) snapshots: u64,
    /// Summed over snapshots.
    pub(crate) visible: u64,
    pub(crate) down_bytes: u64,
    pub(crate) up_bytes: u64,
    pub(crate) ack_us: Samples,
    pub(crate) snapshot_gap_us: Samples,
    pub(crate) proxy_error_um: Samples,
    pub(crate) proxy_delay_us: Samples,
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) roll: Roll,
    pub(crate) measures: Measures,
}

pub(crate) fn wire_bytes(datagram: &[u8]) -> u64 {
    datagram.len() as u64 + HEADER_BYTES
}

impl Tally {
    pub(crate) fn add(&mut self, Self { roll, measures: more }: &Self) {
        self.roll.playing += roll.playing;
        self.roll.never_joined += roll.never_joined;
        self.roll.disconnects += roll.disconnects;
        roll.failures.iter().for_each(|(cause, bots)| *self.roll.failures.entry(cause.clone()).or_default() += bots);

        let sum = &mut self.measures;
        more.corrections.iter().for_each(|(reason, count)| *sum.corrections.entry(reason).or_default() += count);
        sum.moves += more.moves;
        sum.traced_moves += more.traced_moves;
        sum.handoffs += more.handoffs;
        sum.resumes += more.resumes;
        sum.respawns += more.respawns;
        sum.rollback_m_max = sum.rollback_m_max.max(more.rollback_m_max);
        sum.snapshots += more.snapshots;
        sum.visible += more.visible;
        sum.down_bytes += more.down_bytes;
        sum.up_bytes += more.up_bytes;
        sum.ack_us.add(&more.ack_us);
        sum.snapshot_gap_us.add(&more.snapshot_gap_us);
        sum.proxy_error_um.add(&more.proxy_error_um);
        sum.proxy_delay_us.add(&more.proxy_delay_us);
    }
}
