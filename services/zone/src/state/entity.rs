//! An entity: one character, with all that its zone keeps about it besides its simulation.

use super::far_poses::{FarPose, FarSchedule};
use super::outbox::Outbox;
use super::pose_clock::PoseClock;
use super::publication::{PublishedPose, ground_point};
use bytes::Bytes;
use std::sync::Arc;
use throng_authority::{Body, Character};
use throng_domain::messages::Attach;
use throng_domain::{
    ASLEEP_HEARTBEAT, CharacterId, Duration, Epoch, Event, Record, Report, Trace, WorldId,
    WorldTime, ZoneId,
};
use throng_movement::{Mode, Vec3, World};
use throng_protocol::{Appearance, Pose};
use throng_replication::{PackedPose, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Active,
    /// This tick sends the character's last snapshot, and starts its handoff.
    Leaving,
    /// The handoff has begun. The character is neither simulated nor published, and only a new
    /// attach would bring it back.
    Frozen,
}

/// `repr(C)` keeps the small fields together, which every stage reads, ahead of the large ones.
#[repr(C)]
pub(crate) struct Entity {
    pub(crate) id: CharacterId,
    pub(crate) status: Status,
    is_npc: bool,
    is_body: bool,
    is_seated: bool,
    /// [`FarSchedule::has_audience`], kept among the fields that every tick reads.
    is_seen_from_afar: bool,
    /// Placement wants the character on this actor and this host.
    pub(crate) belongs_here: bool,
    pub(crate) has_been_published: bool,
    /// The last packed pose was withheld for lack of a lease.
    pub(crate) is_withheld: bool,
    /// An input has been applied since the gateway's last record.
    pub(crate) has_new_input: bool,
    /// The character has changed since its last packed pose. Only an NPC's packed poses wait for
    /// that.
    pub(crate) has_changed: bool,
    /// When the gateway last sent an input, or when the character froze.
    pub(crate) active_at: WorldTime,
    /// The character may be published until this time.
    pub(crate) leased_until: WorldTime,
    pub(crate) attached_at: WorldTime,
    /// When a player's gateway next gets an update of its record.
    pub(crate) record_due_at: WorldTime,
    /// When an NPC next moves.
    pub(crate) next_move_tick: u64,
    /// When an NPC is next published even if it has not changed.
    pub(crate) next_refresh_tick: u64,
    /// The last input that was applied.
    pub(crate) sequence: u64,
    pub(crate) epoch: Epoch,
    /// The zone that the character belongs in: this one, until its handoff.
    pub(crate) zone: ZoneId,
    /// The world of the zone that holds this entity.
    attached_in: WorldId,
    /// The last pose that was published.
    pub(crate) pose: Pose,
    pose_clock: PoseClock,
    /// The encoded appearance, or None for the default one.
    appearance: Option<Arc<[u8]>>,
    /// The traces of the moves that the next snapshot answers.
    pub(crate) traces: Vec<Trace>,
    pub(crate) outbox: Outbox,
    /// What the player is being told about others. None for an NPC.
    pub(crate) view: Option<View>,
    pub(crate) character: Character,
    far_schedule: FarSchedule,
}

impl Entity {
    /// `character` was loaded from the attach's record.
    pub(crate) fn new(
        now: WorldTime,
        zone: ZoneId,
        world: &World,
        attach: &Attach,
        character: Character,
    ) -> Self {
        let record = &attach.record;
        let is_npc = character.appearance().is_npc;
        let view_number = attach.epoch.hop as u8;
        let view = if is_npc {
            None
        } else if record.epoch.login == attach.epoch.login {
            Some(View::continuing(now, view_number))
        } else {
            Some(View::new(now, view_number))
        };
        let mut entity = Self {
            id: record.character,
            status: Status::Active,
            is_npc,
            is_body: character.body().is_some(),
            is_seated: false,
            is_seen_from_afar: false,
            belongs_here: true,
            has_been_published: false,
            is_withheld: false,
            has_new_input: true,
            has_changed: true,
            active_at: now,
            leased_until: WorldTime::ZERO,
            attached_at: now,
            record_due_at: now,
            next_move_tick: 0,
            next_refresh_tick: 0,
            sequence: record.sequence,
            epoch: attach.epoch,
            zone,
            attached_in: zone.world,
            pose: Pose::of(character.state(), world),
            pose_clock: PoseClock::new(
                now,
                record.pose_time,
                character.move_clock_us(),
                character.state(),
            ),
            appearance: None,
            traces: Vec::new(),
            outbox: Outbox::after(record.report_count),
            view,
            character,
            far_schedule: FarSchedule::default(),
        };
        entity.encode_appearance();
        entity
    }

    pub(crate) fn is_npc(&self) -> bool {
        self.is_npc
    }

    pub(crate) fn is_body(&self) -> bool {
        self.is_body
    }

    pub(crate) fn is_asleep(&self) -> bool {
        self.is_body && self.character.body().is_some_and(Body::is_asleep)
    }

    /// Whom the character is a passenger of.
    pub(crate) fn carrier(&self) -> Option<CharacterId> {
        let seat = self.is_seated.then(|| self.character.seat())??;
        Some(CharacterId(seat.carrier))
    }

    /// Whether this zone still moves the character.
    pub(crate) fn is_simulated(&self) -> bool {
        !self.is_frozen() && !self.has_left_world()
    }

    /// Whether it is no longer in this zone's world: it has left, or is a body that has expired.
    pub(crate) fn is_gone(&self) -> bool {
        self.has_left_world()
            || (self.is_body && self.character.body().is_some_and(Body::has_expired))
    }

