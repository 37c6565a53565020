//! The metrics that a gateway exports.

use throng_runtime::Tracer;
use throng_runtime::metrics::{
    Counter, Counters, FloatCounter, FloatGauge, Gauge, Histogram, MetricRegistry, SHORT_TIMES_S,
};

const ROUND_TRIPS_S: &[f64] = &[0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0];

#[derive(Clone)]
pub struct Metrics {
    pub players: Gauge,
    pub npcs: Gauge,
    pub max_players: Gauge,
    pub hosts: Gauge,
    pub unanswered_inputs: Gauge,
    pub logins: Counter,
    pub resumes: Counter,
    pub handoffs: Counter,
    pub failovers: Counter,
    pub streams_lost: Counters,
    pub sessions_ended: Counters,
    pub datagrams_dropped: Counters,
    pub shed: Counters,
    pub received_bytes: Counter,
    pub sent_bytes: Counter,
    pub level_bytes: Counter,
    pub page_bytes: Counter,
    pub busy_seconds: FloatCounter,
    pub clock_skew_seconds: FloatGauge,
    pub client_round_trip: Histogram,
    pub host_round_trip: Histogram,
    pub web: throng_web::Metrics,
    pub tracer: Tracer,
}

impl Metrics {
    pub fn register(registry: &MetricRegistry) -> Self {
        let add = registry.with_prefix("throng_gateway_");
        Self {
            players: add.gauge("players", "Players whose session this gateway holds"),
            npcs: add.gauge("npcs", "NPCs that this gateway holds"),
            max_players: add.gauge(
                "max_players",
                "The number of players past which logins are denied",
            ),
            hosts: add.gauge("hosts", "Zone hosts to which it has a stream"),
            unanswered_inputs: add
                .gauge("unanswered_inputs", "Inputs that wait for a zone's answer"),
            logins: add.counter("logins", "Sessions begun"),
            resumes: add.counter("resumes", "Sessions continued from another connection"),
            handoffs: add.counter(
                "handoffs",
                "Characters attached to a host that claimed them",
            ),
            failovers: add.counter(
                "failovers",
                "Characters attached anew because their host closed or fell silent",
            ),
            streams_lost: add
                .counters(
                    "streams_lost",
                    "to",
                    "Streams to other services that have ended or broken",
                )
                .starting_with(&["director", "zone_host"]),
            sessions_ended: add
                .counters("sessions_ended", "reason", "Sessions ended or refused")
                .starting_with(&[
                    "logged_out",
                    "timed_out",
                    "unavailable",
                    "overloaded",
                    "unreadable_record",
                ]),
            datagrams_dropped: add
                .counters("datagrams_dropped", "reason", "Datagrams ignored")
                .starting_with(&["malformed"]),
            shed: add
                .counters(
                    "shed",
                    "what",
                    "Work given up because it was stale or a queue was full",
                )
                .starting_with(&["input"]),
            received_bytes: add.counter("received_bytes", "Bytes of packets from clients"),
            sent_bytes: add.counter("sent_bytes", "Bytes of packets to clients"),
            level_bytes: add.counter("level_bytes", "Bytes of levels sent to clients"),
            page_bytes: add.counter(
                "page_bytes",
                "Bytes of pages of far characters sent to clients",
            ),
            busy_seconds: add.float_counter(
                "busy_seconds",
                "Mean CPU time of the threads that move its packets",
            ),
            clock_skew_seconds: add.float_gauge(
                "clock_skew_seconds",
                "How far a host's clock is from its own, at worst",
            ),
            client_round_trip: add.histogram(
                "client_round_trip_seconds",
                ROUND_TRIPS_S,
                "Pings of clients",
            ),
            host_round_trip: add.histogram(
                "host_round_trip_seconds",
                SHORT_TIMES_S,
                "Pings of zone hosts",
            ),
            web: throng_web::Metrics::register(registry),
            tracer: registry.tracer("throng-gateway"),
        }
    }
}
