//! `MemoryStore` is the store of a cluster that runs in one process.

use crate::error::StoreError;
use crate::store::{
    ENTRIES_PER_PAGE, OrphanCheck, RecordPage, Store, StoredPart, TopologyReading, TopologyVersion,
    Versioned,
};
use async_trait::async_trait;
use bytes::Bytes;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use throng_domain::registry::{Bookmark, Registry, RegistryEntry, RegistryKey, RegistryPage};
use throng_domain::{
    Assignment, CharacterId, Checkpoint, DirectorId, Epoch, LevelPart, LoginId, Member, NodeId,
    Record, Topology, WorldId, WorldTime,
};

/// This store never loses its registry, so its bookmarks all have one early time.
const BEGAN_AT: WorldTime = WorldTime::from_micros(1);

struct Expiring<T> {
    value: T,
    expires_at: Instant,
}

impl<T> Expiring<T> {
    fn new(value: T, life: Duration) -> Self {
        Self {
            value,
            expires_at: Instant::now() + life,
        }
    }

    fn live(&self) -> Option<&T> {
        (Instant::now() < self.expires_at).then_some(&self.value)
    }
}

struct Saved {
    record: Record,
    session: Option<Expiring<Epoch>>,
    /// The version that the world's registry entry had when the record was saved.
    world_version: u64,
    saved_at: Instant,
}

#[derive(Default)]
struct Tables {
    format: Option<u32>,
    records: BTreeMap<(CharacterId, WorldId), Saved>,
    /// Logins are times, so the oldest come first.
    ticket_attributes: BTreeMap<(LoginId, CharacterId), Expiring<Bytes>>,
    members: BTreeMap<NodeId, Expiring<Member>>,
    leaders: BTreeMap<WorldId, Expiring<DirectorId>>,
    assignments: BTreeMap<WorldId, Vec<Assignment>>,
    registry: Registry,
    horizon: WorldTime,
    level_parts: BTreeMap<u64, (Bytes, WorldTime)>,
}

fn in_any_world(character: CharacterId) -> RangeInclusive<(CharacterId, WorldId)> {
    (character, WorldId(0))..=(character, WorldId(u32::MAX))
}

#[derive(Default)]
pub struct MemoryStore(Mutex<Tables>);

