//! This file renders a report as text: the progress line, the summary, and a comparison of two
//! runs.

use super::derived::ratio;
use super::schema::{Capacity, Report};
use crate::stats::counters::HONEST;
use std::fmt::{self, Write};

/// What two runs are compared by.
const COMPARED: [&str; 20] = [
    "connected",
    "disconnects",
    "refused",
    "corrections",
    "rollback_m_max",
    "ack_ms.p50",
    "ack_ms.p99",
    "ack_ms.max",
    "snapshot_gap_ms.p99",
    "snapshot_gap_ms.max",
    "join_ms.p99",
    "proxy_error_m.p99",
    "far_proxy_error_m.p99",
    "visible_mean",
    "down_bytes_per_s",
    "up_bytes_per_s",
    "servers.us_per_player_s",
    "servers.memory_mb",
    "servers.tick_ms.p99",
    "generator.cores",
];

/// Formats a number to about three digits.
pub(super) fn short(number: f64) -> String {
    let digits = if number.fract() == 0.0 {
        0.0
    } else {
        (2.0 - number.abs().log10().floor()).clamp(0.0, 4.0)
    };
    format!("{number:.*}", digits as usize)
}

impl Report {
    pub(super) fn headline(&self) -> String {
        let Self {
            connected,
            bots,
            duration_s,
            disconnects,
            ..
        } = self;
        format!(
            "{connected} of {bots} bots playing after {duration_s:.1} s, {disconnects} disconnected"
        )
    }

    /// What a reader must know before believing the figures.
    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.generator.is_bottleneck {
            let reasons = self.generator.strains.join(", and ");
            warnings.push(format!(
                "The generator was the bottleneck: {reasons}. Its delays are in these figures. \
                 Give it more cores, or use --shard."
            ));
        }
        let shards = self
            .parts
            .iter()
            .map(|part| part.shard.of)
            .max()
            .unwrap_or(1);
        if self.parts.len() < shards {
            warnings.push(format!(
                "This covers {} of the run's {shards} shards.",
                self.parts.len()
            ));
        }
        warnings
    }

    /// The summary's labelled lines, except for the histograms.
    pub(super) fn totals(&self) -> Vec<(&'static str, String)> {
        let Self {
            moves,
            corrections,
            handoffs,
            resumes,
            respawns,
            generator: own,
            servers,
            ..
        } = self;
        let percent = |count: u64| 100.0 * ratio(count as f64, *moves as f64);
        let mut lines: Vec<_> = self
            .failures
            .iter()
            .map(|(cause, bots)| ("failed", format!("{bots}: {cause}")))
            .collect();
        lines.push((
            "logins",
            format!("{}, and {} refused", self.joins, self.refused),
        ));
        lines.push((
            "moves",
            format!(
                "{moves}, of which {corrections} corrected ({:.4}%)",
                percent(*corrections)
            ),
        ));
        for (reason, count) in &self.corrections_by_reason {
            lines.push(("", format!("{count} for {reason}")));
        }
        let riding_percent = percent(self.riding_moves);
        if riding_percent >= 1.0 {
            lines.push(("", format!("{riding_percent:.0}% on platforms")));
        }
        lines.push(("largest rollback", format!("{:.3} m", self.rollback_m_max)));
        lines.push((
            "handoffs",
            format!("{handoffs}, with {resumes} resumes and {respawns} respawns"),
        ));
        let visible = format!(
            "{:.1} each, at least {} at the end, {} disappearances",
            self.visible_mean, self.visible_least, self.disappearances
        );
        lines.push(("visible", visible));
        lines.push((
            "traffic per bot",
            format!(
                "{:.2} kB/s down, {:.2} kB/s up",
                self.down_bytes_per_s / 1e3,
                self.up_bytes_per_s / 1e3
            ),
        ));
        for (kind, cheating) in self.cheating.iter().filter(|(kind, _)| *kind != HONEST) {
            let gain_percent = 100.0 * cheating.gain;
            let corrections = cheating.corrections;
            let text = format!(
                "{kind} tried for +50% speed, got {gain_percent:+.1}%, \
                 and {corrections} corrections"
            );
            lines.push(("cheats", text));
        }
        let shots: Vec<_> = self
            .shots
            .iter()
            .map(|(result, count)| format!("{count} {result}"))
            .collect();
        if !shots.is_empty() {
            lines.push(("shots", shots.join(", ")));
        }
        if self.passengers > 0 {
            lines.push((
                "passengers",
                format!("{} seated at the end", self.passengers),
            ));
        }
        if let Some(pile) = self.pile {
            let least_m = pile.least_distance_m;
            let median_m = pile.median_distance_m;
            let text = format!("{least_m:.3} m apart at least, {median_m:.3} m at the median");
            lines.push(("pile", text));
        }
        if servers.processes > 0 {
            let cost_us = servers.us_per_player_s;
            let cores = servers.cores;
            let memory_mb = servers.memory_mb;
            lines.push((
                "servers",
                format!("{cost_us:.0} µs per player-second, {cores:.2} cores, {memory_mb:.0} MB"),
            ));
        }
        let load = format!(
            "{:.2} cores on {} threads, {:.0} kB a bot",
            own.cores, own.threads, own.kb_per_bot
        );
        let rate = own.packets_per_bot_s;
        let late = own.late_frames;
        let drops = own.socket_drops;
        lines.push(("generator", load));
        lines.push((
            "",
            format!("{rate:.1} packets/s a bot, {late} late frames, {drops} socket drops"),
        ));
        lines
    }

    /// Each figure's name, its value in `baseline` and here, and the change.
    pub(super) fn changes_from(&self, baseline: &Self) -> Vec<[String; 4]> {
        let baseline_figures = baseline.figures();
        let figures = self.figures();
        let row = |name: &str| {
            let before = *baseline_figures.get(name)?;
            let after = *figures.get(name)?;
            let change = if before == 0.0 {
                String::new()
            } else {
                format!("{:+.1}%", 100.0 * (after / before - 1.0))
            };
            Some([name.to_owned(), short(before), short(after), change])
        };
        COMPARED.into_iter().filter_map(row).collect()
    }
}

