//! What a game's backend calls.

use super::Api;
use crate::{Found, Outcome};
use futures_util::stream::{self, BoxStream, StreamExt};
use std::time::Duration;
use throng_rpc::v1::game_service_server::GameService;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use tonic::{Code, Request, Response, Status};

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = BoxStream<'static, Result<T, Status>>;

/// Together they outlast the login of a character that a query names.
const LOOKS: usize = 6;
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(200);
/// Gateways save those who have left within this time.
const LAST_CHECKPOINTS: Duration = Duration::from_millis(600);
/// Each is a question to every host.
const MAX_SPHERES: usize = 100;

impl Api {
    fn count<T>(&self, method: &'static str, request: Request<T>) -> T {
        self.metrics.calls.add(method, 1);
        request.into_inner()
    }

    async fn find(&self, request: &QueryRequest) -> Result<QueryResponse, Status> {
        let mut appearance = 1;
        loop {
            let inquiry = self
                .plan(|game, now_us| game.query(now_us, request))
                .await?;
            let Found {
                sightings,
                is_partial,
            } = self.search(&inquiry.locate, request.allow_partial).await?;
            match inquiry.answer(sightings).map(|answer| QueryResponse {
                is_partial,
                ..answer
            }) {
                Err(status) if status.code() == Code::Unavailable && appearance < LOOKS => {
                    appearance += 1
                }
                answer => return answer,
            }
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
    }

    async fn players_near(&self, index: usize, message: &Message) -> Result<Vec<u64>, Status> {
        let Some(sphere) = message.within else {
            return Ok(Vec::new());
        };
        let request = QueryRequest {
            choice: Some(Choice::Sphere(sphere)),
            world: message.world,
            ..QueryRequest::default()
        };
        let named = |status: Status| {
            Status::new(
                status.code(),
                format!(
                    "messages[{index}].{}",
                    status.message().replacen("sphere", "within", 1)
                ),
            )
        };
        let found = self.find(&request).await.map_err(named)?;
        if found.is_truncated {
            return Err(named(Status::resource_exhausted(
                "sphere holds more characters than a query lists",
            )));
        }
        Ok(found
            .characters
            .into_iter()
            .filter(|character| !character.is_npc)
            .map(|character| character.character_id)
            .collect())
    }
}

#[tonic::async_trait]
impl GameService for Api {
    type GetWorldStream = Stream<GetWorldResponse>;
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
        let GetWorldRequest { world } = self.count("GetWorld", request);
        let level = self.plan(|game, _| game.level(world)).await?;
        Ok(Response::new(
            stream::iter(self.overseer.definition.parts(world, &level))
                .map(Ok)
                .boxed(),
        ))
    }

    async fn spawn(&self, request: Request<SpawnRequest>) -> Reply<SpawnResponse> {
        let mut request = self.count("Spawn", request);
        let mut missed = self.leave_out_stored(&mut request).await?;
        let (outcome, ()) = self
            .decree(|game, now_us| Ok((game.spawn(now_us, &request)?, ())))
            .await?;
        missed.extend(outcome.missed);
        Ok(Response::new(SpawnResponse { missed }))
    }

    async fn remove(&self, request: Request<RemoveRequest>) -> Reply<RemoveResponse> {
        let request = self.count("Remove", request);
        let (Outcome { missed, characters }, ()) = self
            .decree(|game, now_us| Ok((game.remove(now_us, &request)?, ())))
            .await?;
        Ok(Response::new(RemoveResponse { missed, characters }))
    }

