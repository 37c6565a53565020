//! The director links hold the gateway's copy of the registry, and build the batches that tell
//! directors who plays here and on which hosts, which commands are done, and what has happened.

use crate::object_index::{ObjectChange, ObjectIndex, object_entry};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use throng_domain::messages::{
    DirectorToGateway, GatewayToDirector, NumberedEvent, PushProgress, SessionUpdate,
};
use throng_domain::registry::{Registry, RegistryEntry, RegistryKey, is_outdated};
use throng_domain::{
    CommandAck, DirectorId, Duration, Event, HostId, LoginId, Record, Topology, WorldTime,
};

/// How many events are kept for a director that has just started, or has been cut off. A director
/// with a stream gets them all, however many come at once.
const KEPT_EVENTS: usize = 16_384;
/// After a failover of the store, a director may not have had time to rewrite entries this new.
const RECENT_ENTRY_AGE: Duration = Duration::from_secs(120);
const EXPIRE_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct DirectorLinks {
    links: BTreeMap<DirectorId, DirectorLink>,
    is_director_listed: bool,
    /// Both are as the last director to send a batch has them.
    view_radius_m: f64,
    max_visible: u16,
    /// The hosts that know where this gateway's characters are.
    authorities: BTreeSet<HostId>,

    events: VecDeque<NumberedEvent>,
    last_event: u64,
    /// The last event that any director has had.
    acknowledged_events: u64,

    registry: Registry,
    /// When a director last found the registry complete.
    registry_synced_at: Option<WorldTime>,
    objects: ObjectIndex,
    expire_at: WorldTime,
    push_progress: Vec<PushProgress>,
}

struct DirectorLink {
    batch: GatewayToDirector,
    sent_event: u64,
    sent_authorities: Option<BTreeSet<HostId>>,
    sent_push_progress: Vec<PushProgress>,
    /// When the registry had last been found complete, as of the opening of the stream.
    registry_synced_at: WorldTime,
}

impl DirectorLinks {
    /// The director's first batch lists all `sessions`, and the whole registry.
    pub(crate) fn open(&mut self, director: DirectorId, sessions: Vec<SessionUpdate>) {
        let entries = self.registry.since(0).map(|(entry, _)| entry.clone());
        let link = DirectorLink {
            batch: GatewayToDirector {
                sessions,
                entries: entries.collect(),
                has_listed_all: true,
                ..GatewayToDirector::default()
            },
            sent_event: 0,
            sent_authorities: None,
            sent_push_progress: Vec::new(),
            registry_synced_at: self.registry_synced_at.unwrap_or_default(),
        };
        self.links.insert(director, link);
    }

    /// Sends the newest entries to the other directors, since the lost one may have had the only
    /// other copy.
    pub(crate) fn close(&mut self, director: DirectorId) {
        if self.links.remove(&director).is_none() {
            return;
        }
        let since = self.registry_synced_at.unwrap_or_default() - RECENT_ENTRY_AGE;
        for (entry, _) in self.registry.since(0) {
            if entry.version >= since.as_micros() || entry.level().is_some() {
                for link in self.links.values_mut() {
                    link.batch.entries.push(entry.clone());
                }
            }
        }
    }

    pub(crate) fn send_session(&mut self, update: &SessionUpdate) {
        for link in self.links.values_mut() {
            link.batch.sessions.push(update.clone());
        }
    }

    pub(crate) fn send_ack(&mut self, ack: &CommandAck) {
        for link in self.links.values_mut() {
            link.batch.acks.push(ack.clone());
        }
    }

    /// `report` is the event's number among its character's reports.
    pub(crate) fn send_zone_event(&mut self, event: Event, login: LoginId, report: u64) {
        self.last_event += 1;
        self.events.push_back(NumberedEvent {
            number: self.last_event,
            event,
            record: None,
            login,
            report,
        });
    }

    /// Sends an event that the gateway itself has made, and returns its number.
    pub(crate) fn send_own_event(
        &mut self,
        event: Event,
        record: Option<Record>,
        login: LoginId,
    ) -> u64 {
        self.last_event += 1;
        self.events.push_back(NumberedEvent {
            number: self.last_event,
            event,
            record,
            login,
            report: 0,
        });
        self.last_event
    }

    pub(crate) fn add_authority(&mut self, host: HostId) {
        self.authorities.insert(host);
    }

    pub(crate) fn clear_authorities(&mut self) {
        self.authorities.clear();
    }

    /// Takes the batch of each director for which something is waiting.
    pub(crate) fn take_batches(&mut self) -> Vec<(DirectorId, GatewayToDirector)> {
        let mut batches = Vec::new();
        for (&director, link) in &mut self.links {
            let mut batch = std::mem::take(&mut link.batch);
            if link.sent_authorities.as_ref() != Some(&self.authorities) {
                link.sent_authorities = Some(self.authorities.clone());
                batch.authorities = Some(self.authorities.iter().copied().collect());
            }
            if link.sent_push_progress != self.push_progress {
                link.sent_push_progress.clone_from(&self.push_progress);
                batch.push_progress = Some(self.push_progress.clone());
            }
            let unsent = (self.last_event - link.sent_event) as usize;
            let first_unsent = self.events.len().saturating_sub(unsent);
            batch.events = self.events.range(first_unsent..).cloned().collect();
            link.sent_event = self.last_event;
            if !batch.entries.is_empty() {
                batch.registry_synced_at = link.registry_synced_at;
            }
            if batch != GatewayToDirector::default() {
                batches.push((director, batch));
            }
        }
        self.events
            .drain(..self.events.len().saturating_sub(KEPT_EVENTS));
        self.events.shrink_to(2 * KEPT_EVENTS);
        batches
    }