impl Capacity {
    pub(super) fn lines(&self) -> Vec<String> {
        let trials = self.trials.iter().map(|trial| match &trial.faults[..] {
            [] => format!("{} bots held", trial.bots),
            faults => format!("{} bots failed: {}", trial.bots, faults.join(", ")),
        });
        let bound = if self.is_lower_bound { "at least " } else { "" };
        std::iter::once(format!("Capacity: {bound}{} bots", self.bots))
            .chain(trials)
            .collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for warning in self.warnings() {
            writeln!(out, "WARNING: {warning}")?;
        }
        if let Some(capacity) = &self.capacity {
            writeln!(out, "{}", capacity.lines().join("\n  "))?;
        }
        write!(out, "{}", self.headline())?;
        let histograms = [
            (
                "move answered, ms",
                self.ack_ms.count(),
                self.ack_ms.to_string(),
            ),
            (
                "round trip, ms",
                self.rtt_ms.count(),
                self.rtt_ms.to_string(),
            ),
            (
                "snapshot gap, ms",
                self.snapshot_gap_ms.count(),
                self.snapshot_gap_ms.to_string(),
            ),
            ("join, ms", self.join_ms.count(), self.join_ms.to_string()),
            (
                "shot settled, ms",
                self.shot_ms.count(),
                self.shot_ms.to_string(),
            ),
            (
                "proxy error, m",
                self.proxy_error_m.count(),
                format!("{:.3}", self.proxy_error_m),
            ),
            (
                "proxy delay, ms",
                self.proxy_delay_ms.count(),
                self.proxy_delay_ms.to_string(),
            ),
            (
                "proxy age, ms",
                self.proxy_age_ms.count(),
                self.proxy_age_ms.to_string(),
            ),
            (
                "far proxy error, m",
                self.far_proxy_error_m.count(),
                format!("{:.3}", self.far_proxy_error_m),
            ),
            (
                "far proxy age, ms",
                self.far_proxy_age_ms.count(),
                self.far_proxy_age_ms.to_string(),
            ),
            (
                "own seat, m",
                self.own_seat_error_m.count(),
                format!("{:.3}", self.own_seat_error_m),
            ),
            (
                "proxy seat, m",
                self.proxy_seat_error_m.count(),
                format!("{:.3}", self.proxy_seat_error_m),
            ),
            (
                "zone tick, ms",
                self.servers.tick_ms.count(),
                format!("{:.2}", self.servers.tick_ms),
            ),
        ];
        let histograms = histograms
            .into_iter()
            .filter_map(|(label, count, text)| (count > 0).then_some((label, text)));
        for (label, text) in self.totals().into_iter().chain(histograms) {
            write!(out, "\n  {label:<19}{text}")?;
        }
        for verdict in &self.thresholds {
            let word = if verdict.held { "held" } else { "FAILED" };
            let value = verdict.value.map_or("not measured".into(), short);
            write!(out, "\n{word:<7}{} ({value})", verdict.threshold)?;
        }
        Ok(())
    }
}

/// A table of how `report` differs from `baseline`.
pub fn comparison(baseline: &Report, report: &Report) -> String {
    let mut table: String = baseline
        .warnings()
        .iter()
        .map(|warning| format!("WARNING, of the baseline: {warning}\n"))
        .collect();
    let header = ["", "baseline", "this run", "change"].map(String::from);
    for [name, before, after, change] in
        std::iter::once(header).chain(report.changes_from(baseline))
    {
        _ = writeln!(table, "{name:<26}{before:>12}{after:>12}{change:>10}");
    }
    table
}

/// Displays as the one-line status of a run in progress.
pub struct Progress<'a>(pub(crate) &'a Report);

impl fmt::Display for Progress<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report {
            duration_s,
            bots,
            connected,
            moves,
            corrections,
            handoffs,
            visible_mean,
            ack_ms,
            ..
        } = self.0;
        if self.0.started_unix_s.is_none() {
            return write!(out, "joining | {connected}/{bots} bots");
        }
        write!(
            out,
            "{duration_s:.0} s | {connected}/{bots} bots | {moves} moves | {corrections} corrected"
        )?;
        write!(
            out,
            " | {handoffs} handoffs | sees {visible_mean:.0} | p99 {:.0} ms",
            ack_ms.at(0.99)
        )
    }
}
