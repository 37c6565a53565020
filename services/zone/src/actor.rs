//! The actix actor that ticks one zone.

use crate::switchboard::Switchboard;
use crate::{Inbox, Zone};
use actix::{Actor, ActorContext, AsyncContext, Context};
use std::sync::{Mutex, Weak};
use std::time::Duration;
use throng_runtime::now_us;

pub(crate) struct ZoneActor {
    pub(crate) zone: Zone,
    /// The host keeps the inbox for as long as it wants the zone run.
    pub(crate) inbox: Weak<Mutex<Inbox>>,
    pub(crate) switchboard: Switchboard,
    pub(crate) tick_us: u64,
    /// Zones tick at different moments of the period, so that their snapshots do not all reach a gateway at once.
    pub(crate) phase_us: u64,
}

impl Actor for ZoneActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.schedule(context);
    }
}

impl ZoneActor {
    /// Ticks that were missed are skipped: each applies all that has arrived, so there is nothing to catch up.
    fn schedule(&self, context: &mut Context<Self>) {
        let wait_us = self.tick_us - (now_us() + self.phase_us) % self.tick_us;
        // A timer that fires a little early must not cause a second tick for the same moment.
        let wait_us = if wait_us < self.tick_us / 20 {
            wait_us + self.tick_us
        } else {
            wait_us
        };
        context.run_later(Duration::from_micros(wait_us), Self::tick);
    }

    fn tick(&mut self, context: &mut Context<Self>) {
        let Some(inbox) = self.inbox.upgrade() else {
            return context.stop();
        };
        let started_at_us = now_us();
        let events = inbox.lock().expect("no holder panics").take();
        let output = self.zone.tick(events, now_us);
        self.switchboard
            .with_host(|host| host.ticked(now_us(), output));
        if now_us() - started_at_us < self.tick_us {
            self.schedule(context);
        } else {
            // Waiting for its moment would cost a tick that has overrun a whole period more.
            context.run_later(Duration::from_millis(1), Self::tick);
        }
    }
}
