//! The store of a cluster that runs in one process.

use crate::{Bookmark, Checkpoint, FACTS_PER_PAGE, Store, StoreError};
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use throng_rpc::cluster::{Assignments, Epoch, Fact, Member, Record};
use throng_rpc::{Facts, NodeId};

struct Expiring<T>(T, Instant);

impl<T> Expiring<T> {
    fn new(value: T, life: Duration) -> Self {
        Self(value, Instant::now() + life)
    }

    fn live(&self) -> Option<&T> {
        (Instant::now() < self.1).then_some(&self.0)
    }
}

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) format: Option<u32>,
    pub(crate) records: BTreeMap<(u32, u64), Record>,
    sessions: BTreeMap<(u32, u64), Expiring<Epoch>>,
    members: BTreeMap<NodeId, Expiring<Member>>,
    leaders: BTreeMap<u32, Expiring<NodeId>>,
    assignments: BTreeMap<u32, Assignments>,
    facts: Facts,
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

    async fn save(&self, checkpoints: &[Checkpoint], session_life: Duration) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for Checkpoint { record, is_playing } in checkpoints {
            let key = (record.zone().world, record.character);
            if tables.records.get(&key).is_some_and(|held| held.rank() > record.rank()) {
                continue;
            }
            tables.records.insert(key, record.detached());
            if *is_playing {
                tables.sessions.insert(key, Expiring::new(record.epoch(), session_life));
            } else {
                tables.sessions.remove(&key);
            }
        }
        Ok(())
    }

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError> {
        Ok(self.tables().records.get(&(world, character)).cloned())
    }

    async fn session(&self, world: u32, character: u64) -> Result<Option<Epoch>, StoreError> {
        Ok(self.tables().sessions.get(&(world, character)).and_then(Expiring::live).copied())
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        self.tables().members.insert(member.id, Expiring::new(member.clone(), life));
        Ok(())
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        self.tables().members.remove(&member);
        Ok(())
    }

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let mut tables = self.tables();
        tables.members.retain(|_, member| member.live().is_some());
        Ok(tables.members.values().map(|member| member.0.clone()).collect())
    }

    async fn lead(&self, world: u32, director: NodeId, life: Duration) -> Result<bool, StoreError> {
        let mut tables = self.tables();
        let may_lead = tables.leaders.get(&world).and_then(Expiring::live).is_none_or(|&leader| leader == director);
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
        Ok(self.tables().assignments.get(&world).cloned().unwrap_or_default())
    }

    async fn merge(&self, facts: &[Fact]) -> Result<(), StoreError> {
        let mut tables = self.tables();
        facts.iter().for_each(|fact| _ = tables.facts.merge(fact.clone()));
        Ok(())
    }

    async fn facts(&self, after: Bookmark) -> Result<(Vec<Fact>, Bookmark), StoreError> {
        let (tables, mut reached) =
            (self.tables(), if after.store == 1 { after } else { Bookmark { store: 1, change: 0 } });
        let page =
            tables.facts.since(reached.change).take(FACTS_PER_PAGE).inspect(|&(_, change)| reached.change = change);
        Ok((page.map(|(fact, _)| fact.clone()).collect(), reached))
    }

    async fn forget(&self, facts: &[Fact]) -> Result<(), StoreError> {
        let mut tables = self.tables();
        facts.iter().for_each(|fact| tables.facts.forget(fact));
        Ok(())
    }

    async fn clear_world(&self, world: u32) -> Result<(), StoreError> {
        self.tables().records.retain(|key, _| key.0 != world);
        Ok(())
    }
}
