//! `OperatorService` is the gRPC service behind `throng explain`, `throng trace` and the like.

use super::cluster_view::ClusterView;
use super::director::{Director, unavailable};
use throng_domain::{CharacterId, Duration, LevelId};
use throng_movement::{LevelData, normalize_name};
use throng_rpc::cluster::operator_service_server::OperatorService;
use throng_rpc::cluster::{
    ExplainCharacterRequest, ExplainCharacterResponse, GetLevelSettingsRequest,
    GetLevelSettingsResponse, ListMembersRequest, ListMembersResponse, TraceCharacterRequest,
    TraceCharacterResponse,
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

    async fn get_level_settings(
        &self,
        request: Request<GetLevelSettingsRequest>,
    ) -> Result<Response<GetLevelSettingsResponse>, Status> {
        let id = LevelId::of(&normalize_name(request.get_ref().name.trim()));
        let find = move |director: Director| async move {
            director.catch_up().await;
            let version = director.with_game(|game| {
                let current = |id| game.registry().level(id)?.current;
                current(id).or(current(LevelId::MAIN))
            });
            let version = version.ok_or_else(|| Status::unavailable("there is no level yet"))?;
            let [settings, _] = director.read_parts(version).await.map_err(unavailable)?;
            LevelData::from_settings_part(&settings)
                .map_err(|error| Status::data_loss(error.to_string()))
        };
        let baked = self.on_director(find).await?.bake().into();
        Ok(Response::new(GetLevelSettingsResponse { baked }))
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
