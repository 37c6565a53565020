//! Serves a director's gRPC on one listener, or on one for the API and one for other services.

use super::director::Director;
use std::net::TcpListener;
use throng_rpc::cluster::director_service_server::DirectorServiceServer;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::Router;

/// Serves until it is dropped. `for_peers` is served on `cluster_listener` alone, if there is one.
pub(super) async fn serve(
    api: Router,
    api_listener: TcpListener,
    for_peers: InterceptedService<
        DirectorServiceServer<Director>,
        impl Interceptor + Clone + Send + Sync + 'static,
    >,
    cluster_listener: Option<TcpListener>,
) -> anyhow::Result<()> {
    let api_connections = throng_rpc::incoming(api_listener)?;
    let Some(cluster_listener) = cluster_listener else {
        let both = api.add_service(for_peers);
        return Ok(both.serve_with_incoming(api_connections).await?);
    };
    let cluster = throng_rpc::server()
        .add_service(tonic_health::server::health_reporter().1)
        .add_service(for_peers)
        .serve_with_incoming(throng_rpc::incoming_from_peers(cluster_listener)?);
    tokio::try_join!(api.serve_with_incoming(api_connections), cluster)?;
    Ok(())
}
