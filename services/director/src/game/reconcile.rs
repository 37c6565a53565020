//! A director reconciles sessions with the registry in the background.
//!
//! Every director does this, and all choose the same ids, so each change applies once.

use super::commands::PendingCommands;
use super::entries::CallContext;
use super::sessions::SessionDirectory;
use throng_authority::{CharacterCommand, SpawnOptions};
use throng_domain::LoginId;
use throng_domain::messages::{Command, CommandContent};
use throng_domain::registry::{EntryBody, RegistryEntry, RegistryKey, TOMBSTONE_LIFE};
use throng_domain::{CharacterId, GatewayId, WorldId, WorldTime};
use throng_protocol::WorldRef;
use throng_worlds::Worlds;

/// Takes a character out of a world that has been deleted, notes which world an NPC is in, and
/// removes a bot NPC once a real player has its id.
pub(super) fn align(
    now: WorldTime,
    character: CharacterId,
    worlds: &mut Worlds,
    sessions: &SessionDirectory,
    commands: &mut PendingCommands,
) {
    let Some(session) = sessions
        .live(character)
        .filter(|session| session.has_played)
    else {
        return;
    };
    let login = session.epoch.login;
    let remove = |worlds: &mut Worlds, context: CallContext| {
        let removal = context.removal(worlds.registry(), sessions, character, "");
        worlds.merge(vec![removal]);
    };

    let npc = worlds.registry().npc(character);
    if !login.is_bot() && npc.is_some_and(|npc| npc.login.is_bot()) {
        let context = CallContext {
            id: login.0,
            began_at: now,
            bots_only: true,
        };
        remove(worlds, context);
    }

    let registry = worlds.registry();
    let npc = registry.npc(character).filter(|npc| npc.login == login);
    let world = registry.get(RegistryKey::World(session.world));
    if let Some(deletion) = world.filter(|entry| entry.expires_at.is_some()) {
        let context = CallContext {
            id: deletion.version ^ login.0,
            began_at: now,
            bots_only: login.is_bot(),
        };
        if npc.is_some() {
            remove(worlds, context);
        } else if !session.is_npc {
            evacuate(
                context,
                character,
                sessions.gateway_of(character),
                worlds,
                commands,
            );
        }
    } else if npc.is_some_and(|npc| npc.zone.world != session.world) {
        move_npc_entry(worlds, character, session.world);
    }
}

/// Removes an NPC or a body, if it is still the one that was spawned under `login`.
pub(super) fn remove_npc(
    now: WorldTime,
    character: CharacterId,
    login: LoginId,
    worlds: &mut Worlds,
    sessions: &SessionDirectory,
) {
    let registry = worlds.registry();
    if registry
        .npc(character)
        .is_some_and(|npc| npc.login == login)
    {
        // Dated by the login, it loses to a spawn of the same id that this director has yet to read.
        let context = CallContext {
            id: login.0,
            began_at: WorldTime::ZERO,
            bots_only: login.is_bot(),
        };
        let removal = RegistryEntry {
            expires_at: Some(now + TOMBSTONE_LIFE),
            ..context.removal(registry, sessions, character, "")
        };
        worlds.merge(vec![removal]);
    }
}

/// Sends a player to the main world.
fn evacuate(
    context: CallContext,
    character: CharacterId,
    gateway: Option<GatewayId>,
    worlds: &Worlds,
    commands: &mut PendingCommands,
) {
    let Some(main) = worlds.level(WorldId::MAIN) else {
        return;
    };
    let destination = WorldRef {
        world: WorldId::MAIN.0,
        level_hash: main.hash(),
    };
    let command = Command {
        character,
        id: context.command_id(0),
        content: CommandContent::ForZone(
            CharacterCommand::Evacuate(destination)
                .encode(main.names())
                .into(),
        ),
        bots_only: context.bots_only,
    };
    match commands.check_room([(character, command.id)]) {
        Ok(()) => commands.add(context.began_at, command, gateway),
        Err(cause) => {
            tracing::warn!(%cause, character = character.0, "could not take a player out of a deleted world")
        }
    }
}

fn move_npc_entry(worlds: &mut Worlds, character: CharacterId, world: WorldId) {
    let held = worlds.registry().get(RegistryKey::Character(character));
    let mut entry = held.expect("an NPC has an entry").clone();
    let Some(EntryBody::Npc(npc)) = &mut entry.body else {
        return;
    };
    match SpawnOptions::move_stored(&npc.spawn, world) {
        Ok(spawn) => {
            npc.zone.world = world;
            npc.spawn = spawn.into();
            entry.version += 1;
            worlds.merge(vec![entry]);
        }
        Err(error) => {
            tracing::error!(character = character.0, %error, "cannot read an NPC's spawn")
        }
    }
}