impl MemoryStore {
    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("no holder panics")
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn system(&self) -> &'static str {
        "memory"
    }

    fn connections(&self) -> u64 {
        0
    }

    async fn settle(&self) -> Result<(), StoreError> {
        Ok(())
    }

    async fn save(
        &self,
        checkpoints: &[Checkpoint],
        session_life: Duration,
    ) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for Checkpoint { record, is_playing } in checkpoints {
            let key = (record.character, record.zone.world);
            let held = tables.records.get(&key);
            let is_older = held.is_some_and(|held| held.record.rank() > record.rank());
            if is_older || tables.registry.has_erased(record) {
                continue;
            }
            let world = tables.registry.get(RegistryKey::World(record.zone.world));
            let saved = Saved {
                record: record.deep_copy(),
                session: is_playing.then(|| Expiring::new(record.epoch, session_life)),
                world_version: world.map_or(0, |entry| entry.version),
                saved_at: Instant::now(),
            };
            tables.records.insert(key, saved);
        }
        Ok(())
    }

    async fn record(
        &self,
        world: WorldId,
        character: CharacterId,
    ) -> Result<Option<Record>, StoreError> {
        let tables = self.tables();
        let saved = tables.records.get(&(character, world));
        Ok(saved.map(|saved| saved.record.clone()))
    }

    async fn last_logins(&self, characters: &[CharacterId]) -> Result<Vec<LoginId>, StoreError> {
        let tables = self.tables();
        let last_login = |&character: &CharacterId| {
            let records = tables.records.range(in_any_world(character));
            let logins = records.map(|(_, saved)| saved.record.epoch.login);
            logins.max().unwrap_or_default()
        };
        Ok(characters.iter().map(last_login).collect())
    }

    async fn session(
        &self,
        world: WorldId,
        character: CharacterId,
    ) -> Result<Option<Epoch>, StoreError> {
        let tables = self.tables();
        let saved = tables.records.get(&(character, world));
        Ok(saved.and_then(|saved| saved.session.as_ref()?.live().copied()))
    }

    async fn save_ticket_attributes(
        &self,
        character: CharacterId,
        login: LoginId,
        attributes: &[u8],
        life: Duration,
    ) -> Result<(), StoreError> {
        let saved = &mut self.tables().ticket_attributes;
        while let Some(oldest) = saved.first_entry()
            && oldest.get().live().is_none()
        {
            oldest.remove();
        }
        let attributes = Bytes::copy_from_slice(attributes);
        saved.insert((login, character), Expiring::new(attributes, life));
        Ok(())
    }

    async fn ticket_attributes(
        &self,
        character: CharacterId,
        login: LoginId,
    ) -> Result<Option<Bytes>, StoreError> {
        let tables = self.tables();
        let saved = tables.ticket_attributes.get(&(login, character));
        Ok(saved.and_then(Expiring::live).cloned())
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        let listing = Expiring::new(member.clone(), life);
        self.tables().members.insert(member.id, listing);
        Ok(())
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        self.tables().members.remove(&member);
        Ok(())
    }

    async fn topology(
        &self,
        world: WorldId,
        _: Option<TopologyVersion>,
    ) -> Result<Option<TopologyReading>, StoreError> {
        let mut tables = self.tables();
        tables.members.retain(|_, member| member.live().is_some());
        let members = tables.members.values();
        let topology = Topology {
            members: members.map(|member| member.value.clone()).collect(),
            assignments: tables.assignments.get(&world).cloned().unwrap_or_default(),
        };
        Ok(Some(TopologyReading {
            version: None,
            topology,
        }))
    }

    async fn lead(
        &self,
        world: WorldId,
        director: DirectorId,
        life: Duration,
    ) -> Result<bool, StoreError> {
        let mut tables = self.tables();
        let leader = tables.leaders.get(&world).and_then(Expiring::live);
        let may_lead = leader.is_none_or(|&leader| leader == director);
        if may_lead {
            tables.leaders.insert(world, Expiring::new(director, life));
        }
        Ok(may_lead)
    }

    async fn assign(&self, world: WorldId, assignments: &[Assignment]) -> Result<(), StoreError> {
        self.tables()
            .assignments
            .insert(world, assignments.to_vec());
        Ok(())
    }

    async fn merge(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for entry in entries {
            tables.registry.merge(entry.clone());
        }
        Ok(())
    }

    async fn registry_page(&self, after: Bookmark) -> Result<RegistryPage, StoreError> {
        let tables = self.tables();
        let mut bookmark = Bookmark {
            store_began_at: BEGAN_AT,
            change: 0,
        };
        if after.store_began_at == BEGAN_AT {
            bookmark = after;
        }
        let mut entries = Vec::new();
        let changed = tables.registry.since(bookmark.change);
        for (entry, change) in changed.take(ENTRIES_PER_PAGE) {
            entries.push(entry.clone());
            bookmark.change = change;
        }
        Ok(RegistryPage {
            is_last: entries.len() < ENTRIES_PER_PAGE,
            entries,
            bookmark,
        })
    }

    async fn forget(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for entry in entries {
            tables.registry.forget(entry);
            tables.horizon = tables.horizon.max(entry.deleted_at().unwrap_or_default());
        }
        Ok(())
    }

    async fn horizon(&self) -> Result<WorldTime, StoreError> {
        Ok(self.tables().horizon)
    }

    async fn erase(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        let records = &mut self.tables().records;
        for entry in entries {
            let Some(erasure) = entry.erasure else {
                continue;
            };
            match entry.key {
                RegistryKey::World(erased) => records.retain(|&(_, world), saved| {
                    world != erased || !erasure.covers(saved.world_version)
                }),
                RegistryKey::Character(character) => {
                    let erased: Vec<_> = records
                        .range(in_any_world(character))
                        .filter(|(_, saved)| erasure.covers(saved.record.epoch.login.0))
                        .map(|(&key, _)| key)
                        .collect();
                    for key in erased {
                        records.remove(&key);
                    }
                }
                RegistryKey::Object(..) | RegistryKey::Level(_) => {}
            }
        }
        Ok(())
    }

    async fn expire_bots(&self, idle: Duration) -> Result<(), StoreError> {
        self.tables().records.retain(|_, saved| {
            !saved.record.epoch.login.is_bot() || saved.saved_at.elapsed() < idle
        });
        Ok(())
    }

    async fn level_parts(&self) -> Result<Vec<StoredPart>, StoreError> {
        let describe = |(&hash, (bytes, saved_at)): (_, &(Bytes, _))| StoredPart {
            part: LevelPart {
                hash,
                bytes: bytes.len() as u32,
            },
            saved_at: *saved_at,
            is_whole: true,
        };
        Ok(self.tables().level_parts.iter().map(describe).collect())
    }

    async fn save_level_part(&self, hash: u64, bytes: Bytes) -> Result<(), StoreError> {
        let saved = (bytes, throng_runtime::now());
        self.tables().level_parts.insert(hash, saved);
        Ok(())
    }

    async fn level_part(&self, part: LevelPart) -> Result<Bytes, StoreError> {
        match self.tables().level_parts.get(&part.hash) {
            Some((bytes, _)) => Ok(bytes.clone()),
            None => Err(StoreError::MissingPart(part.hash)),
        }
    }

    async fn delete_level_part(&self, hash: u64) -> Result<(), StoreError> {
        self.tables().level_parts.remove(&hash);
        Ok(())
    }

    /// This store starts empty, so an earlier version can have left nothing in it.
    async fn sweep_once(&self, _: OrphanCheck<'_>) -> Result<usize, StoreError> {
        Ok(0)
    }
}

#[async_trait]
impl Versioned for MemoryStore {
    async fn format(&self) -> Result<Option<u32>, StoreError> {
        Ok(self.tables().format)
    }

    async fn mark_format(&self, version: u32) -> Result<(), StoreError> {
        self.tables().format.get_or_insert(version);
        Ok(())
    }

    async fn records(&self, _: u64) -> Result<RecordPage, StoreError> {
        let tables = self.tables();
        let records = tables.records.values().map(|saved| saved.record.clone());
        Ok(RecordPage {
            records: records.collect(),
            ..RecordPage::default()
        })
    }
}
