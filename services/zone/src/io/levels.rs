//! Loads levels from the store: at the host's start those that a director names, and later those
//! that are pushed.

use super::requests::LevelLoaded;
use crate::router::LevelJob;
use actix::Recipient;
use anyhow::{anyhow, ensure};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use throng_domain::{Layout, Member, Topology, WorldId};
use throng_movement::{CustomModes, World};
use throng_rpc::Tokens;
use throng_rpc::cluster::DescribeLevelsRequest;
use throng_rpc::cluster::director_service_client::DirectorServiceClient;
use throng_runtime::{Readiness, in_background, now};
use throng_store::Store;
use throng_worlds::Worlds;
use tokio::sync::watch;

/// What the host's readiness waits for until it has the main world's level.
pub(super) const WORLD_NEED: &str = "the world";

#[derive(Clone)]
pub(super) struct LevelReader {
    store: Arc<dyn Store>,
    modes: CustomModes,
    /// The last version whose failure has been logged.
    logged_hash: Rc<Cell<u64>>,
}

impl LevelReader {
    pub(super) fn new(store: Arc<dyn Store>, modes: CustomModes) -> Self {
        Self {
            store,
            modes,
            logged_hash: Rc::default(),
        }
    }

    async fn load(&self, job: LevelJob) -> anyhow::Result<World> {
        let version = job.load.version;
        let settings = self.store.level_part(version.settings).await?;
        let geometry = match job.load.same_geometry {
            Some(_) => Default::default(),
            None => self.store.level_part(version.geometry).await?,
        };
        let modes = self.modes.clone();
        Ok(in_background(move || job.run(&settings, geometry.into(), &modes)).await?)
    }

    /// Loads a version while the host serves.
    pub(super) fn start(&self, job: LevelJob, router: Recipient<LevelLoaded>) {
        let reader = self.clone();
        actix::spawn(async move {
            let hash = job.load.version.hash;
            let loaded = reader.load(job).await;
            if let Err(error) = &loaded
                && reader.logged_hash.replace(hash) != hash
            {
                tracing::warn!(%error, version = format!("{hash:016x}"), "cannot load a level yet");
            }
            router.do_send(LevelLoaded(hash, loaded.ok().map(Box::new)));
        });
    }

    /// Tries every director at each refresh of the topology, until the main level is loaded.
    pub(super) async fn wait_for_levels(
        &self,
        topology: &mut watch::Receiver<Topology>,
        tokens: &Tokens,
        readiness: &Readiness,
    ) -> (Worlds, Layout) {
        let mut worlds = Worlds::default();
        while topology.changed().await.is_ok() {
            let topology = topology.borrow_and_update().clone();
            let mut cause = "no director is running".to_owned();
            for (_, director) in topology.directors() {
                match self.load_levels_of(director, tokens, &mut worlds).await {
                    Ok(layout) => return (worlds, layout),
                    Err(error) => cause = format!("the director at {}: {error}", director.address),
                }
            }
            readiness.wait_for(WORLD_NEED, cause);
        }
        // The host is stopping.
        std::future::pending().await
    }

    async fn load_levels_of(
        &self,
        director: &Member,
        tokens: &Tokens,
        worlds: &mut Worlds,
    ) -> anyhow::Result<Layout> {
        let explain = |status| anyhow!(throng_rpc::explain(&status));
        let channel = throng_rpc::connect_to_peer(director.id, &director.address, tokens);
        let mut client = DirectorServiceClient::new(channel.map_err(explain)?);
        let answer = client.describe_levels(DescribeLevelsRequest {}).await;
        let described = answer.map_err(explain)?.into_inner();
        let entries = described.levels.into_iter().map(TryInto::try_into);
        worlds.merge(entries.collect::<Result<_, _>>()?);

        let started = now();
        let mut failure = None;
        while let Some(load) = worlds.take_load_job(started) {
            let hash = load.version.hash;
            let areas = Vec::new();
            match self.load(LevelJob { load, areas }).await {
                Ok(world) => worlds.add_version(Arc::new(world)),
                Err(error) => {
                    worlds.load_failed(started, hash);
                    failure = Some(error);
                }
            }
        }
        worlds.follow_levels(now());
        ensure!(
            worlds.is_up_to_date(WorldId::MAIN),
            failure.unwrap_or(anyhow!("its level could not be loaded"))
        );
        Ok(Layout {
            zone_size_m: described.zone_size_m,
            view_radius_m: described.view_radius_m,
            max_visible: described.max_visible as u16,
            tick_hz: described.tick_hz,
        })
    }
}
