//! `Game` joins the parts of a director's state, and passes on to each what concerns it.

use super::cold_start::ColdStart;
use super::commands::PendingCommands;
use super::duplicates::EventKey;
use super::entries::{refresh_derived_fields, renewed_tombstone};
use super::event_log::EventLog;
use super::flag_levels::FlagLevels;
use super::gateways::{Gateways, Stream};
use super::reconcile::align;
use super::reconcile::remove_npc;
use super::sessions::SessionDirectory;
use super::stale_copies::{StaleCopies, StoreReading, is_obsolete};
use super::view_log::ViewLog;
use crate::definition::Definition;
use bytes::Bytes;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use throng_authority::Character;
use throng_domain::messages::{
    DirectorToGateway, GatewayToDirector, LAST_POSE_LIFE, NumberedEvent, SessionUpdate,
};
use throng_domain::registry::{EntryBody, Registry, RegistryEntry, RegistryKey, is_outdated};
use throng_domain::{
    CharacterId, DirectorId, Duration, Event, EventKind, GatewayId, HostId, Layout, LoginId,
    NodeId, Record, Topology, WorldId, WorldTime,
};
use throng_movement::World;
use throng_worlds::Worlds;

const EXPIRE_EVERY: Duration = Duration::from_secs(10);

pub struct Game {
    id: DirectorId,
    pub(crate) layout: Layout,
    pub(crate) worlds: Worlds,
    /// The file of each loaded version of a level, by its hash.
    pub(crate) baked: BTreeMap<u64, Bytes>,
    pub(super) flag_levels: FlagLevels,
    /// Records are read with this where only their positions matter.
    pub(crate) no_level: World,
    pub(crate) sessions: SessionDirectory,
    pub(crate) commands: PendingCommands,
    pub(crate) events: EventLog,
    pub(crate) views: ViewLog,
    pub(super) gateways: Gateways,
    stale_copies: StaleCopies,
    /// The zone hosts that the store lists.
    pub(crate) hosts: Vec<HostId>,
    cold_start: Option<ColdStart>,
    next_expiry: WorldTime,
    /// Tombstones that have expired, until [`Self::take_expired`].
    expired: Vec<RegistryEntry>,
    pub(crate) rng: StdRng,
}

impl Game {
    pub fn new(id: DirectorId, definition: &Definition, seed: [u8; 32]) -> Self {
        let mut worlds = Worlds::default();
        let mut baked = BTreeMap::new();
        worlds.merge(definition.first_entries());
        for level in &definition.levels {
            worlds.add_version(level.world.clone());
            baked.insert(level.version.hash, level.baked.clone());
        }
        worlds.follow_levels(WorldTime::ZERO);
        Self {
            id,
            layout: definition.layout,
            worlds,
            baked,
            flag_levels: FlagLevels::new(definition),
            no_level: World::empty(),
            sessions: SessionDirectory::default(),
            commands: PendingCommands::default(),
            events: EventLog::new(id.into()),
            views: ViewLog::default(),
            gateways: Gateways::default(),
            stale_copies: StaleCopies::default(),
            hosts: Vec::new(),
            cold_start: Some(ColdStart::NEW),
            next_expiry: WorldTime::ZERO,
            expired: Vec::new(),
            rng: StdRng::from_seed(seed),
        }
    }

    pub fn follow(&mut self, topology: &Topology) {
        let listed = topology.gateway_shards();
        self.gateways.set_listed(listed);
        self.gateways.follow_loads(topology);
        self.hosts = topology.hosts().map(|(host, _)| host).collect();
        self.sessions.locations.follow(topology);
        self.flag_levels.follow(topology);
    }

    /// Whether this director knows of everyone who is playing.
    pub fn has_heard_all(&self) -> bool {
        self.gateways.have_all_reported()
    }

    /// Whether a ticket might list only a gateway that a new one has just replaced.
    pub(crate) fn awaits_gateway_listing(&self, now: WorldTime) -> bool {
        self.gateways.has_unlisted_newcomer(now)
    }

