//! A report grows here during a run, by one sample of the bots' stats each second.

use super::derived::ratio;
use super::schema::{Capacity, FORMAT_VERSION, Generator, Part, Report, Servers, Trial};
use super::timeline::Point;
use crate::stats::counters::{Measurements, SessionStats, add_count, add_counts};
use throng_rpc::v1::WorldInfo;
use throng_runtime::usage;

/// A shorter sample has too little in it for a point of the timeline.
const MIN_POINT_SECONDS: f64 = 0.5;

fn memory_mb() -> f64 {
    usage().resident_bytes as f64 / 1e6
}

impl From<&Measurements> for Report {
    fn from(measurements: &Measurements) -> Self {
        Self {
            bot_seconds: measurements.played_us as f64 / 1e6,
            visible_sum: measurements.visible,
            corrections_by_reason: measurements.corrections.clone(),
            generator: Generator {
                cpu_seconds: measurements.busy_us as f64 / 1e6,
                late_frames: measurements.late_frames,
                socket_drops: measurements.socket_drops,
                packets_sent: measurements.packets_sent,
                lateness_ms: measurements.lateness_ms.clone(),
                ..Generator::default()
            },
            moves: measurements.moves,
            riding_moves: measurements.riding_moves,
            traced_moves: measurements.traced_moves,
            handoffs: measurements.handoffs,
            resumes: measurements.resumes,
            respawns: measurements.respawns,
            rollback_m_max: measurements.rollback_m_max,
            snapshots: measurements.snapshots,
            disappearances: measurements.disappearances,
            down_bytes: measurements.down_bytes,
            up_bytes: measurements.up_bytes,
            cheating: measurements.cheating.clone(),
            shots: measurements.shots.clone(),
            shot_ms: measurements.shot_ms.clone(),
            ack_ms: measurements.ack_ms.clone(),
            rtt_ms: measurements.rtt_ms.clone(),
            snapshot_gap_ms: measurements.snapshot_gap_ms.clone(),
            proxy_error_m: measurements.proxy_error_m.clone(),
            proxy_delay_ms: measurements.proxy_delay_ms.clone(),
            proxy_age_ms: measurements.proxy_age_ms.clone(),
            far_proxy_error_m: measurements.far_proxy_error_m.clone(),
            far_proxy_age_ms: measurements.far_proxy_age_ms.clone(),
            own_seat_error_m: measurements.own_seat_error_m.clone(),
            proxy_seat_error_m: measurements.proxy_seat_error_m.clone(),
            ..Self::default()
        }
    }
}

impl Report {
    pub(crate) fn new(scenario: String, part: Part, bots: usize, threads: usize) -> Self {
        Self {
            version: FORMAT_VERSION,
            scenario,
            parts: vec![part],
            bots,
            generator: Generator {
                threads,
                ..Generator::default()
            },
            ..Self::default()
        }
    }

    /// Call this once the world is loaded, and before any bot joins.
    pub(crate) fn begin(&mut self, info: &WorldInfo) {
        self.zone_size_m = info.zone_size_m;
        self.generator.idle_memory_mb = memory_mb();
    }

    fn set_sessions(&mut self, sessions: SessionStats) {
        self.connected = sessions.playing;
        self.disconnects = sessions.disconnects;
        self.join_ms = sessions.join_ms;
        self.refusals = sessions.refusals;
        self.failures = sessions.failures;
        self.tracks = sessions.tracks;
    }

    /// Adds the last `seconds`. Until measuring starts, only logins and memory count.
    pub(crate) fn sample(
        &mut self,
        seconds: f64,
        sessions: SessionStats,
        measurements: &[Measurements],
        servers: Servers,
    ) {
        self.set_sessions(sessions);
        self.generator.memory_mb = self.generator.memory_mb.max(memory_mb());
        if let Some(started_unix_s) = self.started_unix_s {
            let mut interval = Self {
                duration_s: seconds,
                connected: self.connected,
                ..Self::default()
            };
            for more in measurements {
                interval.add_measurements(&more.into());
            }
            self.add_measurements(&interval);
            self.duration_s += seconds;
            if servers.processes > 0 {
                self.servers.extend(&servers);
                interval.servers = servers;
            }
            interval.derive();
            if seconds >= MIN_POINT_SECONDS {
                let unix_s = started_unix_s + self.duration_s;
                self.timeline.push(unix_s, interval.timeline_point());
            }
        }
        self.derive();
        self.generator.strains = self.bottleneck_reasons();
        self.generator.is_bottleneck = !self.generator.strains.is_empty();
    }

