//! These functions migrate one stored record or one registry entry.

use super::history::History;
use super::{convert, format1};
use throng_domain::Record;
use throng_domain::registry::{
    EntryBody, NpcEntry, ObjectEntry, RegistryEntry, RegistryKey, WorldEntry,
};
use throng_stored::{self as stored, Unreadable};

/// None if the record is not of format 1.
pub(crate) fn migrated_record(
    record: &Record,
    history: &mut History,
) -> Result<Option<Record>, Unreadable> {
    let Some(old) = format1::decode::<format1::Record>(&record.state)? else {
        return Ok(None);
    };
    let profile = history.profile_in_record(record.character, &old);
    let names = history.names_in_record(&old);
    let state = stored::encode(&convert::record(old, profile, names)).into();
    Ok(Some(Record {
        state,
        ..record.clone()
    }))
}

/// None if the entry stays as it is.
pub(crate) fn migrated_entry(
    entry: &RegistryEntry,
    history: &mut History,
) -> Result<Option<RegistryEntry>, Unreadable> {
    let body = match (entry.key, &entry.body) {
        (RegistryKey::World(id), Some(EntryBody::World(world))) if world.level.is_none() => {
            let Some(name) = history.level_of_world(id, world.level_hash) else {
                return Ok(None);
            };
            EntryBody::World(WorldEntry {
                level_hash: world.level_hash,
                level: Some(name),
            })
        }
        (_, Some(EntryBody::Object(object))) => {
            let Some(old) = format1::decode(&object.stored)? else {
                return Ok(None);
            };
            EntryBody::Object(ObjectEntry {
                stored: stored::encode(&convert::object(old)).into(),
                ..ObjectEntry::default()
            })
        }
        (RegistryKey::Character(id), Some(EntryBody::Npc(npc))) => {
            let Some(old) = format1::decode::<format1::Spawn>(&npc.spawn)? else {
                return Ok(None);
            };
            let profile = history.profile_in_spawn(id, npc.login, old.profile);
            EntryBody::Npc(NpcEntry {
                spawn: stored::encode(&convert::spawn(old, profile)).into(),
                ..npc.clone()
            })
        }
        _ => return Ok(None),
    };
    Ok(Some(RegistryEntry {
        // An entry replaces only one of lower rank.
        version: entry.version + 1,
        body: Some(body),
        ..*entry
    }))
}
