//! Predicts the player's own character. Each move is simulated at once, saved until the authority
//! answers it, and replayed after a correction.

use crate::combining::can_combine;
use crate::contacts::Others;
use crate::event::{Event, Events};
use crate::smoothing::Offset;
use crate::{Smoothing, SmoothingMode, redundancy};
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::{
    Cache, Glider, Input, Renumbering, State, StepArguments, StepEvents, Vec3, World,
    step_among_others,
};
use throng_netcode::MAX_BODY_BYTES;
use throng_protocol::{
    Correction, MAX_MOVES_PER_PACKET, MIN_MOVE_US, Move, MovePacket, MoveResult, Reason, Reply,
    ScheduledEffect, Seat, ViewAcks, is_newer_u32,
};

/// Unanswered moves are kept for this long. Then they are dropped, and the next correction restores
/// agreement.
const MAX_SAVED_US: u32 = 4_000_000;
/// This many new moves still fit one packet, together with the redundant copies of old ones.
const MAX_UNSENT_MOVES: usize = 20;
/// A move that names blockers may take as many bytes as this many others.
const BLOCKED_MOVE_WEIGHT: usize = 4;
/// Covers what a packet has besides its moves, and the context of a trace.
const PACKET_HEADER_BYTES: usize = 128;
/// The move number and the clock start close to their wrap, so that every session crosses it in its
/// first seconds and not once in years.
const FIRST_MOVE_NUMBER: u32 = u32::MAX - 100;
const FIRST_CLOCK_US: u32 = u32::MAX - 2_000_000;
const MIN_OFFSET_M: f64 = 0.001;
/// Far beyond any position in metres or speed in m/s, and far from overflowing when squared.
const MAX_MAGNITUDE: f64 = 1e15;

/// False for a state that no authority makes, which would have the game draw NaN.
pub(crate) fn is_drawable(state: &State) -> bool {
    state.feet.length() < MAX_MAGNITUDE && state.velocity.length() < MAX_MAGNITUDE
}

/// A move that the authority has not answered, and the state in which it ended.
struct SavedMove {
    movement: Move,
    end: State,
    level_hash: u64,
    /// How many scheduled effects acted on the move.
    effects: usize,
    is_important: bool,
    sent_at_us: Option<u64>,
    /// The move went on the control channel, and needs no redundant copies.
    was_sent_reliably: bool,
}

pub(crate) struct Owner {
    world: Arc<World>,
    cache: Cache,
    /// The state before the first saved move.
    answered: State,
    answered_level_hash: u64,
    saved: VecDeque<SavedMove>,
    state: State,
    level_hash: u64,
    /// The scheduled effects that come after `answered`. The saved moves have used the first
    /// `effects_used`.
    effects: Vec<ScheduledEffect>,
    effects_used: usize,
    last_move: Move,
    clock_us: u64,
    /// Flags of frames that were too short to be moves.
    held_flags: u8,
    /// The last move has not been sent or replayed, and may be run again with the next frame added.
    is_last_move_open: bool,
    is_stuck: bool,
    correction_id: u8,
    /// A correction has been adopted, and the saved moves are yet to be run on top of it.
    pending_replay: Option<Reason>,
    /// How far corrections have moved the character since the last frame.
    correction_delta: Vec3,
    offset: Offset,
    /// The part of `offset` that keeps the drawn character out of walls.
    shown_offset: Vec3,
    /// The character has moved or turned since the last packet.
    pub(crate) has_moved: bool,
    pub(crate) seat: Option<Seat>,
}

impl Owner {
    pub(crate) fn new(world: Arc<World>, now_us: u64, first: Correction) -> Self {
        Self {
            world,
            cache: Cache::default(),
            answered: first.state.clone(),
            answered_level_hash: first.world_ref.level_hash,
            level_hash: first.world_ref.level_hash,
            saved: VecDeque::new(),
            state: first.state,
            effects: Vec::new(),
            effects_used: 0,
            last_move: Move {
                number: FIRST_MOVE_NUMBER,
                end_us: FIRST_CLOCK_US,
                ..Move::default()
            },
            clock_us: now_us,
            held_flags: 0,
            is_last_move_open: false,
            is_stuck: false,
            correction_id: first.id,
            pending_replay: None,
            correction_delta: Vec3::ZERO,
            offset: Offset::default(),
            shown_offset: Vec3::ZERO,
            has_moved: true,
            seat: first.seat,
        }
    }

    /// Replaces the world. The saved moves need no replay, since a change of an object or of the
    /// level is announced before the world time at which it happens.
    pub(crate) fn set_world(&mut self, world: Arc<World>) {
        self.world = world;
    }

    /// The version of the level that the predicted state is in.
    pub(crate) fn level_hash(&self) -> u64 {
        self.level_hash
    }

