//! This file computes the report's rates and means from its counts, and decides whether the
//! generator was the bottleneck.

use super::pile::Pile;
use super::schema::{Generator, Report};
use crate::stats::counters::HONEST;
use std::collections::BTreeMap;

/// Past these, the figures say more of the generator than of the cluster.
const MAX_LATE_SHARE: f64 = 0.01;
const MAX_DROPPED_SHARE: f64 = 0.001;
const MAX_BUSY_SHARE: f64 = 0.9;

pub(super) fn ratio(amount: f64, of: f64) -> f64 {
    if of > 0.0 { amount / of } else { 0.0 }
}

impl Report {
    pub(super) fn derive(&mut self) {
        let total = |counts: &BTreeMap<String, u64>| {
            counts
                .values()
                .fold(0, |sum: u64, &count| sum.saturating_add(count))
        };
        self.joins = self.join_ms.count();
        self.refused = total(&self.refusals);
        self.corrections = total(&self.corrections_by_reason);
        self.pile = Pile::of(&self.tracks);
        self.passengers = self.tracks.iter().filter_map(|track| track.carrier).count();
        self.visible_mean = ratio(self.visible_sum as f64, self.snapshots as f64);
        let seen_at_the_end = self.tracks.iter().map(|track| track.visible);
        self.visible_least = seen_at_the_end.min().unwrap_or(0);
        self.down_bytes_per_s = ratio(self.down_bytes as f64, self.bot_seconds);
        self.up_bytes_per_s = ratio(self.up_bytes as f64, self.bot_seconds);
        self.generator.packets_per_bot_s =
            ratio(self.generator.packets_sent as f64, self.bot_seconds);
        let Self {
            generator, servers, ..
        } = self;
        generator.cores = ratio(generator.cpu_seconds, self.duration_s);
        generator.kb_per_bot = ratio(
            (generator.memory_mb - generator.idle_memory_mb).max(0.0) * 1e3,
            self.bots as f64,
        );
        servers.cores = ratio(servers.cpu_seconds, servers.seconds);
        servers.us_per_player_s = ratio(servers.cpu_seconds * 1e6, servers.player_seconds);
        let honest_m_s = self
            .cheating
            .get(HONEST)
            .map_or(0.0, |honest| ratio(honest.distance_m, honest.seconds));
        for cheating in self.cheating.values_mut() {
            cheating.speed_m_s = ratio(cheating.distance_m, cheating.seconds);
            cheating.gain = ratio(cheating.speed_m_s - honest_m_s, honest_m_s);
        }
    }

    pub(super) fn bottleneck_reasons(&self) -> Vec<String> {
        let Generator {
            late_frames,
            socket_drops,
            cores,
            threads,
            ref lateness_ms,
            ..
        } = self.generator;
        let shares = [
            (
                ratio(late_frames as f64, lateness_ms.count() as f64),
                MAX_LATE_SHARE,
                "of its frames were over a frame late",
            ),
            (
                ratio(socket_drops as f64, self.snapshots as f64),
                MAX_DROPPED_SHARE,
                "of its datagrams overflowed its sockets",
            ),
            (
                ratio(cores, threads as f64),
                MAX_BUSY_SHARE,
                "of its threads' time was busy",
            ),
        ];
        let excessive = shares.into_iter().filter(|(share, limit, _)| share > limit);
        excessive
            .map(|(share, _, what)| format!("{:.1}% {what}", 100.0 * share))
            .collect()
    }
}
