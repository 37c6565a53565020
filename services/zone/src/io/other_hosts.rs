//! The gRPC clients of other zone hosts: a stream of ghosts to each, and handoff calls.

use super::requests::HandoffFailed;
use crate::router::HANDOFF_TIMEOUT;
use actix::Recipient;
use rustc_hash::FxHashMap;
use throng_domain::messages::GhostBatch;
use throng_domain::{HostId, Record, Topology};
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{HandoffRequest, StreamGhostsRequest};
use throng_rpc::{Batch, PeerChannel, Tokens};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;

/// Ghosts that would wait behind more messages than this would be stale, and are shed.
const QUEUED_MESSAGES: usize = 256;

type Client = ZoneHostServiceClient<PeerChannel>;

struct GhostStream {
    sender: mpsc::Sender<StreamGhostsRequest>,
    call: AbortOnDropHandle<()>,
}

impl GhostStream {
    fn open(mut client: Client) -> Self {
        let (sender, queued) = mpsc::channel(QUEUED_MESSAGES);
        let call = tokio::spawn(async move {
            if let Err(status) = client.stream_ghosts(ReceiverStream::new(queued)).await {
                tracing::debug!(
                    cause = throng_rpc::explain(&status),
                    "a stream of ghosts broke"
                );
            }
        });
        Self {
            sender,
            call: AbortOnDropHandle::new(call),
        }
    }

    fn is_open(&self) -> bool {
        !self.call.is_finished()
    }
}

struct OtherHost {
    client: Client,
    ghosts: GhostStream,
}

pub(super) struct OtherHosts {
    this_host: HostId,
    tokens: Tokens,
    other_hosts: FxHashMap<HostId, OtherHost>,
}

impl OtherHosts {
    pub(super) fn new(this_host: HostId, tokens: Tokens) -> Self {
        Self {
            this_host,
            tokens,
            other_hosts: FxHashMap::default(),
        }
    }

    /// Opens a stream to each listed host that has none, or whose stream has broken. A host that is
    /// no longer listed is kept while its stream lasts, since the store may have lost its entry.
    pub(super) fn set_topology(&mut self, topology: &Topology) {
        self.other_hosts
            .retain(|&host, other| topology.is_listed(host) || other.ghosts.is_open());
        for (host, member) in topology.hosts() {
            match self.other_hosts.get_mut(&host) {
                Some(other) if other.ghosts.is_open() => {}
                Some(other) => other.ghosts = GhostStream::open(other.client.clone()),
                None if host == self.this_host => {}
                None => self.connect(host, &member.address),
            }
        }
    }

    fn connect(&mut self, host: HostId, address: &str) {
        match throng_rpc::connect_to_peer(host.into(), address, &self.tokens) {
            Ok(channel) => {
                let client = Client::new(channel);
                let ghosts = GhostStream::open(client.clone());
                self.other_hosts.insert(host, OtherHost { client, ghosts });
            }
            Err(status) => tracing::warn!(cause = status.message(), "cannot call a zone host"),
        }
    }

    /// Returns how many messages were shed.
    pub(super) fn send_ghosts(&self, host: HostId, batch: GhostBatch) -> u64 {
        let other = self.other_hosts.get(&host);
        let mut shed = 0;
        for message in batch.into_messages() {
            if other.is_none_or(|other| other.ghosts.sender.try_send(message).is_err()) {
                shed += 1;
            }
        }
        shed
    }

    /// Makes the call in the background, and gives the record back to `router` if it fails.
    pub(super) fn offer_handoff(
        &self,
        host: HostId,
        record: Record,
        router: Recipient<HandoffFailed>,
    ) {
        let client = self
            .other_hosts
            .get(&host)
            .map(|other| other.client.clone());
        tokio::spawn(async move {
            if let Err(cause) = call_handoff(client, record.clone()).await {
                tracing::debug!(
                    cause,
                    host = host.0,
                    character = record.character.0,
                    "a host did not take a handoff"
                );
                router.do_send(HandoffFailed(record));
            }
        });
    }
}

async fn call_handoff(client: Option<Client>, record: Record) -> Result<(), String> {
    let mut client = client.ok_or("it is not listed")?;
    let call = client.handoff(HandoffRequest {
        record: Some(record.into()),
    });
    match tokio::time::timeout(HANDOFF_TIMEOUT, call).await {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(status)) => Err(throng_rpc::explain(&status)),
        Err(_) => Err("it does not answer".into()),
    }
}