    /// Takes all of a director's batch but its entries and commands.
    pub(crate) fn receive_status(&mut self, batch: &DirectorToGateway) {
        self.acknowledged_events = self.acknowledged_events.max(batch.acknowledged_events);
        self.view_radius_m = batch.view_radius_m;
        self.max_visible = batch.max_visible;
        self.registry_synced_at = self.registry_synced_at.max(batch.registry_synced_at);
    }

    /// Adds an entry to the registry, and returns whether it was new.
    pub(crate) fn merge(&mut self, entry: RegistryEntry) -> bool {
        let RegistryKey::Object(world, id) = entry.key else {
            return self.registry.merge(entry);
        };
        let versions = [self.registry.get(entry.key), Some(&entry)];
        let reaches = versions.map(|entry| object_entry(entry?)?.reach);
        let is_new = self.registry.merge(entry);
        if is_new {
            self.objects.apply(ObjectChange { world, id, reaches });
        }
        is_new
    }

    /// Forgets expired tombstones, when that is due.
    pub(crate) fn expire(&mut self, now: WorldTime) {
        if now >= self.expire_at {
            self.expire_at = now + EXPIRE_INTERVAL;
            for tombstone in self.registry.expire(now) {
                if let RegistryKey::Object(world, id) = tombstone.key {
                    let reach = object_entry(&tombstone).and_then(|object| object.reach);
                    let reaches = [reach, None];
                    self.objects.apply(ObjectChange { world, id, reaches });
                }
            }
        }
    }

    pub(crate) fn set_topology(&mut self, topology: &Topology) {
        self.is_director_listed = topology.directors().next().is_some();
    }

    /// Whether the registry may hold NPCs that were removed long ago, while a director is there to
    /// say which.
    pub(crate) fn is_registry_suspect(&self, now: WorldTime) -> bool {
        let has_director = self.is_director_listed || !self.links.is_empty();
        has_director
            && self
                .registry_synced_at
                .is_some_and(|synced_at| is_outdated(synced_at, now))
    }

    /// Drops a record that the game has deleted.
    pub(crate) fn unless_erased(&self, record: Option<Record>) -> Option<Record> {
        record.filter(|record| !self.registry.has_erased(record))
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.registry
    }

    pub(crate) fn registry_synced_at(&self) -> Option<WorldTime> {
        self.registry_synced_at
    }

    pub(crate) fn objects(&self) -> &ObjectIndex {
        &self.objects
    }

    pub(crate) fn view_radius_m(&self) -> f64 {
        self.view_radius_m
    }

    pub(crate) fn max_visible(&self) -> u16 {
        self.max_visible
    }

    pub(crate) fn acknowledged_events(&self) -> u64 {
        self.acknowledged_events
    }

    /// Has every director told how far the pushes have got, if that has changed.
    pub(crate) fn set_push_progress(&mut self, progress: Vec<PushProgress>) {
        self.push_progress = progress;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::{CharacterId, EventKind, WorldId};

    #[test]
    fn a_connected_director_gets_every_event_and_a_new_one_the_newest() {
        let mut directors = DirectorLinks::default();
        directors.open(DirectorId(1), Vec::new());
        for report in 0..20_000 {
            let event = Event {
                kind: EventKind::Joined,
                character: CharacterId(1),
                world: WorldId::MAIN,
                time: WorldTime::ZERO,
                position: None,
                is_npc: false,
            };
            directors.send_zone_event(event, LoginId::default(), report);
        }
        assert_eq!(directors.take_batches()[0].1.events.len(), 20_000);
        directors.open(DirectorId(2), Vec::new());
        let [(DirectorId(2), batch)] = &directors.take_batches()[..] else {
            panic!("only the new director has anything to hear");
        };
        assert!(batch.has_listed_all);
        assert_eq!(batch.events[0].number, 20_000 - 16_384 + 1);
    }

    #[test]
    fn losing_a_director_sends_the_others_the_entries_of_the_last_two_minutes() {
        let mut directors = DirectorLinks::default();
        directors.open(DirectorId(1), Vec::new());
        directors.open(DirectorId(2), Vec::new());
        for written_s in [879, 880] {
            directors.merge(RegistryEntry {
                key: RegistryKey::Character(CharacterId(written_s)),
                version: WorldTime::from_unix_secs(written_s).as_micros(),
                request: 0,
                expires_at: None,
                body: None,
                erasure: None,
            });
        }
        directors.receive_status(&DirectorToGateway {
            registry_synced_at: Some(WorldTime::from_unix_secs(1000)),
            ..DirectorToGateway::default()
        });
        directors.close(DirectorId(1));
        let entries = directors.take_batches().remove(0).1.entries;
        let keys: Vec<_> = entries.iter().map(|entry| entry.key).collect();
        assert_eq!(keys, [RegistryKey::Character(CharacterId(1000 - 120))]);
    }
}
