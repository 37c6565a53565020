//! The player's own character: predicted at once, saved until answered, and replayed after a correction.

use crate::combining::can_combine;
use crate::event::{Event, Events};
use crate::smoothing::Offset;
use crate::{Smoothing, SmoothingMode, redundancy};
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::{Cache, Glider, Input, State, StepEvents, Vec3, World, step};
use throng_protocol::{
    Correction, MAX_MOVES_PER_PACKET, MIN_MOVE_US, Move, MovePacket, Outcome, Reason, Reply,
    Scheduled, ViewAcks, is_newer_u32,
};

/// Unanswered moves are kept for this long. Then they are dropped, and the next correction restores agreement.
const MAX_SAVED_US: u32 = 4_000_000;
/// With the old moves, this many still fit one packet.
const MAX_UNSENT_MOVES: usize = 20;
/// Both are close to their wrap, so that every session crosses it in its first seconds and not once in years.
const FIRST_MOVE_NUMBER: u32 = u32::MAX - 100;
const FIRST_CLOCK_US: u32 = u32::MAX - 2_000_000;
const MIN_OFFSET_M: f64 = 0.001;

struct Saved {
    movement: Move,
    end: State,
    /// How many scheduled effects acted on it.
    effects: usize,
    is_important: bool,
    sent_at_us: Option<u64>,
    /// It went on the control channel, and needs no more copies.
    is_sure: bool,
}

pub(crate) struct Owner {
    world: Arc<World>,
    cache: Cache,
    /// The state before the first saved move.
    answered: State,
    saved: VecDeque<Saved>,
    state: State,
    /// Those that come after `answered`. The saved moves have used the first `effects_used`.
    effects: Vec<Scheduled>,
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
    replay_for: Option<Reason>,
    /// How far corrections have moved it since the last frame.
    jump: Vec3,
    offset: Offset,
    /// As much of the offset as keeps out of walls.
    shown_offset: Vec3,
    /// The character has moved or turned since the last packet.
    pub(crate) has_news: bool,
}

impl Owner {
    pub(crate) fn new(world: Arc<World>, now_us: u64, first: Correction) -> Self {
        Self {
            world,
            cache: Cache::default(),
            answered: first.state.clone(),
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
            replay_for: None,
            jump: Vec3::ZERO,
            offset: Offset::default(),
            shown_offset: Vec3::ZERO,
            has_news: true,
        }
    }

    /// Its saved moves are not run again: an object's change is announced before the world time at which it happens.
    pub(crate) fn set_world(&mut self, world: Arc<World>) {
        self.world = world;
    }

    /// Lets the time up to `now_us` pass without a move.
    pub(crate) fn skip_to(&mut self, now_us: u64) {
        self.clock_us = now_us;
    }

