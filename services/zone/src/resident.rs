//! One character in the zone that owns it.

use crate::Terms;
use crate::events::event;
use crate::mirror::ground_point;
use crate::outbox::Outbox;
use crate::pose_clock::PoseClock;
use bytes::Bytes;
use std::collections::BTreeMap;
use std::sync::Arc;
use throng_authority::{Character, Finding, Moment, Order, Tally};
use throng_movement::{Mode, Vec3, World};
use throng_ownership::{Epoch, Record, ZoneId};
use throng_protocol::{MovePacket, Pose};
use throng_replication::{Frame, View};
use throng_rpc::cluster::input::Content;
use throng_rpc::cluster::report::Content as Report;
use throng_rpc::cluster::{Input, Receipt, Trace};
use throng_rpc::v1::Event;

pub(crate) struct Resident {
    pub(crate) id: u64,
    pub(crate) epoch: Epoch,
    pub(crate) character: Character,
    /// None for an NPC.
    pub(crate) view: Option<View>,
    /// Encoded, or none for the usual ones.
    pub(crate) appearance: Option<Arc<[u8]>>,
    /// The zone that it belongs in: this one, until it is handed off.
    pub(crate) zone: ZoneId,
    /// A frozen character is neither simulated nor published. Only a new attach thaws it.
    pub(crate) is_frozen: bool,
    /// Placement wants it on this actor and host.
    pub(crate) belongs_here: bool,
    pub(crate) attached_at_us: u64,
    /// When its gateway last sent an input, or when it froze.
    pub(crate) active_at_us: u64,
    /// Until when it may be published. Past that, its gateway may have given it another owner.
    pub(crate) leased_until_us: u64,
    /// Its gateway gets no record before that, since queries then trust this host to know where it is.
    pub(crate) has_been_published: bool,
    /// The last input applied.
    pub(crate) sequence: u64,
    /// As last published.
    pub(crate) pose: Pose,
    pub(crate) pose_clock: PoseClock,
    /// Of the moves that its next snapshot answers.
    pub(crate) traces: Vec<Trace>,
    pub(crate) outbox: Outbox,
    /// Its gateway is owed a record. An NPC sends none otherwise.
    pub(crate) has_input: bool,
    /// An NPC has changed since its last frame.
    pub(crate) has_stirred: bool,
    /// When an NPC next moves, and when it is next published in any case.
    pub(crate) move_tick: u64,
    pub(crate) refresh_tick: u64,
}

pub(crate) struct Unreadable;

impl Resident {
    /// Applies an input unless it has been applied before.
    pub(crate) fn apply(
        &mut self,
        now_us: u64,
        terms: &Terms,
        destinations: &BTreeMap<u32, Arc<World>>,
        input: Input,
        tally: &mut Tally,
    ) -> Result<Option<Finding>, Unreadable> {
        // What comes after a move to another world is for its zone there.
        if input.sequence <= self.sequence || self.has_emigrated(terms) {
            return Ok(None);
        }
        (self.sequence, self.has_input) = (input.sequence, true);
        let moment = Moment {
            session_us: input.session_us,
            world_us: now_us,
            answer_us: terms.answer_us(),
        };
        let world = &terms.world;
        if input.held_us > 0 {
            self.character.excuse(moment, input.held_us);
        }
        match input.content {
            None => self.character.wait(world, moment, tally),
            Some(Content::Packet(bytes)) => {
                let Ok(packet) = MovePacket::decode(&bytes) else {
                    // Nonsense counts as silence, or it would keep a character hanging in the air.
                    self.character.wait(world, moment, tally);
                    return Err(Unreadable);
                };
                self.view
                    .iter_mut()
                    .for_each(|view| view.acknowledge(packet.acks));
                return Ok(self.character.receive(world, &packet, moment, tally));
            }
            Some(Content::Effect(bytes)) => {
                let order = Order::decode(&bytes).or(Err(Unreadable))?;
                let refusal = match order
                    .destination()
                    .map_or(Some(world), |id| destinations.get(&id))
                {
                    Some(to) => self
                        .character
                        .obey_once(world, to, input.errand, &order, moment, tally)
                        .err(),
                    None => Some("the world that it was to go to does not exist"),
                };
                let refusal = refusal.unwrap_or_default().into();
                self.report_happenings(now_us);
                if let Some(state) = self.character.take_departure() {
                    let record = Record {
                        sequence: self.sequence - 1,
                        reports: Vec::new(),
                        ..self.record(state.into())
                    };
                    self.outbox.push(Report::Departure(record));
                }
                self.outbox.push(Report::Receipt(Receipt {
                    character: self.id,
                    errand: input.errand,
                    refusal,
                }));
                self.encode_appearance();
            }
            Some(Content::Logout(_)) => self.character.leave_triggers(),
        }
        Ok(None)
    }

    pub(crate) fn has_emigrated(&self, terms: &Terms) -> bool {
        self.character.world() != terms.info.world
    }

    pub(crate) fn encode_appearance(&mut self) {
        let appearance = self.character.appearance().encode();
        (self.appearance, self.has_stirred) =
            ((!appearance.is_empty()).then(|| appearance.into()), true);
    }

    /// Call it before its record is made, so that no state leaves without the events that led to it.
    pub(crate) fn report_happenings(&mut self, now_us: u64) {
        for (happening, feet) in self.character.take_happenings() {
            let is_npc = self.view.is_none();
            let about = Event {
                character_id: self.id,
                world: self.zone.world,
                time_us: now_us,
                is_npc,
                ..Event::default()
            };
            self.outbox
                .push(Report::Event(event(happening, feet, about)));
        }
    }

    pub(crate) fn freeze(&mut self, now_us: u64) {
        (self.is_frozen, self.active_at_us) = (true, now_us);
    }

    /// The view time at which watchers should draw its present state.
    fn pose_time_us(&mut self, now_us: u64) -> u64 {
        let state = self.character.state();
        if self.view.is_some() {
            return self
                .pose_clock
                .time_us(now_us, self.character.move_clock_us(), state);
        }
        // An NPC at rest is not stepped, so its state's time stands still.
        let is_at_rest = state.velocity == Vec3::ZERO && state.mode != Mode::Falling;
        if is_at_rest {
            now_us
        } else {
            state.time_us.max(self.pose.stamp.time_us())
        }
    }

    /// Its frame for this tick, and the ground point of the one before.
    pub(crate) fn publish(
        &mut self,
        now_us: u64,
        world: &World,
        is_gone: bool,
    ) -> (Frame, [f64; 2]) {
        let before = self.pose;
        if !is_gone {
            let time_us = self.pose_time_us(now_us);
            self.pose = Pose::at(self.character.state(), world, time_us);
        }
        let mut frame = Frame::new(self.id, self.epoch, self.pose, is_gone);
        frame.appearance.clone_from(&self.appearance);
        (frame, ground_point(&before))
    }

    /// `state` is what the character saved.
    pub(crate) fn record(&self, state: Bytes) -> Record {
        Record {
            character: self.id,
            epoch: Some(self.epoch),
            zone: Some(self.zone),
            sequence: self.sequence,
            state,
            has_ended: false,
            pose_time_us: self.pose_clock.last_time_us(),
            report_count: self.outbox.count(),
            reports: self.outbox.unacknowledged(),
        }
    }
}
