//! The store of a cluster that runs in one process.

use crate::{Bookmark, Checkpoint, FACTS_PER_PAGE, Store, StoreError, Verdict};
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{Assignments, Epoch, Fact, FactKey, Member, Record};
use throng_rpc::{Facts, NodeId, is_bot_login};

struct Expiring<T>(T, Instant);

impl<T> Expiring<T> {
    fn new(value: T, life: Duration) -> Self {
        Self(value, Instant::now() + life)
    }

    fn live(&self) -> Option<&T> {
        (Instant::now() < self.1).then_some(&self.0)
    }
}

pub(crate) struct Saved {
    pub(crate) record: Record,
    session: Option<Expiring<Epoch>>,
    /// That of its world's fact at the time.
    world_version: u64,
    at: Instant,
}

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) format: Option<u32>,
    /// By character and world.
    pub(crate) records: BTreeMap<(u64, u32), Saved>,
    members: BTreeMap<NodeId, Expiring<Member>>,
    leaders: BTreeMap<u32, Expiring<NodeId>>,
    assignments: BTreeMap<u32, Assignments>,
    facts: Facts,
    horizon_us: u64,
}

#[derive(Default)]
pub struct MemoryStore(Mutex<Tables>);

impl MemoryStore {
    pub(crate) fn tables(&self) -> MutexGuard<'_, Tables> {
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
            let world = record.zone().world;
            let key = (record.character, world);
            let is_older = tables
                .records
                .get(&key)
                .is_some_and(|held| held.record.rank() > record.rank());
            if is_older || tables.facts.has_erased(record) {
                continue;
            }
            let session = is_playing.then(|| Expiring::new(record.epoch(), session_life));
            let world_version = tables
                .facts
                .get(FactKey::world(world))
                .map_or(0, |fact| fact.version);
            tables.records.insert(
                key,
                Saved {
                    record: record.detached(),
                    session,
                    world_version,
                    at: Instant::now(),
                },
            );
        }
        Ok(())
    }

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError> {
        Ok(self
            .tables()
            .records
            .get(&(character, world))
            .map(|saved| saved.record.clone()))
    }

    async fn last_logins(&self, characters: &[u64]) -> Result<Vec<u64>, StoreError> {
        let tables = self.tables();
        let last_login = |&character: &u64| {
            let records = tables.records.range((character, 0)..=(character, u32::MAX));
            records
                .map(|(_, saved)| saved.record.epoch().login)
                .max()
                .unwrap_or(0)
        };
        Ok(characters.iter().map(last_login).collect())
    }

    async fn session(&self, world: u32, character: u64) -> Result<Option<Epoch>, StoreError> {
        Ok(self
            .tables()
            .records
            .get(&(character, world))
            .and_then(|saved| saved.session.as_ref()?.live())
            .copied())
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        self.tables()
            .members
            .insert(member.id, Expiring::new(member.clone(), life));
        Ok(())
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        self.tables().members.remove(&member);
        Ok(())
    }

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let mut tables = self.tables();
        tables.members.retain(|_, member| member.live().is_some());
        Ok(tables
            .members
            .values()
            .map(|member| member.0.clone())
            .collect())
    }

    async fn lead(&self, world: u32, director: NodeId, life: Duration) -> Result<bool, StoreError> {
        let mut tables = self.tables();
        let may_lead = tables
            .leaders
            .get(&world)
            .and_then(Expiring::live)
            .is_none_or(|&leader| leader == director);
        if may_lead {
            tables.leaders.insert(world, Expiring::new(director, life));
        }
        Ok(may_lead)
    }

    async fn assign(&self, world: u32, assignments: &Assignments) -> Result<(), StoreError> {
        self.tables().assignments.insert(world, assignments.clone());
        Ok(())
    }

    async fn assignments(&self, world: u32) -> Result<Assignments, StoreError> {
        Ok(self
            .tables()
            .assignments
            .get(&world)
            .cloned()
            .unwrap_or_default())
    }

    async fn merge(&self, facts: &[Fact]) -> Result<(), StoreError> {
        let mut tables = self.tables();
        facts
            .iter()
            .for_each(|fact| _ = tables.facts.merge(fact.clone()));
        Ok(())
    }

    async fn facts(&self, after: Bookmark) -> Result<(Vec<Fact>, Bookmark), StoreError> {
        let (tables, mut reached) = (
            self.tables(),
            if after.store == 1 {
                after
            } else {
                Bookmark {
                    store: 1,
                    change: 0,
                }
            },
        );
        let page = tables
            .facts
            .since(reached.change)
            .take(FACTS_PER_PAGE)
            .inspect(|&(_, change)| reached.change = change);
        Ok((page.map(|(fact, _)| fact.clone()).collect(), reached))
    }

    async fn forget(&self, facts: &[Fact]) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for fact in facts {
            tables.facts.forget(fact);
            tables.horizon_us = tables.horizon_us.max(fact.deleted_at_us().unwrap_or(0));
        }
        Ok(())
    }

    async fn horizon_us(&self) -> Result<u64, StoreError> {
        Ok(self.tables().horizon_us)
    }

    async fn erase(&self, facts: &[Fact]) -> Result<(), StoreError> {
        let records = &mut self.tables().records;
        for fact in facts {
            let Some(erasure) = fact.erasure else {
                continue;
            };
            let key = fact.key();
            if key.kind() == Kind::World {
                records.retain(|&(_, world), saved| {
                    world != key.world || !erasure.covers(saved.world_version)
                });
            } else {
                let all_worlds = (key.id, 0)..=(key.id, u32::MAX);
                records
                    .extract_if(all_worlds, |_, saved| {
                        erasure.covers(saved.record.epoch().login)
                    })
                    .count();
            }
        }
        Ok(())
    }

    async fn expire_bots(&self, idle: Duration) -> Result<(), StoreError> {
        self.tables().records.retain(|_, saved| {
            !is_bot_login(saved.record.epoch().login) || saved.at.elapsed() < idle
        });
        Ok(())
    }

    /// It starts empty, so there is nothing that an earlier version could have left.
    async fn sweep_once(&self, _: Verdict<'_>) -> Result<usize, StoreError> {
        Ok(0)
    }
}
