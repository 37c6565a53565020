//! A director counts its tickets and the calls of its API, and traces logins.

use throng_runtime::Tracer;
use throng_runtime::metrics::{Counter, Counters, MetricRegistry};

#[derive(Clone)]
pub struct Metrics {
    pub tickets: Counter,
    pub calls: Counters,
    pub tracer: Tracer,
}

impl Metrics {
    pub fn register(registry: &MetricRegistry) -> Self {
        Self {
            tickets: registry.counter("throng_director_tickets", "Tickets issued"),
            calls: registry.counters("throng_director_calls", "method", "Calls of the game API"),
            tracer: registry.tracer("throng-director"),
        }
    }
}