    /// The hosts that know where characters are.
    pub fn authorities(&self) -> BTreeSet<HostId> {
        self.gateways.authorities()
    }

    pub(crate) fn is_authority(&self, host: HostId) -> bool {
        self.gateways.is_authority(host)
    }

    /// Whether every gateway has been reporting locations for as long as hosts keep a pose.
    pub(crate) fn knows_all_locations(&self, now: WorldTime) -> bool {
        now >= self.gateways.changed_at + LAST_POSE_LIFE && self.gateways.are_all_connected()
    }

    pub fn registry(&self) -> &Registry {
        self.worlds.registry()
    }

    pub fn stream_opened(&mut self, now: WorldTime, gateway: GatewayId) {
        self.stream_closed(now, gateway);
        // An outdated copy of the registry is withheld until it has been checked.
        let sent_change = if self.is_outdated(now) {
            self.registry().last_change()
        } else {
            0
        };
        let stream = Stream {
            sent_change,
            unacknowledged_event: None,
            knows_crowded: false,
            push_progress: Vec::new(),
        };
        self.gateways.streams.insert(gateway, stream);
    }

    pub fn stream_closed(&mut self, now: WorldTime, gateway: GatewayId) {
        self.gateways.streams.remove(&gateway);
        self.gateways.changed_at = now;
        if self.gateways.streams.is_empty() {
            self.cold_start = Some(ColdStart::NEW);
        }
        self.stale_copies.forget_gateway(gateway);
        self.sessions.lose_gateway(now, gateway);
        self.commands.take_outbox(gateway);
    }

    pub fn receive(&mut self, now: WorldTime, gateway: GatewayId, batch: GatewayToDirector) {
        let trusted =
            self.stale_copies
                .screen(now, gateway, batch.entries, batch.registry_synced_at);
        self.learn(now, trusted);
        if let Some(hosts) = batch.authorities {
            self.gateways.set_authorities(gateway, hosts);
        }
        for ack in batch.acks {
            self.commands.acknowledge(now, ack);
        }
        for update in batch.sessions {
            self.update_session(now, gateway, update);
        }
        for event in batch.events {
            self.receive_event(now, gateway, event);
        }
        if batch.has_listed_all {
            self.gateways.heard.insert(gateway);
            self.stale_copies.note_listed_all(gateway);
        }
        if let Some(progress) = batch.push_progress
            && let Some(stream) = self.gateways.streams.get_mut(&gateway)
        {
            stream.push_progress = progress;
            self.announce_loaded_levels(now);
        }
    }

    fn update_session(&mut self, now: WorldTime, gateway: GatewayId, update: SessionUpdate) {
        let character = update.character;
        let has_new_route = self.sessions.update(now, gateway, update);
        if has_new_route {
            self.commands.send_again(now, character, gateway);
        }
        self.align_with_registry(now, character);
    }

    fn receive_event(&mut self, now: WorldTime, gateway: GatewayId, numbered: NumberedEvent) {
        let mut event = numbered.event;
        if event.position.is_none() {
            event.position = self.position_in(numbered.record.as_ref());
        }
        if let EventKind::Action(action) = &event.kind {
            self.views.note(now, event.character, action);
            if let Some(stream) = self.gateways.streams.get_mut(&gateway) {
                stream.unacknowledged_event = Some(numbered.number);
            }
        }
        if let EventKind::Expired { .. } = event.kind {
            remove_npc(
                now,
                event.character,
                numbered.login,
                &mut self.worlds,
                &self.sessions,
            );
        }
        let key = EventKey::of(&event, numbered.login, numbered.report);
        self.events
            .add(now, gateway.into(), numbered.number, key, event);
    }

    fn position_in(&self, record: Option<&Record>) -> Option<[f64; 3]> {
        let (state, _) = Character::peek(&record?.state, &self.no_level).ok()?;
        Some(state.feet.to_array())
    }

