//! A copy of the facts. Copies that have been given the same facts agree, whatever the order.

use crate::cluster::fact::Body;
use crate::cluster::fact_key::Kind;
use crate::cluster::{Birth, Erasure, Fact, FactKey, Record};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// How long a removal or a deleted world is remembered. It is longer than any ticket lasts.
pub const TOMBSTONE_US: u64 = 600_000_000;
/// Allows for clocks that differ, and for writes that reach the store late.
const MARGIN_US: u64 = 30_000_000;

/// Whether a copy that was last whole at `read_at_us` may have missed a tombstone that is now forgotten. The *horizon* is
/// when the newest of those was written.
pub fn may_have_missed(read_at_us: u64, horizon_us: u64) -> bool {
    horizon_us > read_at_us.saturating_sub(MARGIN_US)
}

/// Whether such a copy is so old that it must be checked against the horizon before it is trusted.
pub fn is_outdated(read_at_us: u64, now_us: u64) -> bool {
    may_have_missed(
        read_at_us,
        (now_us + MARGIN_US).saturating_sub(TOMBSTONE_US),
    )
}

impl Erasure {
    pub fn covers(&self, login_or_version: u64) -> bool {
        (self.first..self.before).contains(&login_or_version)
    }
}

impl FactKey {
    pub fn world(world: u32) -> Self {
        Self {
            kind: Kind::World.into(),
            world,
            id: 0,
        }
    }

    pub fn object(world: u32, id: u64) -> Self {
        Self {
            kind: Kind::Object.into(),
            world,
            id,
        }
    }

    pub fn character(id: u64) -> Self {
        Self {
            kind: Kind::Character.into(),
            world: 0,
            id,
        }
    }
}

impl Fact {
    pub fn key(&self) -> FactKey {
        self.key.unwrap_or_default()
    }

    pub fn rank(&self) -> (u64, u64) {
        (self.version, self.request)
    }

    /// When it was written, if it is a tombstone.
    pub fn deleted_at_us(&self) -> Option<u64> {
        (self.expires_us > 0).then(|| self.expires_us.saturating_sub(TOMBSTONE_US))
    }
}

#[derive(Default)]
pub struct Facts {
    /// Each with the number of the change that brought it.
    by_key: BTreeMap<FactKey, (Fact, u64)>,
    by_change: BTreeMap<u64, FactKey>,
    changes: u64,
}

impl Facts {
    /// Returns whether it is news.
    pub fn merge(&mut self, fact: Fact) -> bool {
        let key = fact.key();
        if self.get(key).is_some_and(|held| held.rank() >= fact.rank()) {
            return false;
        }
        self.changes += 1;
        self.by_key
            .insert(key, (fact, self.changes))
            .map(|(_, change)| self.by_change.remove(&change));
        self.by_change.insert(self.changes, key);
        true
    }

    pub fn get(&self, key: FactKey) -> Option<&Fact> {
        self.by_key.get(&key).map(|(fact, _)| fact)
    }

    /// The number of the last change.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// The facts that later changes have brought, in order, each with the number of its change.
    pub fn since(&self, change: u64) -> impl Iterator<Item = (&Fact, u64)> {
        self.by_change
            .range(change + 1..)
            .map(|(&change, key)| (&self.by_key[key].0, change))
    }

    fn within(&self, keys: RangeInclusive<FactKey>) -> impl Iterator<Item = (&Fact, u64)> {
        self.by_key
            .range(keys)
            .map(|(_, (fact, change))| (fact, *change))
    }

    /// Each with the number of its change.
    pub fn objects(&self, world: u32) -> impl Iterator<Item = (&Fact, u64)> {
        self.within(FactKey::object(world, 0)..=FactKey::object(world, u64::MAX))
    }

    pub fn characters(&self) -> impl Iterator<Item = &Fact> {
        self.within(FactKey::character(0)..=FactKey::character(u64::MAX))
            .map(|(fact, _)| fact)
    }

    pub fn worlds(&self) -> impl Iterator<Item = &Fact> {
        self.within(FactKey::world(0)..=FactKey::world(u32::MAX))
            .map(|(fact, _)| fact)
    }

    /// Why a character's `login` is over, if the game has ended it.
    pub fn removal(&self, character: u64, login: u64) -> Option<&str> {
        let fact = self.get(FactKey::character(character))?;
        match fact.body.as_ref()? {
            Body::Removal(reason) if login < fact.version => Some(reason),
            Body::Birth(birth) if login < birth.login => Some("its id has been given to an NPC"),
            _ => None,
        }
    }

    pub fn birth(&self, character: u64) -> Option<&Birth> {
        if let Body::Birth(birth) = self.get(FactKey::character(character))?.body.as_ref()? {
            Some(birth)
        } else {
            None
        }
    }

    /// Whether the game has deleted a record, with its character or with its world.
    pub fn has_erased(&self, record: &Record) -> bool {
        let covers =
            |fact: &Fact, number| fact.erasure.is_some_and(|erasure| erasure.covers(number));
        let character = self.get(FactKey::character(record.character));
        let world = self.get(FactKey::world(record.zone().world));
        character.is_some_and(|fact| covers(fact, record.epoch().login))
            || world.is_some_and(|fact| covers(fact, fact.version))
    }

    /// Unless a later one is held.
    pub fn forget(&mut self, fact: &Fact) {
        if self
            .get(fact.key())
            .is_some_and(|held| held.rank() <= fact.rank())
        {
            self.by_key
                .remove(&fact.key())
                .map(|(_, change)| self.by_change.remove(&change));
        }
    }

    /// Forgets the facts that have expired, and returns them.
    pub fn expire(&mut self, now_us: u64) -> Vec<Fact> {
        let all = self.by_key.values().map(|(fact, _)| fact);
        let expired: Vec<_> = all
            .filter(|fact| (1..=now_us).contains(&fact.expires_us))
            .cloned()
            .collect();
        expired.iter().for_each(|fact| self.forget(fact));
        expired
    }
}
