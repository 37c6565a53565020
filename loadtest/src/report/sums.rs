//! How a report grows during a run, and how the reports of several generators become one.

use super::{Capacity, Cheating, FORMAT_VERSION, Generator, Part, Report, Servers, Trial};
use crate::Options;
use crate::cheat::Trick;
use crate::tally::{Measures, Roll};
use anyhow::{bail, ensure};
use std::collections::BTreeMap;
use throng_rpc::v1::WorldInfo;
use throng_runtime::usage;

/// Past these, the figures say more of the generator than of the cluster.
const MAX_LATE_SHARE: f64 = 0.01;
const MAX_DROPPED_SHARE: f64 = 0.001;
const MAX_BUSY_SHARE: f64 = 0.9;

pub(crate) fn add_counts(sums: &mut BTreeMap<String, u64>, more: &BTreeMap<String, u64>) {
    more.iter()
        .for_each(|(name, &count)| add([(sums.entry(name.clone()).or_default(), count)]));
}

fn add<const N: usize>(pairs: [(&mut u64, u64); N]) {
    pairs
        .into_iter()
        .for_each(|(sum, more)| *sum = sum.saturating_add(more));
}

pub(super) fn ratio(amount: f64, of: f64) -> f64 {
    if of > 0.0 { amount / of } else { 0.0 }
}

fn memory_mb() -> f64 {
    usage().resident_bytes as f64 / 1e6
}

impl From<&Measures> for Report {
    fn from(measures: &Measures) -> Self {
        let Measures {
            moves,
            riding_moves,
            traced_moves,
            handoffs,
            resumes,
            respawns,
            rollback_m_max,
            snapshots,
            ..
        } = *measures;
        let Measures {
            down_bytes,
            up_bytes,
            packets_sent,
            socket_drops,
            late_frames,
            ..
        } = *measures;
        let Measures {
            corrections,
            cheating,
            shots,
            shot_ms,
            lateness_ms,
            ack_ms,
            rtt_ms,
            snapshot_gap_ms,
            proxy_error_m,
            proxy_delay_ms,
            ..
        } = measures.clone();
        let cpu_seconds = measures.busy_us as f64 / 1e6;
        Self {
            bot_seconds: measures.played_us as f64 / 1e6,
            visible_sum: measures.visible,
            corrections_by_reason: corrections,
            generator: Generator {
                cpu_seconds,
                late_frames,
                lateness_ms,
                socket_drops,
                packets_sent,
                ..Generator::default()
            },
            moves,
            riding_moves,
            traced_moves,
            handoffs,
            resumes,
            respawns,
            rollback_m_max,
            snapshots,
            down_bytes,
            up_bytes,
            cheating,
            shots,
            shot_ms,
            ack_ms,
            rtt_ms,
            snapshot_gap_ms,
            proxy_error_m,
            proxy_delay_ms,
            ..Self::default()
        }
    }
}

impl Report {
    pub(crate) fn of(options: &Options) -> Self {
        Self {
            version: FORMAT_VERSION,
            scenario: options.plan.describe(),
            parts: vec![Part {
                first_character: options.first_character,
                shard: options.shard,
            }],
            bots: options.shard.part_of(options.plan.peak()),
            generator: Generator {
                threads: options.threads.get(),
                ..Generator::default()
            },
            ..Self::default()
        }
    }

    /// Call it once the world is loaded.
    pub(crate) fn begin(&mut self, info: &WorldInfo) {
        (self.zone_size_m, self.generator.idle_memory_mb) = (info.zone_size_m, memory_mb());
    }

    fn take_roll(
        &mut self,
        Roll {
            playing,
            disconnects,
            join_ms,
            refusals,
            failures,
            tracks,
        }: Roll,
    ) {
        (self.connected, self.disconnects, self.join_ms) = (playing, disconnects, join_ms);
        (self.refusals, self.failures, self.tracks) = (refusals, failures, tracks);
    }

    /// Takes the last `seconds`.
    pub(crate) fn sample(
        &mut self,
        seconds: f64,
        roll: Roll,
        measures: &[Measures],
        servers: Servers,
    ) {
        self.take_roll(roll);
        self.generator.memory_mb = self.generator.memory_mb.max(memory_mb());
        if let Some(started_unix_s) = self.started_unix_s {
            let mut lately = Self {
                duration_s: seconds,
                connected: self.connected,
                ..Self::default()
            };
            measures
                .iter()
                .for_each(|more| lately.add_measures(&more.into()));
            self.add_measures(&lately);
            self.duration_s += seconds;
            if servers.processes > 0 {
                self.servers.extend(&servers);
                lately.servers = servers;
            }
            lately.derive();
            self.timeline
                .push(started_unix_s + self.duration_s, &lately);
        }
        self.derive();
        self.generator.strains = self.strains();
        self.generator.is_bottleneck = !self.generator.strains.is_empty();
    }

    /// Takes what the bots found as they logged out.
    pub(crate) fn end(&mut self, mut roll: Roll, measures: &[Measures]) {
        roll.tracks.sort_by_key(|track| track.character);
        self.sample(0.0, roll, measures, Servers::default());
    }

