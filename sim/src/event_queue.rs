//! The event queue holds all that is due to happen, and its time is the simulation's true clock.

use crate::event::Event;
use std::collections::BTreeMap;
use throng_domain::{Duration, WorldTime};

pub(crate) struct EventQueue {
    now: WorldTime,
    /// Sorted by time and then by the order of scheduling, which keeps each stream in order.
    events: BTreeMap<(WorldTime, u64), Event>,
    scheduled: u64,
}

impl EventQueue {
    pub(crate) fn starting_at(now: WorldTime) -> Self {
        Self {
            now,
            events: BTreeMap::new(),
            scheduled: 0,
        }
    }

    pub(crate) fn now(&self) -> WorldTime {
        self.now
    }

    pub(crate) fn schedule(&mut self, delay: Duration, event: Event) {
        self.scheduled += 1;
        self.events
            .insert((self.now + delay, self.scheduled), event);
    }

    /// Moves the clock to the next event, or to `deadline` if that comes first.
    pub(crate) fn next_until(&mut self, deadline: WorldTime) -> Option<Event> {
        match self.events.first_entry() {
            Some(next) if next.key().0 <= deadline => {
                self.now = next.key().0;
                Some(next.remove())
            }
            _ => {
                self.now = deadline;
                None
            }
        }
    }
}
