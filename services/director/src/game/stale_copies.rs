//! `StaleCopies` keeps a copy of the registry that was cut off for long from bringing back what the
//! game has removed meanwhile.
//!
//! Such a copy may have missed a tombstone that everyone has since forgotten. An entry that it
//! holds and the store lacks is obsolete. It gets a new tombstone, which clears it from gateways,
//! hosts, clients and the store as the first one would have.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use throng_domain::registry::{Registry, RegistryEntry, RegistryKey, is_outdated, may_have_missed};
use throng_domain::{Duration, GatewayId, WorldTime};

/// How often a gateway is told that its copy is complete.
const CONFIRM_EVERY: Duration = Duration::from_secs(10);

/// A read of the store that has reached its newest entry.
pub(crate) struct StoreReading {
    pub(crate) began_at: WorldTime,
    /// When the store began to hold its present entries.
    pub(crate) store_began_at: WorldTime,
    /// When the newest tombstone that the store has forgotten was written.
    pub(crate) horizon: WorldTime,
    /// The key of every stored entry, if the read began at the first.
    pub(crate) keys: Option<BTreeSet<RegistryKey>>,
}

#[derive(Default)]
struct GatewayCopy {
    /// Outdated entries that the gateway has sent. They wait for the next read of the store.
    unchecked: Vec<RegistryEntry>,
    synced_at: WorldTime,
    has_listed_all: bool,
    confirmed_at: WorldTime,
}

/// Gateways' outdated entries, once they have been checked.
#[derive(Default)]
pub(super) struct Checked {
    pub(super) valid: Vec<RegistryEntry>,
    pub(super) obsolete: Vec<RegistryEntry>,
}

#[derive(Default)]
pub(super) struct StaleCopies {
    /// When this director's own copy was last complete.
    pub(super) synced_at: Option<WorldTime>,
    /// The horizon of the tombstones that this director has forgotten. The store's may lag.
    own_horizon: WorldTime,
    gateways: BTreeMap<GatewayId, GatewayCopy>,
}

/// Whether an entry that the store lacks has been removed, rather than lost. A level's is never
/// forgotten.
pub(super) fn is_obsolete(entry: &RegistryEntry, synced_at: WorldTime, horizon: WorldTime) -> bool {
    entry.expires_at.is_none()
        && entry.level().is_none()
        && entry.version < horizon.as_micros()
        && may_have_missed(synced_at, horizon)
}

impl StaleCopies {
    pub(super) fn forget_gateway(&mut self, gateway: GatewayId) {
        self.gateways.remove(&gateway);
    }

    pub(super) fn note_expired(&mut self, tombstones: &[RegistryEntry]) {
        for deleted_at in tombstones.iter().filter_map(RegistryEntry::deleted_at) {
            self.own_horizon = self.own_horizon.max(deleted_at);
        }
    }

    /// The horizon to judge entries by. It is zero if the store has begun afresh since then,
    /// because such a store lacks entries for having lost them.
    pub(super) fn horizon(&self, reading: &StoreReading) -> WorldTime {
        let horizon = reading.horizon.max(self.own_horizon);
        if horizon > reading.store_began_at {
            horizon
        } else {
            WorldTime::ZERO
        }
    }

    pub(super) fn note_listed_all(&mut self, gateway: GatewayId) {
        self.gateways.entry(gateway).or_default().has_listed_all = true;
    }

    /// Returns a gateway's entries if they can be trusted, and otherwise holds them for a check.
    pub(super) fn screen(
        &mut self,
        now: WorldTime,
        gateway: GatewayId,
        entries: Vec<RegistryEntry>,
        synced_at: WorldTime,
    ) -> Vec<RegistryEntry> {
        if entries.is_empty() || !is_outdated(synced_at, now) {
            return entries;
        }
        let copy = self.gateways.entry(gateway).or_default();
        copy.synced_at = synced_at;
        copy.unchecked.extend(entries);
        Vec::new()
    }

    /// Checks the held entries against a `registry` that has all that the store has.
    pub(super) fn check_held(&mut self, registry: &Registry, horizon: WorldTime) -> Checked {
        let mut checked = Checked::default();
        for copy in self.gateways.values_mut() {
            for entry in mem::take(&mut copy.unchecked) {
                if registry.get(entry.key).is_none() && is_obsolete(&entry, copy.synced_at, horizon)
                {
                    checked.obsolete.push(entry);
                } else {
                    checked.valid.push(entry);
                }
            }
        }
        checked
    }

    /// The gateways that are due to be told [`Self::synced_at`].
    pub(super) fn take_due_confirmations(&mut self) -> Vec<GatewayId> {
        let mut due = Vec::new();
        let Some(synced_at) = self.synced_at else {
            return due;
        };
        for (&gateway, copy) in &mut self.gateways {
            let is_due = synced_at >= copy.confirmed_at + CONFIRM_EVERY;
            if is_due && copy.has_listed_all && copy.unchecked.is_empty() {
                copy.confirmed_at = synced_at;
                due.push(gateway);
            }
        }
        due
    }
}
