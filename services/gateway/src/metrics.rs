use throng_runtime::metrics::{Counter, Counters, Gauge, Registry, register};

#[derive(Clone)]
pub struct Metrics {
    pub players: Gauge,
    pub logins: Counter,
    pub resumes: Counter,
    pub handoffs: Counter,
    pub failovers: Counter,
    pub sessions_ended: Counters,
    pub datagrams_dropped: Counters,
    pub shed: Counters,
    pub received_bytes: Counter,
    pub sent_bytes: Counter,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let registry = registry.sub_registry_with_prefix("throng_gateway");
        Self {
            players: register(registry, "players", "Characters whose session this gateway holds"),
            logins: register(registry, "logins", "Sessions begun"),
            resumes: register(registry, "resumes", "Sessions continued from another connection"),
            handoffs: register(registry, "handoffs", "Characters attached to a host that claimed them"),
            failovers: register(
                registry,
                "failovers",
                "Characters attached anew because their host closed or fell silent",
            ),
            sessions_ended: Counters::register(registry, "sessions_ended", "reason", "Sessions ended or refused"),
            datagrams_dropped: Counters::register(registry, "datagrams_dropped", "reason", "Datagrams ignored"),
            shed: Counters::register(
                registry,
                "shed",
                "what",
                "Work given up because it was stale or a queue was full",
            ),
            received_bytes: register(registry, "received_bytes", "UDP payload received"),
            sent_bytes: register(registry, "sent_bytes", "UDP payload sent"),
        }
    }
}
