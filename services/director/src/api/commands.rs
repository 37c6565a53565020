//! `Steer`, `Update`, `Teleport` and `ApplyEffect` send commands to characters' zones.

use super::call::{Call, PlannedCommand};
use super::checks::{self, batch};
use super::effects;
use super::lookup::Target;
use super::steering::steering;
use crate::game::Game;
use crate::game::entries::CallContext;
use throng_authority::{Change, CharacterCommand, Placing};
use throng_domain::messages::CommandContent;
use throng_domain::{CharacterId, WorldId, WorldTime};
use throng_protocol::{Animation, WorldRef};
use throng_rpc::v1::{ApplyEffectRequest, SteerRequest, TeleportRequest, UpdateRequest};
use tonic::Status;

/// A list in a request, each of whose items names one character.
pub(super) struct Items<'a, T> {
    pub(super) field: &'static str,
    pub(super) items: &'a [T],
    pub(super) character_id: fn(&T) -> u64,
    pub(super) skip_missing: bool,
}

impl Game {
    /// Sends the command that `command_for` makes of each item.
    fn command_each<T>(
        &mut self,
        context: CallContext,
        list: Items<T>,
        mut command_for: impl FnMut(&mut Self, &T, &Target) -> Result<CharacterCommand, Status>,
    ) -> Result<Call, Status> {
        self.command_some(context, list, |game, item, target| {
            command_for(game, item, target).map(Some)
        })
    }

    /// The same, but an item of which no command is made counts as missed.
    pub(super) fn command_some<T>(
        &mut self,
        context: CallContext,
        list: Items<T>,
        mut command_for: impl FnMut(&mut Self, &T, &Target) -> Result<Option<CharacterCommand>, Status>,
    ) -> Result<Call, Status> {
        let mut deliveries = Vec::new();
        batch(list.field, list.items, |item| {
            let character = CharacterId((list.character_id)(item));
            let mut content = None;
            if let Some(target) =
                self.find_for(context, "character_id", character, list.skip_missing)?
            {
                let command = command_for(self, item, &target)?;
                let names = self.level_for_names(target.world).names();
                content = command.map(|it| CommandContent::ForZone(it.encode(names).into()));
            }
            let id = context.command_id(deliveries.len());
            deliveries.push(PlannedCommand {
                character,
                id,
                content,
            });
            Ok(())
        })?;
        self.dispatch(context, deliveries)
    }

    /// Sends any command, even one that the API has no call for.
    pub fn command(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        command: &CharacterCommand,
    ) -> Result<Call, Status> {
        let context = self.begin_call(now, "", "", false)?;
        let list = Items {
            field: "commands",
            items: &[character],
            character_id: |character| character.0,
            skip_missing: false,
        };
        self.command_each(context, list, |_, _, _| Ok(command.clone()))
    }

    pub fn steer(&mut self, now: WorldTime, request: &SteerRequest) -> Result<Call, Status> {
        let context = self.begin_call(now, "Steer", &request.idempotency_key, request.bots_only)?;
        let list = Items {
            field: "steerings",
            items: &request.steerings,
            character_id: |item| item.character_id,
            skip_missing: request.skip_missing,
        };
        self.command_each(context, list, |game, item, target| {
            if !target.is_npc {
                return Err(Status::failed_precondition(format!(
                    "character_id is {}, which is a player",
                    item.character_id
                )));
            }
            let others = [
                ("chase_character_id", item.chase_character_id),
                ("face_character_id", item.face_character_id),
            ];
            for (field, id) in others.into_iter().filter(|&(_, id)| id != 0) {
                game.find(field, CharacterId(id), request.skip_missing)?;
            }
            steering(item, game.layout.view_radius_m).map(CharacterCommand::Steer)
        })
    }

    pub fn update(&mut self, now: WorldTime, request: &UpdateRequest) -> Result<Call, Status> {
        let context =
            self.begin_call(now, "Update", &request.idempotency_key, request.bots_only)?;
        let list = Items {
            field: "changes",
            items: &request.changes,
            character_id: |item| item.character_id,
            skip_missing: request.skip_missing,
        };
        self.command_each(context, list, |game, item, target| {
            let level = game.level_for_names(target.world);
            let profile = item
                .profile
                .as_ref()
                .map(|name| checks::profile(level, name))
                .transpose()?;
            Ok(CharacterCommand::Change(Change {
                profile,
                attributes: checks::attributes(&item.attributes)?,
                visibility: checks::visibility(item.visibility)?,
                team: item.team,
                abilities: checks::abilities(level, item.abilities.as_ref())?,
                party: item.party,
                view_range_m: item.view_range_m.map(checks::view_range_m).transpose()?,
                animation: item.animation.map(|number| Animation {
                    number,
                    started_at_us: now.as_micros(),
                }),
                lead_us: Some(checks::lead_us(item.lead_s)?).filter(|_| item.lead_s != 0.0),
            }))
        })
    }

    pub fn teleport(&mut self, now: WorldTime, request: &TeleportRequest) -> Result<Call, Status> {
        let context = self.begin_call(now, "Teleport", &request.idempotency_key, false)?;
        let list = Items {
            field: "destinations",
            items: &request.destinations,
            character_id: |item| item.character_id,
            skip_missing: request.skip_missing,
        };
        self.command_each(context, list, |game, item, target| {
            let world = item.world.map_or(target.world, WorldId);
            let level = game.world(world)?;
            let destination = WorldRef {
                world: world.0,
                level_hash: level.hash(),
            };
            let yaw = checks::yaw(item.yaw_deg)?;
            let Some(position) = item.position else {
                let feet = level.spawn_point(item.character_id);
                return Ok(CharacterCommand::Travel(destination, Placing { feet, yaw }));
            };
            // Only the character's zone knows its size, and for certain which world it is in.
            let feet = checks::place_for_any_profile(&level, now, position)?;
            Ok(match item.world {
                Some(_) => CharacterCommand::Travel(destination, Placing { feet, yaw }),
                None => CharacterCommand::Teleport(Placing { feet, yaw }),
            })
        })
    }

    pub fn apply_effect(
        &mut self,
        now: WorldTime,
        request: &ApplyEffectRequest,
    ) -> Result<Call, Status> {
        let key = &request.idempotency_key;
        let context = self.begin_call(now, "ApplyEffect", key, request.bots_only)?;
        let list = Items {
            field: "effects",
            items: &request.effects,
            character_id: |item| item.character_id,
            skip_missing: request.skip_missing,
        };
        self.command_each(context, list, |game, item, target| {
            effects::command(item, game.level_for_names(target.world))
        })
    }
}
