//! `GameService` is the gRPC service that a game's backend calls.

use super::director::{Director, unavailable};
use crate::api::{
    Outcome, carriers_query, check_sphere_count, fit_in_one_message, leave_out_real_characters,
    players_in, spawned_ids, sphere_query,
};
use crate::timing::{LAST_CHECKPOINTS_WITHIN, QUERY_AGAIN_AFTER, QUERY_ATTEMPTS};
use futures_util::stream::{self, BoxStream, StreamExt};
use throng_domain::registry::RegistryKey;
use throng_domain::{CharacterId, WorldId};
use throng_rpc::v1::game_service_server::GameService;
use throng_rpc::v1::*;
use throng_runtime::now;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Request, Response, Status, Streaming};

/// Well under gRPC's limit.
const CHUNK_BYTES: usize = 1 << 20;
const QUEUED_RESPONSES: usize = 16;

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = BoxStream<'static, Result<T, Status>>;

impl Director {
    fn count<T>(&self, method: &'static str, request: Request<T>) -> T {
        self.metrics.calls.add(method, 1);
        request.into_inner()
    }

    async fn run_query(&self, request: &QueryRequest) -> Result<QueryResponse, Status> {
        let mut attempt = 1;
        loop {
            let query = self.plan(|game, now| game.query(now, request)).await?;
            let found = self.search(&query.poses, request.allow_partial).await?;
            match query.answer(found.samples) {
                Ok(answer) => {
                    return Ok(QueryResponse {
                        is_partial: found.is_partial,
                        ..answer
                    });
                }
                Err(status) if status.code() == Code::Unavailable && attempt < QUERY_ATTEMPTS => {
                    attempt += 1;
                }
                Err(status) => return Err(status),
            }
            tokio::time::sleep(QUERY_AGAIN_AFTER).await;
        }
    }
}

#[tonic::async_trait]
impl GameService for Director {
    type GetWorldStream = Stream<GetWorldResponse>;
    type PushLevelStream = ReceiverStream<Result<PushLevelResponse, Status>>;
    type WatchStream = Stream<WatchResponse>;

    async fn issue_ticket(
        &self,
        request: Request<IssueTicketRequest>,
    ) -> Reply<IssueTicketResponse> {
        self.ticket(self.count("IssueTicket", request))
            .await
            .map(Response::new)
    }

    async fn get_world(&self, request: Request<GetWorldRequest>) -> Reply<Self::GetWorldStream> {
        let world = WorldId(self.count("GetWorld", request).world);
        let (info, baked) = self.plan(|game, _| game.baked_level(world)).await?;
        let response = |(index, chunk)| GetWorldResponse {
            info: (index == 0).then_some(info),
            chunk: baked.slice_ref(chunk),
        };
        let responses = Vec::from_iter(baked.chunks(CHUNK_BYTES).enumerate().map(response));
        Ok(Response::new(stream::iter(responses).map(Ok).boxed()))
    }

    async fn push_level(
        &self,
        request: Request<Streaming<PushLevelRequest>>,
    ) -> Reply<Self::PushLevelStream> {
        let requests = self.count("PushLevel", request);
        let (progress, responses) = mpsc::channel(QUEUED_RESPONSES);
        tokio::spawn(self.clone().push(requests, progress));
        Ok(Response::new(ReceiverStream::new(responses)))
    }

    async fn list_levels(&self, request: Request<ListLevelsRequest>) -> Reply<ListLevelsResponse> {
        self.count("ListLevels", request);
        self.catch_up().await;
        Ok(Response::new(
            self.with_game(|game| game.list_levels(now())),
        ))
    }

    async fn spawn(&self, request: Request<SpawnRequest>) -> Reply<SpawnResponse> {
        let mut request = self.count("Spawn", request);
        let mut missed = Vec::new();
        if request.are_bots {
            let ids = Vec::from_iter(spawned_ids(&request).map(CharacterId));
            let logins = self.store.last_logins(&ids).await.map_err(unavailable)?;
            missed = leave_out_real_characters(&mut request, &logins);
        }
        let (outcome, ()) = self
            .write_registry(|game, now| Ok((game.spawn(now, &request)?, ())))
            .await?;
        missed.extend(outcome.missed);
        Ok(Response::new(SpawnResponse { missed }))
    }

    async fn remove(&self, request: Request<RemoveRequest>) -> Reply<RemoveResponse> {
        let request = self.count("Remove", request);
        let (Outcome { missed, characters }, ()) = self
            .write_registry(|game, now| Ok((game.remove(now, &request)?, ())))
            .await?;
        Ok(Response::new(RemoveResponse { missed, characters }))
    }

