//! The zone host's metrics. `docs/observability.md` says what each one means.

use throng_runtime::Tracer;
use throng_runtime::metrics::{Counter, Counters, Gauge, Histogram, MetricRegistry, SHORT_TIMES_S};

const DISTANCES_M: &[f64] = &[0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0];
const DEPTHS: &[f64] = &[4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16_384.0, 65_536.0];

#[derive(Clone)]
pub struct Metrics {
    pub zones: Gauge,
    pub characters: Gauge,
    pub threads: Gauge,
    pub moves: Counters,
    pub corrections: Counters,
    pub correction_meters: Histogram,
    pub forced_updates: Counter,
    pub stuck_moves: Counter,
    pub handoffs: Counters,
    pub failed_handoffs: Counter,
    pub paths: Counters,
    pub waiting_paths: Gauge,
    pub navmesh_bytes: Gauge,
    pub shed: Counters,
    pub panics: Counter,
    pub tick_seconds: Histogram,
    pub late_ticks: Counter,
    pub queue_depth: Histogram,
    pub tracer: Tracer,
}

impl Metrics {
    pub fn register(registry: &MetricRegistry) -> Self {
        let add = registry.with_prefix("throng_zone_");
        Self {
            zones: add.gauge("zones", "Zones that have an actor"),
            characters: add.gauge("characters", "Characters owned, or frozen on their way out"),
            threads: add.gauge("threads", "Threads that run zones"),
            moves: add.counters("moves", "outcome", "Moves, by what became of them"),
            corrections: add
                .counters("corrections", "reason", "Corrections of owners")
                .starting_with(&["loss", "forced_update", "budget", "effect", "position"]),
            correction_meters: add.histogram(
                "correction_meters",
                DISTANCES_M,
                "How far corrected owners were out",
            ),
            forced_updates: add.counter(
                "forced_updates",
                "Times that a silent client's character was moved",
            ),
            stuck_moves: add.counter(
                "stuck_moves",
                "Moves that began inside the level, with no way out",
            ),
            handoffs: add.counters(
                "handoffs",
                "to",
                "Characters handed to a zone on this or another host",
            ),
            failed_handoffs: add.counter(
                "failed_handoffs",
                "Handoffs that the other host refused or did not answer",
            ),
            paths: add.counters("paths", "result", "Searches for NPCs' paths"),
            waiting_paths: add.gauge("waiting_paths", "Searches that wait for tiles to be baked"),
            navmesh_bytes: add.gauge("navmesh_bytes", "The memory of the baked navmesh tiles"),
            shed: add
                .counters(
                    "shed",
                    "what",
                    "Work given up because it was unusable or a queue was full",
                )
                .starting_with(&["input"]),
            panics: add.counter(
                "panics",
                "Panics that cost a character or a zone a failover",
            ),
            tick_seconds: add.histogram("tick_seconds", SHORT_TIMES_S, "How long ticks take"),
            late_ticks: add.counter(
                "late_ticks",
                "Ticks that began over half a period late, or shed input",
            ),
            queue_depth: add.histogram(
                "queue_depth",
                DEPTHS,
                "Events that were waiting when a tick began",
            ),
            tracer: registry.tracer("throng-zone"),
        }
    }
}