    /// Runs the timers. Returns the characters that have been lost, each with its world. The caller
    /// fetches each one's record and passes it to [`Self::report_lost`].
    pub fn poll(&mut self, now: WorldTime) -> Vec<(WorldId, CharacterId)> {
        if now >= self.next_expiry {
            self.next_expiry = now + EXPIRE_EVERY;
            self.expire(now);
        }
        for (gateway, update) in self.sessions.take_successors() {
            self.update_session(now, gateway, update);
        }
        self.follow_levels(now);
        if self.stale_copies.synced_at.is_some() {
            self.push_flag_levels(now);
            self.announce_loaded_levels(now);
        }
        self.poll_cold_start(now);
        let registry = self.worlds.registry();
        self.commands.poll(now, &self.sessions, registry);
        self.sessions.poll(now, registry)
    }

    fn expire(&mut self, now: WorldTime) {
        let expired = self.worlds.expire(now);
        self.stale_copies.note_expired(&expired);
        self.expired.extend(expired);
        self.views.expire(now);
        self.sessions.locations.expire(now);
        let is_connected =
            |source: NodeId| self.gateways.streams.contains_key(&GatewayId(source.0));
        self.events.expire(now, is_connected);
    }

    /// Logs the `Left` event of a character whose gateway could not, with the store's record.
    pub fn report_lost(&mut self, now: WorldTime, character: CharacterId, record: Option<Record>) {
        let Some(session) = self.sessions.end_lost(now, character, record.clone()) else {
            return;
        };
        let login = session.epoch.login;
        let is_removed = self.registry().removal(character, login).is_some();
        let reason = if is_removed { "removed" } else { "lost" }.into();
        let event = Event {
            kind: EventKind::Left { reason },
            character,
            world: session.world,
            time: now,
            position: self.position_in(record.as_ref()),
            is_npc: session.is_npc,
        };
        let key = EventKey::of(&event, login, 0);
        let number = self.events.last_number(self.id.into()) + 1;
        self.events.add(now, self.id.into(), number, key, event);
    }

    pub fn take_batches(&mut self) -> Vec<(GatewayId, DirectorToGateway)> {
        let empty = DirectorToGateway {
            view_radius_m: self.layout.view_radius_m,
            max_visible: self.layout.max_visible,
            ..DirectorToGateway::default()
        };
        let last_change = self.worlds.registry().last_change();
        let mut batches = Vec::new();
        for (&gateway, stream) in &mut self.gateways.streams {
            // This runs after every call and every batch, and most gateways have nothing coming.
            let has_news = stream.sent_change < last_change
                || stream.unacknowledged_event.is_some()
                || !stream.knows_crowded
                || self.commands.has_outbox(gateway);
            if !has_news {
                continue;
            }
            let mut batch = empty.clone();
            for (entry, change) in self.worlds.registry().since(stream.sent_change) {
                batch.entries.push(entry.clone());
                stream.sent_change = change;
            }
            batch.commands = self.commands.take_outbox(gateway);
            batch.acknowledged_events = stream.unacknowledged_event.take().unwrap_or(0);
            if !stream.knows_crowded {
                stream.knows_crowded = true;
                batch.crowded_gateways = Some(self.gateways.crowded.clone());
            }
            if batch != empty {
                batches.push((gateway, batch));
            }
        }
        // A confirmation must follow every entry that waited to be sent.
        for gateway in self.stale_copies.take_due_confirmations() {
            let confirmation = DirectorToGateway {
                registry_synced_at: self.stale_copies.synced_at,
                ..empty.clone()
            };
            batches.push((gateway, confirmation));
        }
        batches
    }

    /// Whether stored NPCs have yet to return to their zones after a cold start.
    pub(crate) fn awaits_stored_npcs(&self) -> bool {
        let has_read_store = self.stale_copies.synced_at.is_some();
        self.cold_start.is_some() && (!has_read_store || self.missing_npcs().next().is_some())
    }

