//! One gRPC stream to each zone host, reopened whenever it breaks.

use rustc_hash::FxHashMap;
use std::time::Duration;
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{LinkRequest, LinkResponse, Role};
use throng_rpc::{NodeId, Tokens};
use throng_store::Topology;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;

const REOPEN_AFTER: Duration = Duration::from_millis(250);
const OPEN_TIMEOUT: Duration = Duration::from_secs(3);
/// A few seconds of batches. A host that falls further behind has its stream closed.
const QUEUED_BATCHES: usize = 512;

pub(crate) enum LinkEvent {
    Opened(NodeId, mpsc::Sender<LinkRequest>),
    Batch(NodeId, LinkResponse),
    /// It broke, or could not be opened.
    Closed(NodeId, String),
}

pub(crate) struct Hosts {
    gateway: NodeId,
    tokens: Tokens,
    events: mpsc::Sender<LinkEvent>,
    tasks: FxHashMap<NodeId, AbortOnDropHandle<()>>,
    streams: FxHashMap<NodeId, mpsc::Sender<LinkRequest>>,
}

impl Hosts {
    pub(crate) fn new(gateway: NodeId, tokens: Tokens, events: mpsc::Sender<LinkEvent>) -> Self {
        Self { gateway, tokens, events, tasks: FxHashMap::default(), streams: FxHashMap::default() }
    }

    /// Dials new hosts. One that is no longer listed is kept while its stream lasts, since the store may have lost it.
    pub(crate) fn follow(&mut self, topology: &Topology) {
        let is_listed = |host: NodeId| topology.members.iter().any(|member| member.id == host);
        self.tasks.retain(|host, _| self.streams.contains_key(host) || is_listed(*host));
        for host in topology.with_role(Role::ZoneHost) {
            self.tasks.entry(host.id).or_insert_with(|| {
                let (tokens, events) = (self.tokens.clone(), self.events.clone());
                let link = Link { gateway: self.gateway, host: host.id, address: host.address.clone(), tokens, events };
                AbortOnDropHandle::new(tokio::spawn(link.keep_open()))
            });
        }
    }

    /// Returns false for the stream of a host that has been given up meanwhile.
    pub(crate) fn opened(&mut self, host: NodeId, stream: mpsc::Sender<LinkRequest>) -> bool {
        self.tasks.contains_key(&host) && self.streams.insert(host, stream).is_none()
    }

    /// Returns whether it was open.
    pub(crate) fn closed(&mut self, host: NodeId) -> bool {
        self.streams.remove(&host).is_some()
    }

    /// Returns false if the batch could not be queued.
    pub(crate) fn send(&self, host: NodeId, batch: LinkRequest) -> bool {
        self.streams.get(&host).is_some_and(|stream| stream.try_send(batch).is_ok())
    }
}

struct Link {
    gateway: NodeId,
    host: NodeId,
    address: String,
    tokens: Tokens,
    events: mpsc::Sender<LinkEvent>,
}

impl Link {
    async fn keep_open(self) {
        loop {
            let cause =
                self.stream().await.err().map_or("it closed the stream".into(), |error| throng_rpc::explain(&error));
            let closed = LinkEvent::Closed(self.host, format!("the zone host at {}: {cause}", self.address));
            if self.events.send(closed).await.is_err() {
                return;
            }
            tokio::time::sleep(REOPEN_AFTER).await;
        }
    }

    async fn stream(&self) -> Result<(), Status> {
        let channel = throng_rpc::connect_lazily(&self.address, &self.tokens)?;
        let (requests, queued) = mpsc::channel(QUEUED_BATCHES);
        requests.try_send(LinkRequest { gateway: self.gateway, ..LinkRequest::default() }).expect("the queue is empty");
        let mut client = ZoneHostServiceClient::new(channel);
        let opened = tokio::time::timeout(OPEN_TIMEOUT, client.link(ReceiverStream::new(queued))).await;
        let mut responses = opened.or(Err(Status::deadline_exceeded("it does not answer")))??.into_inner();
        let mut event = Some(LinkEvent::Opened(self.host, requests));
        while let Some(next) = event {
            self.events.send(next).await.or(Err(Status::cancelled("the gateway has stopped")))?;
            event = responses.message().await?.map(|batch| LinkEvent::Batch(self.host, batch));
        }
        Ok(())
    }
}
