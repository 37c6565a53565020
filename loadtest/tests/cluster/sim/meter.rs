//! The CPU time that the servers' logic takes.

use cpu_time::ThreadTime;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use throng_ownership::ZoneId;

#[derive(Default)]
pub(crate) struct Meter {
    is_on: bool,
    /// Of gateways and hosts. Their calls are too short for the CPU clock, and go by the wall's.
    pub(crate) routing: Duration,
    /// Of each actor.
    pub(crate) ticks: BTreeMap<ZoneId, Vec<Duration>>,
}

impl Meter {
    pub(crate) fn new(is_on: bool) -> Self {
        Self {
            is_on,
            ..Self::default()
        }
    }

    pub(super) fn route<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let (started, result) = (self.is_on.then(Instant::now), call());
        self.routing += started.map_or(Duration::ZERO, |started| started.elapsed());
        result
    }

    pub(super) fn tick<T>(&mut self, zone: ZoneId, call: impl FnOnce() -> T) -> T {
        let (started, result) = (self.is_on.then(ThreadTime::now), call());
        started.inspect(|started| self.ticks.entry(zone).or_default().push(started.elapsed()));
        result
    }
}