    async fn steer(&self, request: Request<SteerRequest>) -> Reply<SteerResponse> {
        let request = self.count("Steer", request);
        let Outcome { missed, .. } = self
            .send_commands(|game, now| game.steer(now, &request))
            .await?;
        Ok(Response::new(SteerResponse { missed }))
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<UpdateResponse> {
        let request = self.count("Update", request);
        let Outcome { missed, .. } = self
            .send_commands(|game, now| game.update(now, &request))
            .await?;
        Ok(Response::new(UpdateResponse { missed }))
    }

    async fn teleport(&self, request: Request<TeleportRequest>) -> Reply<TeleportResponse> {
        let request = self.count("Teleport", request);
        let Outcome { missed, .. } = self
            .send_commands(|game, now| game.teleport(now, &request))
            .await?;
        Ok(Response::new(TeleportResponse { missed }))
    }

    async fn apply_effect(
        &self,
        request: Request<ApplyEffectRequest>,
    ) -> Reply<ApplyEffectResponse> {
        let request = self.count("ApplyEffect", request);
        let Outcome { missed, .. } = self
            .send_commands(|game, now| game.apply_effect(now, &request))
            .await?;
        Ok(Response::new(ApplyEffectResponse { missed }))
    }

    async fn seat(&self, request: Request<SeatRequest>) -> Reply<SeatResponse> {
        let request = self.count("Seat", request);
        let carriers = self.run_query(&carriers_query(&request)?).await?.characters;
        let Outcome { missed, .. } = self
            .send_commands(|game, now| game.seat(now, &request, &carriers))
            .await?;
        Ok(Response::new(SeatResponse { missed }))
    }

    async fn query(&self, request: Request<QueryRequest>) -> Reply<QueryResponse> {
        let answer = self.run_query(&self.count("Query", request)).await?;
        Ok(Response::new(fit_in_one_message(answer)))
    }

    async fn cast(&self, request: Request<CastRequest>) -> Reply<CastResponse> {
        let request = self.count("Cast", request);
        let query = self.plan(|game, now| game.cast(now, &request)).await?;
        let found = self.search(&query.poses, request.allow_partial).await?;
        let answer = tokio::task::spawn_blocking(move || CastResponse {
            is_partial: found.is_partial,
            ..query.answer(found.samples)
        })
        .await;
        answer
            .map(Response::new)
            .map_err(|error| Status::internal(error.to_string()))
    }

    async fn find_path(&self, request: Request<FindPathRequest>) -> Reply<FindPathResponse> {
        let request = self.count("FindPath", request);
        let search = self.plan(|game, now| game.find_path(now, &request)).await?;
        self.pathfinder.answer(search).await.map(Response::new)
    }

    async fn set_object(&self, request: Request<SetObjectRequest>) -> Reply<SetObjectResponse> {
        let request = self.count("SetObject", request);
        let (_, time) = self
            .write_registry(|game, now| game.set_object(now, &request))
            .await?;
        Ok(Response::new(SetObjectResponse {
            time_us: time.as_micros(),
        }))
    }

    async fn list_objects(
        &self,
        request: Request<ListObjectsRequest>,
    ) -> Reply<ListObjectsResponse> {
        let request = self.count("ListObjects", request);
        self.catch_up().await;
        self.with_game(|game| game.list_objects(now(), &request))
            .map(Response::new)
    }

    async fn list_worlds(&self, request: Request<ListWorldsRequest>) -> Reply<ListWorldsResponse> {
        self.count("ListWorlds", request);
        self.catch_up().await;
        Ok(Response::new(self.with_game(|game| game.list_worlds())))
    }

    async fn send(&self, request: Request<SendRequest>) -> Reply<SendResponse> {
        let request = self.count("Send", request);
        check_sphere_count(&request)?;
        let mut nearby = Vec::new();
        for (index, message) in request.messages.iter().enumerate() {
            nearby.push(match sphere_query(message) {
                Some(query) => players_in(index, self.run_query(&query).await)?,
                None => Vec::new(),
            });
        }
        let Outcome { missed, .. } = self
            .send_commands(|game, now| game.send(now, &request, &nearby))
            .await?;
        Ok(Response::new(SendResponse { missed }))
    }

    /// A response is made only when the last has been taken, so a slow watcher holds nothing up.
    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        let request = self.count("Watch", request);
        self.until_all_have_reported().await;
        let watcher = self.with_game(|game| game.watch(&request))?;
        let start = (self.clone(), watcher);
        let responses = stream::unfold(start, |(director, mut watcher)| async move {
            let response = director.until(|game| game.read(&mut watcher)).await;
            Some((Ok(response), (director, watcher)))
        });
        Ok(Response::new(responses.boxed()))
    }

    async fn create_world(
        &self,
        request: Request<CreateWorldRequest>,
    ) -> Reply<CreateWorldResponse> {
        let request = self.count("CreateWorld", request);
        let (_, info) = self
            .write_registry(|game, now| game.create_world(now, &request))
            .await?;
        Ok(Response::new(CreateWorldResponse { info: Some(info) }))
    }

    async fn delete_world(
        &self,
        request: Request<DeleteWorldRequest>,
    ) -> Reply<DeleteWorldResponse> {
        let request = self.count("DeleteWorld", request);
        self.write_registry(|game, now| Ok((game.delete_world(now, &request)?, ())))
            .await?;
        tokio::time::sleep(LAST_CHECKPOINTS_WITHIN).await;
        // The tombstone is looked up, because a repeated call writes none.
        let key = RegistryKey::World(WorldId(request.world));
        let tombstone = self.with_game(|game| game.registry().get(key).cloned());
        self.store
            .erase(tombstone.as_slice())
            .await
            .map_err(unavailable)?;
        Ok(Response::new(DeleteWorldResponse {}))
    }
}