    /// Adds what the bots measured as they logged out.
    pub(crate) fn end(&mut self, mut sessions: SessionStats, measurements: &[Measurements]) {
        sessions.tracks.sort_by_key(|track| track.character);
        self.sample(0.0, sessions, measurements, Servers::default());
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

    pub(super) fn add_measurements(&mut self, more: &Self) {
        add_count(&mut self.moves, more.moves);
        add_count(&mut self.riding_moves, more.riding_moves);
        add_count(&mut self.traced_moves, more.traced_moves);
        add_count(&mut self.handoffs, more.handoffs);
        add_count(&mut self.resumes, more.resumes);
        add_count(&mut self.respawns, more.respawns);
        add_count(&mut self.snapshots, more.snapshots);
        add_count(&mut self.visible_sum, more.visible_sum);
        add_count(&mut self.disappearances, more.disappearances);
        add_count(&mut self.down_bytes, more.down_bytes);
        add_count(&mut self.up_bytes, more.up_bytes);
        add_count(&mut self.generator.late_frames, more.generator.late_frames);
        add_count(
            &mut self.generator.socket_drops,
            more.generator.socket_drops,
        );
        add_count(
            &mut self.generator.packets_sent,
            more.generator.packets_sent,
        );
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
        self.proxy_age_ms.add(&more.proxy_age_ms);
        self.far_proxy_error_m.add(&more.far_proxy_error_m);
        self.far_proxy_age_ms.add(&more.far_proxy_age_ms);
        self.own_seat_error_m.add(&more.own_seat_error_m);
        self.proxy_seat_error_m.add(&more.proxy_seat_error_m);
        for (kind, cheating) in &more.cheating {
            let sum = self.cheating.entry(kind.clone()).or_default();
            sum.distance_m += cheating.distance_m;
            sum.seconds += cheating.seconds;
            add_count(&mut sum.corrections, cheating.corrections);
        }
    }

    /// The timeline's figures for a report that covers one sample.
    pub(super) fn timeline_point(&self) -> Point {
        let figures = [
            ("connected", self.connected as f64),
            (
                "corrections_per_s",
                ratio(self.corrections as f64, self.duration_s),
            ),
            (
                "handoffs_per_s",
                ratio(self.handoffs as f64, self.duration_s),
            ),
            ("ack_ms_p50", self.ack_ms.at(0.5)),
            ("ack_ms_p99", self.ack_ms.at(0.99)),
            ("snapshot_gap_ms_max", self.snapshot_gap_ms.at(1.0)),
            ("down_kb_per_s", self.down_bytes_per_s / 1e3),
            ("up_kb_per_s", self.up_bytes_per_s / 1e3),
            ("generator_cores", self.generator.cores),
            ("server_cores", self.servers.cores),
            ("server_memory_mb", self.servers.memory_mb),
            ("tick_ms_p50", self.servers.tick_ms.at(0.5)),
            ("tick_ms_p99", self.servers.tick_ms.at(0.99)),
        ];
        figures
            .map(|(name, value)| (name.to_owned(), (value * 1e3).round() / 1e3))
            .into()
    }
}

impl Servers {
    fn extend(&mut self, later: &Self) {
        self.seconds += later.seconds;
        self.cpu_seconds += later.cpu_seconds;
        self.player_seconds += later.player_seconds;
        self.processes = self.processes.max(later.processes);
        self.memory_mb = self.memory_mb.max(later.memory_mb);
        self.tick_ms.add(&later.tick_ms);
    }
}
