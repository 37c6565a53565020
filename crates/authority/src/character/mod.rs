//! One character on the server, and what its owner's moves do to it.

mod npc;
mod orders;
mod teleports;
mod triggers;

pub(crate) use teleports::free_from_level;

use crate::budget::Budget;
use crate::journal::{Journal, Mishaps};
use crate::record::{LastMove, Record};
use crate::verdict::{Verdict, Verdicts};
use crate::{Arrival, Happening, Incident, Stride, Unreadable};
use std::sync::Arc;
use throng_movement::{
    Cache, Effect, Mode, State, StepEvents, Triggers, Vec3, World, free_spot_for, place, step,
};
use throng_protocol::{
    Appearance, Correction, MAX_SENT_EFFECTS, MIN_MOVE_US, Move, MovePacket, MoveResult, Reason,
    Reply, ScheduledEffect, WorldRef, is_newer_u32,
};

/// How far a move's world time may trail the zone's: a slow round trip, and a failover on top.
const MAX_WORLD_LAG_US: u64 = 5_000_000;
/// How far it may lead: the skew between hosts.
const MAX_WORLD_LEAD_US: u64 = 250_000;
/// A client that has yet to send its first move is waited for this long.
const FIRST_MOVE_GRACE_US: u64 = 2_000_000;
/// The most that one forced update simulates.
const MAX_FORCED_SPAN_US: u64 = 1_000_000;
/// No owner holds more moves than this, so a larger jump in their numbers is not counted as loss.
const MAX_LOST_RUN: u32 = 4096;
/// A falling character whose owner has skipped this much time, by a slow clock or by tiny moves, is moved on.
const MAX_HANG_US: u64 = 1_000_000;
/// A softer one, as after a login, is not reported.
const MIN_LANDING_M_S: f64 = 2.0;
/// A reported position is rounded by less than this.
const ROUNDING_M: f64 = 1e-4;

/// When an input is handled.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// When it reached the gateway, counted from the start of the session.
    pub session_us: u64,
    /// The zone's world time.
    pub world_us: u64,
    /// The most time from an input's arrival at the gateway until the snapshot that answers it leaves.
    pub answer_us: u32,
}

/// What became of moves, summed over any number of characters.
#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub simulated: u64,
    /// No copy arrived before a later move did.
    pub lost: u64,
    /// Their time had been used by a forced update.
    pub retired: u64,
    /// Cut short or skipped by the time budget.
    pub over_budget: u64,
    pub forced_updates: u64,
    /// Moves that began inside the level, with no way out.
    pub stuck: u64,
    pub corrections: Vec<Incident>,
}

/// How the check of a packet's last move came out.
#[derive(Clone, Copy, Debug)]
pub struct Finding {
    /// Between the owner's position and the authority's.
    pub error_m: f64,
    /// `acknowledged`, `unchecked`, or the reason for a correction.
    pub verdict: &'static str,
}

