//! `DirectorService` is the gRPC service that zone hosts and gateways call.

use super::director::Director;
use futures_util::stream::{self, BoxStream, StreamExt};
use throng_domain::messages::GatewayToDirector;
use throng_domain::{GatewayId, WorldId};
use throng_rpc::Batch;
use throng_rpc::cluster::director_service_server::DirectorService;
use throng_rpc::cluster::{
    FetchWorldRequest, FetchWorldResponse, StreamSessionsRequest, StreamSessionsResponse,
};
use throng_runtime::now;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

/// Leaves room for the largest registry that there may be.
const QUEUED_MESSAGES: usize = 16_384;

#[tonic::async_trait]
impl DirectorService for Director {
    type FetchWorldStream = BoxStream<'static, Result<FetchWorldResponse, Status>>;
    type StreamSessionsStream = ReceiverStream<Result<StreamSessionsResponse, Status>>;

    async fn fetch_world(
        &self,
        request: Request<FetchWorldRequest>,
    ) -> Result<Response<Self::FetchWorldStream>, Status> {
        let definition = &self.definition;
        let level = definition
            .levels
            .get(request.get_ref().level as usize)
            .ok_or_else(|| Status::not_found("there is no such level"))?;
        let levels = definition.levels.len() as u32;
        let name = level.name.clone();
        let parts = stream::iter(definition.parts(WorldId::MAIN, level));
        let responses = parts.map(move |part| FetchWorldResponse {
            part: Some(part),
            levels,
            name: name.clone(),
        });
        Ok(Response::new(responses.map(Ok).boxed()))
    }

    async fn stream_sessions(
        &self,
        request: Request<Streaming<StreamSessionsRequest>>,
    ) -> Result<Response<Self::StreamSessionsStream>, Status> {
        let mut incoming = request.into_inner();
        let first = incoming
            .message()
            .await?
            .ok_or_else(|| Status::invalid_argument("the stream names no gateway"))?;
        let gateway = GatewayId(first.gateway);
        let (sender, queued) = mpsc::channel(QUEUED_MESSAGES);
        let weak_sender = sender.downgrade();
        self.lock().streams.insert(gateway, sender);
        self.with_game(|game| game.stream_opened(now(), gateway));
        let director = self.clone();
        tokio::spawn(async move {
            // The sender is dropped when its gateway stops reading, or opens another stream.
            let is_current = || weak_sender.strong_count() > 0;
            loop {
                match incoming.message().await {
                    Ok(Some(message)) if is_current() => {
                        let batch = GatewayToDirector::from_message(message);
                        director.with_game(|game| game.receive(now(), gateway, batch));
                        director.changed.send_replace(());
                    }
                    Ok(_) => break,
                    Err(status) => {
                        throng_rpc::log_broken_stream(gateway, &status);
                        break;
                    }
                }
            }
            if is_current() {
                director.lock().streams.remove(&gateway);
                director.with_game(|game| game.stream_closed(now(), gateway));
            }
        });
        Ok(Response::new(ReceiverStream::new(queued)))
    }
}
