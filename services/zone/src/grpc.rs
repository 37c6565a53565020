//! The host's gRPC service.

use crate::switchboard::Switchboard;
use throng_rpc::cluster::zone_host_service_server::ZoneHostService;
use throng_rpc::cluster::{
    HandoffRequest, HandoffResponse, InspectRequest, InspectResponse, LinkRequest, LinkResponse,
    LocateRequest, LocateResponse, MirrorRequest, MirrorResponse, SurveyRequest, SurveyResponse,
    WatchRequest, WatchResponse,
};
use throng_runtime::now_us;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

/// Batches that may wait for one gateway: a few ticks of many zones.
const QUEUED_BATCHES: usize = 1024;

fn no_copy() -> Status {
    Status::not_found("this host has no copy of the character")
}

#[tonic::async_trait]
impl ZoneHostService for Switchboard {
    type LinkStream = ReceiverStream<Result<LinkResponse, Status>>;

    async fn link(
        &self,
        request: Request<Streaming<LinkRequest>>,
    ) -> Result<Response<Self::LinkStream>, Status> {
        let mut batches = request.into_inner();
        let first = batches
            .message()
            .await?
            .ok_or_else(|| Status::invalid_argument("the stream names no gateway"))?;
        let (gateway, switchboard) = (first.gateway, self.clone());
        let (stream, queued) = mpsc::channel(QUEUED_BATCHES);
        self.link_opened(gateway, stream.clone());
        tokio::spawn(async move {
            let mut next = Some(first);
            while let Some(batch) = next {
                switchboard.with_host(|host| host.receive_batch(now_us(), gateway, batch));
                next = batches.message().await.unwrap_or_else(|status| {
                    throng_rpc::log_broken_stream(gateway, &status);
                    None
                });
            }
            switchboard.link_closed(gateway, &stream);
        });
        Ok(Response::new(ReceiverStream::new(queued)))
    }

    async fn mirror(
        &self,
        request: Request<Streaming<MirrorRequest>>,
    ) -> Result<Response<MirrorResponse>, Status> {
        let mut publications = request.into_inner();
        while let Some(publication) = publications.message().await? {
            self.with_host(|host| host.receive_ghosts(now_us(), publication));
        }
        Ok(Response::new(MirrorResponse {}))
    }

    async fn handoff(
        &self,
        request: Request<HandoffRequest>,
    ) -> Result<Response<HandoffResponse>, Status> {
        let record = request
            .into_inner()
            .record
            .ok_or_else(|| Status::invalid_argument("record is missing"))?;
        if !self.with_host(|host| host.accept(now_us(), record)) {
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
        Ok(Response::new(
            self.with_host(|host| host.locate(now_us(), request.into_inner()))
                .read(),
        ))
    }

    async fn survey(&self, _: Request<SurveyRequest>) -> Result<Response<SurveyResponse>, Status> {
        Ok(Response::new(self.with_host(|host| host.survey(now_us()))))
    }

    async fn inspect(
        &self,
        request: Request<InspectRequest>,
    ) -> Result<Response<InspectResponse>, Status> {
        Ok(Response::new(self.with_host(|host| {
            host.inspect(now_us(), request.get_ref().character)
        })))
    }

    async fn watch(
        &self,
        request: Request<WatchRequest>,
    ) -> Result<Response<WatchResponse>, Status> {
        let is_known = self.with_host(|host| host.watch(now_us(), request.into_inner()));
        is_known
            .then(|| Response::new(WatchResponse {}))
            .ok_or_else(no_copy)
    }
}