    pub(crate) fn last_move(&self) -> u32 {
        self.last_move.number
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn displace(&mut self, offset: Vec3) {
        (self.state.feet, self.is_last_move_open) = (self.state.feet + offset, false);
    }

    pub(crate) fn drawn_feet(&self) -> Vec3 {
        self.state.feet + self.shown_offset
    }

    pub(crate) fn confirmed_feet(&self) -> Vec3 {
        self.answered.feet
    }

    pub(crate) fn smooth(&mut self, smoothing: &Smoothing, step_s: f64) {
        let (jump, feet) = (std::mem::take(&mut self.jump), self.state.feet);
        if jump == Vec3::ZERO && self.offset.position.length_squared() < MIN_OFFSET_M * MIN_OFFSET_M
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
        self.offset.absorb(&smoothing, jump, 0.0, 0.0);
        self.offset.decay(&smoothing, step_s, false);
        self.shown_offset = Glider::new(&self.world, &mut self.cache, &mut self.state.clone())
            .free_part(feet, self.offset.position);
    }

    pub(crate) fn moves(&self) -> u64 {
        self.last_move.number.wrapping_sub(FIRST_MOVE_NUMBER).into()
    }

    pub(crate) fn receive(&mut self, reply: Reply, effects: Vec<Scheduled>, events: &mut Events) {
        match reply {
            Reply::None => return,
            Reply::Ack(number) => {
                // The end states that an acknowledgement keeps must be those after the correction.
                self.replay(events);
                self.drop_through(number, events);
            }
            Reply::Correction(correction) => {
                correction
                    .after_move
                    .inspect(|&number| self.drop_through(number, events));
                // A repeat that was predicted rightly is no news, and neither is an effect that was replayed already.
                let is_expected =
                    correction.id == self.correction_id || correction.reason == Reason::Effect;
                self.correction_id = correction.id;
                if !is_expected || correction.state != self.answered {
                    self.answered = correction.state;
                    self.replay_for = self
                        .replay_for
                        .filter(|due| due.is_relocation())
                        .or(Some(correction.reason));
                }
            }
        }
        let past = self.saved.back().map_or(&[][..], |last| {
            Scheduled::due(&effects, last.movement.end_us)
        });
        if past != &self.effects[..self.effects_used] {
            self.replay_for.get_or_insert(Reason::Effect);
            self.effects_used = 0;
            self.saved.iter_mut().for_each(|saved| saved.effects = 0);
        }
        self.effects = effects;
    }

    fn drop_through(&mut self, number: u32, events: &mut Events) {
        while let Some(saved) = self
            .saved
            .pop_front_if(|saved| !is_newer_u32(saved.movement.number, number))
        {
            saved
                .sent_at_us
                .inspect(|&sent_at_us| events.push(Event::Answered { sent_at_us }));
            self.retire(saved);
        }
    }

    fn retire(&mut self, saved: Saved) {
        self.answered = saved.end;
        self.effects.drain(..saved.effects);
        self.effects_used -= saved.effects;
    }

    fn replay(&mut self, events: &mut Events) {
        let Some(reason) = self.replay_for.take() else {
            return;
        };
        let from = std::mem::replace(&mut self.state, self.answered.clone()).feet;
        (self.effects_used, self.is_last_move_open) = (0, false);
        for index in 0..self.saved.len() {
            self.saved[index].effects = self.simulate(self.saved[index].movement).1;
            self.saved[index].end.clone_from(&self.state);
        }
        if reason.is_relocation() {
            (self.jump, self.offset, self.shown_offset) = Default::default();
        } else {
            self.jump += self.state.feet - from;
        }
        events.push(Event::Corrected {
            reason,
            from,
            to: self.state.feet,
        });
    }

    fn effects_due(&self, end_us: u32) -> &[Scheduled] {
        Scheduled::due(&self.effects[self.effects_used..], end_us)
    }

    /// Also returns how many effects it used.
    fn simulate(&mut self, movement: Move) -> (StepEvents, usize) {
        let Move {
            input,
            end_us,
            duration_us,
            world_time_us,
            ..
        } = movement;
        let effects: Vec<_> = self
            .effects_due(end_us)
            .iter()
            .map(|scheduled| scheduled.effect)
            .collect();
        self.effects_used += effects.len();
        (
            step(
                &self.world,
                &mut self.cache,
                &mut self.state,
                input,
                duration_us,
                world_time_us,
                &effects,
            ),
            effects.len(),
        )
    }

    /// Replays if a correction is waiting, then predicts the time up to `now_us`.
    pub(crate) fn frame(
        &mut self,
        now_us: u64,
        world_us: u64,
        mut input: Input,
        combines: bool,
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
        let mut movement = Move {
            number: self.last_move.number.wrapping_add(1),
            end_us: self.last_move.end_us.wrapping_add(elapsed_us as u32),
            duration_us: elapsed_us.min(self.world.rules().network.max_move_us.into()) as u32,
            world_time_us: world_us,
            input,
        };
        if self.saved.front().is_some_and(|oldest| {
            movement.end_us.wrapping_sub(oldest.movement.end_us) > MAX_SAVED_US
        }) {
            std::mem::take(&mut self.saved)
                .into_iter()
                .for_each(|saved| self.retire(saved));
        }
        let mut is_important = redundancy::is_important(self.last_move.input, input);
        if combines && let Some(held) = self.rewind_to_combine(&movement) {
            (movement.number, is_important) =
                (held.movement.number, is_important || held.is_important);
            movement.duration_us += held.movement.duration_us;
        }

        let (start_mode, was_moving) = (self.state.mode, self.state.velocity != Vec3::ZERO);
        let (happened, effects) = self.simulate(movement);
        self.report(happened, events);
        let is_moving = self.state.velocity != Vec3::ZERO || self.state.platform.is_some();
        self.has_news |= was_moving || is_moving || input != self.last_move.input;
        is_important |= start_mode != self.state.mode;
        let end = self.state.clone();
        self.saved.push_back(Saved {
            movement,
            end,
            effects,
            is_important,
            sent_at_us: None,
            is_sure: false,
        });
        (self.last_move, self.is_last_move_open) = (
            movement,
            effects == 0 && !happened.jumped && !happened.landed,
        );
    }

    /// Undoes the last move and returns it, if it can be one with `next`.
    fn rewind_to_combine(&mut self, next: &Move) -> Option<Saved> {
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
        let combines = held.duration_us + next.duration_us < self.world.rules().network.max_move_us
            && self.effects_due(next.end_us).is_empty()
            && can_combine((start, held.input), (&self.state, next.input), speed_m_s);
        combines.then(|| self.state.clone_from(start))?;
        self.saved.pop_back()
    }

    fn report(&mut self, happened: StepEvents, events: &mut Events) {
        let got_stuck = !std::mem::replace(&mut self.is_stuck, happened.stuck) && happened.stuck;
        let all = [
            (happened.jumped, Event::Jumped),
            (happened.left_ledge, Event::LeftLedge),
            (happened.landed, Event::Landed),
            (got_stuck, Event::Stuck),
        ];
        all.into_iter()
            .filter(|(did, _)| *did)
            .for_each(|(_, event)| events.push(event));
    }

    fn unsent(&self) -> usize {
        self.saved
            .iter()
            .rev()
            .take_while(|saved| saved.sent_at_us.is_none())
            .count()
    }

    pub(crate) fn has_a_full_packet(&self) -> bool {
        self.unsent() >= MAX_UNSENT_MOVES
    }

    /// Every unsent move, after copies of unanswered ones. None if there is no unsent move.
    pub(crate) fn packet(
        &mut self,
        now_us: u64,
        acks: ViewAcks,
        events: &mut Events,
    ) -> Option<MovePacket> {
        self.replay(events);
        let first_unsent = self.saved.len() - self.unsent();
        let next = self.saved.get(first_unsent)?.movement;
        let old = self.saved.range(..first_unsent).filter(|old| !old.is_sure);
        let old: Vec<_> = old.map(|old| (old.movement, old.is_important)).collect();
        let mut moves = redundancy::choose(
            &old,
            &next,
            self.world.rules().network.old_move_bytes as usize,
        );
        for saved in self.saved.range_mut(first_unsent..) {
            saved.sent_at_us = Some(now_us);
            moves.push(saved.movement);
        }
        self.seal(acks, moves)
    }

    /// Every move that has had no answer, for a new connection's control channel.
    pub(crate) fn unanswered(
        &mut self,
        now_us: u64,
        acks: ViewAcks,
        events: &mut Events,
    ) -> Option<MovePacket> {
        self.replay(events);
        for saved in &mut self.saved {
            (saved.sent_at_us, saved.is_sure) = (saved.sent_at_us.or(Some(now_us)), true);
        }
        let newest = self
            .saved
            .range(self.saved.len().saturating_sub(MAX_MOVES_PER_PACKET)..);
        self.seal(acks, newest.map(|saved| saved.movement).collect())
    }

    fn seal(&mut self, acks: ViewAcks, moves: Vec<Move>) -> Option<MovePacket> {
        (self.has_news, self.is_last_move_open) = (false, false);
        let outcome = Outcome::of(&self.state);
        (!moves.is_empty()).then_some(MovePacket {
            acks,
            correction: self.correction_id,
            outcome,
            moves,
        })
    }
}
