use crate::budget::Budget;
use crate::record::{self, LastMove, Record};
use crate::{Arrival, Effect, Unreadable};
use throng_movement::{Cache, Input, State, Vec3, World, step};
use throng_protocol::{Correction, Move, MovePacket, Outcome, Reason, Reply, is_newer_u32};

/// How far a move's world time may trail the zone's: a slow round trip, and a failover on top.
const MAX_WORLD_LAG_US: u64 = 3_000_000;
/// How far it may lead: the skew between hosts.
const MAX_WORLD_LEAD_US: u64 = 250_000;
/// A client that has yet to send its first move is waited for this long.
const FIRST_MOVE_GRACE_US: u64 = 2_000_000;
/// The most that one forced update simulates.
const MAX_FORCED_SPAN_US: u64 = 1_000_000;
/// No owner holds more moves than this, so a larger jump in their numbers is not counted as loss.
const MAX_LOST_RUN: u32 = 4096;

/// When an input is handled.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// When it reached the gateway, counted from the start of the session.
    pub session_us: u64,
    /// The zone's world time.
    pub world_us: u64,
}

/// What became of moves, summed over any number of characters.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub simulated: u64,
    /// No copy arrived before a later move did.
    pub lost: u64,
    /// Their time had been used by a forced update.
    pub retired: u64,
    /// Cut short or skipped by the time budget.
    pub over_budget: u64,
    pub forced_updates: u64,
    pub corrections: Vec<Reason>,
}

pub struct Character {
    id: u64,
    record: Record,
    cache: Cache,
}

impl Character {
    /// Continues from a `saved` record, which is empty for a new character. A new `login` starts with `arrival`.
    pub fn attach(
        world: &World,
        id: u64,
        login: u64,
        saved: &[u8],
        arrival: &[u8],
        world_us: u64,
    ) -> Result<Self, Unreadable> {
        let saved: Option<Record> = (!saved.is_empty()).then(|| record::decode(saved)).transpose()?;
        let record = match saved {
            Some(record) if record.login == login => record,
            earlier => {
                let arrival = Arrival::decode(arrival)?;
                let left_at = earlier.filter(|_| !arrival.relocate).map(|record| record.state.feet);
                let feet = left_at.into_iter().chain(arrival.feet).find(|&feet| world.holds(feet));
                Record {
                    state: State::dropped_at(feet.unwrap_or_else(|| world.spawn_point(id)), world_us),
                    login,
                    last_move: None,
                    budget: Budget::full(&world.rules().network),
                    forced_us: 0,
                    correction_id: 1,
                    pending: Some(Reason::Spawn),
                    suspected: None,
                }
            }
        };
        Ok(Self { id, record, cache: Cache::default() })
    }

    /// Replaces the contents of `out` with the record that [`Self::attach`] continues from.
    pub fn save(&self, out: &mut Vec<u8>) {
        record::encode(&self.record, out);
    }

    pub fn state(&self) -> &State {
        &self.record.state
    }

    /// The number of the last move that was applied or retired.
    pub fn last_move(&self) -> Option<u32> {
        self.record.last_move.map(|last| last.number)
    }

    /// The answer for the next snapshot.
    pub fn reply(&self) -> Reply {
        let after_move = self.last_move();
        match self.record.pending {
            Some(reason) => {
                let (id, state) = (self.record.correction_id, self.record.state.clone());
                Reply::Correction(Box::new(Correction { id, reason, after_move, state }))
            }
            None => after_move.map_or(Reply::None, Reply::Ack),
        }
    }

    /// Applies the moves that are new, and checks the last one.
    pub fn receive(&mut self, world: &World, packet: &MovePacket, moment: Moment, tally: &mut Tally) {
        if packet.correction == self.record.correction_id {
            self.record.pending = None;
        }
        let mut last_was_applied = false;
        for (index, next) in packet.moves.iter().enumerate() {
            last_was_applied = self.apply_move(world, next, index + 1 == packet.moves.len(), moment, tally);
        }
        // Until the owner has applied a correction, its reports still carry the error that caused it.
        if last_was_applied && self.record.pending.is_none() {
            self.check(world, &packet.outcome, tally);
        }
        self.wait(world, moment, tally);
    }

