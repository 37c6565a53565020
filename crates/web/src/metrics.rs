//! The metrics of a gateway's listeners for browsers.

use throng_runtime::metrics::{Counters, Gauge, MetricRegistry};

#[derive(Clone)]
pub struct Metrics {
    pub connections: Gauge,
    pub opened: Counters,
    pub closed: Counters,
    pub dropped: Counters,
}

impl Metrics {
    pub fn register(registry: &MetricRegistry) -> Self {
        let add = registry.with_prefix("throng_gateway_web_");
        Self {
            connections: add.gauge(
                "connections",
                "WebTransport and WebSocket connections, those being opened included",
            ),
            opened: add
                .counters("opened", "transport", "Connections that were opened")
                .starting_with(&["webtransport", "websocket"]),
            closed: add.counters("closed", "reason", "Connections that have ended"),
            dropped: add.counters(
                "packets_dropped",
                "reason",
                "Packets given up because they were stale or a queue was full",
            ),
        }
    }
}
