//! What zone hosts and gateways call.

use super::Api;
use futures_util::stream::{self, BoxStream, StreamExt};
use throng_rpc::MAIN_WORLD;
use throng_rpc::cluster::director_service_server::DirectorService;
use throng_rpc::cluster::{AttendRequest, AttendResponse, FetchWorldRequest, FetchWorldResponse};
use throng_runtime::now_us;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

/// Room for all the facts that there may be.
const QUEUED_BATCHES: usize = 16_384;

#[tonic::async_trait]
impl DirectorService for Api {
    type FetchWorldStream = BoxStream<'static, Result<FetchWorldResponse, Status>>;
    type AttendStream = ReceiverStream<Result<AttendResponse, Status>>;

    async fn fetch_world(
        &self,
        request: Request<FetchWorldRequest>,
    ) -> Result<Response<Self::FetchWorldStream>, Status> {
        let definition = &self.overseer.definition;
        let level = definition
            .levels
            .get(request.get_ref().level as usize)
            .ok_or_else(|| Status::not_found("there is no such level"))?;
        let levels = definition.levels.len() as u32;
        let name = level.name.clone();
        let parts = definition.parts(MAIN_WORLD, level).into_iter();
        Ok(Response::new(
            stream::iter(parts.map(move |part| {
                Ok(FetchWorldResponse {
                    part: Some(part),
                    levels,
                    name: name.clone(),
                })
            }))
            .boxed(),
        ))
    }

    async fn attend(
        &self,
        request: Request<Streaming<AttendRequest>>,
    ) -> Result<Response<Self::AttendStream>, Status> {
        let mut batches = request.into_inner();
        let first = batches
            .message()
            .await?
            .ok_or_else(|| Status::invalid_argument("the stream names no gateway"))?;
        let (gateway, api, (stream, queued)) =
            (first.gateway, self.clone(), mpsc::channel(QUEUED_BATCHES));
        let own = stream.downgrade();
        self.wiring
            .lock()
            .expect("no holder panics")
            .gateways
            .insert(gateway, stream);
        self.with_game(|game| game.link_opened(now_us(), gateway));
        tokio::spawn(async move {
            // The stream is dropped when its gateway stops reading, or opens another.
            let log = |status: &Status| throng_rpc::log_broken_stream(gateway, status);
            while let Ok(Some(batch)) = batches.message().await.inspect_err(log)
                && own.strong_count() > 0
            {
                api.with_game(|game| game.receive(now_us(), gateway, batch));
                api.news.send_replace(());
            }
            if own.strong_count() > 0 {
                api.wiring
                    .lock()
                    .expect("no holder panics")
                    .gateways
                    .remove(&gateway);
                api.with_game(|game| game.link_closed(now_us(), gateway));
            }
        });
        Ok(Response::new(ReceiverStream::new(queued)))
    }
}
