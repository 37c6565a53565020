use throng_runtime::Tracer;
use throng_runtime::metrics::{Counter, Registry};

#[derive(Clone)]
pub struct Metrics {
    pub tickets: Counter,
    pub tracer: Tracer,
}

impl Metrics {
    pub fn register(registry: &Registry) -> Self {
        Self {
            tickets: registry.counter("throng_director_tickets", "Tickets issued"),
            tracer: registry.tracer("throng-director"),
        }
    }
}
