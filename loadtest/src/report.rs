//! The progress line, the summary and the JSON report.

use crate::tally::{Samples, Tally};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

impl Spread {
    fn of(Samples(histogram): &Samples, per_unit: f64) -> Self {
        let at =
            |quantile| if histogram.is_empty() { 0.0 } else { histogram.value_at_quantile(quantile) as f64 / per_unit };
        Self { p50: at(0.5), p99: at(0.99), max: at(1.0) }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(0);
        write!(formatter, "p50 {:.digits$}   p99 {:.digits$}   max {:.digits$}", self.p50, self.p99, self.max)
    }
}

/// What the bots measured. `docs/loadtest.md` explains each field.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub duration_s: f64,
    pub bots: usize,
    pub connected: usize,
    pub disconnects: usize,
    pub resumes: u64,
    pub failures: BTreeMap<String, usize>,
    pub moves: u64,
    pub traced_moves: u64,
    pub corrections: u64,
    pub corrections_by_reason: BTreeMap<&'static str, u64>,
    pub handoffs: u64,
    pub respawns: u64,
    pub rollback_m_max: f64,
    pub ack_ms: Spread,
    pub snapshot_gap_ms: Spread,
    pub visible_mean: f64,
    pub down_bytes_per_s: f64,
    pub up_bytes_per_s: f64,
    pub proxy_error_m: Spread,
    pub proxy_delay_ms: Spread,
}

fn ratio(count: u64, of: f64) -> f64 {
    if of > 0.0 { count as f64 / of } else { 0.0 }
}

impl Report {
    pub(crate) fn new(bots: usize, duration: Duration, Tally { roll, measures }: Tally) -> Self {
        let bot_seconds = (roll.playing + roll.disconnects) as f64 * duration.as_secs_f64();
        Self {
            duration_s: duration.as_secs_f64(),
            bots,
            connected: roll.playing,
            disconnects: roll.disconnects,
            resumes: measures.resumes,
            failures: roll.failures,
            moves: measures.moves,
            traced_moves: measures.traced_moves,
            corrections: measures.corrections.values().sum(),
            corrections_by_reason: measures.corrections,
            handoffs: measures.handoffs,
            respawns: measures.respawns,
            rollback_m_max: measures.rollback_m_max,
            ack_ms: Spread::of(&measures.ack_us, 1e3),
            snapshot_gap_ms: Spread::of(&measures.snapshot_gap_us, 1e3),
            visible_mean: ratio(measures.visible, measures.snapshots as f64),
            down_bytes_per_s: ratio(measures.down_bytes, bot_seconds),
            up_bytes_per_s: ratio(measures.up_bytes, bot_seconds),
            proxy_error_m: Spread::of(&measures.proxy_error_um, 1e6),
            proxy_delay_ms: Spread::of(&measures.proxy_delay_us, 1e3),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bots, connected, disconnects, moves, corrections, handoffs, resumes, respawns, .. } = self;
        writeln!(out, "{connected} of {bots} bots playing after {:.1} s, {disconnects} disconnected", self.duration_s)?;
        for (cause, bots) in &self.failures {
            writeln!(out, "  {bots} failed: {cause}")?;
        }
        let percent = 100.0 * ratio(*corrections, *moves as f64);
        writeln!(out, "  moves              {moves}, of which {corrections} corrected ({percent:.4}%)")?;
        for (reason, count) in &self.corrections_by_reason {
            writeln!(out, "                       {count} for {reason}")?;
        }
        writeln!(out, "  largest rollback   {:.3} m", self.rollback_m_max)?;
        writeln!(out, "  handoffs           {handoffs}, with {resumes} resumes and {respawns} respawns")?;
        writeln!(out, "  visible            {:.1} each", self.visible_mean)?;
        let (down_kb_s, up_kb_s) = (self.down_bytes_per_s / 1e3, self.up_bytes_per_s / 1e3);
        writeln!(out, "  traffic per bot    {down_kb_s:.2} kB/s down, {up_kb_s:.2} kB/s up")?;
        writeln!(out, "  move answered, ms  {}", self.ack_ms)?;
        writeln!(out, "  snapshot gap, ms   {}", self.snapshot_gap_ms)?;
        writeln!(out, "  proxy error, m     {:.3}", self.proxy_error_m)?;
        write!(out, "  proxy delay, ms    {}", self.proxy_delay_ms)
    }
}

/// How a run stands.
pub struct Progress {
    /// False while bots are still joining.
    pub is_measuring: bool,
    pub so_far: Report,
}

impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { duration_s, bots, connected, moves, corrections, handoffs, visible_mean, ack_ms, .. } =
            &self.so_far;
        if !self.is_measuring {
            return write!(out, "joining | {connected}/{bots} bots");
        }
        write!(out, "{duration_s:.0} s | {connected}/{bots} bots | {moves} moves | {corrections} corrected")?;
        write!(out, " | {handoffs} handoffs | sees {visible_mean:.0} | p99 {:.0} ms", ack_ms.p99)
    }
}
