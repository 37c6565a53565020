//! The meter adds up the CPU time that the servers' logic takes, for the benchmark.

use cpu_time::ThreadTime;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use throng_domain::{Role, ZoneId};

pub struct Meter {
    is_on: bool,
    /// The time in gateways, in hosts' routers, and in the director. Their calls are too short for
    /// the CPU clock, so this is wall time.
    pub gateways: Duration,
    pub routers: Duration,
    pub director: Duration,
    /// The role of the server that is being run.
    pub(crate) role: Role,
    /// The CPU time of each tick of each actor.
    pub ticks: BTreeMap<ZoneId, Vec<Duration>>,
    since_tick: BTreeMap<ZoneId, Duration>,
}

impl Meter {
    pub(crate) fn new(is_on: bool) -> Self {
        Self {
            is_on,
            gateways: Duration::ZERO,
            routers: Duration::ZERO,
            director: Duration::ZERO,
            role: Role::Unknown,
            ticks: BTreeMap::new(),
            since_tick: BTreeMap::new(),
        }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.is_on);
    }

    /// Times a call to any logic but a zone's.
    pub(crate) fn time_routing<T>(&mut self, call: impl FnOnce() -> T) -> T {
        if !self.is_on {
            return call();
        }
        let started = Instant::now();
        let result = call();
        let total = match self.role {
            Role::ZoneHost => &mut self.routers,
            Role::Director => &mut self.director,
            Role::Gateway | Role::Unknown => &mut self.gateways,
        };
        *total += started.elapsed();
        result
    }

    /// Times a zone's handling of one message. Any but a tick counts towards the zone's next tick.
    pub(crate) fn time_zone(&mut self, zone: ZoneId, is_tick: bool, call: impl FnOnce()) {
        if !self.is_on {
            call();
            return;
        }
        let started = ThreadTime::now();
        call();
        let since_tick = self.since_tick.entry(zone).or_default();
        *since_tick += started.elapsed();
        if is_tick {
            self.ticks
                .entry(zone)
                .or_default()
                .push(std::mem::take(since_tick));
        }
    }
}
