//! What waits for a zone's next tick. actix's own mailbox is not used: `do_send` ignores its capacity, and a busy
//! mailbox starves the tick's timer.

use crate::Metrics;
use crate::mirror::Publication;
use std::sync::Arc;
use throng_movement::World;
use throng_rpc::cluster::{Attach, Detach, Forward, Input, Recall};

/// Several ticks of input for the busiest zone that one core can serve.
const MAX_PACKETS: usize = 32_768;
const MAX_PUBLICATIONS: usize = 1024;
/// Only a zone that has stood still for long gets this many. Gateways then attach its characters elsewhere.
const MAX_COMMANDS: usize = 65_536;

pub enum Event {
    /// This and the next carry the time until which they allow the character to be published.
    Attach(Box<Attach>, u64),
    Input(Forward, u64),
    Recall(Recall),
    Detach(Detach),
    Ghosts(Arc<Publication>),
    Placed(Post),
    /// The zone's world, with other objects.
    World(Arc<World>),
    /// A world, with its id, that an order among the next events leads to.
    Destination(u32, Arc<World>),
}

/// What placement says of one actor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Post {
    /// This host is the one that should run it.
    pub(crate) is_here: bool,
    /// How many actors its zone should have.
    pub(crate) actors: u32,
}

impl Default for Post {
    fn default() -> Self {
        Self {
            is_here: true,
            actors: 1,
        }
    }
}

impl Event {
    /// Whether it may be shed: the client repeats its moves.
    pub(crate) fn is_packet(&self) -> bool {
        let Self::Input(forward, _) = self else {
            return false;
        };
        forward.input.as_ref().is_none_or(Input::may_be_shed)
    }
}

/// Each kind of event has a limit of its own, so that a flood of moves never crowds out a join or a handoff.
#[derive(Default)]
pub struct Inbox {
    events: Vec<Event>,
    packets: usize,
    publications: usize,
    commands: usize,
}

impl Inbox {
    pub fn push(&mut self, event: Event, metrics: &Metrics) {
        let (count, limit, what) = match &event {
            _ if event.is_packet() => (&mut self.packets, MAX_PACKETS, "input"),
            Event::Ghosts(_) => (&mut self.publications, MAX_PUBLICATIONS, "ghosts"),
            _ => (&mut self.commands, MAX_COMMANDS, "command"),
        };
        if *count < limit {
            *count += 1;
            self.events.push(event);
        } else {
            metrics.shed.add(what, 1);
        }
    }

    /// Empties it.
    pub fn take(&mut self) -> Vec<Event> {
        let events = Vec::with_capacity(self.events.len());
        std::mem::replace(
            self,
            Self {
                events,
                ..Self::default()
            },
        )
        .events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_moves_is_shed_and_counted_while_commands_get_through() {
        let (mut inbox, metrics) = (Inbox::default(), Metrics::register(&Default::default()));
        (0..150_000).for_each(|_| inbox.push(Event::Input(Forward::default(), 0), &metrics));
        inbox.push(Event::Detach(Detach::default()), &metrics);
        let events = inbox.take();
        assert!(matches!(events[MAX_PACKETS..], [Event::Detach(_)]));
        assert_eq!(metrics.shed.get("input"), 150_000 - MAX_PACKETS as u64);
        inbox.push(Event::Input(Forward::default(), 0), &metrics);
        assert_eq!(inbox.take().len(), 1);
    }
}