    fn poll_cold_start(&mut self, now: WorldTime) {
        if self.hosts.is_empty() {
            self.cold_start = Some(ColdStart::NEW);
        } else if let Some(cold_start) = self.cold_start {
            // Nobody adopts a dead gateway's NPCs while it is still listed.
            let can_return =
                self.stale_copies.synced_at.is_some() && self.gateways.are_all_connected();
            self.cold_start = if can_return {
                cold_start.advance(now, self.missing_npcs().count())
            } else {
                Some(ColdStart::NEW)
            };
        }
    }

    fn missing_npcs(&self) -> impl Iterator<Item = CharacterId> {
        self.registry()
            .characters()
            .filter(|(_, entry)| matches!(entry.body, Some(EntryBody::Npc(_))))
            .map(|(npc, _)| npc)
            .filter(|&npc| !self.sessions.is_served(npc))
    }

    /// Takes entries that the store, a gateway or a call has supplied.
    pub fn learn(&mut self, now: WorldTime, mut entries: Vec<RegistryEntry>) {
        let mut deleted_worlds = Vec::new();
        for entry in &mut entries {
            refresh_derived_fields(entry);
            if let RegistryKey::World(world) = entry.key
                && entry.expires_at.is_some()
            {
                deleted_worlds.push(world);
            }
        }
        self.worlds.merge(entries);
        self.follow_levels(now);
        for world in deleted_worlds {
            for character in self.sessions.characters_in(world) {
                self.align_with_registry(now, character);
            }
        }
    }

    /// The tombstones that the store should forget.
    pub(crate) fn take_expired(&mut self) -> Vec<RegistryEntry> {
        mem::take(&mut self.expired)
    }

    /// Whether the next read of the store must begin at the first entry.
    pub fn is_outdated(&self, now: WorldTime) -> bool {
        let synced_at = self.stale_copies.synced_at;
        synced_at.is_some_and(|synced_at| is_outdated(synced_at, now))
    }

    /// Checks outdated copies of the registry, once [`Self::learn`] has had the reading's entries.
    pub(crate) fn reconcile(&mut self, now: WorldTime, reading: StoreReading) {
        let horizon = self.stale_copies.horizon(&reading);
        if let Some(synced_at) = self.stale_copies.synced_at
            && is_outdated(synced_at, now)
        {
            let Some(stored) = reading.keys else { return };
            let entries = self.registry().since(0).map(|(entry, _)| entry);
            let unstored = entries.filter(|entry| !stored.contains(&entry.key));
            let obsolete = unstored.filter(|entry| is_obsolete(entry, synced_at, horizon));
            self.discard(now, obsolete.cloned().collect());
            for stream in self.gateways.streams.values_mut() {
                stream.sent_change = 0;
            }
        }
        self.stale_copies.synced_at = Some(reading.began_at);

        let checked = self
            .stale_copies
            .check_held(self.worlds.registry(), horizon);
        self.learn(now, checked.valid);
        self.discard(now, checked.obsolete);
    }

    fn discard(&mut self, now: WorldTime, obsolete: Vec<RegistryEntry>) {
        if obsolete.is_empty() {
            return;
        }
        tracing::warn!(
            entries = obsolete.len(),
            "discarding what a service knew before it was cut off"
        );
        let tombstones = obsolete.iter().map(|entry| renewed_tombstone(now, entry));
        self.learn(now, tombstones.collect());
    }

    /// Whether a stored record is that of an NPC which no longer exists. None if this is unknown.
    pub fn is_orphan(&self, record: &Record) -> Option<bool> {
        let login = record.epoch.login;
        let npc = self.registry().npc(record.character);
        let exists = npc.is_some_and(|npc| npc.login == login);
        // Another director may have spawned the NPC since the last read of the store.
        if exists || login >= LoginId::real(self.stale_copies.synced_at?) {
            return Some(false);
        }
        let (_, appearance) = Character::peek(&record.state, &self.no_level).ok()?;
        Some(appearance.is_npc)
    }

    fn align_with_registry(&mut self, now: WorldTime, character: CharacterId) {
        align(
            now,
            character,
            &mut self.worlds,
            &self.sessions,
            &mut self.commands,
        );
    }
}