    pub(crate) fn with_trials(self, trials: Vec<Trial>) -> Self {
        let bots = trials
            .iter()
            .filter(|trial| trial.faults.is_empty())
            .map(|trial| trial.bots)
            .max()
            .unwrap_or(0);
        let first_failed = trials
            .iter()
            .filter(|trial| !trial.faults.is_empty())
            .min_by_key(|trial| trial.bots);
        let is_lower_bound = first_failed.is_none_or(|trial| trial.was_generator_limited);
        Self {
            capacity: Some(Capacity {
                bots,
                is_lower_bound,
                trials,
            }),
            ..self
        }
    }

    fn add_measures(&mut self, more: &Self) {
        add([
            (&mut self.moves, more.moves),
            (&mut self.riding_moves, more.riding_moves),
            (&mut self.traced_moves, more.traced_moves),
            (&mut self.handoffs, more.handoffs),
            (&mut self.resumes, more.resumes),
            (&mut self.respawns, more.respawns),
            (&mut self.snapshots, more.snapshots),
            (&mut self.visible_sum, more.visible_sum),
            (&mut self.down_bytes, more.down_bytes),
            (&mut self.up_bytes, more.up_bytes),
            (&mut self.generator.late_frames, more.generator.late_frames),
            (
                &mut self.generator.socket_drops,
                more.generator.socket_drops,
            ),
            (
                &mut self.generator.packets_sent,
                more.generator.packets_sent,
            ),
        ]);
        self.bot_seconds += more.bot_seconds;
        self.generator.cpu_seconds += more.generator.cpu_seconds;
        self.rollback_m_max = self.rollback_m_max.max(more.rollback_m_max);
        add_counts(&mut self.corrections_by_reason, &more.corrections_by_reason);
        self.generator.lateness_ms.add(&more.generator.lateness_ms);
        add_counts(&mut self.shots, &more.shots);
        self.shot_ms.add(&more.shot_ms);
        self.ack_ms.add(&more.ack_ms);
        self.rtt_ms.add(&more.rtt_ms);
        self.snapshot_gap_ms.add(&more.snapshot_gap_ms);
        self.proxy_error_m.add(&more.proxy_error_m);
        self.proxy_delay_ms.add(&more.proxy_delay_ms);
        for (
            trick,
            &Cheating {
                distance_m,
                seconds,
                corrections,
                ..
            },
        ) in &more.cheating
        {
            let sum = self.cheating.entry(trick.clone()).or_default();
            (sum.distance_m, sum.seconds) = (sum.distance_m + distance_m, sum.seconds + seconds);
            add([(&mut sum.corrections, corrections)]);
        }
    }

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
        self.add_measures(&other);
        add([
            (&mut self.connected, other.connected),
            (&mut self.disconnects, other.disconnects),
        ]);
        (self.bots, self.duration_s) = (
            self.bots.saturating_add(other.bots),
            self.duration_s.max(other.duration_s),
        );
        self.started_unix_s = [self.started_unix_s, other.started_unix_s]
            .into_iter()
            .flatten()
            .reduce(f64::min);
        self.join_ms.add(&other.join_ms);
        add_counts(&mut self.refusals, &other.refusals);
        add_counts(&mut self.failures, &other.failures);
        let (own, more) = (&mut self.generator, other.generator);
        (own.threads, own.is_bottleneck) = (
            own.threads.saturating_add(more.threads),
            own.is_bottleneck || more.is_bottleneck,
        );
        (own.idle_memory_mb, own.memory_mb) = (
            own.idle_memory_mb + more.idle_memory_mb,
            own.memory_mb + more.memory_mb,
        );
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

    pub(super) fn derive(&mut self) {
        let total = |counts: &BTreeMap<String, u64>| {
            counts
                .values()
                .fold(0, |sum: u64, &count| sum.saturating_add(count))
        };
        (self.joins, self.refused, self.corrections) = (
            self.join_ms.count(),
            total(&self.refusals),
            total(&self.corrections_by_reason),
        );
        self.visible_mean = ratio(self.visible_sum as f64, self.snapshots as f64);
        [
            self.down_bytes_per_s,
            self.up_bytes_per_s,
            self.generator.packets_per_bot_s,
        ] = [self.down_bytes, self.up_bytes, self.generator.packets_sent]
            .map(|count| ratio(count as f64, self.bot_seconds));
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
            .get(Trick::HONEST)
            .map_or(0.0, |honest| ratio(honest.distance_m, honest.seconds));
        for cheating in self.cheating.values_mut() {
            cheating.speed_m_s = ratio(cheating.distance_m, cheating.seconds);
            cheating.gain = ratio(cheating.speed_m_s - honest_m_s, honest_m_s);
        }
    }

    fn strains(&self) -> Vec<String> {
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

impl Servers {
    fn extend(&mut self, later: &Self) {
        self.seconds += later.seconds;
        self.cpu_seconds += later.cpu_seconds;
        self.player_seconds += later.player_seconds;
        (self.processes, self.memory_mb) = (
            self.processes.max(later.processes),
            self.memory_mb.max(later.memory_mb),
        );
        self.tick_ms.add(&later.tick_ms);
    }
}
