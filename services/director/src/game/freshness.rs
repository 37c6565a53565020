//! Keeps a copy of the facts that has been cut off for long from bringing back what the game has removed meanwhile.
//!
//! Such a copy may have missed a tombstone that everyone has since forgotten. What it holds and the store lacks gets a
//! new tombstone, which clears it from gateways, hosts, clients and the store as the first one would have.

use super::Game;
use super::calls::VERSION_STEP;
use super::characters::erasure_of;
use std::collections::{BTreeMap, BTreeSet};
use throng_authority::Character;
use throng_ownership::{NodeId, Record};
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::{AttendRequest, AttendResponse, Erasure, Fact, FactKey, Fixture};
use throng_rpc::{TOMBSTONE_US, is_outdated, may_have_missed};

/// How often a gateway is told that its copy is whole.
const CONFIRM_EVERY_US: u64 = 10_000_000;

/// A reading of the store that has reached its newest fact.
pub struct Reading {
    pub began_at_us: u64,
    /// When the store began to hold its present facts.
    pub store_began_at_us: u64,
    pub horizon_us: u64,
    /// The key of every stored fact, if the reading began at the first.
    pub keys: Option<BTreeSet<FactKey>>,
}

#[derive(Default)]
struct GatewayCopy {
    /// Outdated facts that it has handed back. They wait for the next reading.
    unchecked: Vec<Fact>,
    read_at_us: u64,
    has_listed_all: bool,
    confirmed_at_us: u64,
}

#[derive(Default)]
pub(super) struct Freshness {
    /// When this director's own copy was last whole.
    read_at_us: Option<u64>,
    /// Of the tombstones that it has forgotten itself, which the store may not have done yet.
    horizon_us: u64,
    gateways: BTreeMap<NodeId, GatewayCopy>,
}

impl Freshness {
    pub(super) fn forget_gateway(&mut self, gateway: NodeId) {
        self.gateways.remove(&gateway);
    }
}

/// Whether a fact that the store lacks has been removed, rather than lost.
fn is_obsolete(fact: &Fact, read_at_us: u64, horizon_us: u64) -> bool {
    fact.expires_us == 0 && fact.version < horizon_us && may_have_missed(read_at_us, horizon_us)
}

/// It outranks `fact` only narrowly, so that it loses to anything that the game has written since.
fn tombstone(now_us: u64, fact: &Fact) -> Fact {
    let mut tombstone = Fact {
        version: fact.version + VERSION_STEP,
        expires_us: now_us + TOMBSTONE_US,
        ..fact.clone()
    };
    match &fact.body {
        Some(Body::Birth(birth)) => {
            tombstone.version = tombstone.version.max(birth.login + 1);
            tombstone.erasure = Some(erasure_of(birth, fact.erasure));
            tombstone.body = Some(Body::Removal(String::new()));
        }
        Some(Body::Instance(_)) => {
            tombstone.erasure = Some(Erasure {
                first: 0,
                before: now_us,
            })
        }
        Some(Body::Fixture(_)) => tombstone.body = Some(Body::Fixture(Fixture::default())),
        Some(Body::Removal(_)) | None => {}
    }
    tombstone
}

impl Game {
    pub(super) fn has_read_facts(&self) -> bool {
        self.freshness.read_at_us.is_some()
    }

    /// Whether its next reading of the store must begin at the first fact.
    pub fn is_outdated(&self, now_us: u64) -> bool {
        self.freshness
            .read_at_us
            .is_some_and(|read_at_us| is_outdated(read_at_us, now_us))
    }

