//! `ClusterView` is a director's view of its cluster, for the console and the operator's commands.
//! It can be made before the director runs, and used from any thread.

use super::director::Director;
use super::hosts::{HostClient, HostClients};
use crate::timing::HOST_ANSWER_TIMEOUT;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, OnceLock};
use throng_domain::messages::{Inspection, ZoneSurvey};
use throng_domain::{CharacterId, Duration, HostId, Layout, Topology, WorldId, micros};
use throng_movement::World;
use throng_rpc::Tokens;
use throng_rpc::cluster::{InspectRequest, StartTraceRequest, SurveyRequest};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tonic::{Response, Status};

const MAX_TRACE_DURATION: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct ClusterView {
    pub layout: Layout,
    pub(super) topology: watch::Sender<Topology>,
    pub(super) hosts: HostClients,
    /// Set once the director runs, with its runtime.
    pub(super) director: Arc<OnceLock<(Director, Handle)>>,
}

/// What all hosts together know of a character.
#[derive(Default)]
pub(super) struct CharacterReport {
    /// The authority's answer, with every host's spans and corrections, the newest correction
    /// first.
    pub(super) inspection: Inspection,
    pub(super) authority: Option<HostId>,
    pub(super) silent_hosts: u32,
}

fn starting() -> Status {
    Status::unavailable("the director is starting")
}

impl ClusterView {
    pub fn new(layout: Layout, cluster_tokens: Tokens) -> Self {
        let topology = watch::Sender::default();
        Self {
            layout,
            hosts: HostClients::new(topology.subscribe(), cluster_tokens),
            topology,
            director: Arc::default(),
        }
    }

    /// Waits until tickets can be issued.
    pub async fn until_a_gateway_is_listed(&self) {
        _ = self
            .topology
            .subscribe()
            .wait_for(|topology| !topology.gateways().is_empty())
            .await;
    }

    /// A world as it is now, with its objects.
    pub fn world(&self, world: WorldId) -> Result<Arc<World>, Status> {
        let (director, _) = self.director.get().ok_or_else(starting)?;
        director.with_game(|game| game.world(world))
    }

    /// Makes a call on the director's own runtime, to which the store's connection belongs.
    pub(super) async fn on_director<T: Send + 'static, F>(
        &self,
        call: impl FnOnce(Director) -> F,
    ) -> Result<T, Status>
    where
        F: Future<Output = Result<T, Status>> + Send + 'static,
    {
        let (director, runtime) = self.director.get().ok_or_else(starting)?;
        let result = runtime.spawn(call(director.clone())).await;
        result.or(Err(Status::unavailable("the director is stopping")))?
    }

    async fn ask_all<T, F>(&self, ask: impl Fn(HostClient) -> F) -> BTreeMap<HostId, Option<T>>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let authorities = self
            .director
            .get()
            .map(|(director, _)| director.authorities())
            .unwrap_or_default();
        self.hosts
            .ask_each(&self.hosts.all(authorities), |_| HOST_ANSWER_TIMEOUT, ask)
            .await
    }

    /// The zones of `world` on each host that answers.
    pub(super) async fn survey(&self, world: WorldId) -> BTreeMap<HostId, Vec<ZoneSurvey>> {
        let request = SurveyRequest { world: world.0 };
        let ask = |mut host: HostClient| async move { host.survey(request).await };
        let mut surveys = BTreeMap::new();
        for (host, answer) in self.ask_all(ask).await {
            if let Some(answer) = answer {
                surveys.insert(host, answer.zones.into_iter().map(Into::into).collect());
            }
        }
        surveys
    }

    pub(super) async fn inspect(&self, character: CharacterId) -> CharacterReport {
        let request = InspectRequest {
            character: character.0,
        };
        let ask = |mut host: HostClient| async move { host.inspect(request).await };
        let epoch = |inspection: &Inspection| inspection.ghost.as_ref().map(|ghost| ghost.epoch);
        let mut report = CharacterReport::default();
        let merged = &mut report.inspection;
        for (host, answer) in self.ask_all(ask).await {
            let Some(mut answer) = answer.map(Inspection::from) else {
                report.silent_hosts += 1;
                continue;
            };
            if epoch(&answer) > epoch(merged) {
                mem::swap(&mut answer, merged);
                report.authority = Some(host);
            }
            merged.corrections.extend(answer.corrections);
            merged.spans.extend(answer.spans);
        }
        merged
            .corrections
            .sort_by_key(|correction| Reverse(correction.time));
        report
    }

    /// Has every move of a character traced for `duration`.
    pub(super) async fn start_trace(
        &self,
        character: CharacterId,
        duration: Duration,
    ) -> Result<(), Status> {
        if duration > MAX_TRACE_DURATION {
            return Err(Status::invalid_argument(format!(
                "a character may be traced for up to {MAX_TRACE_DURATION:?} at a time"
            )));
        }
        let request = StartTraceRequest {
            character: character.0,
            duration_us: micros(duration),
        };
        let ask = |mut host: HostClient| async move { host.start_trace(request).await };
        if self.ask_all(ask).await.values().all(Option::is_none) {
            return Err(Status::not_found(format!(
                "character {character} is not playing"
            )));
        }
        Ok(())
    }
}
