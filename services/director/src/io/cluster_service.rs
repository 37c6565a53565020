//! `DirectorService` is the gRPC service that zone hosts and gateways call.

use super::director::Director;
use throng_domain::GatewayId;
use throng_domain::messages::GatewayToDirector;
use throng_rpc::Batch;
use throng_rpc::cluster::director_service_server::DirectorService;
use throng_rpc::cluster::{
    DescribeLevelsRequest, DescribeLevelsResponse, StreamSessionsRequest, StreamSessionsResponse,
};
use throng_runtime::now;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

/// Leaves room for the largest registry that there may be.
const QUEUED_MESSAGES: usize = 16_384;

#[tonic::async_trait]
impl DirectorService for Director {
    type StreamSessionsStream = ReceiverStream<Result<StreamSessionsResponse, Status>>;

    async fn describe_levels(
        &self,
        _: Request<DescribeLevelsRequest>,
    ) -> Result<Response<DescribeLevelsResponse>, Status> {
        Ok(Response::new(self.with_game(|game| {
            let levels = game.registry().levels();
            DescribeLevelsResponse {
                zone_size_m: game.layout.zone_size_m,
                view_radius_m: game.layout.view_radius_m,
                max_visible: game.layout.max_visible.into(),
                tick_hz: game.layout.tick_hz,
                levels: levels.map(|(_, entry, _)| entry.clone().into()).collect(),
            }
        })))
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
