//! These functions make registry entries, each with a version that outranks the entry it replaces.

use super::sessions::SessionDirectory;
use throng_domain::registry::{
    EntryBody, Erasure, NpcEntry, ObjectEntry, Registry, RegistryEntry, RegistryKey, TOMBSTONE_LIFE,
};
use throng_domain::{CharacterId, CommandId, LoginId, WorldTime};
use throng_movement::level_hash;
use throng_worlds::load_object;

/// How far an entry outranks the one before, at the least. Updating an NPC's world adds only 1.
const VERSION_STEP: u64 = 1000;

/// The call, or the director's own decision, on whose behalf entries and commands are made.
#[derive(Clone, Copy)]
pub(crate) struct CallContext {
    /// Stands for the idempotency key, so a repeat of a call has the same id.
    pub(crate) id: u64,
    pub(crate) began_at: WorldTime,
    /// The call leaves alone every character that is not a bot.
    pub(crate) bots_only: bool,
}

impl CallContext {
    /// The call's time on the scale of logins and versions, where bots rank below all others.
    pub(crate) fn login(self) -> LoginId {
        if self.bots_only {
            LoginId::bot(self.began_at)
        } else {
            LoginId::real(self.began_at)
        }
    }

    /// The id of the command for the item at `index` of the call's batch.
    pub(crate) fn command_id(self, index: usize) -> CommandId {
        CommandId(self.id.wrapping_add(index as u64))
    }

    /// The entry that this call has already written under `key`, if the call is a repeat.
    pub(crate) fn already_written(
        self,
        registry: &Registry,
        key: RegistryKey,
    ) -> Option<&RegistryEntry> {
        registry.get(key).filter(|entry| entry.request == self.id)
    }

    pub(crate) fn entry(
        self,
        registry: &Registry,
        key: RegistryKey,
        body: EntryBody,
    ) -> RegistryEntry {
        let held = registry.get(key);
        let erasure = held.and_then(|held| held.erasure);
        let above_held = held.map_or(0, |held| held.version + VERSION_STEP);
        let above_erased = erasure.map_or(0, |erasure| erasure.before);
        RegistryEntry {
            key,
            version: self.login().0.max(above_held).max(above_erased),
            request: self.id,
            expires_at: None,
            body: Some(body),
            erasure,
        }
    }

    /// A world's tombstone also erases the world's records.
    pub(crate) fn tombstone(
        self,
        registry: &Registry,
        key: RegistryKey,
        body: EntryBody,
    ) -> RegistryEntry {
        let mut entry = self.entry(registry, key, body);
        if let RegistryKey::World(_) = key {
            entry.erasure = Some(Erasure {
                first: 0,
                before: entry.version + 1,
            });
        }
        let written_at = WorldTime::from_micros(entry.version).max(self.began_at);
        entry.expires_at = Some(written_at + TOMBSTONE_LIFE);
        entry
    }

    /// The tombstone that ends a character's logins. An NPC's also erases its records.
    pub(crate) fn removal(
        self,
        registry: &Registry,
        sessions: &SessionDirectory,
        character: CharacterId,
        reason: &str,
    ) -> RegistryEntry {
        let key = RegistryKey::Character(character);
        let mut entry = self.tombstone(registry, key, EntryBody::Removal(reason.into()));
        let npc = registry.npc(character);
        // The character's login may be from a director whose clock is ahead.
        let last_login = sessions
            .get(character)
            .map(|session| session.epoch.login)
            .filter(|login| login.is_bot() || !self.bots_only)
            .max(npc.map(|npc| npc.login));
        entry.version = entry.version.max(last_login.unwrap_or_default().0) + 1;
        if let Some(npc) = npc {
            entry.erasure = Some(npc_erasure(npc, entry.erasure));
        }
        entry
    }
}

/// Erases what an NPC has stored. A player that had the id before keeps its places in other worlds.
fn npc_erasure(npc: &NpcEntry, earlier: Option<Erasure>) -> Erasure {
    let mut erasure = Erasure {
        first: npc.login.0,
        before: npc.login.0 + 1,
    };
    // A range from a bot's login to a real one would cover such a player's logins.
    if let Some(earlier) = earlier
        && LoginId(earlier.before).is_bot() == npc.login.is_bot()
    {
        erasure.first = erasure.first.min(earlier.first);
        erasure.before = erasure.before.max(earlier.before);
    }
    erasure
}

/// Replaces a tombstone that has been forgotten. It outranks `entry` only narrowly, so that it
/// loses to anything that the game has written since.
pub(super) fn renewed_tombstone(now: WorldTime, entry: &RegistryEntry) -> RegistryEntry {
    let mut tombstone = RegistryEntry {
        version: entry.version + VERSION_STEP,
        expires_at: Some(now + TOMBSTONE_LIFE),
        ..entry.clone()
    };
    match &entry.body {
        Some(EntryBody::Npc(npc)) => {
            tombstone.version = tombstone.version.max(npc.login.0 + 1);
            tombstone.erasure = Some(npc_erasure(npc, entry.erasure));
            tombstone.body = Some(EntryBody::Removal(String::new()));
        }
        Some(EntryBody::World(_)) => {
            tombstone.erasure = Some(Erasure {
                first: 0,
                before: now.as_micros(),
            });
        }
        Some(EntryBody::Object(_)) => {
            tombstone.body = Some(EntryBody::Object(ObjectEntry::default()));
        }
        Some(EntryBody::Removal(_) | EntryBody::Level(_)) | None => {}
    }
    tombstone
}

/// Replaces what may change from one release to the next without a migration: the hashes of a
/// level's versions, and the bytes that clients get of an object. An unreadable object is reported
/// where its world is built.
pub(super) fn refresh_derived_fields(entry: &mut RegistryEntry) {
    if let Some(EntryBody::Level(level)) = &mut entry.body {
        for version in level.versions_mut() {
            version.hash = level_hash(&version.checksum);
        }
    }
    if let Some(EntryBody::Object(body)) = &mut entry.body
        && let Ok(object) = load_object(&body.stored)
    {
        let object = object.without_triggers();
        body.for_clients = object.encode().into();
        body.reach = object.reach();
    }
}