    /// How much longer than a player's its gateway may be silent.
    pub(crate) fn extra_patience(&self) -> Duration {
        if self.is_body {
            ASLEEP_HEARTBEAT + Duration::from_secs(1)
        } else {
            Duration::ZERO
        }
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.status == Status::Frozen
    }

    /// Whether it needs to see others, as a player, a passenger or an awake body does, or an NPC
    /// that chases or faces someone or has a destination.
    pub(crate) fn is_observer(&self) -> bool {
        if self.is_body {
            return !self.is_asleep();
        }
        !self.is_npc || self.is_seated || self.character.watches_someone()
    }

    /// Whether the character has been teleported to another world.
    pub(crate) fn has_left_world(&self) -> bool {
        self.character.world() != self.attached_in
    }

    pub(crate) fn must_be_published(&self, tick: u64) -> bool {
        !self.is_frozen() && (!self.is_npc || self.has_changed || tick >= self.next_refresh_tick)
    }

    pub(crate) fn freeze(&mut self, now: WorldTime) {
        self.status = Status::Frozen;
        self.active_at = now;
    }

    /// Call it whenever the character's appearance may have changed.
    pub(crate) fn encode_appearance(&mut self) {
        let appearance = self.character.appearance();
        self.is_seated = appearance.seat.is_some();
        let encoded = if self.has_left_world() {
            let left_for = Some(self.character.destination());
            Appearance {
                left_for,
                ..appearance.clone()
            }
            .encode()
        } else {
            appearance.encode()
        };
        if self.appearance.as_deref().unwrap_or_default() != encoded {
            self.appearance = (!encoded.is_empty()).then(|| encoded.into());
            self.far_schedule.follow(appearance);
            self.is_seen_from_afar = self.far_schedule.has_audience();
        }
        self.has_changed = true;
    }

    pub(crate) fn is_seen_from_afar(&self) -> bool {
        self.is_seen_from_afar
    }

    /// Adds the character's `packed` pose to `out`, if a far pose of it is due.
    pub(crate) fn offer_far_pose(
        &mut self,
        now: WorldTime,
        packed: &PackedPose,
        out: &mut Vec<FarPose>,
    ) {
        if self.is_seen_from_afar {
            self.far_schedule.offer(now, packed, !self.is_npc, out);
            self.is_seen_from_afar = self.far_schedule.has_audience();
        }
    }

    /// Moves the character's new events to its outbox.
    pub(crate) fn report_events(&mut self, now: WorldTime) {
        for (kind, feet) in self.character.take_events() {
            self.outbox.push(Report::Event(Event {
                kind,
                character: self.id,
                world: self.zone.world,
                time: now,
                position: Some(feet.to_array()),
                is_npc: self.is_npc,
            }));
        }
    }

    /// Reports what has happened on the way to where something has just put the character.
    pub(crate) fn report_relocation(&mut self, now: WorldTime, sequence_before: u64) {
        self.report_events(now);
        if let Some(state) = self.character.take_departure() {
            self.outbox.push(Report::Departure(Record {
                sequence: sequence_before,
                reports: Vec::new(),
                ..self.record_with(state.into())
            }));
        }
        self.encode_appearance();
    }

    /// The character's packed pose for this tick. One that `is_gone` keeps its last pose.
    pub(crate) fn pack_pose(
        &mut self,
        now: WorldTime,
        world: &World,
        is_gone: bool,
    ) -> PublishedPose {
        let previous_point = ground_point(&self.pose);
        if !is_gone {
            let time = self.pose_time(now);
            self.pose = self.character.pose(world, time);
        }
        let mut packed = PackedPose::new(self.id, self.epoch, self.pose, is_gone);
        packed.appearance.clone_from(&self.appearance);
        PublishedPose {
            packed,
            previous_point,
        }
    }

    /// The time at which other clients should draw the character's present state.
    fn pose_time(&mut self, now: WorldTime) -> WorldTime {
        let state = self.character.state();
        if self.is_seated {
            return self.pose_clock.advance_to(now);
        } else if !self.is_npc {
            return self
                .pose_clock
                .stamp(now, self.character.move_clock_us(), state);
        }
        // An NPC at rest is not stepped, so its state's time stands still.
        let is_at_rest = state.velocity == Vec3::ZERO && state.mode != Mode::Falling;
        let moved_at = WorldTime::from_micros(state.time_us).min(now);
        self.pose_clock
            .advance_to(if is_at_rest { now } else { moved_at })
    }

    /// The character's present record, with every event that led to it.
    pub(crate) fn record(&mut self, now: WorldTime) -> Record {
        self.report_events(now);
        self.peek_record()
    }

    pub(crate) fn peek_record(&self) -> Record {
        let mut state = Vec::new();
        self.character.save(&mut state);
        self.record_with(state.into())
    }

    /// Has the next result bring the record up to date, because a replay of the gateway's log in
    /// another zone might not end in the same state.
    pub(crate) fn expedite_record(&mut self) {
        self.record_due_at = WorldTime::ZERO;
    }

    pub(crate) fn pose_stamp(&self) -> WorldTime {
        self.pose_clock.last_stamp()
    }

    /// A record around a `state` that the character has saved.
    pub(crate) fn record_with(&self, state: Bytes) -> Record {
        Record {
            character: self.id,
            epoch: self.epoch,
            zone: self.zone,
            sequence: self.sequence,
            state,
            has_ended: false,
            is_body: self.is_body,
            is_asleep: self.is_asleep(),
            pose_time: self.pose_stamp(),
            report_count: self.outbox.count(),
            reports: self.outbox.unacknowledged(),
        }
    }
}
