//! The host's gRPC service. Each call is converted to domain types and sent to the router's actor.

use super::actors::RouterActor;
use super::requests::{
    GatewayBatch, GatewayConnected, GatewayDisconnected, Ghosts, HandoffOffered, Inspect, Locate,
    StartTrace, Survey,
};
use actix::{Addr, Handler, Message};
use throng_domain::messages::{GatewayToHost, GhostBatch};
use throng_domain::{CharacterId, GatewayId};
use throng_rpc::Batch;
use throng_rpc::cluster::zone_host_service_server::ZoneHostService;
use throng_rpc::cluster::{
    HandoffRequest, HandoffResponse, InspectRequest, InspectResponse, LocateRequest,
    LocateResponse, StartTraceRequest, StartTraceResponse, StreamGhostsRequest,
    StreamGhostsResponse, StreamInputsRequest, StreamInputsResponse, SurveyRequest, SurveyResponse,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

/// How many messages may wait for one gateway: a few ticks of many zones.
const QUEUED_MESSAGES: usize = 1024;

#[derive(Clone)]
pub(super) struct HostService {
    pub(super) router: Addr<RouterActor>,
}

impl HostService {
    /// Passes a gateway's batches to the router until its stream ends.
    async fn read_gateway_stream(
        &self,
        gateway: GatewayId,
        mut messages: Streaming<StreamInputsRequest>,
    ) -> Result<(), Status> {
        while let Some(message) = messages.message().await? {
            let batch = GatewayToHost::from_message(message);
            self.ask(GatewayBatch(gateway, batch)).await?;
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
            if let Err(status) = service.read_gateway_stream(gateway, messages).await {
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
        let mut messages = request.into_inner();
        while let Some(message) = messages.message().await? {
            self.ask(Ghosts(GhostBatch::from_message(message))).await?;
        }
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
        Ok(Response::new(excerpt.read().into()))
    }

    async fn survey(&self, _: Request<SurveyRequest>) -> Result<Response<SurveyResponse>, Status> {
        let zones = self.ask(Survey).await?;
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
