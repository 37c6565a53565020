//! Effects are scheduled on the move clock, so that the owner and the authority start each one in
//! the same move.

use crate::character::Character;
use crate::time::{InputTime, from_us, to_us};
use std::mem::discriminant;
use throng_domain::{Duration, WorldTime};
use throng_movement::{Effect, Mode, World};
use throng_protocol::{MAX_SENT_EFFECTS, ScheduledEffect};

const MAX_SCHEDULED_EFFECTS: usize = 32;
const MAX_LEAD: Duration = Duration::from_secs(60);
/// How long an owner can put off an effect by holding its clock back.
const MAX_EFFECT_DELAY: Duration = Duration::from_secs(2);

fn is_mode(effect: &Effect) -> bool {
    matches!(effect, Effect::SetMode(_))
}

fn supersedes(new: Effect, waiting: Effect) -> bool {
    match (new, waiting) {
        (Effect::Cancel(key), Effect::Begin(influence)) => influence.key == key,
        (Effect::SetMode(_) | Effect::SetProfile(_) | Effect::SetAbilities(_), _) => {
            discriminant(&new) == discriminant(&waiting)
        }
        _ => false,
    }
}

impl Character {
    /// The effects that the next snapshot announces.
    pub fn coming_effects(&self) -> &[ScheduledEffect] {
        if self.data.last_move.is_none() {
            return &[];
        }
        let effects = &self.data.effects;
        &effects[..effects.len().min(MAX_SENT_EFFECTS)]
    }

    pub fn has_waiting_effects(&self) -> bool {
        !self.data.effects.is_empty()
    }

    /// Says why `effects` cannot all be scheduled, if they cannot.
    pub(crate) fn check_effects(
        &self,
        world: &World,
        effects: &[Effect],
    ) -> Result<(), &'static str> {
        let is_grounding = |effect: &Effect| match effect {
            Effect::SetMode(mode) => !matches!(mode, Mode::Flying | Mode::None),
            _ => false,
        };
        if !effects.iter().all(|effect| effect.is_valid(world)) {
            Err("the effect is not valid")
        } else if self.data.state.is_spectator && effects.iter().any(is_grounding) {
            Err("a spectator can only fly or be held still")
        } else if self.seat().is_some() && effects.iter().any(is_mode) {
            Err("a passenger's mode cannot be set until it gets off")
        } else if self.data.effects.len() + effects.len() > MAX_SCHEDULED_EFFECTS {
            Err("too many effects are waiting to start")
        } else {
            Ok(())
        }
    }

    /// When an effect with this `lead` starts on the move clock, and its deadline.
    fn start_of(&self, lead: Duration, time: InputTime) -> (u32, Duration) {
        let data = &self.data;
        let lead = lead.min(MAX_LEAD);
        if data.appearance.is_npc {
            // An NPC has no owner, and goes by world time.
            let deadline = (time.now + lead) - WorldTime::ZERO;
            return (to_us(deadline), deadline);
        }
        // The lead counts from the snapshot that announces the effect, and the owner's clock has
        // run on since its last move.
        let idle_time = data.budget.idle_time(time.session_time).min(MAX_LEAD);
        let ahead_us = if lead.is_zero() {
            0
        } else {
            to_us(lead + idle_time + time.answer_delay)
        };
        let clock_us = data.last_move.map_or(0, |last| last.clock_us);
        let deadline = time.session_time + from_us(ahead_us) + MAX_EFFECT_DELAY;
        (clock_us.wrapping_add(ahead_us), deadline)
    }

    /// Drops the waiting effects that would start after `at_us` and undo `effect`, so that an
    /// earlier call with a longer lead does not beat a later one.
    fn drop_superseded(&mut self, effect: Effect, at_us: u32) {
        let earlier = ScheduledEffect::due(&self.data.effects, at_us.wrapping_add(1)).len();
        self.drop_waiting(earlier, |&waiting| supersedes(effect, waiting));
    }

    pub(crate) fn drop_waiting_modes(&mut self) {
        self.drop_waiting(0, is_mode);
    }

    /// Keeps the `first` effects whatever they are.
    fn drop_waiting(&mut self, first: usize, is_meant: impl Fn(&Effect) -> bool) {
        let data = &mut self.data;
        for index in (first..data.effects.len()).rev() {
            if is_meant(&data.effects[index].effect) {
                data.effects.remove(index);
                data.effect_deadlines.remove(index);
            }
        }
    }

    /// Schedules `effect` to start after `lead`, or says why it cannot be.
    pub(crate) fn schedule_effect(
        &mut self,
        world: &World,
        effect: Effect,
        lead: Duration,
        time: InputTime,
    ) -> Result<(), &'static str> {
        self.check_effects(world, &[effect])?;
        let (at_us, deadline) = self.start_of(lead, time);
        self.drop_superseded(effect, at_us);
        let data = &mut self.data;
        if matches!(effect, Effect::SetProfile(_)) {
            data.missing_profile = None;
        }
        let index = ScheduledEffect::due(&data.effects, at_us.wrapping_add(1)).len();
        data.effects
            .insert(index, ScheduledEffect { at_us, effect });
        data.effect_deadlines.insert(index, deadline);
        Ok(())
    }

    /// Removes the effects that start in the next step: those that the move clock has reached, and
    /// those whose deadline `session_time` has.
    pub(crate) fn take_due_effects(
        &mut self,
        world: &World,
        session_time: Duration,
    ) -> Vec<Effect> {
        let data = &mut self.data;
        debug_assert_eq!(data.effects.len(), data.effect_deadlines.len());
        let due = match data.last_move {
            Some(last) => {
                // A long silence advances the move clock only up to a limit, but effects must not
                // wait for the silence to end.
                let limit = from_us(world.rules().network.forced_limit_us);
                let past_limit = data.forced_time.saturating_sub(limit);
                let clock_us = last.clock_us.wrapping_add(to_us(past_limit));
                ScheduledEffect::due(&data.effects, clock_us).len()
            }
            None if data.appearance.is_npc => 0,
            None => data.effects.len(),
        };
        let overdue = data
            .effect_deadlines
            .iter()
            .rposition(|&deadline| deadline <= session_time)
            .map_or(0, |index| index + 1);
        let count = due.max(overdue);
        data.effect_deadlines.drain(..count);
        let taken = data.effects.drain(..count);
        taken.map(|scheduled| scheduled.effect).collect()
    }
}