    /// Call it after [`Self::learn`] has had the facts of that reading.
    pub fn reconcile(&mut self, now_us: u64, reading: Reading) {
        // A store that has started afresh since lacks facts because it has lost them.
        let horizon_us = reading.horizon_us.max(self.freshness.horizon_us);
        let horizon_us = if horizon_us > reading.store_began_at_us {
            horizon_us
        } else {
            0
        };
        if let Some(read_at_us) = self
            .freshness
            .read_at_us
            .filter(|_| self.is_outdated(now_us))
        {
            let Some(keys) = reading.keys else { return };
            let unstored = self
                .facts()
                .since(0)
                .map(|(fact, _)| fact)
                .filter(|fact| !keys.contains(&fact.key()));
            let obsolete = unstored.filter(|fact| is_obsolete(fact, read_at_us, horizon_us));
            self.bury(now_us, obsolete.cloned().collect());
            for link in self.links.values_mut() {
                link.told = 0;
            }
        }
        self.freshness.read_at_us = Some(reading.began_at_us);

        let mut obsolete = Vec::new();
        let mut sound = Vec::new();
        for copy in self.freshness.gateways.values_mut() {
            for fact in std::mem::take(&mut copy.unchecked) {
                if self.worlds.facts().get(fact.key()).is_none()
                    && is_obsolete(&fact, copy.read_at_us, horizon_us)
                {
                    obsolete.push(fact);
                } else {
                    sound.push(fact);
                }
            }
        }
        self.learn(now_us, sound);
        self.bury(now_us, obsolete);
    }

    fn bury(&mut self, now_us: u64, obsolete: Vec<Fact>) {
        if !obsolete.is_empty() {
            tracing::warn!(
                facts = obsolete.len(),
                "discarding what a service knew before it was cut off"
            );
            self.learn(
                now_us,
                obsolete
                    .iter()
                    .map(|fact| tombstone(now_us, fact))
                    .collect(),
            );
        }
    }

    /// The last change that a gateway with a new stream is not to be sent. An outdated copy is kept from it.
    pub(super) fn withheld_changes(&self, now_us: u64) -> u64 {
        if self.is_outdated(now_us) {
            self.facts().changes()
        } else {
            0
        }
    }

    /// Takes the facts out of a gateway's batch.
    pub(super) fn take_handed_back(
        &mut self,
        now_us: u64,
        gateway: NodeId,
        batch: &mut AttendRequest,
    ) {
        let facts = std::mem::take(&mut batch.facts);
        let copy = self.freshness.gateways.entry(gateway).or_default();
        copy.has_listed_all |= batch.has_listed_all;
        if !facts.is_empty() && is_outdated(batch.facts_read_at_us, now_us) {
            copy.read_at_us = batch.facts_read_at_us;
            copy.unchecked.extend(facts);
        } else {
            self.learn(now_us, facts);
        }
    }

    pub(super) fn expire_facts(&mut self, now_us: u64) {
        let expired = self.worlds.expire(now_us);
        let newest_us = expired
            .iter()
            .filter_map(Fact::deleted_at_us)
            .max()
            .unwrap_or(0);
        self.freshness.horizon_us = self.freshness.horizon_us.max(newest_us);
        self.expired.extend(expired);
    }

    /// Tells gateways when their copies were last whole. These must follow every fact that waits to be sent.
    pub(super) fn take_confirmations(&mut self) -> Vec<(NodeId, AttendResponse)> {
        let mut batches = Vec::new();
        let Some(facts_read_at_us) = self.freshness.read_at_us else {
            return batches;
        };
        for (&gateway, copy) in &mut self.freshness.gateways {
            let is_due = facts_read_at_us >= copy.confirmed_at_us + CONFIRM_EVERY_US;
            if is_due && copy.has_listed_all && copy.unchecked.is_empty() {
                copy.confirmed_at_us = facts_read_at_us;
                let world_hash = self.definition.hash();
                batches.push((
                    gateway,
                    AttendResponse {
                        facts_read_at_us,
                        world_hash,
                        ..AttendResponse::default()
                    },
                ));
            }
        }
        batches
    }

    /// Whether a stored record is that of an NPC which no longer exists. None if that cannot be told.
    pub fn is_orphan(&self, record: &Record) -> Option<bool> {
        let login = record.epoch().login;
        let is_born = self
            .facts()
            .birth(record.character)
            .is_some_and(|birth| birth.login == login);
        // Another director may have spawned it since the last reading.
        if is_born || login >= self.freshness.read_at_us? {
            return Some(false);
        }
        Character::peek(&record.state, &self.definition.world)
            .ok()
            .map(|(_, appearance)| appearance.is_npc)
    }
}