    fn apply_move(&mut self, world: &World, next: &Move, is_newest: bool, moment: Moment, tally: &mut Tally) -> bool {
        let (network, record) = (&world.rules().network, &mut self.record);
        let last = record.last_move.unwrap_or(LastMove {
            number: next.number.wrapping_sub(1),
            clock_us: next.end_us.wrapping_sub(next.duration_us.min(network.max_move_us)),
        });
        if !is_newer_u32(next.number, last.number) {
            return false;
        }
        let lost = next.number.wrapping_sub(last.number) - 1;
        if lost > 0 {
            tally.lost += u64::from(lost.min(MAX_LOST_RUN));
            record.suspected.get_or_insert(Reason::Loss);
        }
        // Past the limit the clock no longer shows which moves were forced, but all except the newest must have been.
        let was_outlasted = record.forced_us > network.forced_limit_us.into() && !is_newest;
        if !is_newer_u32(next.end_us, last.clock_us) || was_outlasted {
            record.last_move = Some(LastMove { number: next.number, ..last });
            tally.retired += 1;
            return false;
        }
        record.last_move = Some(LastMove { number: next.number, clock_us: next.end_us });
        record.forced_us = 0;
        record.budget.fill(network, moment.session_us, 0);
        let wanted_us = next.end_us.wrapping_sub(last.clock_us).min(network.max_move_us);
        let granted_us = record.budget.spend(wanted_us);
        if granted_us < wanted_us {
            tally.over_budget += 1;
            record.suspected = Some(Reason::Budget);
        } else {
            tally.simulated += 1;
        }
        if granted_us > 0 {
            self.simulate(world, next.input, granted_us, next.world_time_us, moment, tally);
        }
        true
    }

    fn simulate(&mut self, world: &World, input: Input, span_us: u32, time_us: u64, moment: Moment, tally: &mut Tally) {
        let earliest_us = moment.world_us.saturating_sub(MAX_WORLD_LAG_US);
        let time_us = time_us.clamp(earliest_us, moment.world_us + MAX_WORLD_LEAD_US);
        step(world, &mut self.cache, &mut self.record.state, input, span_us, time_us, &[]);
        if !world.holds(self.record.state.feet) {
            self.relocate(world.spawn_point(self.id), Reason::Respawn, tally);
        }
    }

    fn check(&mut self, world: &World, reported: &Outcome, tally: &mut Tally) {
        let (network, state) = (&world.rules().network, &self.record.state);
        let mismatch = if reported.feet().distance(state.feet) > network.position_error_m {
            Some(Reason::Position)
        } else if reported.mode != state.mode {
            Some(Reason::Mode)
        } else {
            (reported.velocity().distance(state.velocity) > network.velocity_error_m_s).then_some(Reason::Velocity)
        };
        let suspected = self.record.suspected.take();
        if let Some(mismatch) = mismatch {
            self.correct(suspected.unwrap_or(mismatch), tally);
        }
    }

    fn correct(&mut self, reason: Reason, tally: &mut Tally) {
        self.record.correction_id = self.record.correction_id.wrapping_add(1);
        self.record.pending = Some(reason);
        tally.corrections.push(reason);
    }

    fn relocate(&mut self, feet: Vec3, reason: Reason, tally: &mut Tally) {
        let old = &self.record.state;
        let mut state = State::dropped_at(feet, old.time_us);
        state.yaw = old.yaw;
        self.record.state = state;
        self.correct(reason, tally);
    }

    /// Notes that no move came up to `moment`. After too long without one, the character moves on with neutral input.
    pub fn wait(&mut self, world: &World, moment: Moment, tally: &mut Tally) {
        let (network, record) = (&world.rules().network, &mut self.record);
        let span_us = record.budget.idle_us(moment.session_us);
        let patience_us = match record.last_move {
            _ if record.forced_us > 0 => 0,
            Some(_) => network.forced_after_us.into(),
            None => FIRST_MOVE_GRACE_US.max(network.forced_after_us.into()),
        };
        if network.forced_after_us == 0 || span_us <= patience_us {
            return;
        }
        if let Some(last) = &mut record.last_move {
            let charged_us = span_us.min(u64::from(network.forced_limit_us).saturating_sub(record.forced_us));
            last.clock_us = last.clock_us.wrapping_add(charged_us as u32);
        }
        record.forced_us += span_us;
        record.budget.fill(network, moment.session_us, span_us);
        record.suspected = Some(Reason::ForcedUpdate);
        tally.forced_updates += 1;

        let neutral = Input { yaw: record.state.yaw, ..Input::default() };
        let mut remaining_us = span_us.min(MAX_FORCED_SPAN_US) as u32;
        while remaining_us > 0 {
            let slice_us = remaining_us.min(network.max_move_us);
            self.simulate(world, neutral, slice_us, self.record.state.time_us + u64::from(slice_us), moment, tally);
            remaining_us -= slice_us;
        }
    }

    pub fn apply(&mut self, world: &World, effect: &Effect, tally: &mut Tally) {
        match *effect {
            Effect::Teleport(feet) if world.holds(feet) => self.relocate(feet, Reason::Teleport, tally),
            Effect::Teleport(_) => self.relocate(world.spawn_point(self.id), Reason::Respawn, tally),
        }
    }
}
