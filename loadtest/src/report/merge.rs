//! The reports of a run's generators are read back from JSON and merged here.

use super::schema::{FORMAT_VERSION, Part, Report};
use crate::stats::counters::{add_count, add_counts};
use anyhow::{bail, ensure};

impl Report {
    /// Adds another generator's part of the same run.
    pub fn merge(&mut self, other: Self) -> anyhow::Result<()> {
        if let Some(Part { shard, .. }) = other.parts.iter().find(|part| self.parts.contains(part))
        {
            bail!(
                "two reports are of the same bots, shard {}/{}; to compare runs, use --baseline",
                shard.number,
                shard.of
            );
        }
        self.add_measurements(&other);
        add_count(&mut self.connected, other.connected);
        add_count(&mut self.disconnects, other.disconnects);
        self.bots = self.bots.saturating_add(other.bots);
        self.duration_s = self.duration_s.max(other.duration_s);
        self.started_unix_s = [self.started_unix_s, other.started_unix_s]
            .into_iter()
            .flatten()
            .reduce(f64::min);
        self.join_ms.add(&other.join_ms);
        add_counts(&mut self.refusals, &other.refusals);
        add_counts(&mut self.failures, &other.failures);
        let own = &mut self.generator;
        let more = other.generator;
        own.threads = own.threads.saturating_add(more.threads);
        own.is_bottleneck |= more.is_bottleneck;
        own.idle_memory_mb += more.idle_memory_mb;
        own.memory_mb += more.memory_mb;
        own.strains.extend(more.strains);
        // Every generator sees the same servers.
        if other.servers.player_seconds > self.servers.player_seconds {
            self.servers = other.servers;
        }
        self.timeline.merge(other.timeline);
        self.parts.extend(other.parts);
        self.tracks.extend(other.tracks);
        self.thresholds.extend(other.thresholds);
        self.capacity = None;
        self.derive();
        Ok(())
    }

    pub fn from_json(json: serde_json::Value) -> anyhow::Result<Self> {
        ensure!(
            json["version"] == FORMAT_VERSION,
            "it is not a load report of version {FORMAT_VERSION}"
        );
        Ok(serde_json::from_value(json)?)
    }
}
