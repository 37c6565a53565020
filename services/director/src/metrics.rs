use throng_runtime::metrics::{Counter, Registry, register};

#[derive(Clone)]
pub struct Metrics {
    pub tickets: Counter,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        Self { tickets: register(registry.sub_registry_with_prefix("throng_director"), "tickets", "Tickets issued") }
    }
}
