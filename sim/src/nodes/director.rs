//! The [`DirectorNode`] stands in for a director's shell: its streams, its timers and its store
//! calls. The simulator runs one director at a time.

use crate::event::{GatewayWork, StreamId, Work};
use crate::network::Network;
use crate::setup::Setup;
use crate::store::Store;
use bytes::Bytes;
use rand::RngExt;
use std::collections::BTreeMap;
use throng_director::timing::PLACE_EVERY;
use throng_director::{Call, Definition, Game, Level, RegistrySync, place};
use throng_domain::messages::GatewayToDirector;
use throng_domain::{DirectorId, GatewayId, Topology, TopologyCache, WorldTime};
use throng_movement::CustomModes;
use throng_rpc::Batch;
use throng_rpc::cluster::StreamSessionsRequest;

#[derive(Default)]
pub struct DirectorNode {
    /// The director crashes at its next refresh, and a new one starts once this is cleared.
    pub is_down: bool,
    pub running: Option<RunningDirector>,
    topology_cache: TopologyCache,
    pub(crate) topology: Topology,
    place_zones_at: Option<WorldTime>,
}

/// The state that a director loses when it crashes.
pub struct RunningDirector {
    pub id: DirectorId,
    pub game: Game,
    registry_sync: RegistrySync,
    pub(crate) level_parts: BTreeMap<u64, Bytes>,
}

/// A write of the game API that a director has begun, and not yet answered.
pub struct PendingCall {
    pub(crate) director: DirectorId,
    pub(crate) call: Call,
}

impl DirectorNode {
    /// None while no director runs.
    pub fn id(&self) -> Option<DirectorId> {
        self.running.as_ref().map(|running| running.id)
    }

    /// Does the periodic work of a director that is not down, and first starts one if none runs.
    pub(crate) fn refresh(
        &mut self,
        network: &mut Network,
        store: &mut Store,
        definition: &Definition,
        setup: &Setup,
    ) {
        let running = self
            .running
            .get_or_insert_with(|| RunningDirector::start(network, definition));
        running.check_streams(network);
        running.sync_registry(network, store);
        running.load_levels(network, store, &setup.modes);
        running.with_game(network, |game, now| {
            for (world, character) in game.poll(now) {
                game.report_lost(now, character, store.record(world, character).cloned());
            }
        });
        running.clean_up_store(network, store);

        let now = network.now();
        let Some(shown) = store.refresh_director(now, running.id.into()) else {
            return;
        };
        self.topology = self.topology_cache.refresh(shown);
        running.game.follow(&self.topology);
        let place_zones_at = self.place_zones_at.get_or_insert(now + PLACE_EVERY);
        if setup.balances_zones && now >= *place_zones_at {
            *place_zones_at = now + PLACE_EVERY;
            store.assign(place(&self.topology));
        }
    }
}

impl RunningDirector {
    fn start(network: &mut Network, definition: &Definition) -> Self {
        let id = DirectorId(network.add_server().0);
        Self {
            id,
            game: Game::new(id, definition, network.rng.random()),
            registry_sync: RegistrySync::default(),
            level_parts: definition.levels.iter().flat_map(Level::parts).collect(),
        }
    }

    /// Calls the game with the director's own time, and sends gateways what it then has for them.
    pub(crate) fn with_game<T>(
        &mut self,
        network: &mut Network,
        call: impl FnOnce(&mut Game, WorldTime) -> T,
    ) -> T {
        let now = network.clock(self.id);
        self.game.follow_levels(now);
        let result = call(&mut self.game, now);
        self.send_batches(network);
        result
    }

    fn send_batches(&mut self, network: &mut Network) {
        for (gateway, batch) in self.game.take_batches() {
            let Some(stream) = network.stream(self.id, gateway) else {
                continue;
            };
            for message in batch.into_messages() {
                network.send(
                    self.id,
                    gateway,
                    Work::Gateway(GatewayWork::FromDirector(stream, message)),
                );
            }
        }
    }

    pub(crate) fn receive(
        &mut self,
        network: &mut Network,
        gateway: GatewayId,
        stream: StreamId,
        message: StreamSessionsRequest,
    ) {
        if network.stream(self.id, gateway) == Some(stream) {
            let batch = GatewayToDirector::from_message(message);
            self.with_game(network, |game, now| game.receive(now, gateway, batch));
        }
    }

    pub(crate) fn check_streams(&mut self, network: &mut Network) {
        for peer in network.close_broken_streams(self.id) {
            self.with_game(network, |game, now| {
                game.stream_closed(now, GatewayId(peer.0))
            });
        }
    }

    /// Reads what is new in the store's registry, and writes back what the store lacks.
    pub(crate) fn sync_registry(&mut self, network: &mut Network, store: &mut Store) {
        if !store.is_reached_by(self.id) {
            return;
        }
        let now = network.clock(self.id);
        let game = &mut self.game;
        let sync = &mut self.registry_sync;
        let mut read = sync.begin_read(now, game, store.connections);
        let mut has_read_all = false;
        while !has_read_all {
            let page = store.registry_page(network.now(), sync.bookmark());
            has_read_all = sync.receive_page(now, game, &mut read, page, store.connections);
        }
        sync.finish_read(now, game, read, store.horizon);

        let write = sync.begin_write(game);
        for entry in &write.entries {
            store.registry.merge(entry.clone());
        }
        sync.finish_write(now, write);
        self.send_batches(network);
    }

    fn load_levels(&mut self, network: &mut Network, store: &mut Store, modes: &CustomModes) {
        if !store.is_reached_by(self.id) {
            return;
        }
        let now = network.clock(self.id);
        let in_use = self.game.registry().parts_in_use(now);
        store.exchange_parts(&in_use, &mut self.level_parts);
        while let Some((name, version)) = self.game.take_load_job(now) {
            let parts = store.read_version(self.id, version);
            match parts.and_then(|parts| Level::from_parts(&name, version, parts, modes).ok()) {
                Some(level) => self.game.add_level(now, &level),
                None => self.game.load_failed(now, &name, version.hash, true),
            }
        }
        self.send_batches(network);
    }

    fn clean_up_store(&mut self, network: &Network, store: &mut Store) {
        if !store.is_reached_by(self.id) {
            return;
        }
        store.delete_erased_records();
        let cleanup = self.registry_sync.take_cleanup(network.clock(self.id));
        for tombstone in &cleanup.expired {
            store.forget(tombstone);
        }
    }
}
