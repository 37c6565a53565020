//! Starts a director: its API, its listing in the store, and its turn at placing zones.

use crate::api::Api;
use crate::migration::{self, Gate};
use crate::{Issuer, Metrics, Overseer, place};
use anyhow::Context;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;
use throng_netcode::TicketKey;
use throng_rpc::cluster::director_service_server::DirectorServiceServer;
use throng_rpc::cluster::operator_service_server::OperatorServiceServer;
use throng_rpc::cluster::{Assignments, Member, Role};
use throng_rpc::v1::game_service_server::GameServiceServer;
use throng_rpc::{MAIN_WORLD, NodeId, PeerCheck, Tokens};
use throng_runtime::Readiness;
use throng_store::{Presence, STORE_NEED, Store, StoreError, Topology};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::service::interceptor::InterceptedService;

/// Long enough for the last round's move to finish and show in the hosts' loads.
const PLACE_EVERY: Duration = Duration::from_secs(2);
const LEASE_LIFE: Duration = Duration::from_secs(5);

pub struct Service {
    pub listener: TcpListener,
    /// Where zone hosts reach the listener, as `host:port`.
    pub address: String,
    pub overseer: Overseer,
    pub ticket_key: TicketKey,
    pub api_tokens: Tokens,
    pub store: Arc<dyn Store>,
    /// From [`readiness`].
    pub readiness: Readiness,
    pub metrics: Metrics,
}

pub fn readiness() -> Readiness {
    Readiness::new("the director", &[STORE_NEED, migration::NEED])
}

/// Runs a director on this thread until `stop`.
pub fn run(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(serve(service, stop))
}

async fn serve(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let Service {
        listener,
        address,
        overseer,
        ticket_key,
        store,
        readiness,
        metrics,
        ..
    } = service;
    let id: NodeId = rand::random();
    let (definition, topology) = (overseer.definition.clone(), overseer.topology.subscribe());
    let world_hash = definition.hash();
    let member = Member {
        id,
        role: Role::Director.into(),
        address,
        world_hash,
        ..Member::default()
    };
    let gate = Gate::new(readiness.clone());
    let presence = Presence {
        id,
        store: store.clone(),
        readiness,
        topology: overseer.topology.clone(),
    };
    let issuer = Issuer::new(ticket_key, definition, rand::random());
    let api = Api::new(id, overseer.clone(), issuer, store.clone(), metrics);
    let presence = tokio::spawn({
        let gate = gate.clone();
        let overseer = overseer.clone();
        let api = api.clone();
        let stop = stop.clone();
        async move {
            if stop
                .run_until_cancelled(gate.migrate(&*store, &overseer.definition))
                .await
                .is_none()
            {
                return;
            }
            tokio::spawn(keep_placing(id, store, topology));
            overseer
                .api
                .get_or_init(|| (api.clone(), tokio::runtime::Handle::current()));
            tokio::spawn(api.clone().keep_polling());
            tokio::spawn(api.keep_facts());
            presence.keep(move || Some(member.clone()), stop).await;
        }
    });
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(throng_rpc::v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let server = throng_rpc::server()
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
            api.clone(),
            gate.after(service.api_tokens.clone()),
        ))
        .add_service(OperatorServiceServer::with_interceptor(
            overseer.clone(),
            service.api_tokens,
        ))
        .add_service(DirectorServiceServer::with_interceptor(
            api,
            gate.after(PeerCheck {
                tokens: overseer.cluster_tokens,
                own_id: id,
            }),
        ))
        .serve_with_incoming(throng_rpc::incoming(listener)?);
    let served = stop.run_until_cancelled(server).await;
    stop.cancel();
    presence.await?;
    served.unwrap_or(Ok(())).context("serving gRPC")
}

async fn keep_placing(id: NodeId, store: Arc<dyn Store>, topology: watch::Receiver<Topology>) {
    loop {
        tokio::time::sleep(PLACE_EVERY).await;
        let assignments = place(&topology.borrow());
        if let Err(error) = assign(id, &*store, &assignments).await {
            tracing::debug!(%error, "skipped a round of placement");
        }
    }
}

async fn assign(
    id: NodeId,
    store: &dyn Store,
    assignments: &Assignments,
) -> Result<(), StoreError> {
    if store.lead(MAIN_WORLD, id, LEASE_LIFE).await? {
        store.assign(MAIN_WORLD, assignments).await?;
    }
    Ok(())
}