    async fn steer(&self, request: Request<SteerRequest>) -> Reply<SteerResponse> {
        let request = self.count("Steer", request);
        let Outcome { missed, .. } = self
            .command(|game, now_us| game.steer(now_us, &request))
            .await?;
        Ok(Response::new(SteerResponse { missed }))
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<UpdateResponse> {
        let request = self.count("Update", request);
        let Outcome { missed, .. } = self
            .command(|game, now_us| game.update(now_us, &request))
            .await?;
        Ok(Response::new(UpdateResponse { missed }))
    }

    async fn teleport(&self, request: Request<TeleportRequest>) -> Reply<TeleportResponse> {
        let request = self.count("Teleport", request);
        let Outcome { missed, .. } = self
            .command(|game, now_us| game.teleport(now_us, &request))
            .await?;
        Ok(Response::new(TeleportResponse { missed }))
    }

    async fn apply_effect(
        &self,
        request: Request<ApplyEffectRequest>,
    ) -> Reply<ApplyEffectResponse> {
        let request = self.count("ApplyEffect", request);
        let Outcome { missed, .. } = self
            .command(|game, now_us| game.apply_effect(now_us, &request))
            .await?;
        Ok(Response::new(ApplyEffectResponse { missed }))
    }

    async fn query(&self, request: Request<QueryRequest>) -> Reply<QueryResponse> {
        self.find(&self.count("Query", request))
            .await
            .map(Response::new)
    }

    async fn cast(&self, request: Request<CastRequest>) -> Reply<CastResponse> {
        let request = self.count("Cast", request);
        let inquiry = self
            .plan(|game, now_us| game.cast(now_us, &request))
            .await?;
        let Found {
            sightings,
            is_partial,
        } = self.search(&inquiry.locate, request.allow_partial).await?;
        let answer = tokio::task::spawn_blocking(move || CastResponse {
            is_partial,
            ..inquiry.answer(sightings)
        })
        .await;
        answer
            .map(Response::new)
            .map_err(|error| Status::internal(error.to_string()))
    }

    async fn set_object(&self, request: Request<SetObjectRequest>) -> Reply<SetObjectResponse> {
        let request = self.count("SetObject", request);
        let (_, time_us) = self
            .decree(|game, now_us| game.set_object(now_us, &request))
            .await?;
        Ok(Response::new(SetObjectResponse { time_us }))
    }

    async fn send(&self, request: Request<SendRequest>) -> Reply<SendResponse> {
        let request = self.count("Send", request);
        if request
            .messages
            .iter()
            .filter(|message| message.within.is_some())
            .count()
            > MAX_SPHERES
        {
            return Err(Status::invalid_argument(format!(
                "messages may have {MAX_SPHERES} with `within`"
            )));
        }
        let mut nearby = Vec::new();
        for (index, message) in request.messages.iter().enumerate() {
            nearby.push(self.players_near(index, message).await?);
        }
        let Outcome { missed, .. } = self
            .command(|game, now_us| game.send(now_us, &request, &nearby))
            .await?;
        Ok(Response::new(SendResponse { missed }))
    }

    /// A response is made only when the last has been taken, so a slow watcher holds nothing up.
    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        let request = self.count("Watch", request);
        self.until_all_have_reported().await;
        let start = (self.clone(), self.with_game(|game| game.watch(&request))?);
        let responses = stream::unfold(start, |(api, mut watcher)| async move {
            Some((
                Ok(api.until(|game| game.read(&mut watcher)).await),
                (api, watcher),
            ))
        });
        Ok(Response::new(responses.boxed()))
    }

    async fn create_world(
        &self,
        request: Request<CreateWorldRequest>,
    ) -> Reply<CreateWorldResponse> {
        let request = self.count("CreateWorld", request);
        let (_, info) = self
            .decree(|game, now_us| game.create_world(now_us, &request))
            .await?;
        Ok(Response::new(CreateWorldResponse { info: Some(info) }))
    }

    async fn delete_world(
        &self,
        request: Request<DeleteWorldRequest>,
    ) -> Reply<DeleteWorldResponse> {
        let request = self.count("DeleteWorld", request);
        self.decree(|game, now_us| Ok((game.delete_world(now_us, &request)?, ())))
            .await?;
        tokio::time::sleep(LAST_CHECKPOINTS).await;
        self.erase_world(request.world).await?;
        Ok(Response::new(DeleteWorldResponse {}))
    }
}
