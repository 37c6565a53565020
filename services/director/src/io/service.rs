//! `run` starts a director: its migration, its gRPC services, and its listing in the store.

use super::cluster_view::ClusterView;
use super::director::Director;
use super::levels::LEVEL_NEED;
use super::listeners;
use super::metrics::Metrics;
use super::migration::{self, Gate};
use crate::definition::Definition;
use anyhow::Context;
use std::net::TcpListener;
use std::sync::Arc;
use throng_domain::{DirectorId, Member, Role};
use throng_movement::CustomModes;
use throng_netcode::TicketKey;
use throng_rpc::cluster::director_service_server::DirectorServiceServer;
use throng_rpc::cluster::operator_service_server::OperatorServiceServer;
use throng_rpc::v1::game_service_server::GameServiceServer;
use throng_rpc::{PeerCheck, Tokens};
use throng_runtime::Readiness;
use throng_store::{Presence, STORE_NEED, Store};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tonic::service::interceptor::InterceptedService;

pub struct Service {
    pub listener: TcpListener,
    /// Takes the calls of other services, which `listener` then does not.
    pub cluster_listener: Option<TcpListener>,
    /// Where other services reach the director, from [`throng_rpc::peer_address`].
    pub address: String,
    pub view: ClusterView,
    pub definition: Definition,
    pub modes: CustomModes,
    pub ticket_key: TicketKey,
    pub api_tokens: Tokens,
    pub store: Arc<dyn Store>,
    /// From [`readiness`].
    pub readiness: Readiness,
    pub metrics: Metrics,
}

pub fn readiness() -> Readiness {
    Readiness::new("the director", &[STORE_NEED, migration::NEED, LEVEL_NEED])
}

/// Runs a director on this thread until `stop`.
pub fn run(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(serve(service, stop))
}

async fn serve(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let id = DirectorId(rand::random());
    let view = service.view;
    let member = Member {
        id: id.into(),
        role: Role::Director,
        address: service.address,
        revision: service.definition.revision,
        ..Member::default()
    };
    let gate = Gate::new(service.readiness.clone());
    let presence = Presence {
        id: id.into(),
        store: service.store.clone(),
        readiness: service.readiness,
        topology: view.topology.clone(),
    };
    let director = Director::new(
        id,
        &service.definition,
        service.modes,
        view.hosts.clone(),
        service.ticket_key,
        service.store,
        service.metrics,
    );
    let presence = tokio::spawn({
        let gate = gate.clone();
        let view = view.clone();
        let director = director.clone();
        let stop = stop.clone();
        let definition = service.definition;
        async move {
            let migration = gate.migrate(&*director.store, &definition);
            if stop.run_until_cancelled(migration).await.is_none() {
                return;
            }
            drop(definition);
            // Hosts ask for the levels as soon as this director is listed. The loops try again.
            _ = director.sync_registry().await;
            _ = director.save_parts_in_use().await;
            director.spawn_loops(id);
            tokio::spawn(director.clone().become_ready(presence.readiness.clone()));
            view.director.get_or_init(|| (director, Handle::current()));
            presence.keep(move || Some(member.clone()), stop).await;
        }
    });
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(throng_rpc::v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let api = throng_rpc::server()
        .add_service(tonic_health::server::health_reporter().1)
        .add_service(InterceptedService::new(
            reflection().build_v1()?,
            service.api_tokens.clone(),
        ))
        .add_service(InterceptedService::new(
            reflection().build_v1alpha()?,
            service.api_tokens.clone(),
        ))
        .add_service(GameServiceServer::with_interceptor(
            director.clone(),
            gate.after(service.api_tokens.clone()),
        ))
        .add_service(OperatorServiceServer::with_interceptor(
            view.clone(),
            service.api_tokens,
        ));
    let for_peers = DirectorServiceServer::with_interceptor(
        director,
        gate.after(PeerCheck {
            tokens: view.hosts.cluster_tokens,
            own_id: id.into(),
        }),
    );
    let server = listeners::serve(api, service.listener, for_peers, service.cluster_listener);
    let served = stop.run_until_cancelled(server).await;
    stop.cancel();
    presence.await?;
    served.unwrap_or(Ok(())).context("serving gRPC")
}
