//! This file is the whole path of an owner's move through the authority, from top to bottom:
//!
//! 1. Receive the packet, and pick out the moves that are new.
//! 2. Charge each move to the time budget, so that a fast clock gains nothing.
//! 3. Run the same movement step that the owner ran, among the characters that it may have seen.
//! 4. Check the owner's result against the authority's.
//! 5. Correct the owner if the two differ.
//! 6. Reply in the next snapshot, with the correction or an acknowledgement.

use crate::character::Character;
use crate::contact::ContactHistory;
use crate::correction::{CorrectionDetail, Disruptions};
use crate::data::{FIRST_CORRECTION, LastMove};
use crate::replay::ReplayMove;
use crate::stats::{CheckResult, MoveStats};
use crate::time::{InputTime, from_us};
use throng_domain::{Duration, EventKind, WorldTime};
use throng_movement::{
    CharacterContacts, ContactSearch, Mode, Network, StepEvents, Vec3, World, place,
};
use throng_protocol::{
    Correction, MIN_MOVE_US, Move, MovePacket, MoveResult, Reason, Reply, is_newer_u32, is_sampled,
};

/// No owner holds more moves than this, so a larger jump in their numbers is not counted as loss.
const MAX_LOST_RUN: u32 = 4096;
/// A falling character gets a forced update once its owner has skipped this much time, by a slow
/// clock or by tiny moves.
const MAX_SKIPPED_AIR_TIME: Duration = Duration::from_secs(1);
/// How far a move's world time may trail the zone's: a slow round trip, and a failover on top.
const MAX_WORLD_LAG: Duration = Duration::from_secs(5);
/// How far a move's world time may lead the zone's: the skew between hosts.
const MAX_WORLD_LEAD: Duration = Duration::from_millis(250);
/// A softer landing, as after a login, is not reported to the game.
const MIN_LANDING_M_S: f64 = 2.0;
/// A reported position is rounded by less than this.
const ROUNDING_M: f64 = 1e-4;

enum Verdict {
    Unchecked,
    Passed,
    Failed(Reason),
}

/// When a move counts as having ended.
fn world_time_of(next: &Move, time: InputTime) -> WorldTime {
    WorldTime::from_micros(next.world_time_us)
        .clamp(time.now - MAX_WORLD_LAG, time.now + MAX_WORLD_LEAD)
}

impl Character {
    // 1. Receive the packet.