pub struct Character {
    id: u64,
    record: Record,
    cache: Cache,
    journal: Journal,
    acknowledged_at_us: u64,
    /// The world time at which session time was zero.
    session_began_at_us: Option<u64>,
    /// Each with where its feet were.
    happenings: Vec<(Happening, Vec3)>,
    /// None once it is on its way out of its world.
    triggers: Option<Arc<Triggers>>,
    /// Its record as it left for another world.
    departure: Option<Vec<u8>>,
    /// An NPC that stands on the level, with nothing to move it.
    is_resting: bool,
    /// An NPC was in motion when it was last driven here, and so is owed all the time since.
    is_under_way: bool,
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
        let saved = (!saved.is_empty())
            .then(|| Record::restore(saved, world, id, login))
            .transpose()?;
        let is_login = saved.as_ref().is_none_or(|record| record.login != login);
        let mut happenings = Vec::new();
        // An earlier login that ended without a logout is still in its triggers.
        if let Some(earlier) = saved.as_ref().filter(|_| is_login) {
            happenings.extend(
                earlier
                    .triggers
                    .iter()
                    .map(|&id| (Happening::Exited(id), earlier.state.feet)),
            );
        }
        let record = match saved {
            Some(record) if record.login == login => record,
            earlier => {
                let (arrival, missing_profile) = Arrival::restore(arrival, world, id)?;
                let errands = earlier
                    .as_ref()
                    .map(|record| record.errands.clone())
                    .unwrap_or_default();
                let left = earlier
                    .filter(|_| !arrival.relocate)
                    .map(|record| record.state);
                let tunables = world.tunables(arrival.profile);
                let standing = tunables.capsule(false);
                // The level may have changed since it left, and so may its size.
                let returning = left
                    .iter()
                    .map(|state| (tunables.capsule(state.is_crouched), state.feet));
                let feet = returning
                    .chain(arrival.feet.map(|feet| (standing, feet)))
                    .find_map(|(capsule, feet)| free_spot_for(world, world_us, capsule, feet))
                    .unwrap_or_else(|| teleports::spawn_spot(world, world_us, standing, id));
                // Logging out must not be a way to shed a root or a cooldown.
                let mut state = left.unwrap_or_default();
                state.teleport(feet);
                (state.mode, state.time_us, state.profile) =
                    (Mode::Falling, world_us, arrival.profile);
                Record {
                    state,
                    login,
                    connection: 0,
                    heard_at_us: world_us,
                    last_move: None,
                    budget: Budget::full(&world.rules().network),
                    forced_us: 0,
                    hung_us: 0,
                    effects: Vec::new(),
                    effect_deadlines_us: Vec::new(),
                    verdicts: Verdicts::at_spawn(),
                    world_ref: WorldRef {
                        world: arrival.world,
                        level_hash: world.hash(),
                    },
                    appearance: arrival.appearance,
                    errands,
                    triggers: Vec::new(),
                    conduct: Default::default(),
                    course: None,
                    missing_profile,
                    names: world.names().clone(),
                }
            }
        };
        happenings.extend(is_login.then_some((Happening::Joined, record.state.feet)));
        let (cache, journal, acknowledged_at_us, is_resting, is_under_way) = Default::default();
        let triggers = Some(Arc::default());
        Ok(Self {
            id,
            record,
            cache,
            journal,
            acknowledged_at_us,
            session_began_at_us: None,
            happenings,
            triggers,
            departure: None,
            is_resting,
            is_under_way,
        })
    }

    /// What a `saved` record says of its character.
    pub fn peek(saved: &[u8], world: &World) -> Result<(State, Appearance), Unreadable> {
        Record::decode(saved, world).map(
            |Record {
                 state, appearance, ..
             }| (state, appearance),
        )
    }

    pub fn appearance(&self) -> &Appearance {
        &self.record.appearance
    }

    /// The world that it is in.
    pub fn world(&self) -> u32 {
        self.record.world_ref.world
    }

    fn happen(&mut self, happening: Happening) {
        self.happenings.push((happening, self.record.state.feet));
    }

    pub fn take_happenings(&mut self) -> Vec<(Happening, Vec3)> {
        std::mem::take(&mut self.happenings)
    }

    /// Names the connection that inputs come from. A new one has its own session time, and is owed the time between.
    pub fn connect(&mut self, world: &World, connection: u64, moment: Moment, tally: &mut Tally) {
        let began_at_us = moment.world_us.saturating_sub(moment.session_us);
        self.session_began_at_us = Some(began_at_us);
        let record = &mut self.record;
        if std::mem::replace(&mut record.connection, connection) == connection
            || record.appearance.is_npc
        {
            return;
        }
        let ended_at_us = record.budget.filled_to_us();
        record
            .effect_deadlines_us
            .iter_mut()
            .for_each(|at_us| *at_us = at_us.saturating_sub(ended_at_us));
        record.verdicts.corrected_at_us = None;
        // The session's own clock pays for the time since it began.
        let absent_us =
            began_at_us.saturating_sub(std::mem::replace(&mut record.heard_at_us, moment.world_us));
        let unexcused_us = record.budget.restart(absent_us);
        if unexcused_us > 0 {
            self.coast(
                world,
                unexcused_us.min(MAX_FORCED_SPAN_US),
                Moment {
                    session_us: 0,
                    ..moment
                },
                tally,
            );
        }
    }

    /// Notes that the gateway stood still for `held_us` before `moment`, which is not the client's fault.
    pub fn excuse(&mut self, moment: Moment, held_us: u32) {
        self.record.budget.credit(moment.session_us, held_us.into());
    }

    /// Replaces the contents of `out` with the record that [`Self::attach`] continues from.
    pub fn save(&self, out: &mut Vec<u8>) {
        self.record.encode(out);
    }

    pub fn state(&self) -> &State {
        &self.record.state
    }

    /// The number of the last move that was applied or retired.
    pub fn last_move(&self) -> Option<u32> {
        self.record.last_move.map(|last| last.number)
    }

    /// The owner's clock at the end of the last move, or of a forced update since.
    pub fn move_clock_us(&self) -> Option<u32> {
        self.record.last_move.map(|last| last.clock_us)
    }

    /// The answer for a snapshot that is made at `world_us`.
    pub fn reply(&mut self, world: &World, world_us: u64) -> Reply {
        let (after_move, verdicts) = (self.last_move(), &self.record.verdicts);
        if let Some(reason) = verdicts.pending {
            let (id, state, world_ref) = (
                verdicts.correction_id,
                self.record.state.clone(),
                self.record.world_ref,
            );
            return Reply::Correction(Box::new(Correction {
                id,
                reason,
                after_move,
                state,
                world_ref,
            }));
        }
        // A list of effects means nothing without the move that it follows.
        let is_early =
            world_us < self.acknowledged_at_us + u64::from(world.rules().network.ack_interval_us);
        if is_early && self.record.effects.is_empty() {
            return Reply::None;
        }
        self.acknowledged_at_us = world_us;
        after_move.map_or(Reply::None, Reply::Ack)
    }

    /// The effects that the next snapshot announces.
    pub fn coming_effects(&self) -> &[ScheduledEffect] {
        let count = self
            .record
            .last_move
            .map_or(0, |_| self.record.effects.len().min(MAX_SENT_EFFECTS));
        &self.record.effects[..count]
    }

    /// Applies the moves that are new, and checks the last one if that is among them.
    pub fn receive(
        &mut self,
        world: &World,
        packet: &MovePacket,
        moment: Moment,
        tally: &mut Tally,
    ) -> Option<Finding> {
        self.record.verdicts.confirm(packet.correction);
        let mut applied = None;
        for (index, next) in packet.moves.iter().enumerate() {
            applied = self
                .apply_move(world, next, index + 1 == packet.moves.len(), moment, tally)
                .then_some(next.number);
        }
        if self.record.hung_us > MAX_HANG_US {
            self.record.hung_us = 0;
            self.coast(world, MAX_HANG_US, moment, tally);
        }
        let finding =
            applied.map(|number| self.check(world, &packet.outcome, number, moment, tally));
        self.wait(world, moment, tally);
        finding
    }

    fn apply_move(
        &mut self,
        world: &World,
        next: &Move,
        is_newest: bool,
        moment: Moment,
        tally: &mut Tally,
    ) -> bool {
        let (network, record) = (&world.rules().network, &mut self.record);
        let last = *record.last_move.get_or_insert_with(|| {
            record.budget.fill(network, moment.session_us, 0);
            let clock_us = next
                .end_us
                .wrapping_sub(next.duration_us.min(network.max_move_us));
            // Until now the owner's clock was unknown, and effects were scheduled as if it stood at zero.
            record
                .effects
                .iter_mut()
                .for_each(|scheduled| scheduled.at_us = scheduled.at_us.wrapping_add(clock_us));
            LastMove {
                number: next.number.wrapping_sub(1),
                clock_us,
            }
        });
        if !is_newer_u32(next.number, last.number) {
            return false;
        }
        let lost = next.number.wrapping_sub(last.number) - 1;
        if lost > 0 {
            tally.lost += u64::from(lost.min(MAX_LOST_RUN));
            self.journal.mishaps.lost_moves += u64::from(lost.min(MAX_LOST_RUN));
            record.verdicts.suspected.get_or_insert(Reason::Loss);
        }
        // Past the limit the clock no longer shows which moves were forced, but all except the newest must have been.
        let was_outlasted = record.forced_us > network.forced_limit_us.into() && !is_newest;
        if !is_newer_u32(next.end_us, last.clock_us) || was_outlasted {
            record.last_move = Some(LastMove {
                number: next.number,
                ..last
            });
            tally.retired += 1;
            return false;
        }
        record.last_move = Some(LastMove {
            number: next.number,
            clock_us: next.end_us,
        });
        if !record.verdicts.is_ready {
            tally.retired += 1;
            return false;
        }
        record.forced_us = 0;
        let unused_us = record.budget.fill(network, moment.session_us, 0);
        let wanted_us = next
            .end_us
            .wrapping_sub(last.clock_us)
            .min(network.max_move_us);
        let granted_us = record.budget.spend(wanted_us);
        let wasted_us = unused_us
            + u64::from(if granted_us > 0 {
                MIN_MOVE_US.saturating_sub(granted_us)
            } else {
                0
            });
        let is_aloft = matches!(record.state.mode, Mode::Falling | Mode::Custom(_));
        record.hung_us = if is_aloft {
            record.hung_us + wasted_us
        } else {
            0
        };
        if granted_us < wanted_us {
            tally.over_budget += 1;
            self.journal.mishaps.cut_us += u64::from(wanted_us - granted_us);
            record.verdicts.suspected = Some(Reason::Budget);
        } else {
            tally.simulated += 1;
        }
        if granted_us > 0 {
            self.simulate(
                world,
                Some(next.number),
                &Move {
                    duration_us: granted_us,
                    ..*next
                },
                moment,
                tally,
            );
        }
        true
    }

    fn simulate(
        &mut self,
        world: &World,
        number: Option<u32>,
        next: &Move,
        moment: Moment,
        tally: &mut Tally,
    ) {
        let (
            &Move {
                input, duration_us, ..
            },
            earliest_us,
        ) = (next, moment.world_us.saturating_sub(MAX_WORLD_LAG_US));
        let time_us = next
            .world_time_us
            .clamp(earliest_us, moment.world_us + MAX_WORLD_LEAD_US);
        let (effects, state) = (
            self.take_due_effects(world, moment.session_us).into(),
            &mut self.record.state,
        );
        let effects = &self
            .journal
            .note(
                state,
                Stride {
                    number,
                    input,
                    duration_us,
                    time_us,
                    effects,
                },
            )
            .effects;
        let start = state.feet;
        let fall_m_s = -state.velocity.y;
        let events = step(
            world,
            &mut self.cache,
            state,
            input,
            duration_us,
            time_us,
            effects,
        );
        self.after_step(world, start, events, fall_m_s, tally);
    }

    fn after_step(
        &mut self,
        world: &World,
        start: Vec3,
        events: StepEvents,
        fall_m_s: f64,
        tally: &mut Tally,
    ) {
        self.sense_move_from(world, start);
        tally.stuck += u64::from(events.stuck);
        if events.landed && fall_m_s >= MIN_LANDING_M_S {
            self.happen(Happening::Landed {
                speed_m_s: fall_m_s,
            });
        }
        if !world.is_in_bounds(self.record.state.feet) {
            self.respawn(world, tally);
        }
    }

    fn take_due_effects(&mut self, world: &World, session_us: u64) -> Vec<Effect> {
        let record = &mut self.record;
        // The owner's clock is not advanced by all of a long silence, but effects must not wait for its end.
        let uncharged_us = record
            .forced_us
            .saturating_sub(world.rules().network.forced_limit_us.into());
        let clock_us = |last: LastMove| last.clock_us.wrapping_add(uncharged_us as u32);
        let unclocked = if record.appearance.is_npc {
            &[]
        } else {
            &record.effects[..]
        };
        let due = record.last_move.map_or(unclocked, |last| {
            ScheduledEffect::due(&record.effects, clock_us(last))
        });
        let overdue = record
            .effect_deadlines_us
            .iter()
            .rposition(|&deadline_us| deadline_us <= session_us);
        let count = due.len().max(overdue.map_or(0, |index| index + 1));
        record.effect_deadlines_us.drain(..count);
        record
            .effects
            .drain(..count)
            .map(|scheduled| scheduled.effect)
            .collect()
    }

    fn check(
        &mut self,
        world: &World,
        reported: &MoveResult,
        number: u32,
        moment: Moment,
        tally: &mut Tally,
    ) -> Finding {
        let (
            network,
            Record {
                state, verdicts, ..
            },
        ) = (&world.rules().network, &mut self.record);
        let error_m = reported.feet().distance(state.feet);
        let verdict = match verdicts.check(network, state, reported, number, moment.session_us) {
            Verdict::Bad(reason) => {
                self.correct(
                    world,
                    reason,
                    [reported.feet(), self.record.state.feet],
                    tally,
                );
                let suspicion = self.record.conduct.corrected(moment.world_us, reason);
                suspicion
                    .into_iter()
                    .for_each(|suspicion| self.happen(Happening::Suspected(suspicion)));
                reason.label()
            }
            Verdict::Good => {
                self.journal.mishaps = Mishaps::default();
                if network.trusts_client_position && error_m > ROUNDING_M {
                    place(world, &mut self.cache, state, reported.feet());
                    self.journal.forget_moves();
                }
                "acknowledged"
            }
            Verdict::Unchecked => "unchecked",
        };
        Finding { error_m, verdict }
    }

    fn correct(&mut self, world: &World, reason: Reason, [from, to]: [Vec3; 2], tally: &mut Tally) {
        self.record.verdicts.correct(reason);
        let is_large = reason != Reason::Teleport
            && from.distance(to) > world.rules().network.large_correction_m;
        let replay = is_large
            .then(|| self.journal.replay(world.hash()))
            .flatten();
        let mishaps = std::mem::take(&mut self.journal.mishaps);
        tally.corrections.push(Incident {
            character: self.id,
            reason,
            from,
            to,
            replay,
            mishaps,
        });
    }

    /// Notes that no move came up to `moment`. After too long without one, the character moves on with neutral input.
    pub fn wait(&mut self, world: &World, moment: Moment, tally: &mut Tally) {
        let (network, record) = (&world.rules().network, &mut self.record);
        // An input that is replayed after a failover reached the gateway long before, and its client may have left since.
        let arrived_at_us = self
            .session_began_at_us
            .map_or(u64::MAX, |began_at_us| began_at_us + moment.session_us);
        record.heard_at_us = moment.world_us.min(arrived_at_us);
        if record.appearance.is_npc {
            return;
        }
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
            let charged_us =
                span_us.min(u64::from(network.forced_limit_us).saturating_sub(record.forced_us));
            last.clock_us = last.clock_us.wrapping_add(charged_us as u32);
        }
        record.forced_us += span_us;
        record.budget.fill(network, moment.session_us, span_us);
        self.coast(world, span_us.min(MAX_FORCED_SPAN_US), moment, tally);
    }

    fn coast(&mut self, world: &World, span_us: u64, moment: Moment, tally: &mut Tally) {
        self.record.verdicts.suspected = Some(Reason::ForcedUpdate);
        tally.forced_updates += 1;
        self.journal.mishaps.forced_us += span_us;
        let (input, mut remaining_us) = (self.record.state.neutral_input(), span_us as u32);
        while remaining_us > 0 {
            let duration_us = remaining_us.min(world.rules().network.max_move_us);
            let world_time_us = self.record.state.time_us + u64::from(duration_us);
            self.simulate(
                world,
                None,
                &Move {
                    input,
                    duration_us,
                    world_time_us,
                    ..Move::default()
                },
                moment,
                tally,
            );
            remaining_us -= duration_us;
        }
    }
}
