//! These methods apply the game's commands to a character, each command at most once.

use crate::character::Character;
use crate::command::{Change, CharacterCommand, Placing};
use crate::data::AppliedCommand;
use crate::stats::MoveStats;
use crate::time::{InputTime, from_us};
use throng_domain::{CommandId, Duration, WorldTime};
use throng_movement::World;
use throng_protocol::attributes_fit;

/// A repeated command is recognised for this long, if it is among the last [`REMEMBERED_COMMANDS`].
const COMMAND_MEMORY: Duration = Duration::from_secs(60);
const REMEMBERED_COMMANDS: usize = 128;
/// The usual lead of a player's change of profile or abilities, which covers most round trips.
const CHANGE_LEAD: Duration = Duration::from_millis(200);

/// Why a command was not applied.
type Refusal = &'static str;

impl Character {
    /// Applies `command`, unless one with the same `id` has been applied. `destination` is the
    /// world that the command leads to.
    pub fn apply_command_once(
        &mut self,
        world: &World,
        destination: &World,
        id: CommandId,
        command: &CharacterCommand,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> Result<(), Refusal> {
        if self.data.applied_commands.iter().any(|old| old.id == id) {
            return Ok(());
        }
        self.apply(world, destination, command, time, stats)?;
        let applied = &mut self.data.applied_commands;
        applied.push_back(AppliedCommand {
            id,
            unix_s: time.now.as_unix_secs() as u32,
        });
        applied.drain(..applied.len().saturating_sub(REMEMBERED_COMMANDS));
        Ok(())
    }

    pub fn forget_old_commands(&mut self, now: WorldTime) {
        let applied = &mut self.data.applied_commands;
        while let Some(oldest) = applied.front()
            && u64::from(oldest.unix_s) + COMMAND_MEMORY.as_secs() < now.as_unix_secs()
        {
            applied.pop_front();
        }
    }

    /// Applies a command that keeps the character in `world`.
    pub fn apply_command(
        &mut self,
        world: &World,
        command: &CharacterCommand,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> Result<(), Refusal> {
        self.apply(world, world, command, time, stats)
    }

    fn apply(
        &mut self,
        world: &World,
        destination: &World,
        command: &CharacterCommand,
        time: InputTime,
        stats: &mut MoveStats,
    ) -> Result<(), Refusal> {
        self.is_resting = false;
        if let Some(result) = self.command_body(world, time.now, command) {
            return result;
        }
        match *command {
            CharacterCommand::Teleport(placing) if !world.is_in_bounds(placing.feet) => {
                self.leave_seat();
                self.respawn(world, time.now, stats);
            }
            CharacterCommand::Teleport(placing) => {
                let feet = self.room_at(world, time.now, placing.feet)?;
                let to = self.data.world_ref;
                self.leave_seat();
                self.travel(world, time.now, to, Placing { feet, ..placing }, stats);
            }
            CharacterCommand::Travel(to, placing) => {
                let feet = self.room_at(destination, time.now, placing.feet)?;
                self.leave_seat();
                self.travel(world, time.now, to, Placing { feet, ..placing }, stats);
            }
            CharacterCommand::Evacuate(to) => {
                let feet = self.spawn_spot(destination, time.now);
                self.leave_seat();
                self.travel(world, time.now, to, feet.into(), stats);
            }
            CharacterCommand::Sit(seat, to, carrier) => {
                if !destination.is_in_bounds(carrier.feet_in(seat)) {
                    return Err("the seat is out of the world's bounds");
                }
                self.sit(world, time.now, seat, (to, carrier), stats);
            }
            CharacterCommand::GetOff => self.get_off(world, time.now, stats),
            CharacterCommand::Affect { effect, lead_us } => {
                self.schedule_effect(world, effect, from_us(lead_us), time)?;
            }
            CharacterCommand::Change(ref change) => self.change(world, change, time)?,
            CharacterCommand::Steer(ref steering) => self.set_steering(steering.clone()),
        }
        Ok(())
    }

    /// Applies all of `change`, or none of it.
    fn change(&mut self, world: &World, change: &Change, time: InputTime) -> Result<(), Refusal> {
        let mut attributes = self.data.appearance.attributes.clone();
        attributes.extend(change.attributes.clone());
        attributes.retain(|_, value| !value.is_empty());
        if !attributes_fit(&attributes) {
            return Err("with those that it has, it would have over 64 attributes or 1,024 bytes");
        }
        let effects = change.effects();
        self.check_effects(world, &effects)?;
        let lead = if self.data.appearance.is_npc {
            Duration::ZERO
        } else {
            change.lead_us.map_or(CHANGE_LEAD, from_us)
        };
        for effect in effects {
            self.schedule_effect(world, effect, lead, time)?;
        }
        let appearance = &mut self.data.appearance;
        appearance.attributes = attributes;
        if let Some(visibility) = change.visibility {
            appearance.visibility = visibility;
        }
        if let Some(team) = change.team {
            appearance.team = team;
        }
        if let Some(party) = change.party {
            appearance.party = party;
        }
        if let Some(view_range_m) = change.view_range_m {
            appearance.view_range_m = view_range_m;
        }
        if let Some(animation) = change.animation {
            appearance.animation = animation;
        }
        appearance.abilities = change.abilities.or(appearance.abilities);
        Ok(())
    }
}
