//! A director's view of its cluster, and its questions to zone hosts.

use crate::Definition;
use crate::api::Api;
use futures_util::future::join_all;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{
    InspectRequest, InspectResponse, LocateRequest, LocateResponse, Role, SurveyRequest,
    SurveyResponse, WatchRequest,
};
use throng_rpc::{NodeId, PeerChannel, Tokens};
use throng_store::Topology;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tonic::{Response, Status};

const ANSWER_TIMEOUT: Duration = Duration::from_millis(700);
/// For a host that has no character now, and can add only its recent past.
const SHORT_ANSWER_TIMEOUT: Duration = Duration::from_millis(100);
/// An answer grows with the host's characters, and is not a stream that could be cut into batches.
const MAX_ANSWER_BYTES: usize = 128 << 20;
const MAX_WATCH: Duration = Duration::from_secs(600);

type HostClient = ZoneHostServiceClient<PeerChannel>;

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
        _ = self
            .topology
            .subscribe()
            .wait_for(|topology| !topology.gateways().is_empty())
            .await;
    }

    /// One for each listed host, and for each of the `authorities` that has ever been listed.
    fn clients(&self, authorities: &BTreeSet<NodeId>) -> BTreeMap<NodeId, HostClient> {
        let topology = self.topology.borrow();
        let mut clients = self.clients.lock().expect("no holder panics");
        let is_listed = |id| topology.with_role(Role::ZoneHost).any(|host| host.id == id);
        clients.retain(|&id, _| is_listed(id) || authorities.contains(&id));
        for host in topology.with_role(Role::ZoneHost) {
            let Entry::Vacant(entry) = clients.entry(host.id) else {
                continue;
            };
            match throng_rpc::connect_to_peer(host.id, &host.address, &self.cluster_tokens) {
                Ok(channel) => {
                    _ = entry.insert(
                        HostClient::new(channel).max_decoding_message_size(MAX_ANSWER_BYTES),
                    )
                }
                Err(status) => tracing::warn!(cause = status.message(), "cannot call a zone host"),
            }
        }
        clients.clone()
    }

    /// Each host's answer, which is none if it fails or takes longer than `patience` gives it.
    async fn ask_each<T, F>(
        &self,
        patience: impl Fn(NodeId) -> Duration,
        ask: impl Fn(HostClient) -> F,
    ) -> BTreeMap<NodeId, Option<T>>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let authorities = self
            .api
            .get()
            .map(|(api, _)| api.authorities())
            .unwrap_or_default();
        let answers = self
            .clients(&authorities)
            .into_iter()
            .map(|(host, client)| {
                let answer = tokio::time::timeout(patience(host), ask(client));
                async move {
                    let answer = answer
                        .await
                        .unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer")));
                    let log = |status: &Status| {
                        tracing::debug!(cause = throng_rpc::explain(status), host, "a host failed")
                    };
                    (host, answer.inspect_err(log).ok().map(Response::into_inner))
                }
            });
        join_all(answers).await.into_iter().collect()
    }

    async fn ask_all<T, F>(&self, ask: impl Fn(HostClient) -> F) -> BTreeMap<NodeId, Option<T>>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.ask_each(|_| ANSWER_TIMEOUT, ask).await
    }

    pub(crate) async fn survey(&self) -> BTreeMap<NodeId, Option<SurveyResponse>> {
        self.ask_all(|mut host| async move { host.survey(SurveyRequest {}).await })
            .await
    }

    pub(crate) async fn inspect(&self, character: u64) -> Dossier {
        let answers = self
            .ask_all(|mut host| async move { host.inspect(InspectRequest { character }).await })
            .await;
        let (mut dossier, epoch) = (Dossier::default(), |of: &InspectResponse| {
            of.ghost.as_ref()?.epoch
        });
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
        dossier
            .known
            .incidents
            .sort_by_key(|incident| std::cmp::Reverse(incident.time_us));
        dossier
    }

    /// Has every move of a character traced for `duration`.
    pub(crate) async fn watch(&self, character: u64, duration: Duration) -> Result<(), Status> {
        if duration > MAX_WATCH {
            return Err(Status::invalid_argument(format!(
                "a character may be traced for up to {MAX_WATCH:?} at a time"
            )));
        }
        let request = WatchRequest {
            character,
            duration_us: duration.as_micros() as u64,
        };
        taken(
            character,
            self.ask_all(|mut host| async move { host.watch(request).await })
                .await,
        )
    }

    /// The answers of the hosts that give one.
    pub(crate) async fn locate(
        &self,
        request: &LocateRequest,
        authorities: &BTreeSet<NodeId>,
    ) -> BTreeMap<NodeId, LocateResponse> {
        let patience = |host| {
            if authorities.contains(&host) {
                ANSWER_TIMEOUT
            } else {
                SHORT_ANSWER_TIMEOUT
            }
        };
        let answers = self
            .ask_each(patience, |mut host| async move {
                host.locate(request.clone()).await
            })
            .await;
        answers
            .into_iter()
            .filter_map(|(host, answer)| Some((host, answer?)))
            .collect()
    }
}

fn not_playing(character: u64) -> Status {
    Status::not_found(format!("character {character} is not playing"))
}

fn taken<T>(character: u64, answers: BTreeMap<NodeId, Option<T>>) -> Result<(), Status> {
    answers
        .values()
        .any(Option::is_some)
        .then_some(())
        .ok_or_else(|| not_playing(character))
}
