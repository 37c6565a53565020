//! `Director` holds the game under a lock, sends gateways its batches, and lets calls wait on it.

use super::hosts::HostClients;
use super::levels::LevelFiles;
use super::metrics::Metrics;
use super::pathfinder::Pathfinder;
use super::push::MAX_UPLOADS;
use crate::api::{Call, Found, Issuer, Outcome, SearchStep, may_be_for_lack_of_news};
use crate::definition::Definition;
use crate::game::Game;
use crate::level::Level;
use crate::registry_sync::RegistrySync;
use crate::timing::{GATEWAY_REPORT_TIMEOUT, SEARCH_AGAIN_AFTER};
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};
use throng_domain::messages::PoseQuery;
use throng_domain::{DirectorId, GatewayId, HostId, Topology, WorldTime};
use throng_movement::CustomModes;
use throng_netcode::TicketKey;
use throng_rpc::Batch;
use throng_rpc::cluster::StreamSessionsResponse;
use throng_runtime::now;
use throng_store::{LevelParts, Store, StoreError};
use tokio::sync::{Semaphore, mpsc, watch};
use tonic::Status;

pub(super) struct Shared {
    game: Game,
    pub(super) streams: BTreeMap<GatewayId, mpsc::Sender<Result<StreamSessionsResponse, Status>>>,
}

#[derive(Clone)]
pub(super) struct Director {
    pub(super) levels: Arc<LevelFiles>,
    pub(super) uploads: Arc<Semaphore>,
    pub(super) topology: watch::Receiver<Topology>,
    pub(super) hosts: HostClients,
    shared: Arc<Mutex<Shared>>,
    /// Signalled whenever a call or a watcher may have got further.
    pub(super) changed: watch::Sender<()>,
    /// Locked while the registry is read from the store, or written to it.
    pub(super) sync: Arc<tokio::sync::Mutex<RegistrySync>>,
    /// With a receiver that tells whether the issuer has had the newest topology.
    pub(super) issuer: Arc<Mutex<(Issuer, watch::Receiver<Topology>)>>,
    pub(super) store: Arc<dyn Store>,
    pub(super) pathfinder: Pathfinder,
    pub(super) metrics: Metrics,
}

pub(super) fn unavailable(error: StoreError) -> Status {
    Status::unavailable(error.to_string())
}

