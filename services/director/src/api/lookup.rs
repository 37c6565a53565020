//! These methods find the characters and worlds that a request names, or say why they cannot.

use crate::definition::world_info;
use crate::game::Game;
use crate::game::entries::CallContext;
use bytes::Bytes;
use std::sync::Arc;
use throng_domain::registry::RegistryKey;
use throng_domain::{CharacterId, LoginId, WorldId};
use throng_movement::World;
use throng_rpc::v1::WorldInfo;
use tonic::{Code, Status};

/// A character that a request names.
pub(super) struct Target {
    pub(super) world: WorldId,
    pub(super) is_npc: bool,
    pub(super) is_bot: bool,
}

/// Whether a call may have failed only because this director is behind the store or a gateway.
pub(crate) fn may_be_for_lack_of_news(failure: &Status) -> bool {
    matches!(
        failure.code(),
        Code::NotFound | Code::AlreadyExists | Code::Unavailable
    )
}

pub(super) fn no_such_world(world: WorldId) -> Status {
    Status::not_found(format!("world is {world}, which does not exist"))
}

impl Game {
    /// None if the character is in no world, and may be skipped.
    pub(super) fn find(
        &self,
        field: &str,
        character: CharacterId,
        may_skip: bool,
    ) -> Result<Option<Target>, Status> {
        if let Some(session) = self.sessions.live(character) {
            Ok(Some(Target {
                world: session.world,
                is_npc: session.is_npc,
                is_bot: session.epoch.login.is_bot(),
            }))
        } else if let Some(npc) = self.registry().npc(character) {
            Ok(Some(Target {
                world: npc.zone.world,
                is_npc: true,
                is_bot: npc.login.is_bot(),
            }))
        } else if !self.has_heard_all() {
            Err(Status::unavailable(format!(
                "{field} is not known, but a gateway has yet to report"
            )))
        } else if may_skip {
            Ok(None)
        } else {
            Err(Status::not_found(format!(
                "{field} is {character}, which is not in any world"
            )))
        }
    }

    /// Like [`Self::find`], but also None if the call must leave the character alone.
    pub(super) fn find_for(
        &self,
        context: CallContext,
        field: &str,
        character: CharacterId,
        may_skip: bool,
    ) -> Result<Option<Target>, Status> {
        let target = self.find(field, character, may_skip)?;
        Ok(target.filter(|target| target.is_bot || !context.bots_only))
    }

    /// The highest login under which a character has lately played, or been spawned or removed.
    pub(super) fn last_login(&self, character: CharacterId) -> LoginId {
        let entry = self.registry().get(RegistryKey::Character(character));
        let registered = entry.map(|entry| LoginId(entry.version));
        let played = self
            .sessions
            .get(character)
            .map(|session| session.epoch.login);
        registered.max(played).unwrap_or_default()
    }

    pub(super) fn world_exists(&self, world: WorldId) -> bool {
        let entry = self.registry().get(RegistryKey::World(world));
        world == WorldId::MAIN || entry.is_some_and(|entry| entry.expires_at.is_none())
    }

    /// A world's level, with the world's objects in it.
    pub(crate) fn world(&mut self, world: WorldId) -> Result<Arc<World>, Status> {
        if !self.world_exists(world) {
            return Err(no_such_world(world));
        }
        self.worlds
            .get(world)
            .ok_or_else(|| self.missing_level(world))
    }

    fn missing_level(&self, world: WorldId) -> Status {
        if !self.is_level_missing(world) {
            return Status::unavailable(format!("world is {world}, whose level is being loaded"));
        }
        let entry = self.worlds.entry(world);
        let cause = match entry.and_then(|entry| entry.level.as_ref()) {
            Some(name) => format!(
                "whose level {name:?} is not among the director's --levels; add or push it, or call"
            ),
            None => "whose level the upgrade could not identify; call".to_owned(),
        };
        Status::failed_precondition(format!(
            "world is {world}, {cause} CreateWorld to give the world a level. Its NPCs, objects and positions are kept"
        ))
    }

    /// The level whose profiles, clips and abilities apply in a world. Without one, the main
    /// world's.
    pub(crate) fn level_for_names(&self, world: WorldId) -> &World {
        let level = self.worlds.level(world);
        let level = level.or_else(|| self.worlds.level(WorldId::MAIN));
        level.map_or(&self.no_level, |level| level)
    }

    /// Describes `world` as one of `level`, and gives that level's file.
    pub(super) fn describe(&self, world: WorldId, level: &World) -> (WorldInfo, Bytes) {
        let baked = self.baked[&level.hash()].clone();
        (
            world_info(self.layout, world, level.hash(), baked.len()),
            baked,
        )
    }

    /// What `GetWorld` gives.
    pub(crate) fn baked_level(&mut self, world: WorldId) -> Result<(WorldInfo, Bytes), Status> {
        let level = self.world(world)?;
        Ok(self.describe(world, &level))
    }
}
