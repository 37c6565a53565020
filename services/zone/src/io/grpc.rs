//! The host's gRPC service. Each call is converted to domain types and sent to the router's actor.

use super::actors::RouterActor;
use super::requests::{
    GatewayBatches, GatewayConnected, GatewayDisconnected, Ghosts, HandoffOffered, Inspect, Locate,
    StartTrace, Survey,
};
use actix::{Addr, Handler, Message};
use futures_util::StreamExt;
use std::sync::Arc;
use throng_domain::messages::GhostBatch;
use throng_domain::{CharacterId, GatewayId, WorldId};
use throng_rpc::Batch;
use throng_rpc::cluster::zone_host_service_server::ZoneHostService;
use throng_rpc::cluster::{
    HandoffRequest, HandoffResponse, InspectRequest, InspectResponse, LocateRequest,
    LocateResponse, StartTraceRequest, StartTraceResponse, StreamGhostsRequest,
    StreamGhostsResponse, StreamInputsRequest, StreamInputsResponse, SurveyRequest, SurveyResponse,
};
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

/// How many messages may wait for one gateway: a few ticks of many zones.
const QUEUED_MESSAGES: usize = 1024;

/// The most batches of one stream that go to the router in one message.
const BATCHES_PER_MESSAGE: usize = 64;

#[derive(Clone)]
pub(super) struct HostService {
    router: Addr<RouterActor>,
    /// Lets one query at a time read the pose history, so that queries take at most one core.
    query_turn: Arc<Semaphore>,
}

impl HostService {
    pub(super) fn new(router: Addr<RouterActor>) -> Self {
        Self {
            router,
            query_turn: Arc::new(Semaphore::new(1)),
        }
    }

    /// Passes a stream's batches to the router until the stream ends. All that have arrived go in
    /// one message, so that a busy router catches up.
    async fn pass_on<B: Batch, M>(
        &self,
        messages: Streaming<B::Message>,
        to_message: impl Fn(Vec<B>) -> M,
    ) -> Result<(), Status>
    where
        M: Message<Result = ()> + Send + 'static,
        RouterActor: Handler<M, Context = actix::Context<RouterActor>>,
    {
        let mut chunks = messages.ready_chunks(BATCHES_PER_MESSAGE);
        while let Some(chunk) = chunks.next().await {
            let mut batches = Vec::with_capacity(chunk.len());
            let mut result = Ok(());
            for message in chunk {
                match message {
                    Ok(message) => batches.push(B::from_message(message)),
                    Err(status) => result = Err(status),
                }
            }
            self.ask(to_message(batches)).await?;
            result?;
        }
        Ok(())
    }

    /// Waits until the router has handled `message`, so a busy router slows its senders down.
    async fn ask<M>(&self, message: M) -> Result<M::Result, Status>
    where
        M: Message<Result: Send> + Send + 'static,
        RouterActor: Handler<M, Context = actix::Context<RouterActor>>,
    {
        let answer = self.router.send(message).await;
        answer.map_err(|_| Status::unavailable("this host has stopped"))
    }
}

#[tonic::async_trait]
impl ZoneHostService for HostService {
    type StreamInputsStream = ReceiverStream<Result<StreamInputsResponse, Status>>;

    async fn stream_inputs(
        &self,
        request: Request<Streaming<StreamInputsRequest>>,
    ) -> Result<Response<Self::StreamInputsStream>, Status> {
        let mut messages = request.into_inner();
        // The first message holds nothing but the gateway's id.
        let Some(first) = messages.message().await? else {
            return Err(Status::invalid_argument("the stream names no gateway"));
        };
        let gateway = GatewayId(first.gateway);
        let (stream, queued) = mpsc::channel(QUEUED_MESSAGES);
        let service = self.clone();
        tokio::spawn(async move {
            service
                .router
                .do_send(GatewayConnected(gateway, stream.clone()));
            let to_message = |batches| GatewayBatches(gateway, batches);
            if let Err(status) = service.pass_on(messages, to_message).await {
                throng_rpc::log_broken_stream(gateway, &status);
            }
            service.router.do_send(GatewayDisconnected(gateway, stream));
        });
        Ok(Response::new(ReceiverStream::new(queued)))
    }

    async fn stream_ghosts(
        &self,
        request: Request<Streaming<StreamGhostsRequest>>,
    ) -> Result<Response<StreamGhostsResponse>, Status> {
        let unpack =
            |batches: Vec<GhostBatch>| Ghosts(batches.into_iter().map(Into::into).collect());
        self.pass_on(request.into_inner(), unpack).await?;
        Ok(Response::new(StreamGhostsResponse {}))
    }

    async fn handoff(
        &self,
        request: Request<HandoffRequest>,
    ) -> Result<Response<HandoffResponse>, Status> {
        let Some(record) = request.into_inner().record else {
            return Err(Status::invalid_argument("record is missing"));
        };
        if !self.ask(HandoffOffered(record.into())).await? {
            return Err(Status::unavailable(
                "this host is draining or stalled, or cannot reach the character's gateway",
            ));
        }
        Ok(Response::new(HandoffResponse {}))
    }

    async fn locate(
        &self,
        request: Request<LocateRequest>,
    ) -> Result<Response<LocateResponse>, Status> {
        let excerpt = self.ask(Locate(request.into_inner().into())).await?;
        // A large query takes milliseconds, for which it must not hold up the router's thread.
        let turn = self.query_turn.clone().acquire_owned().await;
        let reading = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            Response::new(excerpt.read().into())
        });
        reading
            .await
            .map_err(|error| Status::internal(error.to_string()))
    }

    async fn survey(
        &self,
        request: Request<SurveyRequest>,
    ) -> Result<Response<SurveyResponse>, Status> {
        let zones = self.ask(Survey(WorldId(request.get_ref().world))).await?;
        Ok(Response::new(SurveyResponse {
            zones: zones.into_iter().map(Into::into).collect(),
        }))
    }

    async fn inspect(
        &self,
        request: Request<InspectRequest>,
    ) -> Result<Response<InspectResponse>, Status> {
        let character = CharacterId(request.get_ref().character);
        Ok(Response::new(self.ask(Inspect(character)).await?.into()))
    }

    async fn start_trace(
        &self,
        request: Request<StartTraceRequest>,
    ) -> Result<Response<StartTraceResponse>, Status> {
        if !self.ask(StartTrace(request.into_inner().into())).await? {
            return Err(Status::not_found("this host has no copy of the character"));
        }
        Ok(Response::new(StartTraceResponse {}))
    }
}
