//! The load tester plays a game's backend here. Each module has one of its jobs.

mod bodies;
mod npcs;
mod seats;
pub(crate) mod ships;
mod shots;
mod spawner;

use crate::behaviour::scenario::Scenario;
use crate::bot::context::BotContext;
use crate::options::Options;
use ships::Fleet;
use spawner::Spawner;
use std::sync::Arc;
use throng_rpc::Authorized;
use throng_rpc::v1::WorldInfo;
use throng_rpc::v1::game_service_client::GameServiceClient;
use tokio::task::JoinSet;
use tonic::{Code, Status};

/// The most items that one call may have.
const BATCH: usize = 1000;

type Api = GameServiceClient<Authorized>;

pub(crate) struct Backend {
    api: Api,
    spawner: Spawner,
    pub(crate) fleet: Arc<Fleet>,
    /// Each goes on until the run ends, or the API refuses it.
    jobs: JoinSet<Result<(), Status>>,
}

impl Backend {
    pub(crate) fn new(api: Authorized) -> Self {
        let api = GameServiceClient::new(api);
        Self {
            spawner: Spawner::new(api.clone()),
            api,
            fleet: Arc::default(),
            jobs: JoinSet::new(),
        }
    }

    /// Puts into the world what this shard's bots are to find there.
    pub(crate) async fn prepare(
        &mut self,
        options: &Options,
        context: &Arc<BotContext>,
        info: &WorldInfo,
    ) -> anyhow::Result<()> {
        let world = &context.world();
        if options.plan.has(Scenario::Game) {
            let answer = shots::answer_shots(self.api.clone(), context.clone());
            self.jobs.spawn(answer);
        }
        if options.plan.has(Scenario::Mounts) {
            let seat = seats::seat_passengers(self.api.clone(), context.clone());
            self.jobs.spawn(seat);
        }
        npcs::spawn(&self.spawner, options, world, info).await?;
        bodies::spawn_sleeping(&self.spawner, options, world, info).await?;
        for thrower in bodies::spawn_awake(&self.spawner, options, world, info).await? {
            self.jobs.spawn(thrower.keep_awake(self.api.clone()));
        }
        self.fleet = Arc::new(Fleet::plan(&self.api, options, world, info).await?);
        Ok(self.fleet.launch(&self.api).await?)
    }

    /// The ships lie still until this call, so that a bot which is slow to join finds its deck.
    pub(crate) fn set_sail(&mut self) {
        self.jobs.spawn(self.fleet.clone().steer(self.api.clone()));
    }

    /// Fails if a job has.
    pub(crate) fn check(&mut self) -> anyhow::Result<()> {
        while let Some(outcome) = self.jobs.try_join_next() {
            outcome??;
        }
        Ok(())
    }

    /// Removes all that it has put into the world.
    pub(crate) async fn clean_up(mut self) -> Result<(), Status> {
        self.jobs.shutdown().await;
        let ships_removed = self.fleet.remove(&self.api).await;
        self.spawner.remove_all().await.and(ships_removed)
    }
}

/// None for a failure that the next round of a job may not have, so that a run outlasts a failover.
fn unless_passing<T>(answer: Result<T, Status>) -> Result<Option<T>, Status> {
    const LASTING: [Code; 5] = [
        Code::InvalidArgument,
        Code::NotFound,
        Code::PermissionDenied,
        Code::Unauthenticated,
        Code::Unimplemented,
    ];
    match answer {
        Err(status) if LASTING.contains(&status.code()) => Err(status),
        answer => Ok(answer.ok()),
    }
}
