//! Calls to other zone hosts: a stream of ghosts to each, and handoffs.

use rustc_hash::FxHashMap;
use std::time::Duration;
use throng_ownership::{NodeId, Record};
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{HandoffRequest, MirrorRequest, Role};
use throng_rpc::{PeerChannel, Tokens};
use throng_store::Topology;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;

/// Ghosts that would wait behind more than this are stale, and are shed.
const QUEUED_PUBLICATIONS: usize = 256;
/// Shorter than a gateway's patience, so that a character whose handoff fails is usually taken back before a failover.
const HANDOFF_TIMEOUT: Duration = Duration::from_millis(400);

struct Peer {
    client: ZoneHostServiceClient<PeerChannel>,
    ghosts: Option<(mpsc::Sender<MirrorRequest>, AbortOnDropHandle<()>)>,
}

impl Peer {
    fn is_streaming(&self) -> bool {
        self.ghosts
            .as_ref()
            .is_some_and(|(_, call)| !call.is_finished())
    }
}

pub(crate) struct Peers {
    own: NodeId,
    tokens: Tokens,
    /// Calls run here, and not on the zone's arbiter that asks for them.
    runtime: Handle,
    peers: FxHashMap<NodeId, Peer>,
}

impl Peers {
    pub(crate) fn new(own: NodeId, tokens: Tokens) -> Self {
        Self {
            own,
            tokens,
            runtime: Handle::current(),
            peers: FxHashMap::default(),
        }
    }

    /// Opens a stream to each listed host that has none, or whose stream has broken.
    /// One that is no longer listed is kept while its stream lasts, since the store may have lost it.
    pub(crate) fn follow(&mut self, topology: &Topology) {
        let mut known = std::mem::take(&mut self.peers);
        for host in topology
            .with_role(Role::ZoneHost)
            .filter(|host| host.id != self.own)
        {
            let connect = || {
                let channel = throng_rpc::connect_to_peer(host.id, &host.address, &self.tokens)
                    .inspect_err(|status| {
                        tracing::warn!(cause = status.message(), "cannot call a zone host")
                    })
                    .ok()?;
                Some(Peer {
                    client: ZoneHostServiceClient::new(channel),
                    ghosts: None,
                })
            };
            let Some(mut peer) = known.remove(&host.id).or_else(connect) else {
                continue;
            };
            if !peer.is_streaming() {
                let (mut client, (sender, queued)) =
                    (peer.client.clone(), mpsc::channel(QUEUED_PUBLICATIONS));
                let call = self.runtime.spawn(async move {
                    if let Err(status) = client.mirror(ReceiverStream::new(queued)).await {
                        tracing::debug!(
                            cause = throng_rpc::explain(&status),
                            "a stream of ghosts broke"
                        );
                    }
                });
                peer.ghosts = Some((sender, AbortOnDropHandle::new(call)));
            }
            self.peers.insert(host.id, peer);
        }
        self.peers
            .extend(known.into_iter().filter(|(_, peer)| peer.is_streaming()));
    }

    /// Returns false if the ghosts were shed.
    pub(crate) fn mirror(&self, host: NodeId, request: MirrorRequest) -> bool {
        let stream = self.peers.get(&host).and_then(|peer| peer.ghosts.as_ref());
        stream.is_some_and(|(sender, _)| sender.try_send(request).is_ok())
    }

    /// `take_back` runs later, on another task, if the other host does not accept the character.
    pub(crate) fn hand_off(
        &self,
        host: NodeId,
        record: Record,
        take_back: impl FnOnce(Record) + Send + 'static,
    ) {
        let client = self.peers.get(&host).map(|peer| peer.client.clone());
        self.runtime.spawn(async move {
            let call = async {
                let mut client = client.ok_or_else(|| Status::unavailable("it is not listed"))?;
                client
                    .handoff(HandoffRequest {
                        record: Some(record.clone()),
                    })
                    .await
            };
            let cause = match tokio::time::timeout(HANDOFF_TIMEOUT, call).await {
                Ok(Ok(_)) => return,
                Ok(Err(status)) => throng_rpc::explain(&status),
                Err(_) => "it does not answer".into(),
            };
            tracing::debug!(
                cause,
                host,
                character = record.character,
                "a host did not take a handoff"
            );
            take_back(record);
        });
    }
}