impl Director {
    pub(super) fn new(
        id: DirectorId,
        definition: &Definition,
        modes: CustomModes,
        hosts: HostClients,
        ticket_key: TicketKey,
        store: Arc<dyn Store>,
        metrics: Metrics,
    ) -> Self {
        let issuer = Issuer::new(ticket_key, definition.layout, rand::random());
        let mut issuer_topology = hosts.topology.clone();
        issuer_topology.mark_changed();
        let shared = Shared {
            game: Game::new(id, definition, rand::random()),
            streams: BTreeMap::new(),
        };
        let mut parts = LevelParts::default();
        for (hash, bytes) in definition.levels.iter().flat_map(Level::parts) {
            parts.hold(hash, bytes);
        }
        let levels = LevelFiles {
            modes,
            of_flags: definition
                .levels
                .iter()
                .flat_map(|it| it.version.parts())
                .collect(),
            parts: parts.into(),
        };
        Self {
            levels: Arc::new(levels),
            uploads: Arc::new(Semaphore::new(MAX_UPLOADS)),
            topology: hosts.topology.clone(),
            hosts,
            shared: Arc::new(Mutex::new(shared)),
            changed: watch::Sender::new(()),
            sync: Arc::default(),
            issuer: Arc::new(Mutex::new((issuer, issuer_topology))),
            store,
            pathfinder: Pathfinder::default(),
            metrics,
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("no holder panics")
    }

    /// Calls the logic, and sends the batches that result. A gateway that has stopped reading loses
    /// its stream.
    pub(super) fn with_game<T>(&self, call: impl FnOnce(&mut Game) -> T) -> T {
        let Shared { game, streams } = &mut *self.lock();
        game.follow_levels(now());
        let result = call(game);
        for (gateway, batch) in game.take_batches() {
            for message in batch.into_messages() {
                let Some(stream) = streams.get(&gateway) else {
                    break;
                };
                if stream.try_send(Ok(message)).is_err() {
                    tracing::warn!(
                        gateway = gateway.0,
                        "a gateway has stopped reading its stream"
                    );
                    streams.remove(&gateway);
                    game.stream_closed(now(), gateway);
                }
            }
        }
        result
    }

    /// Waits until `poll` returns something.
    pub(super) async fn until<T>(&self, mut poll: impl FnMut(&mut Game) -> Option<T>) -> T {
        let mut changes = self.changed.subscribe();
        loop {
            if let Some(result) = self.with_game(&mut poll) {
                return result;
            }
            changes.changed().await.expect("this holds the sender");
        }
    }

    pub(super) async fn until_all_have_reported(&self) {
        let reported = self.until(|game| game.has_heard_all().then_some(()));
        _ = tokio::time::timeout(GATEWAY_REPORT_TIMEOUT, reported).await;
    }

    /// Gives the game what is new in the store's registry.
    pub(super) async fn read_registry(&self, sync: &mut RegistrySync) -> Result<(), StoreError> {
        let mut read =
            self.with_game(|game| sync.begin_read(now(), game, self.store.connections()));
        let mut is_done = false;
        while !is_done {
            let page = self.store.registry_page(sync.bookmark()).await;
            let connections = self.store.connections();
            if page.is_err() {
                sync.restart(connections);
            }
            let page = page?;
            is_done =
                self.with_game(|game| sync.receive_page(now(), game, &mut read, page, connections));
        }
        let horizon = self.store.horizon().await?;
        self.with_game(|game| sync.finish_read(now(), game, read, horizon));
        Ok(())
    }

    /// Reads what other directors have written, and waits for the gateways' reports. Without the
    /// store, the game goes on with what it has.
    pub(super) async fn catch_up(&self) {
        if let Err(error) = self.read_registry(&mut *self.sync.lock().await).await {
            tracing::debug!(%error, "planning a call without the newest registry entries");
        }
        self.until_all_have_reported().await;
    }

    /// Runs `plan`, and runs it again after catching up if it may have failed only for lack of
    /// news.
    pub(super) async fn plan<T>(
        &self,
        plan: impl Fn(&mut Game, WorldTime) -> Result<T, Status>,
    ) -> Result<T, Status> {
        match self.with_game(|game| plan(game, now())) {
            Err(failure) if may_be_for_lack_of_news(&failure) => {
                self.catch_up().await;
                self.with_game(|game| plan(game, now()))
            }
            planned => planned,
        }
    }

    pub(super) fn authorities(&self) -> BTreeSet<HostId> {
        self.with_game(|game| game.authorities())
    }

    pub(super) async fn search(
        &self,
        request: &PoseQuery,
        allows_partial: bool,
    ) -> Result<Found, Status> {
        let mut search =
            self.with_game(|game| game.begin_search(now(), request.clone(), allows_partial));
        loop {
            let answers = self.hosts.locate(&search).await;
            match self.with_game(|game| game.advance_search(now(), &mut search, answers))? {
                SearchStep::Done(found) => return Ok(found),
                SearchStep::AskNow => {}
                SearchStep::AskLater => tokio::time::sleep(SEARCH_AGAIN_AFTER).await,
            }
        }
    }

    async fn finish(&self, mut call: Call) -> Result<Outcome, Status> {
        self.until(|game| game.progress(now(), &mut call)).await
    }

    /// Makes a write that only sends commands, and so needs no store.
    pub(super) async fn send_commands(
        &self,
        plan: impl Fn(&mut Game, WorldTime) -> Result<Call, Status>,
    ) -> Result<Outcome, Status> {
        self.finish(self.plan(plan).await?).await
    }

    /// Makes a write that changes the registry. It is planned after a read of the store, so that
    /// directors see each other's writes.
    pub(super) async fn write_registry<T>(
        &self,
        plan: impl FnOnce(&mut Game, WorldTime) -> Result<(Call, T), Status>,
    ) -> Result<(Outcome, T), Status> {
        self.until_all_have_reported().await;
        let mut sync = self.sync.lock().await;
        self.read_registry(&mut sync).await.map_err(unavailable)?;
        let (mut call, more) = self.with_game(|game| plan(game, now()))?;
        let entries = mem::take(&mut call.entries);
        self.store.merge(&entries).await.map_err(unavailable)?;
        self.with_game(|game| game.learn(now(), entries.clone()));
        drop(sync);
        let outcome = self.finish(call).await?;
        self.store.erase(&entries).await.map_err(unavailable)?;
        Ok((outcome, more))
    }
}
