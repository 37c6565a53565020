//! What the server does to a character.

use super::{Character, Moment, Tally};
use crate::record::Done;
use crate::{Change, Order};
use throng_movement::{Effect, World};
use throng_protocol::{ScheduledEffect, attributes_fit};

const MAX_SCHEDULED_EFFECTS: usize = 32;
const MAX_LEAD_US: u32 = 60_000_000;
/// How long an owner can put off an effect by holding its clock back.
const MAX_EFFECT_DELAY_US: u64 = 2_000_000;
/// A repeated errand is known for this long, if it is among so many of the last.
const ERRAND_MEMORY_S: u32 = 60;
const REMEMBERED_ERRANDS: usize = 128;
/// Covers most round trips.
const PROFILE_LEAD_US: u32 = 200_000;

/// Why an order was not carried out.
type Refusal = &'static str;

impl Character {
    /// Carries out the order of an `errand`, unless it has before. `destination` is the world that the order leads to.
    pub fn obey_once(
        &mut self,
        world: &World,
        destination: &World,
        errand: u64,
        order: &Order,
        moment: Moment,
        tally: &mut Tally,
    ) -> Result<(), Refusal> {
        if self.record.errands.iter().all(|done| done.errand != errand) {
            self.carry_out(world, destination, order, moment, tally)?;
            let errands = &mut self.record.errands;
            errands.push_back(Done {
                errand,
                unix_s: (moment.world_us / 1_000_000) as u32,
            });
            errands.drain(..errands.len().saturating_sub(REMEMBERED_ERRANDS));
        }
        Ok(())
    }

    pub fn forget_old_errands(&mut self, world_us: u64) {
        let is_old = |done: &mut Done| {
            u64::from(done.unix_s) + u64::from(ERRAND_MEMORY_S) < world_us / 1_000_000
        };
        while self.record.errands.pop_front_if(is_old).is_some() {}
    }

    /// Carries out an order that keeps it in `world`.
    pub fn obey(
        &mut self,
        world: &World,
        order: &Order,
        moment: Moment,
        tally: &mut Tally,
    ) -> Result<(), Refusal> {
        self.carry_out(world, world, order, moment, tally)
    }

    fn carry_out(
        &mut self,
        world: &World,
        destination: &World,
        order: &Order,
        moment: Moment,
        tally: &mut Tally,
    ) -> Result<(), Refusal> {
        self.is_resting = false;
        match *order {
            Order::Teleport(feet) if !world.is_in_bounds(feet) => self.respawn(world, tally),
            Order::Teleport(feet) => {
                self.travel(
                    world,
                    self.record.world_ref,
                    self.room_at(world, moment.world_us, feet)?,
                    tally,
                );
            }
            Order::Travel(world_ref, feet) => {
                self.travel(
                    world,
                    world_ref,
                    self.room_at(destination, moment.world_us, feet)?,
                    tally,
                );
            }
            Order::Evacuate(world_ref) => self.travel(
                world,
                world_ref,
                self.spawn_spot(destination, moment.world_us),
                tally,
            ),
            Order::Affect { effect, lead_us } => self.schedule(world, effect, lead_us, moment)?,
            Order::Correct => self.record.verdicts.must_correct = true,
            Order::IgnoreErrors(ignores) => self.record.verdicts.ignores_errors = ignores,
            Order::Change(ref change) => self.change(world, change, moment)?,
            Order::Steer(ref course) => self.record.course = course.clone().map(Box::new),
        }
        Ok(())
    }

    fn change(&mut self, world: &World, change: &Change, moment: Moment) -> Result<(), Refusal> {
        let mut attributes = self.record.appearance.attributes.clone();
        attributes.extend(change.attributes.clone());
        attributes.retain(|_, value| !value.is_empty());
        if !attributes_fit(&attributes) {
            return Err("with those that it has, its attributes would be over the limit");
        }
        if let Some(profile) = change.profile {
            let lead_us = if self.record.appearance.is_npc {
                0
            } else {
                PROFILE_LEAD_US
            };
            self.schedule(world, Effect::SetProfile(profile), lead_us, moment)?;
        }
        let appearance = &mut self.record.appearance;
        appearance.attributes = attributes;
        (appearance.visibility, appearance.team) = (
            change.visibility.unwrap_or(appearance.visibility),
            change.team.unwrap_or(appearance.team),
        );
        Ok(())
    }

    fn schedule(
        &mut self,
        world: &World,
        effect: Effect,
        lead_us: u32,
        moment: Moment,
    ) -> Result<(), Refusal> {
        let (record, lead_us) = (&mut self.record, lead_us.min(MAX_LEAD_US));
        if !effect.is_valid(world) {
            return Err("the effect is not valid");
        } else if record.effects.len() >= MAX_SCHEDULED_EFFECTS {
            return Err("too many effects are waiting to start");
        }
        let (at_us, deadline_us) = if record.appearance.is_npc {
            // It has no owner, and goes by world time.
            let at_us = moment.world_us + u64::from(lead_us);
            (at_us as u32, at_us)
        } else {
            // The lead counts from the snapshot that announces it, and the owner's clock has run on since its last move.
            let delay_us = record
                .budget
                .idle_us(moment.session_us)
                .min(MAX_LEAD_US.into()) as u32
                + moment.answer_us;
            let ahead_us = if lead_us == 0 { 0 } else { lead_us + delay_us };
            let at_us = record
                .last_move
                .map_or(0, |last| last.clock_us)
                .wrapping_add(ahead_us);
            (
                at_us,
                moment.session_us + u64::from(ahead_us) + MAX_EFFECT_DELAY_US,
            )
        };
        record
            .missing_profile
            .take_if(|_| matches!(effect, Effect::SetProfile(_)));
        let index = ScheduledEffect::due(&record.effects, at_us.wrapping_add(1)).len();
        record.effects.insert(index, ScheduledEffect { at_us, effect });
        record.effect_deadlines_us.insert(index, deadline_us);
        Ok(())
    }
}
