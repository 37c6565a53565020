use throng_runtime::metrics::{Counter, Counters, Gauge, Registry, register};

#[derive(Clone)]
pub struct Metrics {
    pub zones: Gauge,
    pub characters: Gauge,
    pub moves: Counters,
    pub corrections: Counters,
    pub forced_updates: Counter,
    pub stuck_moves: Counter,
    pub handoffs: Counters,
    pub shed: Counters,
    pub panics: Counter,
    pub ticks: Counter,
    pub tick_microseconds: Counter,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let registry = registry.sub_registry_with_prefix("throng_zone");
        Self {
            zones: register(registry, "zones", "Zones that have an actor"),
            characters: register(registry, "characters", "Characters owned, or frozen on their way out"),
            moves: Counters::register(registry, "moves", "outcome", "Moves, by what became of them"),
            corrections: Counters::register(registry, "corrections", "reason", "Corrections of owners"),
            forced_updates: register(registry, "forced_updates", "Times that a silent client's character was moved"),
            stuck_moves: register(registry, "stuck_moves", "Moves that began inside the level, with no way out"),
            handoffs: Counters::register(
                registry,
                "handoffs",
                "to",
                "Characters handed to a zone on this or another host",
            ),
            shed: Counters::register(
                registry,
                "shed",
                "what",
                "Work given up because it was unusable or a queue was full",
            ),
            panics: register(registry, "panics", "Panics that cost a character or a zone a failover"),
            ticks: register(registry, "ticks", "Ticks of all zones"),
            tick_microseconds: register(registry, "tick_microseconds", "Time spent in ticks"),
        }
    }
}
