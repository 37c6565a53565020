//! A [`ZoneActor`] stands in for the actix actor of one zone. It handles its messages in order, and
//! each keeps it busy for as long as [`ZoneTiming`] says.

use crate::meter::Meter;
use std::collections::VecDeque;
use throng_domain::{Duration, WorldTime, ZoneId, micros};
use throng_zone::{Metrics, TickOutput, ZONE_MAILBOX_CAPACITY, Zone, ZoneMessage};

/// How slow zones are, on every host.
#[derive(Default)]
pub struct ZoneTiming {
    /// What work costs. A zone reads the clock once for every 64 inputs, and at the end of a tick.
    pub us_per_clock_read: u64,
    /// This zone handles no message, and so does not tick.
    pub stalled_zone: Option<ZoneId>,
    /// The longest time that any zone has taken from the start of one tick to the next.
    pub longest_tick_gap_us: u64,
}

pub(crate) struct ZoneActor {
    id: ZoneId,
    pub(super) zone: Zone,
    pub(super) mailbox: VecDeque<ZoneMessage>,
    /// The actor handles nothing until its `HostWork::ResumeZone` comes.
    pub(super) is_busy: bool,
    /// The output of a tick whose time has not yet passed.
    pub(super) output: Option<TickOutput>,
    last_tick_at: Option<WorldTime>,
}

impl ZoneActor {
    pub(super) fn new(id: ZoneId, zone: Zone) -> Self {
        Self {
            id,
            zone,
            mailbox: VecDeque::new(),
            is_busy: false,
            output: None,
            last_tick_at: None,
        }
    }

    /// Adds a message to the mailbox, which has the same bound as a real one.
    pub(super) fn send(&mut self, message: ZoneMessage, metrics: &Metrics) {
        let ignores_bound = matches!(message, ZoneMessage::Tick(_) | ZoneMessage::Inputs(_));
        if ignores_bound || self.mailbox.len() < ZONE_MAILBOX_CAPACITY {
            self.mailbox.push_back(message);
        } else {
            metrics.shed.add("command", 1);
        }
    }

    /// Handles one message, and returns the simulated time that this takes.
    pub(super) fn handle(
        &mut self,
        now: WorldTime,
        message: ZoneMessage,
        timing: &mut ZoneTiming,
        meter: &mut Meter,
    ) -> Duration {
        let is_tick = matches!(message, ZoneMessage::Tick(_));
        // Every handler reads the clock at its start and its end. Only a tick pays for the latter.
        let free_reads = if is_tick { 1 } else { 2 };
        let mut reads = 0u64;
        let mut spent = Duration::ZERO;
        let clock = &mut || {
            reads += 1;
            spent =
                Duration::from_micros(reads.saturating_sub(free_reads) * timing.us_per_clock_read);
            now + spent
        };
        meter.time_zone(self.id, is_tick, || match message {
            ZoneMessage::Tick(tick) => self.output = Some(self.zone.tick(clock, tick)),
            ZoneMessage::Inputs(inputs) => self.zone.inputs(clock, inputs),
            ZoneMessage::Command(command) => self.zone.command(clock, command),
            ZoneMessage::Attach(attach) => self.zone.attach(clock, attach),
            ZoneMessage::Detach(detach) => self.zone.detach(clock, detach),
            ZoneMessage::Recall(recall) => self.zone.recall(clock, recall),
            ZoneMessage::SetWorld(world) => self.zone.set_world(clock, world),
            ZoneMessage::SetPlacement(placement) => self.zone.set_placement(clock, placement),
        });
        if self.zone.has_panicked() {
            self.zone.restart();
        }
        if is_tick {
            let gap_us = micros(now - self.last_tick_at.unwrap_or(now));
            timing.longest_tick_gap_us = timing.longest_tick_gap_us.max(gap_us);
            self.last_tick_at = Some(now);
        }
        spent
    }
}
