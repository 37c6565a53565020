//! The player's own character: predicted at once, saved until answered, and replayed after a correction.

use crate::event::{Event, Events};
use crate::redundancy;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::{Cache, Input, State, StepEvents, Vec3, World, step};
use throng_protocol::{Correction, MIN_MOVE_US, Move, MovePacket, Outcome, Reason, Reply, ViewAcks, is_newer_u32};

/// Unanswered moves are kept for this long. Then they are dropped, and the next correction restores agreement.
const MAX_SAVED_US: u32 = 4_000_000;
/// With the old moves, this many still fit one packet.
const MAX_UNSENT_MOVES: usize = 20;
/// A frame that comes this early for a send still sends, so that frames at the send rate all do.
const SEND_SLACK_US: u64 = 2_000;
/// Close to the wrap, so that every session crosses it in its first seconds and not once in years.
const FIRST_MOVE_NUMBER: u32 = u32::MAX - 100;

struct Saved {
    movement: Move,
    end: State,
    is_important: bool,
    sent_at_us: Option<u64>,
}

pub(crate) struct Owner {
    world: Arc<World>,
    cache: Cache,
    /// The state before the first saved move.
    answered: State,
    saved: VecDeque<Saved>,
    state: State,
    last_move: Move,
    clock_us: u64,
    /// Flags of frames that were too short to be moves.
    held_flags: u8,
    /// When the last packet was due, which may be a little before or after it went.
    sent_at_us: u64,
    /// The character has moved or turned since the last packet.
    has_news: bool,
    correction_id: u8,
    /// A correction has been adopted, and the saved moves are yet to be run on top of it.
    replay_for: Option<Reason>,
}

impl Owner {
    pub(crate) fn new(world: Arc<World>, now_us: u64, first: Correction) -> Self {
        Self {
            world,
            cache: Cache::default(),
            answered: first.state.clone(),
            saved: VecDeque::new(),
            state: first.state,
            last_move: Move { number: FIRST_MOVE_NUMBER, ..Move::default() },
            clock_us: now_us,
            held_flags: 0,
            sent_at_us: 0,
            has_news: true,
            correction_id: first.id,
            replay_for: None,
        }
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn moves(&self) -> u64 {
        self.last_move.number.wrapping_sub(FIRST_MOVE_NUMBER).into()
    }

    pub(crate) fn receive(&mut self, reply: Reply, events: &mut Events) {
        match reply {
            Reply::None => {}
            Reply::Ack(number) => {
                // The end states that an acknowledgement keeps must be those after the correction.
                self.replay(events);
                self.drop_through(number, events);
            }
            Reply::Correction(correction) => {
                correction.after_move.inspect(|&number| self.drop_through(number, events));
                // A correction is repeated until its echo arrives; a repeat that was predicted rightly is no news.
                if correction.id != self.correction_id || correction.state != self.answered {
                    (self.answered, self.correction_id) = (correction.state, correction.id);
                    self.replay_for = self.replay_for.filter(|due| due.is_relocation()).or(Some(correction.reason));
                }
            }
        }
    }

    fn drop_through(&mut self, number: u32, events: &mut Events) {
        while let Some(saved) = self.saved.pop_front_if(|saved| !is_newer_u32(saved.movement.number, number)) {
            self.answered = saved.end;
            saved.sent_at_us.inspect(|&sent_at_us| events.push(Event::Answered { sent_at_us }));
        }
    }

    fn replay(&mut self, events: &mut Events) {
        let Some(reason) = self.replay_for.take() else { return };
        let from = std::mem::replace(&mut self.state, self.answered.clone()).feet;
        for index in 0..self.saved.len() {
            self.simulate(self.saved[index].movement);
            self.saved[index].end.clone_from(&self.state);
        }
        events.push(Event::Corrected { reason, from, to: self.state.feet });
    }

    fn simulate(&mut self, movement: Move) -> StepEvents {
        let Move { input, duration_us, world_time_us, .. } = movement;
        step(&self.world, &mut self.cache, &mut self.state, input, duration_us, world_time_us, &[])
    }

    /// Replays if a correction is waiting, then predicts the time up to `now_us`.
    pub(crate) fn frame(&mut self, now_us: u64, world_time_us: u64, mut input: Input, events: &mut Events) {
        self.replay(events);
        let elapsed_us = now_us.saturating_sub(self.clock_us);
        input.flags |= std::mem::take(&mut self.held_flags);
        if elapsed_us < MIN_MOVE_US.into() {
            self.held_flags = input.flags;
            return;
        }
        self.clock_us = now_us;
        let duration_us = elapsed_us.min(self.world.rules().network.max_move_us.into()) as u32;
        let number = self.last_move.number.wrapping_add(1);
        let movement = Move { number, end_us: now_us as u32, duration_us, world_time_us, input };
        if self.saved.front().is_some_and(|oldest| movement.end_us.wrapping_sub(oldest.movement.end_us) > MAX_SAVED_US)
        {
            self.saved.clear();
            self.answered.clone_from(&self.state);
        }

        let (start_mode, was_moving) = (self.state.mode, self.state.velocity != Vec3::ZERO);
        let happened = self.simulate(movement);
        if happened.jumped {
            events.push(Event::Jumped);
        }
        if happened.landed {
            events.push(Event::Landed);
        }
        self.has_news |= was_moving || self.state.velocity != Vec3::ZERO || input != self.last_move.input;
        let is_important = start_mode != self.state.mode || redundancy::is_important(self.last_move.input, input);
        self.saved.push_back(Saved { movement, end: self.state.clone(), is_important, sent_at_us: None });
        self.last_move = movement;
    }

    fn unsent(&self) -> usize {
        self.saved.iter().rev().take_while(|saved| saved.sent_at_us.is_none()).count()
    }

    pub(crate) fn is_due_to_send(&self, now_us: u64) -> bool {
        now_us + SEND_SLACK_US >= self.sent_at_us + self.send_interval_us() || self.unsent() >= MAX_UNSENT_MOVES
    }

    fn send_interval_us(&self) -> u64 {
        let network = &self.world.rules().network;
        u64::from(if self.has_news { network.send_interval_us } else { network.stationary_send_interval_us })
    }

    /// Every unsent move, after copies of unanswered ones. None if there is no unsent move.
    pub(crate) fn packet(&mut self, now_us: u64, acks: ViewAcks, events: &mut Events) -> Option<MovePacket> {
        self.replay(events);
        let first_unsent = self.saved.len() - self.unsent();
        let next = self.saved.get(first_unsent)?.movement;
        let old: Vec<_> = self.saved.range(..first_unsent).map(|old| (old.movement, old.is_important)).collect();
        let mut moves = redundancy::choose(&old, &next, self.world.rules().network.old_move_bytes as usize);
        for saved in self.saved.range_mut(first_unsent..) {
            saved.sent_at_us = Some(now_us);
            moves.push(saved.movement);
        }
        // Keeping to the schedule holds the mean rate when frames do not divide the interval.
        let interval_us = self.send_interval_us();
        self.sent_at_us = (self.sent_at_us + interval_us).clamp(now_us.saturating_sub(interval_us / 2), now_us);
        self.has_news = false;
        Some(MovePacket { acks, correction: self.correction_id, outcome: Outcome::of(&self.state), moves })
    }
}
