//! `OperatorService` is the gRPC service behind `throng explain` and `throng trace`.

use super::cluster_view::ClusterView;
use throng_domain::{CharacterId, Duration};
use throng_rpc::cluster::operator_service_server::OperatorService;
use throng_rpc::cluster::{
    ExplainCharacterRequest, ExplainCharacterResponse, ListMembersRequest, ListMembersResponse,
    TraceCharacterRequest, TraceCharacterResponse,
};
use tonic::{Request, Response, Status};

#[tonic::async_trait]
impl OperatorService for ClusterView {
    async fn explain_character(
        &self,
        request: Request<ExplainCharacterRequest>,
    ) -> Result<Response<ExplainCharacterResponse>, Status> {
        let report = self.inspect(CharacterId(request.get_ref().character)).await;
        let corrections = report.inspection.corrections.into_iter();
        Ok(Response::new(ExplainCharacterResponse {
            corrections: corrections.map(Into::into).collect(),
            is_playing: report.authority.is_some(),
            silent_hosts: report.silent_hosts,
        }))
    }

    async fn trace_character(
        &self,
        request: Request<TraceCharacterRequest>,
    ) -> Result<Response<TraceCharacterResponse>, Status> {
        let request = request.into_inner();
        let character = CharacterId(request.character);
        let duration = Duration::from_micros(request.duration_us);
        self.start_trace(character, duration).await?;
        Ok(Response::new(TraceCharacterResponse {}))
    }

    async fn list_members(
        &self,
        _: Request<ListMembersRequest>,
    ) -> Result<Response<ListMembersResponse>, Status> {
        let topology = self.topology.borrow();
        let members = topology.members.iter().cloned().map(Into::into).collect();
        Ok(Response::new(ListMembersResponse { members }))
    }
}
