//! The receiving half of [`Client`]: it applies the gateway's snapshots and control messages.

use super::Client;
use crate::event::Event;
use crate::gateway_connection::Received;
use crate::owner::{Owner, is_drawable};
use crate::proxy_table::SnapshotOrder;
use std::net::SocketAddr;
use throng_movement::{MAX_OBJECT_ID, Object, World, angle_rad};
use throng_netcode::{ClientMessage, Dropped, GatewayMessage, PROTOCOL_VERSION, Transmit};
use throng_protocol::{Correction, Malformed, Reply, ScheduledEffect, read_snapshot};

/// A relocation waits this long at most for the doors and platforms at its end. The owner keeps its
/// unanswered moves for longer.
const MAX_OBJECT_WAIT_US: u64 = 2_000_000;

impl Client {
    /// Handles one datagram. An error says why it was ignored, and is no reason to stop.
    pub fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        let gateway = self.gateway.as_mut().ok_or(Dropped::UnknownSender)?;
        let received = gateway.receive(now_us, from, datagram, transmit)?;
        self.character = gateway.character;
        for message in std::mem::take(&mut gateway.game_inbox) {
            self.read_message(message);
        }
        match received {
            Received::Nothing => {}
            Received::Snapshot(snapshot) => self
                .read_snapshot(now_us, snapshot, false)
                .or(Err(Dropped::Malformed))?,
            Received::FirstSnapshot(snapshot) => self
                .read_snapshot(now_us, snapshot, true)
                .or(Err(Dropped::Malformed))?,
            Received::Pages(pages) => self.read_pages(pages).or(Err(Dropped::Malformed))?,
            Received::Chunk(chunk) => self.fetcher.receive(now_us, chunk),
            Received::Measured(quality) => self.events.push(Event::LinkMeasured(quality)),
            Received::Ended(reason) => self.close(now_us, reason, transmit),
        }
        self.greet_if_due(now_us, transmit);
        Ok(())
    }

    fn read_message(&mut self, message: GatewayMessage) {
        match message {
            GatewayMessage::GameMessages(messages) => {
                self.messages.receive(messages, &mut self.events)
            }
            GatewayMessage::Level(schedule) => self.read_schedule(schedule),
            GatewayMessage::Pages {
                max_visible,
                view_radius_m,
            } => {
                self.pages.max_visible = max_visible;
                self.pages.view_radius_m = view_radius_m;
            }
            GatewayMessage::ActionsTaken(number) => self.actions.acknowledge(number),
            GatewayMessage::Objects {
                world,
                objects,
                is_complete,
            } => self.read_objects(world, objects, is_complete),
            _ => {}
        }
    }

    fn read_objects(&mut self, world: u32, objects: Vec<(u32, Vec<u8>)>, is_complete: bool) {
        self.levels.expect_objects_of(world);
        for (id, bytes) in objects {
            self.set_object(id, Object::decode(&bytes).unwrap_or_default());
        }
        if is_complete {
            for id in self.levels.take_unconfirmed() {
                self.set_object(id, Object::default());
            }
        }
        if let Some(owner) = &mut self.owner {
            owner.set_world(self.levels.world.clone());
        }
    }

    fn set_object(&mut self, id: u32, object: Object) {
        if id <= MAX_OBJECT_ID && self.levels.set_object(id, object) {
            self.events.push(Event::ObjectChanged { object: id });
        }
    }

    /// Sends the first message of a new connection: `Hello` on the session's first connection, and
    /// `Resume` with the unanswered moves on any later one.
    pub(super) fn greet_if_due(&mut self, now_us: u64, transmit: &mut Transmit) {
        let Some(gateway) = self
            .gateway
            .as_mut()
            .filter(|gateway| gateway.should_greet())
        else {
            return;
        };
        let world_hash = self.levels.world.hash();
        self.actions.reset_for_new_connection();
        self.levels.doubt_objects();
        let greeting = |is_resume: bool| {
            if !is_resume {
                return ClientMessage::Hello {
                    version: PROTOCOL_VERSION,
                    world_hash,
                };
            }
            let acks = self.proxies.acks_of_no_view();
            let packet = self
                .owner
                .as_mut()
                .and_then(|owner| owner.unanswered(now_us, acks, &mut self.events));
            let unanswered = packet.map(|packet| packet.encode()).unwrap_or_default();
            ClientMessage::Resume {
                version: PROTOCOL_VERSION,
                world_hash,
                unanswered,
            }
        };
        gateway.greet(now_us, greeting, transmit);
    }

    fn read_snapshot(
        &mut self,
        now_us: u64,
        snapshot: &[u8],
        ends_resume: bool,
    ) -> Result<(), Malformed> {
        let (header, entries) = read_snapshot(snapshot)?;
        if let Reply::Correction(correction) = &header.reply
            && !is_drawable(&correction.state)
        {
            return Err(Malformed);
        }
        if ends_resume {
            self.proxies.reset_for_new_connection();
            self.pages.close(&mut self.proxies.far);
        }
        let order = self.proxies.acknowledge(&header);
        if order == SnapshotOrder::Stale {
            return Ok(());
        }
        self.snapshots += 1;

        let is_new_view = order == SnapshotOrder::NewView;
        let world_us = header.anchor.stamp.time_us();
        self.world_clock.observe(now_us, world_us, is_new_view);
        self.view_clock.observe(now_us, world_us);
        self.pages.time_snapshot(now_us, world_us, is_new_view);

        if ends_resume && let Some(gateway) = &mut self.gateway {
            gateway.finish_resume();
            self.events.push(Event::Resumed);
        } else if is_new_view && self.owner.is_some() {
            self.events.push(Event::HandedOff);
        }

        self.read_reply(now_us, header.reply, header.effects);

        self.proxies.prefetch(entries.slots());
        for entry in entries {
            self.proxies.apply(entry?, &mut self.events);
        }
        let eye = self.owner.as_ref().map(|owner| owner.state().feet);
        self.proxies
            .finish_snapshot(header.coverage, world_us, eye, &mut self.events);
        Ok(())
    }

    /// Passes the authority's reply to the owner. The session's first correction creates the owner.
    fn read_reply(&mut self, now_us: u64, reply: Reply, effects: Vec<ScheduledEffect>) {
        let mut given_yaw = None;
        if let Reply::Correction(correction) = &reply {
            if !self.prepare_for(now_us, correction) {
                return;
            }
            given_yaw = correction.given_yaw.map(|yaw| (correction.id, yaw));
        } else if reply != Reply::None {
            // No correction is waiting any more.
            self.awaits_objects_since_us = None;
            self.missing_level = None;
        }
        match (&mut self.owner, reply) {
            (Some(owner), Reply::Correction(ignored)) if self.ignores_corrections => {
                let ack = ignored.after_move.map_or(Reply::None, Reply::Ack);
                owner.receive(ack, effects, &mut self.events);
            }
            (Some(owner), reply) => owner.receive(reply, effects, &mut self.events),
            (None, Reply::Correction(first)) => {
                self.owner = Some(Owner::new(self.levels.world.clone(), now_us, *first));
                self.events.push(Event::Joined);
            }
            (None, _) => {}
        }
        if let Some((_, yaw)) = given_yaw.filter(|_| given_yaw != self.turned_by) {
            self.turned_by = given_yaw;
            let yaw_rad = angle_rad(yaw);
            self.events.push(Event::Turned { yaw_rad });
        }
    }

    /// Switches to the correction's world. Returns false if the client lacks what it needs to move
    /// there, so that the correction must wait for a later snapshot.
    fn prepare_for(&mut self, now_us: u64, correction: &Correction) -> bool {
        let mut world_ref = correction.world_ref;
        // The authority trails the owner, which may have gone on to the next version already.
        let is_same_world = self.owner.is_some() && world_ref.world == self.levels.world_ref.world;
        if is_same_world && self.levels.world.version(world_ref.level_hash).is_some() {
            world_ref = self.levels.world_ref;
        }
        let Some(built) = self.levels.build(world_ref) else {
            self.missing_level = Some(world_ref);
            self.need_level(world_ref);
            return false;
        };
        if self.awaits_objects(now_us, &built, correction) {
            return false;
        }
        if world_ref != self.levels.world_ref {
            self.enter(world_ref, built);
        }
        self.missing_level = None;
        true
    }

    /// An owner that moved without the doors and platforms around it would be corrected again.
    fn awaits_objects(&mut self, now_us: u64, world: &World, correction: &Correction) -> bool {
        let is_adopted = |owner: &Owner| owner.has_adopted(correction);
        if !correction.reason.is_relocation()
            || self.owner.as_ref().is_some_and(is_adopted)
            || world.nearby_objects_checksum(&correction.state)
                == correction.nearby_objects_checksum
        {
            self.awaits_objects_since_us = None;
            return false;
        }
        now_us < *self.awaits_objects_since_us.get_or_insert(now_us) + MAX_OBJECT_WAIT_US
    }
}
