//! Plays a game's backend and its players, for tests that are not async.

use crate::process::{Process, eventually};
use std::sync::{Arc, mpsc};
use throng_client::{Input, LevelCache, Options, Session, World};
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use throng_rpc::{Authorized, Tokens};
use tokio::runtime::Runtime;
use tonic::{Code, Response, Status};

pub(crate) type Api = GameServiceClient<Authorized>;

pub(crate) struct Backend {
    api: Api,
    runtime: Runtime,
}

impl Backend {
    /// Connects to a director that needs no token.
    pub(crate) fn of(director: &Process) -> Self {
        Self::with_secrets(director, &[])
    }

    pub(crate) fn with_secrets(director: &Process, secrets: &[(String, String)]) -> Self {
        let tokens = secrets
            .iter()
            .filter(|(name, _)| name == "THRONG_API_TOKEN")
            .map(|(_, token)| token.clone());
        let tokens = Tokens::new("THRONG_API_TOKEN", &tokens.collect::<Vec<_>>()).unwrap();
        let runtime = Runtime::new().unwrap();
        let channel = runtime
            .block_on(async { throng_rpc::connect_lazily(&director.address("--api"), &tokens) });
        Self {
            api: Api::new(channel.unwrap()),
            runtime,
        }
    }

    pub(crate) fn call_once<T>(
        &self,
        call: impl AsyncFn(&mut Api) -> Result<Response<T>, Status>,
    ) -> Result<T, Status> {
        self.runtime
            .block_on(call(&mut self.api.clone()))
            .map(Response::into_inner)
    }

    /// Repeats the call while its outcome is not known.
    #[track_caller]
    pub(crate) fn call<T>(&self, call: impl AsyncFn(&mut Api) -> Result<Response<T>, Status>) -> T {
        let attempt = || match self.call_once(&call) {
            Err(status) if status.code() == Code::Unavailable => None,
            answer => Some(answer),
        };
        eventually(attempt, || "the API stayed unavailable".into()).unwrap()
    }

    pub(crate) fn create_world(&self, world: u32) {
        let request = CreateWorldRequest {
            world,
            idempotency_key: world.to_string(),
            ..Default::default()
        };
        self.call(async |api| api.create_world(request.clone()).await);
    }

    pub(crate) fn spawn(&self, world: u32, ids: &[u64]) {
        let npcs = ids
            .iter()
            .map(|&character_id| Npc {
                character_id,
                world,
                ..Npc::default()
            })
            .collect();
        let request = SpawnRequest {
            npcs,
            idempotency_key: rand::random::<u64>().to_string(),
            ..Default::default()
        };
        self.call(async |api| api.spawn(request.clone()).await);
    }

    pub(crate) fn remove(&self, ids: &[u64], delete_data: bool) {
        let idempotency_key = rand::random::<u64>().to_string();
        let request = RemoveRequest {
            character_ids: ids.into(),
            delete_data,
            idempotency_key,
            ..Default::default()
        };
        self.call(async |api| api.remove(request.clone()).await);
    }

    pub(crate) fn teleport(&self, ids: &[u64], world: u32, position: Option<Vector3>) {
        let destination = |&character_id| Destination {
            character_id,
            world: Some(world),
            position,
            yaw_deg: None,
        };
        let request = TeleportRequest {
            destinations: ids.iter().map(destination).collect(),
            ..Default::default()
        };
        self.call(async |api| api.teleport(request.clone()).await);
    }

    pub(crate) fn find(&self, character: u64) -> Character {
        let choice = Some(Choice::Ids(CharacterIds {
            character_ids: vec![character],
        }));
        let request = QueryRequest {
            choice,
            ..Default::default()
        };
        self.call(async |api| api.query(request.clone()).await)
            .characters
            .remove(0)
    }

    /// Streams the events of these kinds from here on. The stream ends if any event is lost.
    pub(crate) fn watch(&self, kinds: &[EventKind]) -> mpsc::Receiver<Event> {
        let request = WatchRequest {
            kinds: kinds.iter().map(|&kind| kind.into()).collect(),
            ..Default::default()
        };
        let mut responses = self.call(async |api| api.watch(request.clone()).await);
        let (sender, events) = mpsc::channel();
        self.runtime.spawn(async move {
            while let Ok(Some(response)) = responses.message().await {
                assert!(!response.fell_behind, "the watcher fell behind");
                for event in response.events {
                    _ = sender.send(event);
                }
            }
        });
        events
    }

    pub(crate) fn level(&self, world: u32) -> Arc<World> {
        let parts = self.call(async |api| api.get_world(GetWorldRequest { world }).await);
        let (_, baked) = self
            .runtime
            .block_on(throng_rpc::collect_world(parts))
            .unwrap();
        Arc::new(World::load(&baked).unwrap())
    }

    pub(crate) fn ticket(&self, character_id: u64, world: u32) -> bytes::Bytes {
        let request = IssueTicketRequest {
            character_id,
            world,
            ..Default::default()
        };
        self.call(async |api| api.issue_ticket(request.clone()).await)
            .ticket
    }

    /// Returns once the character is playing.
    pub(crate) fn log_in(&self, level: &Arc<World>, character_id: u64, world: u32) -> Session {
        let ticket = self.ticket(character_id, world);
        let mut options = Options::default();
        options.level_cache = LevelCache::Off;
        let mut session = Session::connect(level.clone(), &ticket, &options).unwrap();
        let has_joined = || {
            session.update(Input::default());
            session.is_playing().then_some(())
        };
        eventually(has_joined, || {
            format!("character {character_id} never joined")
        });
        session
    }
}