    /// Applies the moves that are new. The packet reports the result of its last move, which is
    /// checked if that move was applied. Without `others`, the character meets nobody.
    pub fn receive_moves(
        &mut self,
        world: &World,
        packet: &MovePacket,
        others: Option<&ContactHistory>,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> Option<CheckResult> {
        self.confirm_correction(packet.correction);
        let mut move_to_check = None;
        for (index, next) in packet.moves.iter().enumerate() {
            let is_newest = index + 1 == packet.moves.len();
            let world = self.follow_level(world, world_time_of(next, time), stats);
            let network = &world.rules().network;
            let Some(wanted_us) = self.accept_move(network, next, is_newest, time, stats) else {
                continue;
            };
            let duration_us = self.charge_budget(network, wanted_us, time, stats);
            if duration_us > 0 {
                let granted = Move {
                    duration_us,
                    ..*next
                };
                self.run_step(world, Some(next.number), &granted, others, time, stats);
            }
            if is_newest {
                move_to_check = Some(next.number);
            }
        }
        if self.data.skipped_air_time > MAX_SKIPPED_AIR_TIME {
            self.data.skipped_air_time = Duration::ZERO;
            self.force_update(world, MAX_SKIPPED_AIR_TIME, time, stats);
        }
        let mut result = None;
        if let Some(number) = move_to_check {
            let world = self.own_version(world);
            result = Some(self.check(world, &packet.outcome, number, time, stats));
        }
        // One may be due even now, if the packet held only repeats.
        self.force_update_if_due(world, time, stats);
        result
    }

    /// Takes the `id` of the last correction that the owner has applied.
    fn confirm_correction(&mut self, id: u8) {
        let corrections = &mut self.data.corrections;
        let is_latest = id == corrections.latest_id;
        if is_latest {
            corrections.pending = None;
            corrections.given_yaw = None;
        }
        if is_latest || (FIRST_CORRECTION..=corrections.latest_id).contains(&id) {
            corrections.owner_has_state = true;
        }
    }

    /// Makes `next` the last move if it is new. Returns how much time it asks to simulate, which
    /// includes that of lost moves before it, or `None` if it is a repeat or is retired.
    fn accept_move(
        &mut self,
        network: &Network,
        next: &Move,
        is_newest: bool,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> Option<u32> {
        let last = match self.data.last_move {
            Some(last) => last,
            None => self.start_move_clock(network, next, time),
        };
        if !is_newer_u32(next.number, last.number) {
            return None;
        }
        let data = &mut self.data;
        let lost = (next.number.wrapping_sub(last.number) - 1).min(MAX_LOST_RUN);
        if lost > 0 {
            stats.lost += u64::from(lost);
            self.disruptions.lost_moves += u64::from(lost);
            data.corrections.likely_cause.get_or_insert(Reason::Loss);
        }
        // After a silence longer than `forced_limit_us`, the move clock no longer shows which moves
        // forced updates have replaced. The backlog is then retired, and only the newest move runs.
        let is_past_limit = data.forced_time > from_us(network.forced_limit_us);
        let was_forced = !is_newer_u32(next.end_us, last.clock_us) || (is_past_limit && !is_newest);
        data.last_move = Some(LastMove {
            number: next.number,
            clock_us: if was_forced {
                last.clock_us
            } else {
                next.end_us
            },
        });
        if was_forced || !data.corrections.owner_has_state {
            stats.retired += 1;
            return None;
        }
        data.forced_time = Duration::ZERO;
        let elapsed_us = next.end_us.wrapping_sub(last.clock_us);
        Some(elapsed_us.min(network.max_move_us))
    }

    /// Learns the move clock from the owner's `first` move, and makes up the move before it.
    fn start_move_clock(&mut self, network: &Network, first: &Move, time: InputTime) -> LastMove {
        let data = &mut self.data;
        data.budget.fill(network, time.session_time, Duration::ZERO);
        let duration_us = first.duration_us.min(network.max_move_us);
        let clock_us = first.end_us.wrapping_sub(duration_us);
        // While the clock was unknown, effects were scheduled as if it stood at zero.
        for scheduled in &mut data.effects {
            scheduled.at_us = scheduled.at_us.wrapping_add(clock_us);
        }
        *data.last_move.insert(LastMove {
            number: first.number.wrapping_sub(1),
            clock_us,
        })
    }

    // 2. Charge the time budget.

    /// Returns how much of `wanted_us` may be simulated. The budget fills as session time passes,
    /// up to a cap that allows for bursts, and each move spends its duration from it.
    fn charge_budget(
        &mut self,
        network: &Network,
        wanted_us: u32,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> u32 {
        let data = &mut self.data;
        let over_cap = data.budget.fill(network, time.session_time, Duration::ZERO);
        let granted_us = data.budget.spend(wanted_us);
        if granted_us < wanted_us {
            stats.over_budget += 1;
            self.disruptions.cut_time += from_us(wanted_us - granted_us);
            data.corrections.likely_cause = Some(Reason::Budget);
        } else {
            stats.simulated += 1;
        }
        // An owner could hang in the air by simulating too little: a slow clock overfills the
        // budget, and a tiny move is charged for more than it simulates.
        if matches!(data.state.mode, Mode::Falling | Mode::Custom(_)) {
            data.skipped_air_time += over_cap;
            if granted_us > 0 {
                data.skipped_air_time += from_us(MIN_MOVE_US.saturating_sub(granted_us));
            }
        } else {
            data.skipped_air_time = Duration::ZERO;
        }
        granted_us
    }

    // 3. Run the step.

    /// Simulates one move with the effects that are due. A forced update has no `number`.
    pub(crate) fn run_step(
        &mut self,
        world: &World,
        number: Option<u32>,
        next: &Move,
        others: Option<&ContactHistory>,
        time: InputTime,
        stats: &mut MoveStats,
    ) {
        let world_time = world_time_of(next, time);
        let world = self.follow_level(world, world_time, stats);
        let effects = self.take_due_effects(world, time.session_time);
        let contacts =
            others.and_then(|it| self.contacts_of(world, it, next, world_time, time.now));
        let arguments = ReplayMove {
            number,
            input: next.input,
            duration_us: next.duration_us,
            time_us: world_time.as_micros(),
            effects: effects.into(),
            contacts,
        };
        let state = &mut self.data.state;
        let arguments = self.history.push(state, arguments);
        let start = state.feet;
        let fall_m_s = -state.velocity.y;
        let events = arguments.step(world, &mut self.cache, state);
        self.after_step(world, time.now, start, events, fall_m_s, stats);
    }

    /// Whom the character meets in a move that ends at `world_time`, if anybody.
    fn contacts_of(
        &self,
        world: &World,
        others: &ContactHistory,
        next: &Move,
        world_time: WorldTime,
        now: WorldTime,
    ) -> Option<Box<CharacterContacts>> {
        let time_us = world_time.as_micros();
        let search = ContactSearch::new(world, self.id.0, self.state(), next.duration_us, time_us)?;
        let claimed = Move {
            world_time_us: time_us,
            ..*next
        };
        let contacts = others.check(&search, self.data.appearance.team, &claimed, now);
        (contacts != CharacterContacts::NONE).then(|| Box::new(contacts))
    }

    /// Reports the triggers and the landing of a step from `start`, and respawns a character that
    /// is out of bounds.
    pub(crate) fn after_step(
        &mut self,
        world: &World,
        now: WorldTime,
        start: Vec3,
        events: StepEvents,
        fall_m_s: f64,
        stats: &mut MoveStats,
    ) {
        self.sweep_triggers(world, now, start);
        stats.stuck += u64::from(events.stuck);
        if events.landed && fall_m_s >= MIN_LANDING_M_S {
            self.emit(EventKind::Landed {
                speed_m_s: fall_m_s,
            });
        }
        if !world.is_in_bounds(self.data.state.feet) && self.seat().is_none() {
            self.respawn(world, now, stats);
        }
    }

    // 4. Check the result.

    /// Checks what the owner `reported` after the move with this `number`, and acts on the verdict.
    fn check(
        &mut self,
        world: &World,
        reported: &MoveResult,
        number: u32,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> CheckResult {
        let network = &world.rules().network;
        let error_m = reported.feet().distance(self.data.state.feet);
        let verdict = match self.compare(network, reported, error_m, number, time) {
            Verdict::Unchecked => "unchecked",
            Verdict::Passed => {
                self.data.corrections.likely_cause = None;
                self.disruptions = Disruptions::default();
                if network.trusts_client_position && error_m > ROUNDING_M && self.seat().is_none() {
                    place(
                        world,
                        &mut self.cache,
                        &mut self.data.state,
                        reported.feet(),
                    );
                    self.history.clear();
                }
                "acknowledged"
            }
            Verdict::Failed(reason) => {
                self.data.corrections.likely_cause = None;
                self.data.corrections.corrected_at = Some(time.session_time);
                self.correct(world, reason, reported.feet(), self.data.state.feet, stats);
                if let Some(cheat) = self.data.suspicion.count(time.now, reason) {
                    self.emit(EventKind::Suspected {
                        reason: cheat.into(),
                    });
                }
                reason.label()
            }
        };
        CheckResult { error_m, verdict }
    }

    fn compare(
        &self,
        network: &Network,
        reported: &MoveResult,
        error_m: f64,
        number: u32,
        time: InputTime,
    ) -> Verdict {
        let state = &self.data.state;
        let corrections = &self.data.corrections;
        let since_correction = corrections
            .corrected_at
            .map_or(Duration::MAX, |at| time.session_time.saturating_sub(at));
        // Until the owner has applied a correction, its reports still carry the error that caused
        // that correction.
        if corrections.pending.is_some() || since_correction < from_us(network.check_interval_us) {
            return Verdict::Unchecked;
        }
        let mismatch = if reported.effects_taken != state.effects_taken {
            Some(Reason::Effect)
        } else if self.seat().is_some() {
            None
        } else if error_m > network.position_error_m {
            Some(Reason::Position)
        } else if reported.mode != state.mode {
            Some(Reason::Mode)
        } else if reported.velocity().distance(state.velocity) > network.velocity_error_m_s {
            Some(Reason::Velocity)
        } else {
            None
        };
        let reason = match mismatch {
            Some(mismatch) => corrections.likely_cause.unwrap_or(mismatch),
            None if is_sampled(number, network.failed_check_share) => Reason::Forced,
            None => return Verdict::Passed,
        };
        let is_large = reported.mode != state.mode || error_m > network.large_correction_m;
        let interval_us = if is_large {
            network.large_correction_interval_us
        } else {
            network.correction_interval_us
        };
        if since_correction < from_us(interval_us) {
            return Verdict::Unchecked;
        }
        Verdict::Failed(reason)
    }

    // 5. Correct the owner.

    /// Starts a correction, which every reply carries until the owner confirms it.
    pub(crate) fn correct(
        &mut self,
        world: &World,
        reason: Reason,
        from: Vec3,
        to: Vec3,
        stats: &mut MoveStats,
    ) {
        let corrections = &mut self.data.corrections;
        corrections.latest_id = corrections.latest_id.wrapping_add(1);
        corrections.pending = Some(reason);
        let is_large = from.distance(to) > world.rules().network.large_correction_m;
        let replay = if is_large && !matches!(reason, Reason::Teleport | Reason::Level) {
            self.history.replay(world.hash())
        } else {
            None
        };
        stats.corrections.push(CorrectionDetail {
            character: self.id,
            reason,
            from,
            to,
            replay,
            disruptions: std::mem::take(&mut self.disruptions),
        });
    }

    // 6. Reply.

    /// The answer to the owner's moves, for a snapshot that is made `now`.
    pub fn reply(&mut self, world: &World, now: WorldTime) -> Reply {
        let after_move = self.last_move();
        if let Some(reason) = self.data.corrections.pending {
            let checksum = || world.nearby_objects_checksum(&self.data.state);
            return Reply::Correction(Box::new(Correction {
                id: self.data.corrections.latest_id,
                reason,
                after_move,
                state: self.data.state.clone(),
                world_ref: self.data.world_ref,
                nearby_objects_checksum: reason.is_relocation().then(checksum).unwrap_or(0),
                given_yaw: self.data.corrections.given_yaw,
                seat: self.seat(),
            }));
        }
        // A snapshot's list of effects means nothing without the move that it follows, so a
        // snapshot with effects always acknowledges.
        let is_early = now < self.acknowledged_at + from_us(world.rules().network.ack_interval_us);
        if is_early && self.data.effects.is_empty() {
            return Reply::None;
        }
        self.acknowledged_at = now;
        after_move.map_or(Reply::None, Reply::Ack)
    }
}
