//! Runs the zone hosts of `throng dev`, and restarts any that the console kills.

use crate::supervisor::Supervisor;
use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use throng_director::console::HttpError;
use throng_domain::HostId;
use throng_zone::Service;
use tokio_util::sync::CancellationToken;
use tonic::Status;

const RESTART_AFTER: Duration = Duration::from_secs(5);

/// The living hosts, each with the token that crashes it when cancelled.
#[derive(Clone, Default)]
pub(super) struct Hosts(Arc<Mutex<BTreeMap<HostId, CancellationToken>>>);

#[derive(Deserialize)]
struct KillRequest {
    host: u32,
}

impl Hosts {
    pub(super) fn start(
        supervisor: &mut Supervisor,
        count: usize,
        make: impl Fn() -> anyhow::Result<Service> + Clone + Send + 'static,
    ) -> anyhow::Result<Self> {
        let hosts = Self::default();
        for _ in 0..count {
            let first = make()?;
            let hosts = hosts.clone();
            let make = make.clone();
            supervisor.readiness.push(first.readiness.clone());
            supervisor.start("zone host", move |stop| {
                hosts.keep_running(first, make, &stop)
            })?;
        }
        Ok(hosts)
    }

    fn keep_running(
        &self,
        mut service: Service,
        make: impl Fn() -> anyhow::Result<Service>,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        let timer = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()?;
        loop {
            self.0
                .lock()
                .expect("no holder panics")
                .insert(service.id, service.crash.clone());
            let readiness = service.readiness.clone();
            throng_zone::run(service, stop.clone())?;
            let pause = async { tokio::time::timeout(RESTART_AFTER, stop.cancelled()).await };
            let is_stopping = timer.block_on(pause).is_ok();
            if is_stopping {
                return Ok(());
            }
            service = Service {
                readiness,
                ..make()?
            };
        }
    }

    pub(super) fn routes(self) -> Router {
        Router::new()
            .route("/kill-host", post(kill))
            .with_state(self)
    }
}

async fn kill(
    State(hosts): State<Hosts>,
    Json(KillRequest { host }): Json<KillRequest>,
) -> Result<(), HttpError> {
    let host = HostId(host);
    let mut living = hosts.0.lock().expect("no holder panics");
    if living.len() == 1 && living.contains_key(&host) {
        return Err(Status::failed_precondition(
            "This is the last host. Wait for the other to come back.",
        )
        .into());
    }
    living
        .remove(&host)
        .ok_or_else(|| Status::not_found("That host is dead already."))?
        .cancel();
    Ok(())
}