    /// Takes the state to the version of the level in which a move that ends at `time_us` is made.
    fn follow_level(&mut self, time_us: u64) {
        let version = self.world.version_for(self.level_hash, time_us);
        if version.hash() != self.level_hash {
            if let Some(old) = self.world.version(self.level_hash) {
                self.state.change_level(old.names(), version);
            }
            self.level_hash = version.hash();
            self.is_last_move_open = false;
        }
    }

    fn version(&self) -> &World {
        self.world.version(self.level_hash).unwrap_or(&self.world)
    }

    /// Whether `correction` is a repeat of the last.
    pub(crate) fn has_adopted(&self, correction: &Correction) -> bool {
        correction.id == self.correction_id
    }

    pub(crate) fn last_move(&self) -> u32 {
        self.last_move.number
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn displace(&mut self, offset: Vec3) {
        self.state.feet += offset;
        self.is_last_move_open = false;
    }

    /// Puts a passenger where its seat is drawn.
    pub(crate) fn sit_at(&mut self, feet: Vec3, velocity: Vec3) {
        self.state.feet = feet;
        self.state.velocity = velocity;
    }

    pub(crate) fn drawn_feet(&self) -> Vec3 {
        self.state.feet + self.shown_offset
    }

    pub(crate) fn confirmed_feet(&self) -> Vec3 {
        self.answered.feet
    }

    /// Fades the offset that hides corrections from the player.
    pub(crate) fn smooth(&mut self, smoothing: &Smoothing, step_s: f64) {
        let correction_delta = std::mem::take(&mut self.correction_delta);
        let feet = self.state.feet;
        if correction_delta == Vec3::ZERO
            && self.offset.position.length_squared() < MIN_OFFSET_M * MIN_OFFSET_M
        {
            self.shown_offset = Vec3::ZERO;
            return;
        }
        // The other modes need snapshots at a steady rate.
        let mode = if smoothing.mode == SmoothingMode::Off {
            SmoothingMode::Off
        } else {
            SmoothingMode::Exponential
        };
        let smoothing = Smoothing {
            mode,
            ..smoothing.clone()
        };
        self.offset.absorb(&smoothing, correction_delta, 0.0, 0.0);
        self.offset.decay(&smoothing, step_s, false);
        self.shown_offset = Glider::new(&self.world, &mut self.cache, &mut self.state.clone())
            .unblocked_offset(feet, self.offset.position);
    }

    pub(crate) fn moves(&self) -> u64 {
        self.last_move.number.wrapping_sub(FIRST_MOVE_NUMBER).into()
    }

    /// Applies the authority's reply, and takes its list of effects that are still to come.
    pub(crate) fn receive(
        &mut self,
        reply: Reply,
        effects: Vec<ScheduledEffect>,
        events: &mut Events,
    ) {
        match reply {
            Reply::None => return,
            Reply::Ack(number) => {
                // The end states that an acknowledgement keeps must be those after the correction.
                self.replay(events);
                self.drop_through(number, events);
            }
            Reply::Correction(correction) => {
                if let Some(number) = correction.after_move {
                    self.drop_through(number, events);
                }
                // A repeated correction, or one for an effect that was replayed already, needs no
                // replay if its state is the predicted one.
                let is_expected =
                    correction.id == self.correction_id || correction.reason == Reason::Effect;
                self.correction_id = correction.id;
                self.seat = correction.seat;
                // A passenger's state goes with its carrier, and is never predicted.
                let level_hash = correction.world_ref.level_hash;
                let differs = correction.state != self.answered && self.seat.is_none();
                if !is_expected || differs || level_hash != self.answered_level_hash {
                    self.answered = correction.state;
                    self.answered_level_hash = level_hash;
                    self.pending_replay = self
                        .pending_replay
                        .filter(|due| due.is_relocation())
                        .or(Some(correction.reason));
                }
            }
        }
        let past = self.saved.back().map_or(&[][..], |last| {
            ScheduledEffect::due(&effects, last.movement.end_us)
        });
        if past != &self.effects[..self.effects_used] {
            self.pending_replay.get_or_insert(Reason::Effect);
            self.effects_used = 0;
            for saved in &mut self.saved {
                saved.effects = 0;
            }
        }
        self.effects = effects;
    }

    /// Retires the saved moves up to and including `number`.
    fn drop_through(&mut self, number: u32, events: &mut Events) {
        while let Some(saved) = self
            .saved
            .pop_front_if(|saved| !is_newer_u32(saved.movement.number, number))
        {
            if let Some(sent_at_us) = saved.sent_at_us {
                events.push(Event::Answered { sent_at_us });
            }
            self.retire(saved);
        }
    }

    fn retire(&mut self, saved: SavedMove) {
        self.answered = saved.end;
        self.answered_level_hash = saved.level_hash;
        self.effects.drain(..saved.effects);
        self.effects_used -= saved.effects;
    }

    /// Runs the saved moves again from `answered`, if a replay is pending.
    fn replay(&mut self, events: &mut Events) {
        let Some(reason) = self.pending_replay.take() else {
            return;
        };
        let from = self.state.feet;
        self.state = self.answered.clone();
        self.level_hash = self.answered_level_hash;
        self.effects_used = 0;
        self.is_last_move_open = false;
        for index in 0..self.saved.len() {
            self.follow_level(self.saved[index].movement.world_time_us);
            let (_, effects) = self.simulate(self.saved[index].movement);
            self.saved[index].level_hash = self.level_hash;
            self.saved[index].effects = effects;
            self.saved[index].end.clone_from(&self.state);
        }
        if reason.is_relocation() {
            self.correction_delta = Vec3::ZERO;
            self.offset = Offset::default();
            self.shown_offset = Vec3::ZERO;
        } else {
            self.correction_delta += self.state.feet - from;
        }
        events.push(Event::Corrected {
            reason,
            from,
            to: self.state.feet,
        });
    }

    fn effects_due(&self, end_us: u32) -> &[ScheduledEffect] {
        ScheduledEffect::due(&self.effects[self.effects_used..], end_us)
    }

    /// Runs one move. Returns what happened in it, and how many effects it used.
    fn simulate(&mut self, movement: Move) -> (StepEvents, usize) {
        let Move {
            input,
            end_us,
            duration_us,
            world_time_us,
            ..
        } = movement;
        let world = self.world.version(self.level_hash).unwrap_or(&self.world);
        let due = self.effects_due(end_us);
        let used = due.len();
        let mut effects = Vec::from_iter(due.iter().map(|scheduled| scheduled.effect));
        // The authority has numbered them in the version of its own state.
        if self.answered_level_hash != self.level_hash
            && let Some(old) = self.world.version(self.answered_level_hash)
        {
            let renumbering = Renumbering::new(old.names(), world.names());
            effects = Vec::from_iter(effects.into_iter().filter_map(|it| renumbering.effect(it)));
        }
        self.effects_used += used;
        let arguments = StepArguments {
            input,
            duration_us,
            time_us: world_time_us,
            effects: &effects,
            contacts: &movement.contacts,
        };
        let start = self.state.feet;
        let step_events = step_among_others(world, &mut self.cache, &mut self.state, arguments);
        // Any other field of a correction may be nonsense too, such as a floor with no normal.
        if !is_drawable(&self.state) {
            self.state.teleport(start);
        }
        (step_events, used)
    }

    /// Replays if a correction is waiting, then predicts the time up to `now_us`.
    pub(crate) fn predict(
        &mut self,
        now_us: u64,
        world_us: u64,
        mut input: Input,
        may_combine: bool,
        others: Option<Others>,
        events: &mut Events,
    ) {
        self.replay(events);
        let elapsed_us = now_us.saturating_sub(self.clock_us);
        input.flags |= std::mem::take(&mut self.held_flags);
        if elapsed_us < MIN_MOVE_US.into() {
            self.held_flags = input.flags;
            return;
        }
        self.clock_us = now_us;
        let level_hash_before = self.level_hash;
        self.follow_level(world_us);
        let mut movement = Move {
            number: self.last_move.number.wrapping_add(1),
            end_us: self.last_move.end_us.wrapping_add(elapsed_us as u32),
            duration_us: elapsed_us.min(self.version().rules().network.max_move_us.into()) as u32,
            world_time_us: world_us,
            input,
            ..Move::default()
        };
        if self.saved.front().is_some_and(|oldest| {
            movement.end_us.wrapping_sub(oldest.movement.end_us) > MAX_SAVED_US
        }) {
            for saved in std::mem::take(&mut self.saved) {
                self.retire(saved);
            }
        }
        let mut is_important = redundancy::is_important(self.last_move.input, input);
        if may_combine && let Some(held) = self.rewind_to_combine(&movement) {
            movement.number = held.movement.number;
            is_important |= held.is_important;
            movement.duration_us += held.movement.duration_us;
        }
        if let Some(others) = others {
            others.meet(self.version(), &self.state, &mut movement);
        }

        let start_mode = self.state.mode;
        let was_moving = self.state.velocity != Vec3::ZERO;
        let (step_events, effects) = self.simulate(movement);
        self.push_step_events(step_events, events);
        let is_moving = self.state.velocity != Vec3::ZERO || self.state.platform.is_some();
        self.has_moved |= was_moving || is_moving || input != self.last_move.input;
        self.has_moved |= movement.contacts.is_pushed();
        is_important |= start_mode != self.state.mode;
        let end = self.state.clone();
        self.saved.push_back(SavedMove {
            movement,
            end,
            level_hash: self.level_hash,
            effects,
            is_important,
            sent_at_us: None,
            was_sent_reliably: false,
        });
        self.last_move = movement;
        self.is_last_move_open = level_hash_before == self.level_hash
            && effects == 0
            && !step_events.jumped
            && !step_events.landed;
    }

    /// Undoes the last move and returns it, if it can be combined with `next`.
    fn rewind_to_combine(&mut self, next: &Move) -> Option<SavedMove> {
        let held = self
            .saved
            .back()
            .filter(|_| self.is_last_move_open)?
            .movement;
        let start = self
            .saved
            .iter()
            .nth_back(1)
            .map_or(&self.answered, |before| &before.end);
        let speed_m_s = self.world.tunables(start.profile).walk_speed_m_s;
        let may_combine = held.duration_us + next.duration_us
            < self.world.rules().network.max_move_us
            && self.effects_due(next.end_us).is_empty()
            && can_combine((start, held.input), (&self.state, next.input), speed_m_s);
        if !may_combine {
            return None;
        }
        self.state.clone_from(start);
        self.saved.pop_back()
    }

    fn push_step_events(&mut self, step_events: StepEvents, events: &mut Events) {
        if step_events.jumped {
            events.push(Event::Jumped);
        }
        if step_events.left_ledge {
            events.push(Event::LeftLedge);
        }
        if step_events.landed {
            events.push(Event::Landed);
        }
        if step_events.stuck && !self.is_stuck {
            events.push(Event::Stuck);
        }
        self.is_stuck = step_events.stuck;
    }

    fn unsent(&self) -> usize {
        self.saved
            .iter()
            .rev()
            .take_while(|saved| saved.sent_at_us.is_none())
            .count()
    }

    pub(crate) fn has_a_full_packet(&self) -> bool {
        let weight = |saved: &SavedMove| match saved.movement.contacts.blockers[0] {
            Some(_) => BLOCKED_MOVE_WEIGHT,
            None => 1,
        };
        let unsent = self.saved.iter().rev().take(self.unsent());
        unsent.map(weight).sum::<usize>() >= MAX_UNSENT_MOVES
    }

    /// Builds a packet of redundant copies of unanswered moves, followed by every unsent move. None
    /// if there is no unsent move.
    pub(crate) fn packet(
        &mut self,
        now_us: u64,
        acks: ViewAcks,
        events: &mut Events,
    ) -> Option<MovePacket> {
        self.replay(events);
        let moves = self.moves_to_send(|old| !old.was_sent_reliably)?;
        let first_unsent = self.saved.len() - self.unsent();
        for saved in self.saved.range_mut(first_unsent..) {
            saved.sent_at_us = Some(now_us);
        }
        self.build_packet(acks, moves)
    }

    /// The moves of the next [`Self::packet`], for a gateway that did not get the greeting.
    pub(crate) fn moves_for_previous_gateway(&self) -> Option<Vec<Move>> {
        self.moves_to_send(|_| true)
    }

    fn moves_to_send(&self, needs_copies: impl Fn(&SavedMove) -> bool) -> Option<Vec<Move>> {
        let first_unsent = self.saved.len() - self.unsent();
        let next = self.saved.get(first_unsent)?.movement;
        let old = self
            .saved
            .range(..first_unsent)
            .filter(|old| needs_copies(old))
            .map(|old| (old.movement, old.is_important));
        let budget_bytes = self.world.rules().network.old_move_bytes as usize;
        let mut moves = Vec::with_capacity(self.saved.len());
        redundancy::choose(old, &next, budget_bytes, &mut moves);
        moves.extend(self.saved.range(first_unsent..).map(|saved| saved.movement));
        if self.world.versions().any(World::has_contact) {
            redundancy::drop_oldest_beyond(MAX_BODY_BYTES - PACKET_HEADER_BYTES, &mut moves);
        }
        Some(moves)
    }

    /// Builds a packet of every unanswered move, for a new connection's control channel.
    pub(crate) fn unanswered(
        &mut self,
        now_us: u64,
        acks: ViewAcks,
        events: &mut Events,
    ) -> Option<MovePacket> {
        self.replay(events);
        for saved in &mut self.saved {
            saved.sent_at_us = saved.sent_at_us.or(Some(now_us));
            saved.was_sent_reliably = true;
        }
        let newest = self
            .saved
            .range(self.saved.len().saturating_sub(MAX_MOVES_PER_PACKET)..);
        self.build_packet(acks, newest.map(|saved| saved.movement).collect())
    }

    fn build_packet(&mut self, acks: ViewAcks, moves: Vec<Move>) -> Option<MovePacket> {
        self.has_moved = false;
        self.is_last_move_open = false;
        let outcome = MoveResult::of(&self.state);
        (!moves.is_empty()).then_some(MovePacket {
            acks,
            correction: self.correction_id,
            outcome,
            moves,
        })
    }
}
