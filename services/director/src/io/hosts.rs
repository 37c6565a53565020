//! `HostClients` puts a director's questions to several zone hosts at once.

use crate::api::Search;
use crate::timing::{HOST_ANSWER_TIMEOUT, IDLE_HOST_ANSWER_TIMEOUT};
use futures_util::future::join_all;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use throng_domain::messages::PoseAnswer;
use throng_domain::{HostId, Topology};
use throng_rpc::cluster::LocateRequest;
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::{PeerChannel, Tokens};
use tokio::sync::watch;
use tonic::{Response, Status};

/// An answer grows with the host's characters, and is not a stream that could be cut into batches.
const MAX_ANSWER_BYTES: usize = 128 << 20;

pub(super) type HostClient = ZoneHostServiceClient<PeerChannel>;

#[derive(Clone)]
pub(super) struct HostClients {
    pub(super) topology: watch::Receiver<Topology>,
    pub(super) cluster_tokens: Tokens,
    clients: Arc<Mutex<BTreeMap<HostId, HostClient>>>,
}

impl HostClients {
    pub(super) fn new(topology: watch::Receiver<Topology>, cluster_tokens: Tokens) -> Self {
        Self {
            topology,
            cluster_tokens,
            clients: Arc::default(),
        }
    }

    /// The listed hosts, and the `authorities`.
    pub(super) fn all(&self, mut authorities: BTreeSet<HostId>) -> BTreeSet<HostId> {
        authorities.extend(self.topology.borrow().hosts().map(|(host, _)| host));
        authorities
    }

    /// Keeps a client for each listed host, and for each of the `authorities` that has ever been
    /// listed.
    pub(super) fn follow(&self, authorities: BTreeSet<HostId>) {
        let hosts = self.all(authorities);
        let kept = self.clients(&hosts);
        *self.clients.lock().expect("no holder panics") = kept;
    }

    /// A client for each of `hosts` whose address is known.
    fn clients(&self, hosts: &BTreeSet<HostId>) -> BTreeMap<HostId, HostClient> {
        let mut clients = self.clients.lock().expect("no holder panics");
        let client_for = |&host: &HostId| match clients.entry(host) {
            Entry::Occupied(entry) => Some((host, entry.get().clone())),
            Entry::Vacant(entry) => Some((host, entry.insert(self.connect(host)?).clone())),
        };
        hosts.iter().filter_map(client_for).collect()
    }

    fn connect(&self, host: HostId) -> Option<HostClient> {
        let topology = self.topology.borrow();
        let (_, member) = topology.hosts().find(|&(id, _)| id == host)?;
        match throng_rpc::connect_to_peer(member.id, &member.address, &self.cluster_tokens) {
            Ok(channel) => {
                Some(HostClient::new(channel).max_decoding_message_size(MAX_ANSWER_BYTES))
            }
            Err(status) => {
                tracing::warn!(cause = status.message(), "cannot call a zone host");
                None
            }
        }
    }

    /// Each host's answer, which is None if the host fails or takes longer than its `timeout`.
    pub(super) async fn ask_each<T, F>(
        &self,
        hosts: &BTreeSet<HostId>,
        timeout: impl Fn(HostId) -> Duration,
        ask: impl Fn(HostClient) -> F,
    ) -> BTreeMap<HostId, Option<T>>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let answers = self.clients(hosts).into_iter().map(|(host, client)| {
            let answer = tokio::time::timeout(timeout(host), ask(client));
            async move {
                let failure = match answer.await {
                    Ok(Ok(response)) => return (host, Some(response.into_inner())),
                    Ok(Err(failure)) => failure,
                    Err(_) => Status::deadline_exceeded("it does not answer"),
                };
                tracing::debug!(
                    cause = throng_rpc::explain(&failure),
                    host = host.0,
                    "a host failed"
                );
                (host, None)
            }
        });
        join_all(answers).await.into_iter().collect()
    }

    /// The answers to a search's request, of the hosts that give one.
    pub(super) async fn locate(&self, search: &Search) -> BTreeMap<HostId, PoseAnswer> {
        let timeout = |host| {
            if search.authorities.contains(&host) {
                HOST_ANSWER_TIMEOUT
            } else {
                IDLE_HOST_ANSWER_TIMEOUT
            }
        };
        let request = &LocateRequest::from(search.request.clone());
        let ask = |mut host: HostClient| async move { host.locate(request.clone()).await };
        let answers = self.ask_each(&search.hosts, timeout, ask).await;
        answers
            .into_iter()
            .filter_map(|(host, answer)| Some((host, answer?.into())))
            .collect()
    }
}
