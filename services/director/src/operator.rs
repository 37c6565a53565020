//! The gRPC service behind `throng explain` and `throng trace`.

use crate::Overseer;
use crate::overseer::Dossier;
use std::time::Duration;
use throng_rpc::cluster::operator_service_server::OperatorService;
use throng_rpc::cluster::{
    ExplainCharacterRequest, ExplainCharacterResponse, ListMembersRequest, ListMembersResponse,
    TraceCharacterRequest, TraceCharacterResponse,
};
use tonic::{Request, Response, Status};

#[tonic::async_trait]
impl OperatorService for Overseer {
    async fn explain_character(
        &self,
        request: Request<ExplainCharacterRequest>,
    ) -> Result<Response<ExplainCharacterResponse>, Status> {
        let Dossier {
            known,
            owner,
            silent_hosts,
        } = self.inspect(request.get_ref().character).await;
        Ok(Response::new(ExplainCharacterResponse {
            incidents: known.incidents,
            is_playing: owner.is_some(),
            silent_hosts,
        }))
    }

    async fn trace_character(
        &self,
        request: Request<TraceCharacterRequest>,
    ) -> Result<Response<TraceCharacterResponse>, Status> {
        let TraceCharacterRequest {
            character,
            duration_us,
        } = request.into_inner();
        self.watch(character, Duration::from_micros(duration_us))
            .await?;
        Ok(Response::new(TraceCharacterResponse {}))
    }

    async fn list_members(
        &self,
        _: Request<ListMembersRequest>,
    ) -> Result<Response<ListMembersResponse>, Status> {
        Ok(Response::new(ListMembersResponse {
            members: self.topology.borrow().members.clone(),
        }))
    }
}
