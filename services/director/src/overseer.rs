//! A director's view of its cluster, and its questions to zone hosts.

use crate::Definition;
use crate::api::Api;
use futures_util::future::join_all;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{
    InspectRequest, InspectResponse, LocateRequest, Role, Sighting, SurveyRequest, SurveyResponse, WatchRequest,
};
use throng_rpc::{Authorized, NodeId, Tokens};
use throng_store::Topology;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tonic::{Response, Status};

const ANSWER_TIMEOUT: Duration = Duration::from_millis(700);
const MAX_SIGHTINGS_BYTES: usize = 128 << 20;
const MAX_WATCH: Duration = Duration::from_secs(600);

type HostClient = ZoneHostServiceClient<Authorized>;

#[derive(Clone)]
pub struct Overseer {
    pub definition: Definition,
    pub(crate) topology: watch::Sender<Topology>,
    pub(crate) cluster_tokens: Tokens,
    /// Once the director runs, with its runtime.
    pub(crate) api: Arc<OnceLock<(Api, Handle)>>,
    clients: Arc<Mutex<BTreeMap<NodeId, HostClient>>>,
}

/// What all hosts together know of a character.
#[derive(Default)]
pub(crate) struct Dossier {
    /// The owner's answer, with every host's incidents, newest first, and spans.
    pub(crate) known: InspectResponse,
    pub(crate) owner: Option<NodeId>,
    pub(crate) silent_hosts: u32,
}

impl Overseer {
    pub fn new(definition: Definition, cluster_tokens: Tokens) -> Self {
        Self {
            definition,
            topology: watch::Sender::default(),
            cluster_tokens,
            api: Arc::default(),
            clients: Arc::default(),
        }
    }

    /// Waits until tickets can be issued.
    pub async fn until_a_gateway_is_listed(&self) {
        _ = self.topology.subscribe().wait_for(|topology| !topology.gateways().is_empty()).await;
    }

    fn clients(&self) -> BTreeMap<NodeId, HostClient> {
        let (topology, mut clients) = (self.topology.borrow(), self.clients.lock().expect("no holder panics"));
        let connect = |address| throng_rpc::connect_lazily(address, &self.cluster_tokens).ok().map(HostClient::new);
        let hosts = topology.with_role(Role::ZoneHost);
        *clients = hosts
            .filter_map(|host| Some((host.id, clients.remove(&host.id).or_else(|| connect(&host.address))?)))
            .collect();
        clients.clone()
    }

    /// Every listed host's answer, which is none if it fails or is slow.
    async fn ask_all<T, F>(&self, ask: impl Fn(HostClient) -> F) -> BTreeMap<NodeId, Option<T>>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let answers = self.clients().into_iter().map(|(host, client)| {
            let answer = tokio::time::timeout(ANSWER_TIMEOUT, ask(client));
            async move { (host, answer.await.ok().and_then(Result::ok).map(Response::into_inner)) }
        });
        join_all(answers).await.into_iter().collect()
    }

    pub(crate) async fn survey(&self) -> BTreeMap<NodeId, Option<SurveyResponse>> {
        self.ask_all(|mut host| async move { host.survey(SurveyRequest {}).await }).await
    }

    pub(crate) async fn inspect(&self, character: u64) -> Dossier {
        let answers = self.ask_all(|mut host| async move { host.inspect(InspectRequest { character }).await }).await;
        let (mut dossier, epoch) = (Dossier::default(), |of: &InspectResponse| of.ghost.as_ref()?.epoch);
        for (host, answer) in answers {
            let Some(mut answer) = answer else {
                dossier.silent_hosts += 1;
                continue;
            };
            if epoch(&answer) > epoch(&dossier.known) {
                std::mem::swap(&mut answer, &mut dossier.known);
                dossier.owner = Some(host);
            }
            dossier.known.incidents.extend(answer.incidents);
            dossier.known.spans.extend(answer.spans);
        }
        dossier.known.incidents.sort_by_key(|incident| std::cmp::Reverse(incident.time_us));
        dossier
    }

    /// Has every move of a character traced for `duration`.
    pub(crate) async fn watch(&self, character: u64, duration: Duration) -> Result<(), Status> {
        if duration > MAX_WATCH {
            return Err(Status::invalid_argument(format!(
                "a character may be traced for up to {MAX_WATCH:?} at a time"
            )));
        }
        let request = WatchRequest { character, duration_us: duration.as_micros() as u64 };
        taken(character, self.ask_all(|mut host| async move { host.watch(request).await }).await)
    }

    /// Also returns whether some host gave no answer.
    pub(crate) async fn locate(&self, request: &LocateRequest) -> (Vec<Sighting>, bool) {
        let locate = |host: HostClient| async {
            host.max_decoding_message_size(MAX_SIGHTINGS_BYTES).locate(request.clone()).await
        };
        let answers = self.ask_all(locate).await;
        let is_partial = answers.values().any(Option::is_none);
        (answers.into_values().flatten().flat_map(|answer| answer.sightings).collect(), is_partial)
    }
}

fn not_playing(character: u64) -> Status {
    Status::not_found(format!("character {character} is not playing"))
}

fn taken<T>(character: u64, answers: BTreeMap<NodeId, Option<T>>) -> Result<(), Status> {
    answers.values().any(Option::is_some).then_some(()).ok_or_else(|| not_playing(character))
}
